"""Everyday Triton kernels, written with plain pointers, through the plug-in."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from method import OURS, Contender, Race

import tdkit

SIDE = 4096


@triton.jit
def matmul_kernel(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    rows = tl.program_id(1) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(0) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros([BM, BN], tl.float32)
    for start in range(0, k, BK):
        terms = start + tl.arange(0, BK)
        left = tl.load(a + rows * k + terms[None, :], (rows < m) & (terms[None, :] < k), 0.0)
        right = tl.load(b + terms[:, None] * n + columns, (terms[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def softmax_kernel(x: tl.tensor, y: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    row = tl.load(x + at, columns < width, float("-inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + at, weights / tl.sum(weights), columns < width)


@triton.jit
def rms_norm_kernel(
    x: tl.tensor, gain: tl.tensor, y: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr
) -> None:
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    row = tl.load(x + at, columns < width, 0.0)
    scale = tl.rsqrt(tl.sum(row * row) / width + 1e-6)
    tl.store(y + at, row * scale * tl.load(gain + columns, columns < width), columns < width)


@triton.jit
def silu_and_mul_kernel(
    gates: tl.tensor, values: tl.tensor, y: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr
) -> None:
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    gate = tl.load(gates + at, columns < width)
    value = tl.load(values + at, columns < width)
    tl.store(y + at, gate * tl.sigmoid(gate) * value, columns < width)


def matmul_race(size: int) -> Race:
    a, b = torch.randn(size, size), torch.randn(size, size)
    c = torch.empty(size, size)
    block = 256

    def ours() -> torch.Tensor:
        grid = (triton.cdiv(size, block),) * 2
        matmul_kernel[grid](a, b, c, size, size, size, BM=block, BN=block, BK=128)
        return c

    theirs = torch.empty(size, size)
    contenders = {
        OURS: Contender(ours),
        "PyTorch": Contender(lambda: torch.mm(a, b, out=theirs)),
        "OpenBLAS": Contender(lambda: np.matmul(a.numpy(), b.numpy(), out=theirs.numpy())),
    }
    return Race(str(size), contenders, 2 * size**3, 1e-3)


def matmul() -> Iterator[Race]:
    tdkit.activate()
    yield from map(matmul_race, (1024, 2048))


def row_race(name: str, kernel: Any, function: Callable[..., Any], *inputs: torch.Tensor) -> Race:
    def ours() -> torch.Tensor:
        out = torch.empty(SIDE, SIDE)  # As torch.compile does.
        kernel[(SIDE,)](*inputs, out, SIDE, BLOCK=SIDE)
        return out

    compiled = torch.compile(function)
    return Race(
        name, {OURS: Contender(ours), "torch.compile": Contender(lambda: compiled(*inputs))}
    )


def rows() -> Iterator[Race]:
    tdkit.activate()
    functional = torch.nn.functional
    x, other = torch.randn(SIDE, SIDE), torch.randn(SIDE, SIDE)
    yield row_race("softmax", softmax_kernel, lambda x: x.softmax(-1), x)
    yield row_race(
        "RMS norm",
        rms_norm_kernel,
        lambda x, gain: functional.rms_norm(x, [SIDE], gain, 1e-6),
        x,
        torch.randn(SIDE),
    )
    yield row_race(
        "silu-and-mul", silu_and_mul_kernel, lambda x, y: functional.silu(x) * y, x, other
    )
