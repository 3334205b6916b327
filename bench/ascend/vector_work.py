"""Estimated cycles of work that has no instruction of its own on Ascend, from the simulator.

Each kernel runs as one program, and its result is checked against the CPU target's.
"""

import argparse
from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl

import tdkit

TARGET = "ascend910b"
ELEMENTS = 8192
RATE = 0.1
KEYS_AND_HEAD_SIZES = [(256, 64), (256, 128), (2048, 128)]


@triton.jit
def apply(x, out, WORK: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    at = tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    v = tl.load(x + at)
    bits = v.to(tl.int32, bitcast=True)
    if WORK == "softmax":
        e = tl.exp(v - tl.max(v, 1)[:, None])
        y = e / tl.sum(e, 1)[:, None]
    elif WORK == "cumsum along rows":
        y = tl.cumsum(v, 1)
    elif WORK == "cumsum down columns":
        y = tl.cumsum(v, 0)
    elif WORK == "argmax":
        y = v + tl.argmax(v, 1)[:, None]
    elif WORK == "tl.gather":
        y = tl.gather(v, bits & (COLUMNS - 1), 1)
    elif WORK == "tl.sort":
        y = tl.sort(v)
    elif WORK == "swap neighbours":
        even, odd = tl.split(v.reshape(ROWS, COLUMNS // 2, 2))
        y = tl.interleave(odd, even)
    elif WORK == "4-bit fields":
        y = (bits >> (at % 8 * 4)) & 15
    elif WORK == "to fp8 and back":
        y = v.to(tl.float8e4nv)
    elif WORK == "sin":
        y = tl.sin(v)
    else:
        y = tl.rand(7, at)
    tl.store(out + at, y.to(tl.float32))


@triton.jit
def attend(q, k, v, out, RATE: tl.constexpr, KEYS: tl.constexpr, SIZE: tl.constexpr):
    rows, step, size = tl.arange(0, 128), tl.arange(0, 256), tl.arange(0, SIZE)
    queries = tl.load(q + rows[:, None] * SIZE + size[None, :])
    peak, total = tl.full([128], -float("inf"), tl.float32), tl.zeros([128], tl.float32)
    result = tl.zeros([128, SIZE], tl.float32)
    for first in range(0, KEYS, 256):
        at = (first + step)[:, None] * SIZE + size[None, :]
        scores = tl.dot(queries, tl.load(k + at).T) * SIZE**-0.5
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, rescale = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        peak, total = higher, total * rescale + tl.sum(weights, 1)
        if RATE > 0:
            noise = tl.rand(7, rows[:, None] * KEYS + (first + step)[None, :])
            weights = tl.where(noise > RATE, weights, 0.0)
        result = tl.dot(weights.to(tl.float16), tl.load(v + at), result * rescale[:, None])
    tl.store(out + rows[:, None] * SIZE + size[None, :], result / total[:, None] / (1 - RATE))


WORK = [
    ("softmax", 1, 65536),
    ("cumsum along rows", 1, ELEMENTS),
    ("cumsum along rows", 64, 128),
    ("cumsum down columns", 64, 128),
    ("argmax", 1, ELEMENTS),
    *((name, 1, ELEMENTS) for name in ["tl.gather", "4-bit fields", "to fp8 and back", "sin"]),
    ("swap neighbours", 64, 128),
    ("tl.sort", 1, 4096),
    ("tl.rand", 1, ELEMENTS),
]


def cycles_of(compute: Callable[[], torch.Tensor]) -> int:
    tdkit.activate()
    expected = compute()
    tdkit.activate(TARGET, simulate=True)
    with tdkit.simulated(TARGET) as device:
        torch.testing.assert_close(compute(), expected, rtol=1e-3, atol=1e-3)
        return int(device.counters()["cycles"])


def launch(kernel: Any, inputs: list[torch.Tensor], *constants: object) -> torch.Tensor:
    out = torch.empty(inputs[0].shape)
    kernel[(1,)](*inputs, out, *constants)
    return out


def work_cycles(name: str, rows: int, columns: int) -> int:
    x = torch.randn(rows, columns)
    return cycles_of(lambda: launch(apply, [x], name, rows, columns))


def attention_cycles(author: str, rate: float, keys: int, size: int) -> int:
    q, k, v = (torch.randn(n, size).half() for n in (128, keys, keys))

    def library() -> torch.Tensor:
        torch.manual_seed(0)
        out: torch.Tensor = tdkit.flash_attn_func(*(x[None, :, None] for x in (q, k, v)), rate)
        return out

    return cycles_of(
        library if author == "library" else lambda: launch(attend, [q, k, v], rate, keys, size)
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch.manual_seed(0)
    print("| Work | Tile | Estimated cycles for each element |\n|---|---|--:|")
    for name, rows, columns in WORK:
        each = work_cycles(name, rows, columns) / (rows * columns)
        print(f"| {name} | {rows}x{columns} | {each:.2f} |", flush=True)
    print("\n| Attention | Keys | Head size | Estimated cycles | With dropout | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    for author in "library", "tl.rand":
        for keys, size in KEYS_AND_HEAD_SIZES:
            plain, dropped = (attention_cycles(author, rate, keys, size) for rate in (0.0, RATE))
            figures = f"{plain:,} | {dropped:,} | {dropped / plain:.1f}"
            print(f"| {author} | {keys:,} | {size} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
