"""Checked mode as a Triton kernel's author meets it."""

import inspect

import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import tdkit

pytestmark = pytest.mark.triton


@triton.jit
def fill(out, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + index, 1.0, index < count)


@triton.jit
def copy_row(source, out, row):
    tl.store(out + tl.arange(0, 8)[None, :], source.load([row, 0]))


@pytest.fixture(autouse=True)
def checking(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    tdkit.activate(check=True)
    yield
    tdkit.activate()


def place_of(kernel, call):
    lines, first = inspect.getsourcelines(kernel.fn)
    return f"{__file__}:{first + next(i for i, text in enumerate(lines) if call in text)}: "


def test_a_kernel_that_ran_unchecked_is_compiled_again():
    tdkit.activate()
    fill[(3,)](torch.zeros(10), 10, BLOCK=4)
    tdkit.activate(check=True)
    with pytest.raises(tdkit.Error) as caught:
        fill[(3,)](torch.zeros(9), 10, BLOCK=4)
    assert str(caught.value) == place_of(fill, "tl.store") + (
        "assertion failed in program (2, 0, 0) of kernel 'fill': store outside the buffer of 'out'"
    )


def test_one_launch_can_ask_for_checks():
    tdkit.activate()
    with pytest.raises(tdkit.Error, match="store outside"):
        fill[(3,)](torch.zeros(9), 10, BLOCK=4, tdkit_settings="check=1")


def test_a_descriptor_larger_than_its_tensor():
    source, out = TensorDescriptor(torch.ones(3, 8), [4, 8], [8, 1], [1, 8]), torch.zeros(8)
    copy_row[(1,)](source, out, 2)
    assert (out == 1).all()
    with pytest.raises(tdkit.Error, match="load outside the buffer of 'source'") as caught:
        copy_row[(1,)](source, out, 3)
    assert str(caught.value).startswith(place_of(copy_row, "source.load"))


def test_a_view_may_reach_the_rest_of_its_storage():
    whole = torch.zeros(12)
    fill[(3,)](triton.reinterpret(whole[2:4], tl.float32), 10, BLOCK=4)
    assert whole.tolist() == [0] * 2 + [1] * 10


def test_only_the_cpu_takes_it():
    with pytest.raises(tdkit.Error, match="check=True is for the CPU"):
        tdkit.activate("gfx942", simulate=True, check=True)
