"""A user of ROCm PyTorch, whose GPU tensors and streams are mocks over host memory.

test_amd_rocm_pytorch.py runs it on a HIP library that prints each launch and wait.
"""

import contextlib
import ctypes
import sys
from types import SimpleNamespace
from unittest import mock

import torch

import tdkit

HIP = ctypes.CDLL("libamdhip64.so")


def say(text):
    print(text, flush=True)


def on_gpu(tensor):
    """Lets the simulator reach `tensor`."""
    HIP.hipHostRegister(ctypes.c_void_p(tensor.data_ptr()), ctypes.c_size_t(tensor.nbytes), 0)
    return tensor


def pretending_gpu(ordinal):
    return mock.patch.multiple(torch.Tensor, device=torch.device("cuda", ordinal), is_cpu=False)


def current(ordinal, stream):
    return mock.patch.multiple(
        torch.cuda,
        current_device=lambda: ordinal,
        current_stream=lambda place=None: SimpleNamespace(cuda_stream=stream),
    )


@contextlib.contextmanager
def allocating_on_gpu():
    """As in a graph's pool, no memory is freed."""
    new_empty, kept = torch.Tensor.new_empty, []

    def allocate(*arguments, **options):
        kept.append(new_empty(*arguments, **options))
        return on_gpu(kept[-1]) if kept[-1].nbytes else kept[-1]

    with (
        mock.patch.object(torch.version, "hip", "6.4"),
        mock.patch.object(torch.Tensor, "new_empty", allocate),
    ):
        yield


def capturing():
    return mock.patch.multiple(
        torch.cuda, is_initialized=lambda: True, is_current_stream_capturing=lambda: True
    )


def use_triton():
    import triton
    import triton.language as tl

    @triton.jit
    def increment(x, checks: tl.constexpr):
        at = x + tl.arange(0, 64)
        values = tl.load(at)
        if checks:
            tl.device_assert(values < 0, "not negative")
        tl.store(at, values + 1)

    tdkit.activate("gfx942")
    x = on_gpu(torch.zeros(64))
    for ordinal, stream in (0, 0), (0, 7), (1, 8), (0, 7):
        with current(ordinal, stream), pretending_gpu(ordinal):
            increment[(1,)](x, False)
    assert x.tolist() == [4] * 64
    with current(0, 7):
        for place in pretending_gpu(0), mock.patch.object(torch.Tensor, "is_cpu", True):
            try:
                with place:
                    increment[(1,)](x, True, debug=True)
            except tdkit.Error as error:
                say(error.status)


def use_attention():
    attention = tdkit.scaled_dot_product_attention  # Imported while Tensor is still itself.
    q = on_gpu(torch.randn(1, 1, 20, 16))
    with allocating_on_gpu(), pretending_gpu(1), current(1, 8):
        out = attention(q, q, q)
        with capturing():
            try:
                attention(q, q, q, dropout_p=0.5)
            except tdkit.Error as error:
                say(error)
    torch.testing.assert_close(out, torch.nn.functional.scaled_dot_product_attention(q, q, q))


if __name__ == "__main__":
    {"triton": use_triton, "attention": use_attention}[sys.argv[1]]()
    ordinal = ctypes.c_int()
    HIP.hipGetDevice(ctypes.byref(ordinal))
    say(f"done on device {ordinal.value}")
