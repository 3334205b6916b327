"""Batched GEMM, and the conversion to and from the NZ layout."""

import pytest
import torch

import tdkit
from harness.attention import assert_near, from_nz, guarded, to_nz
from tdkit import _kernels
from tdkit._attention.library import call


def gemm(a, b, dtype=torch.float32, **options):
    shape = (max(a.shape[0], b.shape[0]), a.shape[1], b.shape[2])
    c = guarded(torch.full(shape, torch.nan, dtype=dtype), at_end=True)
    call(_kernels.gemm, a=a, b=b, c=c, **options)
    return c


def test_a_thousand_tiles():
    a, b = torch.randn(2, 1000, 128, 128).unbind()
    assert_near(gemm(a, b), a.double() @ b.double(), torch.float32)


def test_f32_tiles(target):
    a, b = torch.randn(2, 2, 128, 128).unbind()
    assert_near(gemm(a, b), a.double() @ b.double(), torch.float32)


def test_split_depth_with_ragged_edges(target):
    a = guarded(torch.randn(2, 37, 300).half(), at_end=True)
    b = guarded(torch.randn(1, 131, 300).half(), at_end=True).mT
    assert_near(gemm(a, b, torch.float16, splits=3), a.double() @ b.double(), torch.float16)


def test_splits_give_the_same_bits_every_time():
    a, b = torch.randn(1, 8, 5000), torch.randn(1, 5000, 8)
    first = gemm(a, b, splits=7)
    assert_near(first, a.double() @ b.double(), torch.float32)
    assert all(torch.equal(gemm(a, b, splits=7), first) for _ in range(5))


@pytest.mark.parametrize(("m", "k", "n"), [(0, 3, 4), (3, 0, 4), (3, 4, 0)])
def test_empty_matrices(m, k, n):
    assert torch.equal(gemm(torch.ones(2, m, k), torch.ones(2, k, n)), torch.zeros(2, m, n))


def test_gemm_on_nz():
    a, b = torch.randn(2, 21, 40).bfloat16(), torch.randn(2, 40, 150).bfloat16()
    c = to_nz(torch.full((2, 21, 150), torch.nan))
    call(_kernels.gemm, a=to_nz(a), b=to_nz(b), c=c)
    assert_near(from_nz(c), a.double() @ b.double(), torch.float32)


def test_nz_round_trip(target):
    plain = torch.randn(2, 70, 75).half()
    fractal = to_nz(torch.zeros_like(plain))
    fractal.tensor[:, :, :70] = torch.nan  # The padding of the last group has to be written.
    call(_kernels.convert, a=plain, c=fractal)
    assert torch.equal(fractal.tensor, to_nz(plain).tensor)
    back = guarded(torch.empty(plain.shape), at_end=True)
    call(_kernels.convert, a=fractal, c=back)
    assert torch.equal(back, plain.float())


@pytest.mark.parametrize(
    ("b", "message"),
    [
        (torch.ones(2, 5, 4), "b must have row count 4, not 5"),
        (torch.ones(3, 4, 4), "b must have batch size 2, not 3"),
        (torch.ones(2, 4, 4).half(), "b must have dtype f32, not f16"),
    ],
)
def test_mismatched_operands(b, message):
    with pytest.raises(tdkit.Error, match=message):
        gemm(torch.ones(2, 3, 4), b)
