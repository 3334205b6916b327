"""Scans and argmax along a tile's only axis."""

from collections.abc import Iterator

import torch
import triton
import triton.language as tl
from suite import Call, Case

from patterns.launch import launch


@triton.jit
def running_sum(y: tl.tensor, x: tl.tensor, width: tl.tensor, SCAN: tl.constexpr) -> None:
    at = tl.program_id(0) * width + tl.arange(0, 4096)
    carry = tl.zeros([], x.dtype.element_ty)
    for first in range(0, width, 4096):
        part = tl.load(x + first + at)
        tl.store(y + first + at, carry + (tl.cumsum(part) if SCAN else part))
        carry += tl.sum(part)


@triton.jit
def keep_large(y: tl.tensor, x: tl.tensor, width: tl.tensor, floor: tl.tensor) -> None:
    at, kept = tl.program_id(0) * width + tl.arange(0, 4096), 0
    for first in range(0, width, 4096):
        part = tl.load(x + first + at)
        large = part > floor
        place = tl.program_id(0) * width + kept + tl.cumsum(large.to(tl.int32)) - 1
        tl.store(y + place, part, large)
        kept += tl.sum(large.to(tl.int32))


def scans() -> Iterator[Case]:
    """cumsum, and compaction by cumsum and a masked scatter."""
    x, counts = torch.randn(64, 32768), torch.randint(2, (64, 32768), dtype=torch.int32)

    def sums(terms: torch.Tensor, scan: bool) -> Call:
        return launch(running_sum, (64,), torch.empty_like(terms), terms, 32768, scan)

    def carries_only() -> torch.Tensor:
        tiles = x.view(64, 8, -1)
        return tiles + (tiles.sum(2).cumsum(1) - tiles.sum(2))[..., None]

    def compaction(name: str, floor: float) -> Case:
        flat = x.flatten()
        count = int((flat > floor).sum())
        keep = launch(keep_large, (1,), torch.empty_like(flat), flat, flat.numel(), floor)
        return Case(name, lambda: keep()[:count], {"eager": lambda: flat[flat > floor]})

    peers = {"eager": lambda: x.cumsum(1)}
    yield Case("cumsum f32", sums(x, True), peers)
    yield Case(
        "cumsum i32", sums(counts, True), {"eager": lambda: counts.cumsum(1, dtype=torch.int32)}
    )
    yield Case(
        "control: f32 without the scan",
        sums(x, False),
        peers,
        expected=carries_only,
        peers_agree=False,
    )
    yield compaction("keep 1 in 16 by cumsum and scatter", 1.53)
    yield compaction("control: keep 1 in 30,000", 4.0)


@triton.jit
def best_few(y: tl.tensor, x: tl.tensor, count: tl.tensor, INDEX: tl.constexpr) -> None:
    at = tl.arange(0, 1024)
    row = tl.load(x + tl.program_id(0) * 1024 + at)
    for rank in range(count):
        top = tl.max(row)
        tl.store(y + tl.program_id(0) * count + rank, top)
        row = tl.where(at == tl.argmax(row, 0) if INDEX else row == top, -float("inf"), row)


def repeated_argmax() -> Iterator[Case]:
    """Top-k as k rounds of argmax. The cost is mostly the algorithm's, so it is not counted."""
    x = torch.rand(512, 1024).argsort(1).float()
    for name, index in ("top 50 of 1024 by max and argmax", True), ("control: by max alone", False):
        ours = launch(best_few, (512,), torch.empty(512, 50), x, 50, index)
        yield Case(name, ours, {"eager": lambda: x.topk(50)[0]}, counted=False)
