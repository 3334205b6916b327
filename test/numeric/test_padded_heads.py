"""Tiles that are wider than a constant bound, as for heads of 40 in tiles of 64."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.triton


@triton.jit
def two_products(out, q, k, keys, pitch, DIM: tl.constexpr, PAD: tl.constexpr, SUMS: tl.constexpr):
    rows, dims = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    queries = tl.load(q + rows * pitch + dims, dims < DIM, other=PAD)
    acc = tl.zeros([64, 64], tl.float32)
    for first in range(0, keys, 64):
        block = tl.load(
            k + (first + rows) * pitch + dims, (first + rows < keys) & (dims < DIM), PAD
        )
        acc = tl.dot(tl.dot(queries * 2, block.T), block, acc)
    if SUMS:
        acc += tl.sum(acc, 1)[:, None]
    tl.store(out + rows * pitch + dims, acc, dims < DIM)


@pytest.mark.sampled(4, "ascend910b", "gfx942")
@pytest.mark.parametrize(("pad", "sums"), [(0, False), (1, False), (0, True), (1, True)])
@pytest.mark.parametrize("dim", [40, 7])
def test_padding_counts_where_it_is_not_zero(run, dim, pad, sums):
    rng = np.random.default_rng(0)
    q, k = (rng.integers(-1, 2, (rows, 50)).astype(np.float32) for rows in (64, 100))
    wide_q, wide_k = np.full((64, 64), pad, np.float32), np.full((128, 64), pad, np.float32)
    wide_q[:, :dim], wide_k[:100, :dim] = q[:, :dim], k[:, :dim]
    product = 2 * wide_q @ wide_k.T @ wide_k
    want = np.full((64, 50), 99, np.float32)
    want[:, :dim] = (product + sums * product.sum(1, keepdims=True))[:, :dim]
    out = torch.full((64, 50), 99.0)
    run(two_products, out, torch.from_numpy(q), torch.from_numpy(k), 100, 50, dim, pad, sums)
    np.testing.assert_array_equal(out, want)
