"""Elementwise work and row reductions: padding, thin tiles and library functions."""

from collections.abc import Iterator
from functools import partial

import torch
import triton
import triton.language as tl
from suite import Call, Case
from torch.nn import functional
from triton.language.extra import libdevice

from patterns.launch import launch


@triton.jit
def row_softmax(y: tl.tensor, x: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.arange(0, BLOCK)
    start = tl.program_id(0) * width
    row = tl.load(x + start + at, at < width, other=-float("inf"))
    top = tl.exp(row - tl.max(row))
    tl.store(y + start + at, top / tl.sum(top), at < width)


@triton.jit
def row_gate(
    y: tl.tensor, a: tl.tensor, b: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr
) -> None:
    at = tl.arange(0, BLOCK)
    start = tl.program_id(0) * width
    gate = tl.load(a + start + at, at < width, other=0).to(tl.float32)
    up = tl.load(b + start + at, at < width, other=0)
    tl.store(y + start + at, (gate * tl.sigmoid(gate)).to(up.dtype) * up, at < width)


def padded_rows() -> Iterator[Case]:
    """A row in a tile of the next power of two."""

    def gate(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return functional.silu(a) * b

    for name, rows, width in (
        ("softmax, 2500 of 4096", 1024, 2500),
        ("control: 4096 of 4096", 625, 4096),
    ):
        x = torch.randn(rows, width)
        ours = launch(row_softmax, (rows,), torch.empty_like(x), x, width, 4096)
        yield Case(name, ours, {"eager": partial(x.softmax, 1)})
    for name, rows, width in (
        ("silu gate, 11008 of 16384", 256, 11008),
        ("control: 16384 of 16384", 172, 16384),
    ):
        a, b = torch.randn(2, rows, width).bfloat16()
        ours = launch(row_gate, (rows,), torch.empty_like(a), a, b, width, 16384)
        yield Case(name, ours, {"eager": partial(gate, a, b)})


@triton.jit
def pointwise(y: tl.tensor, x: tl.tensor, WHICH: tl.constexpr) -> None:
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    value = tl.load(x + at)
    if WHICH == "gelu":
        value = value * (1 + tl.erf(value * 0.70710678)) / 2
    elif WHICH == "sin":
        value = tl.sin(value)
    elif WHICH == "square":
        value = libdevice.pow(value, 2.0)
    elif WHICH == "softplus":
        value = libdevice.log1p(tl.exp(value))
    else:
        value = tl.exp(value)
    tl.store(y + at, value)


def library_calls() -> Iterator[Case]:
    """Functions that the C library has for one element at a time."""
    x = torch.randn(256, 8192)
    for name, which, peer in (
        ("gelu by erf", "gelu", functional.gelu),
        ("sin", "sin", torch.sin),
        ("pow(x, 2.0)", "square", lambda x: x.pow(2.0)),
        ("softplus by log1p", "softplus", functional.softplus),
        ("control: exp", "exp", torch.exp),
    ):
        ours = launch(pointwise, (x.numel() // 1024,), torch.empty_like(x), x, which)
        yield Case(name, ours, {"eager": partial(peer, x)}, 1e-5)


@triton.jit
def strided_add(
    y: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    b_row: tl.tensor,
    b_column: tl.tensor,
    n: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
) -> None:
    rows = (tl.program_id(0) // (n // BN) * BM + tl.arange(0, BM))[:, None]
    columns = (tl.program_id(0) % (n // BN) * BN + tl.arange(0, BN))[None, :]
    inside = columns < n
    total = tl.load(a + rows * n + columns, inside) + tl.load(
        b + rows * b_row + columns * b_column, inside
    )
    tl.store(y + rows * n + columns, total, inside)


def thin_tiles() -> Iterator[Case]:
    """Tiles of 1 x 256. For a + b.T the peer is eager, which torch.compile beats by about 4x."""
    a, b = torch.randn(2, 2048, 2048)

    def add(strides: tuple[int, int], bm: int, bn: int) -> Call:
        grid = (a.numel() // bm // bn,)
        return launch(strided_add, grid, torch.empty_like(a), a, b, *strides, 2048, bm, bn)

    yield Case("a + b.T, tiles of 1 x 256", add((1, 2048), 1, 256), {"eager": lambda: a + b.T})
    yield Case("control: tiles of 32 x 32", add((1, 2048), 32, 32), {"eager": lambda: a + b.T})
    yield Case("a + bias, tiles of 1 x 256", add((0, 1), 1, 256), {"eager": lambda: a + b[0]})
