"""Matrix products in f32, bf16 and int8, with few rows and with many."""

from collections.abc import Iterator
from pathlib import Path

import torch
import triton
import triton.language as tl
from suite import Case

from patterns.launch import launch


@triton.jit
def linear(
    y: tl.tensor,
    x: tl.tensor,
    w: tl.tensor,
    picks: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    PICK: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    rows = tl.program_id(1) * BM + tl.arange(0, BM)
    columns = tl.program_id(0) * BN + tl.arange(0, BN)
    steps = tl.arange(0, BK)
    if PICK:
        rows = tl.load(picks + rows)
    total = tl.zeros([BM, BN], tl.int32 if x.dtype.element_ty == tl.int8 else tl.float32)
    for first in range(0, k, BK):
        left = tl.load(x + rows[:, None] * k + first + steps[None, :], rows[:, None] < m, other=0)
        right = tl.load(w + columns[None, :] * k + first + steps[:, None])
        total = tl.dot(left, right, total, out_dtype=total.dtype)
    tl.store(y + rows[:, None] * n + columns[None, :], total, rows[:, None] < m)


def random_int8(*shape: int) -> torch.Tensor:
    return torch.randint(-127, 127, shape, dtype=torch.int8)


def few_rows() -> Iterator[Case]:
    """Decode: one live row in a tile of 16 or 64, with weights stored [n, k]."""
    x, w = torch.randn(1, 2048).bfloat16(), torch.randn(8192, 2048).bfloat16()
    picks = torch.arange(16).int()
    for name, pick, bm in (
        ("bf16 GEMM, 1 live row of 16, rows from a table", True, 16),
        ("control: rows not from a table", False, 16),
        ("control: bf16, tile of 1 row", False, 1),
    ):
        out = torch.empty(1, 8192)
        ours = launch(linear, (128, 1), out, x, w, picks, 1, 8192, 2048, pick, bm, 64, 128)
        yield Case(name, ours, {"eager": lambda: x @ w.T})

    x8, w8 = random_int8(1, 4096), random_int8(4096, 4096)

    def peer() -> torch.Tensor:
        return torch._weight_int8pack_mm(x8.bfloat16(), w8, torch.ones(4096, dtype=torch.bfloat16))

    for name, bm in ("int8 GEMM, 1 live row of 64", 64), ("control: int8, tile of 1 row", 1):
        out = torch.empty(1, 4096, dtype=torch.int32)
        ours = launch(linear, (64, 1), out, x8, w8, picks, 1, 4096, 4096, False, bm, 64, 256)
        yield Case(name, ours, {"eager": peer})


def many_rows() -> Iterator[Case]:
    """Prefill, with weights stored [n, k]. The peer is PyTorch's f32 GEMM."""
    picks = torch.randperm(256).int()
    x, w = random_int8(256, 2048), random_int8(2048, 2048)
    x32, w32 = x.float(), w.float()
    peers = {"eager f32": lambda: x32 @ w32.T}
    out = torch.empty(256, 2048, dtype=torch.int32)
    ours = launch(linear, (32, 4), out, x, w, picks, 256, 2048, 2048, False, 64, 64, 128)
    has_vnni = "vnni" in Path("/proc/cpuinfo").read_text()
    yield Case("int8 GEMM 256x2048x2048", ours, peers, goal=3 if has_vnni else 1.5)

    x16, w16 = x.bfloat16(), w.bfloat16()
    for name, pick in (
        ("bf16 GEMM, rows from a table", True),
        ("control: rows not from a table", False),
    ):
        out = torch.empty(256, 2048)
        ours = launch(linear, (16, 4), out, x16, w16, picks, 256, 2048, 2048, pick, 64, 128, 64)
        yield Case(name, ours, peers)


@triton.jit
def product(
    y: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    steps = tl.arange(0, BK)
    total = tl.zeros([BM, BN], tl.float32)
    for first in range(0, k, BK):
        total += tl.dot(
            tl.load(a + rows[:, None] * k + first + steps[None, :]),
            tl.load(b + (first + steps[:, None]) * n + columns[None, :]),
        )
    tl.store(y + rows[:, None] * n + columns[None, :], total)


def plain_gemm() -> Iterator[Case]:
    """f32, with a tile from a GPU library's list."""
    a, b = torch.randn(512, 2048), torch.randn(2048, 2048)
    for name, side in (
        ("f32 GEMM 512x2048x2048, tiles 64x64x128", 64),
        ("control: tiles 256x256x128", 256),
    ):
        grid = (512 // side, 2048 // side)
        ours = launch(product, grid, torch.empty(512, 2048), a, b, 2048, 2048, side, side, 128)
        yield Case(name, ours, {"eager": lambda: a @ b})
