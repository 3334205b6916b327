"""Compile time on gfx942 as one kernel grows, by a wider tile or by more unrolling.

Run with PYTHONPATH=build/python. Each row gives processor time without Triton's front end, and then
what the code is like: simulated cycles, and bytes of scratch in each thread. Time and cycles for
each unit of size should stay level.
"""

import argparse
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import tdkit

Array = np.ndarray[Any, Any]


@triton.jit
def softmax(x, out, n, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    v = tl.load(x + tl.program_id(0) * n + i, i < n, other=-float("inf"))
    e = tl.exp(v - tl.max(v))
    tl.store(out + tl.program_id(0) * n + i, e / tl.sum(e), i < n)


@triton.jit
def layer_norm(x, out, n, SIZE: tl.constexpr):
    i = tl.arange(0, SIZE)
    v = tl.load(x + i, i < n, other=0.0)
    v = tl.where(i < n, v - tl.sum(v) / n, 0.0)
    normal = v * tl.rsqrt(tl.sum(v * v) / n + 1e-5)
    tl.store(out + i, normal * tl.load(x + n + i, i < n) + tl.load(x + 2 * n + i, i < n), i < n)


@triton.jit
def cross_entropy(x, out, n, SIZE: tl.constexpr):
    peak, total = -float("inf"), 0.0
    for first in range(0, 3 * n, SIZE):
        i = first + tl.arange(0, SIZE)
        v = tl.load(x + i, i < 3 * n, other=-float("inf"))
        higher = tl.maximum(peak, tl.max(v))
        total = total * tl.exp(peak - higher) + tl.sum(tl.exp(v - higher))
        peak = higher
    i = tl.arange(0, SIZE)
    tl.store(out + i, tl.exp(tl.load(x + i, i < n) - peak) / total - (i == 7), i < n)


@triton.jit
def convolution(x, out, n, SIZE: tl.constexpr):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    total = tl.zeros([256], tl.float32)
    for k in tl.static_range(SIZE):
        j = i + k - SIZE // 2
        total += tl.load(x + j, (j >= 0) & (j < n), other=0.0) * tl.load(x + n + k)
    tl.store(out + i, total, i < n)


@triton.jit
def dots(x, out, n, SIZE: tl.constexpr):
    i = tl.arange(0, 64)
    total = tl.zeros([64, 64], tl.float32)
    for step in tl.static_range(SIZE):
        k = step * 32 + tl.arange(0, 32)
        a = tl.load(x + i[:, None] * n + k[None, :], k[None, :] < n, other=0.0).to(tl.float16)
        b = tl.load(x + k[:, None] * 64 + i[None, :], k[:, None] < n, other=0.0).to(tl.float16)
        total = tl.dot(a, b, total)
    tl.store(out + i[:, None] * 64 + i[None, :], total)


@triton.jit
def dots_in_loop(x, out, n, SIZE: tl.constexpr):
    for _ in range(n // (32 * SIZE) + 1):
        dots(x, out, n, SIZE)


def shares(v: Array) -> Array:
    return np.exp(v) / np.exp(v).sum()


def normalised(x: Array, n: int, size: int) -> Array:
    v = x[:n] - x[:n].mean()
    return v / np.sqrt((v * v).mean() + 1e-5) * x[n : 2 * n] + x[2 * n : 3 * n]


def convolved(x: Array, n: int, size: int) -> Array:
    return np.correlate(np.pad(x[:n], (size // 2, size)), x[n : n + size])[:n]


def product(x: Array, n: int, size: int) -> Array:
    halves = x[: 64 * n].astype("f2").astype("f8")
    return (halves.reshape(64, n) @ halves.reshape(n, 64)).ravel()


@dataclass(frozen=True)
class Sweep:
    kernel: Any
    answer: Callable[[Array, int, int], Array]  # From x, n and the size.
    length: Callable[[int], int] = lambda size: size * 3 // 4 + 1  # The value of n.
    sizes: list[int] = field(default_factory=lambda: [2**bits for bits in range(12, 18)])


SWEEPS = {
    "softmax": Sweep(softmax, lambda x, n, _: shares(x[:n])),
    "layer-norm": Sweep(layer_norm, normalised),
    "cross-entropy": Sweep(
        cross_entropy, lambda x, n, _: shares(x[: 3 * n])[:n] - (np.arange(n) == 7)
    ),
    "convolution": Sweep(convolution, convolved, lambda _: 250, [30, 60, 120, 240, 490, 980]),
    "dots": Sweep(dots, product, lambda size: 32 * size - 5, [8, 16, 32, 64, 128]),
    "dots-in-loop": Sweep(dots_in_loop, product, lambda size: 32 * size - 5, [8, 16, 32, 64, 128]),
}


def triton_ir(kernel: Any, size: int) -> str:
    target, context = GPUTarget("hip", "gfx942", 64), ir.context()
    backend = triton.compiler.make_backend(target)
    options = backend.parse_options({"sanitize_overflow": False})
    ir.load_dialects(context)
    types = {"x": "*fp32", "out": "*fp32", "n": "i32", "SIZE": "constexpr"}
    hooks = backend.get_codegen_implementation(options), backend.get_module_map()
    return str(ASTSource(kernel, types, {"SIZE": size}).make_ir(target, options, *hooks, context))


def measure(sweep: Sweep, size: int, settings: list[str]) -> str:
    source, start = triton_ir(sweep.kernel, size), time.process_time()
    try:
        compilation = tdkit.compile(source, target="gfx942", settings=settings)
    except tdkit.Error as error:
        return f"refused in {time.process_time() - start:.1f} s: {error}"
    seconds = time.process_time() - start

    n = sweep.length(size)
    x = np.random.default_rng(0).standard_normal(64 * max(n, size), np.float32)
    wanted = sweep.answer(x.astype("f8"), n, size)
    out = np.zeros(len(wanted), np.float32)
    with tdkit.Device("gfx942", simulate=True) as device:
        tdkit.Kernel(compilation.output, device).launch(1, x, out, n)
        cycles = device.counters()["cycles"]
    np.testing.assert_allclose(out, wanted, rtol=1e-4, atol=1e-5 * np.median(np.abs(wanted)))
    scratch = re.findall(r"(\d+) bytes of scratch", compilation.report)[0]
    return (
        f"{seconds:6.2f} s {1000 * seconds / size:8.3f} ms each "
        f"{cycles:8} cycles {cycles / size:8.3f} each {scratch:>6} B of scratch"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", nargs="+", default=SWEEPS, choices=SWEEPS)
    parser.add_argument("--size", nargs="+", type=int, help="in place of the kernel's own list")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    for name in options.kernel:
        for size in options.size or SWEEPS[name].sizes:
            print(f"{name:14}{size:7} {measure(SWEEPS[name], size, options.set)}", flush=True)


if __name__ == "__main__":
    main()
