"""Attention as people write it in Triton, against our library on the same data."""

from collections.abc import Iterator

import library_races
import torch
import triton
import triton.language as tl
from method import OURS, Contender, Race
from shapes import SHAPES, Shape

import tdkit


@triton.jit
def causal_attention(
    out: tl.tensor,
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    length: tl.tensor,
    group: tl.tensor,
    scale: tl.tensor,
    DIM: tl.constexpr,
    TILE_DIM: tl.constexpr,
    ROWS: tl.constexpr,
    STYLE: tl.constexpr,
) -> None:
    rows, dims = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, TILE_DIM)[None, :]
    head = tl.program_id(1)
    row_offsets = (head * length + rows[:, None]) * DIM + dims
    real_rows = (rows[:, None] < length) & (dims < DIM)
    queries = tl.load(q + row_offsets, real_rows, other=0)
    top = tl.full([ROWS], -float("inf"), tl.float32)
    total, acc = tl.zeros([ROWS], tl.float32), tl.zeros([ROWS, TILE_DIM], tl.float32)
    for first in range(0, tl.minimum((tl.program_id(0) + 1) * ROWS, length), 64):
        keys = first + tl.arange(0, 64)
        key_offsets = (head // group * length + keys[:, None]) * DIM + dims
        real_keys = (keys[:, None] < length) & (dims < DIM)
        scores = tl.dot(queries, tl.load(k + key_offsets, real_keys, other=0).T) * scale
        if STYLE == "additive mask":
            scores += tl.where(keys[None, :] <= rows[:, None], 0, -1e6)
        else:
            scores = tl.where(keys[None, :] <= rows[:, None], scores, -float("inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, decay = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        new_total = total * decay + tl.sum(weights, 1)
        if STYLE == "normalised accumulator":
            weights, decay = weights * (1 / new_total)[:, None], decay * total / new_total
        acc = tl.dot(weights, tl.load(v + key_offsets, real_keys, other=0), acc * decay[:, None])
        top, total = new_top, new_total
    if STYLE != "normalised accumulator":
        acc /= total[:, None]
    tl.store(out + row_offsets, acc, real_rows)


def race(shape: Shape, name: str, rows: int, style: str) -> Race:
    q, k, v = inputs = shape.inputs()
    sizes = (shape.length, shape.heads // shape.kv_heads, shape.dim**-0.5, shape.dim)
    launch = causal_attention[triton.cdiv(shape.length, rows), shape.heads]

    def run() -> torch.Tensor:
        out = torch.empty_like(q)
        launch(out, q, k, v, *sizes, triton.next_power_of_2(shape.dim), rows, style)
        return out

    contenders = {OURS: Contender(run), "our library": library_races.ours(shape, *inputs)}
    return Race(f"{shape.name}, {name}", contenders, shape.flops)


def races() -> Iterator[Race]:
    tdkit.activate()
    yield race(SHAPES["phi2-777"], "heads of 80 in 128x64x128", 128, "plain")
    for name in "gpt2-1000", "llama-512":
        for style in "natural exp", "additive mask", "normalised accumulator":
            yield race(SHAPES[name], f"64x64, {style}", 64, style)
