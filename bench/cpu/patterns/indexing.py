"""Addresses that come from a division, a remainder or a table."""

from collections.abc import Iterator

import torch
import triton
import triton.language as tl
from suite import Case
from torch.nn import functional

from patterns.launch import launch


@triton.jit
def channel_scale(
    y: tl.tensor,
    x: tl.tensor,
    w: tl.tensor,
    total: tl.tensor,
    pixels: tl.tensor,
    FIXED: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    channel = at // FIXED if FIXED else at // pixels
    tl.store(y + at, tl.load(x + at, at < total) * tl.load(w + channel, at < total), at < total)


def divided_index() -> Iterator[Case]:
    """w[i // n], where a tile spans several values of the quotient."""
    x, w = torch.randn(640, 4096), torch.randn(640, 1)
    for name, fixed, block in (
        ("w[i // n], n given at run time", 0, 65536),
        ("control: n constant", 4096, 65536),
        ("control: tile within one channel", 0, 4096),
    ):
        grid = (x.numel() // block,)
        ours = launch(channel_scale, grid, torch.empty_like(x), x, w, x.numel(), 4096, fixed, block)
        yield Case(name, ours, {"eager": lambda: x * w})


@triton.jit
def paged_scores(
    out: tl.tensor,
    q: tl.tensor,
    cache: tl.tensor,
    pages: tl.tensor,
    length: tl.tensor,
    FORM: tl.constexpr,
) -> None:
    head, dims, rows = tl.program_id(0), tl.arange(0, 128), tl.arange(0, 16)
    queries = tl.load(q + (tl.program_id(1) * 16 + rows[:, None]) * 128 + dims[None, :])
    top = tl.full([16], -float("inf"), tl.float32)
    for first in range(0, length, 32):
        token = first + tl.arange(0, 32)
        if FORM == "flat":
            slot = token.to(tl.int64)
        else:
            slot = tl.load(pages + token // 16).to(tl.int64) * 16 + token % 16
        where = cache + (slot * 8 + head) * 128
        if FORM == "columns":
            keys = tl.load(where[None, :] + dims[:, None], token[None, :] < length, other=0)
        else:
            keys = tl.load(where[:, None] + dims[None, :], token[:, None] < length, other=0).T
        top = tl.maximum(top, tl.max(tl.dot(queries, keys), 1))
    tl.store(out + (head * tl.num_programs(1) + tl.program_id(1)) * 16 + rows, top)


def paged_keys() -> Iterator[Case]:
    """Keys read through a page table straight into [dim, token] order."""
    q, cache = torch.randn(512, 128).bfloat16(), torch.randn(1024, 8, 128).bfloat16()
    pages = torch.randperm(64).int()

    def peer() -> torch.Tensor:
        keys = cache.view(64, 16, 8, 128)[pages.long()].view(1024, 8, 128)
        return (q.float() @ keys.permute(1, 2, 0).float()).amax(2)

    for name, form in (
        ("paged keys gathered as [dim, token]", "columns"),
        ("control: gathered as [token, dim], then .T", "rows"),
        ("control: no page table", "flat"),
    ):
        ours = launch(paged_scores, (8, 32), torch.empty(8, 512), q, cache, pages, 1024, form)
        yield Case(name, ours, {"eager": peer})


@triton.jit
def take_rows(y: tl.tensor, table: tl.tensor, picks: tl.tensor, WIDTH: tl.constexpr) -> None:
    at = tl.arange(0, WIDTH)
    tl.store(
        y + tl.program_id(0) * WIDTH + at,
        tl.load(table + tl.load(picks + tl.program_id(0)) * WIDTH + at),
    )


def row_copy() -> Iterator[Case]:
    """An embedding lookup, which does nothing but move rows."""
    table, picks = torch.randn(16000, 2048).bfloat16(), torch.randint(16000, (2048,))
    out = torch.empty(2048, 2048, dtype=torch.bfloat16)
    yield Case(
        "embedding, rows of 2048 bf16",
        launch(take_rows, (2048,), out, table, picks, 2048),
        {"eager": lambda: functional.embedding(picks, table)},
    )


@triton.jit
def store_heads(
    cache: tl.tensor, x: tl.tensor, slots: tl.tensor, head_stride: tl.tensor, SPLIT: tl.constexpr
) -> None:
    token = tl.program_id(0)
    base = cache + tl.load(slots + token) * 1024
    if SPLIT:
        at = tl.arange(0, 1024)
        tl.store(base + at // 128 * head_stride + at % 128, tl.load(x + token * 1024 + at))
    else:
        heads, dims = tl.arange(0, 8)[:, None], tl.arange(0, 128)[None, :]
        tl.store(base + heads * head_stride + dims, tl.load(x + token * 1024 + heads * 128 + dims))


def flattened_axes() -> Iterator[Case]:
    """A KV-cache write whose one axis is cut up by // and %."""
    x, slots = torch.randn(4096, 1024).bfloat16(), torch.randperm(4096)
    theirs = torch.empty_like(x)
    for name, split in (
        ("store at i // 128 * stride + i % 128", True),
        ("control: as a tile of two axes", False),
    ):
        ours = launch(store_heads, (4096,), torch.empty_like(x), x, slots, 128, split)
        yield Case(name, ours, {"eager": lambda: theirs.index_copy_(0, slots, x)})
