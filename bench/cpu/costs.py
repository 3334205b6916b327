"""Figures that are not races: compile time, memory, accuracy, tiny calls and the FMA loop."""

import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from functools import partial

import library_races
import peers
import torch
from method import BUILD, CPUS, fma_limit
from prefill_races import KERNELS
from shapes import SHAPES

import tdkit

Figure = tuple[str, float, str]  # What, how much, and the unit.


def compile_times(rounds: int) -> Iterator[Figure]:
    """Each in a new process, from its start to the artifact on disk."""
    with tempfile.TemporaryDirectory() as folder:
        for kernel in sorted(KERNELS.glob("*.ttir")):
            command = [str(BUILD / "bin/td-compile"), str(kernel), "-o", f"{folder}/artifact"]
            seconds = []
            for _ in range(rounds):
                began = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True)
                seconds.append(time.perf_counter() - began)
            yield kernel.stem, statistics.median(seconds), "s"


# The short call compiles the kernel and gives each thread its scratch memory.
MEMORY_PROBE = """
import sys, torch, tdkit

def resident(field):
    status = dict(line.split(":") for line in open("/proc/self/status"))
    return int(status[field].split()[0]) * 1024

q, k, v = (torch.randn(1, 1, int(sys.argv[1]), 64) for _ in range(3))
attention = tdkit.scaled_dot_product_attention
attention(*(x[:, :, :512] for x in (q, k, v)), is_causal=True)
open("/proc/self/clear_refs", "w").write("5")
before = resident("VmRSS")
out = attention(q, k, v, is_causal=True)
print(resident("VmHWM") - before - out.nbytes)
"""


def memory(_rounds: int) -> Iterator[Figure]:
    """The peak that one call adds to a process, beyond its output."""
    for tokens in (8192, 131072):
        probe = [sys.executable, "-c", MEMORY_PROBE, str(tokens)]
        grown = int(subprocess.run(probe, check=True, capture_output=True).stdout)
        yield f"growth at {tokens} tokens", max(grown, 0) / len(CPUS) / 2**20, "MiB a thread"


def accuracy(_rounds: int) -> Iterator[Figure]:
    """Our root-mean-square error against float64, over PyTorch's; the worst of the shapes."""
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        ratios = []
        for shape in SHAPES.values():
            inputs = shape.inputs(dtype)
            exact = peers.pytorch(shape, *(x.double() for x in inputs)).run()
            ours, theirs = (
                (make(shape, *inputs).run() - exact).norm()
                for make in (library_races.ours, peers.pytorch)
            )
            ratios.append(float(ours / theirs))
        yield str(dtype).removeprefix("torch."), max(ratios), "x PyTorch's error"


def fma_scaling(rounds: int) -> Iterator[Figure]:
    ratios = [fma_limit(CPUS[:2]) / fma_limit(CPUS[:1]) for _ in range(rounds)]
    yield "FMA loop, two threads", statistics.median(ratios), "x one thread"


def tiny_calls(rounds: int) -> Iterator[Figure]:
    """Calls that are nearly all fixed cost, each in turn with PyTorch's on the same problem."""
    sdpa = torch.nn.functional.scaled_dot_product_attention
    q, k, v = (torch.randn(1, 2, 4, 16) for _ in range(3))
    mask = torch.ones(1, 1, 4, 4, dtype=torch.bool)
    by_token = [x.transpose(1, 2).contiguous() for x in (q, k, v)]
    packed, offsets = [x[0] for x in by_token], torch.tensor([0, 4], dtype=torch.int32)
    trained = q.clone().requires_grad_()
    ours, theirs = tdkit.scaled_dot_product_attention, partial(sdpa, q, k, v)
    pairs = {
        "scaled_dot_product_attention": (partial(ours, q, k, v), theirs),
        "with a mask": (partial(ours, q, k, v, mask), partial(theirs, mask)),
        "recording a gradient": (partial(ours, trained, k, v), partial(sdpa, trained, k, v)),
        "flash_attn_func": (partial(tdkit.flash_attn_func, *by_token), theirs),
        "flash_attn_varlen_func": (
            partial(tdkit.flash_attn_varlen_func, *packed, offsets, offsets, 4, 4),
            theirs,
        ),
        "flash_attn_with_kvcache": (
            partial(tdkit.flash_attn_with_kvcache, *by_token, cache_seqlens=offsets[1:]),
            theirs,
        ),
    }
    for name, pair in pairs.items():
        samples = [[min(timeit.repeat(f, number=100)) / 100 for f in pair] for _ in range(rounds)]
        our_time, their_time = map(statistics.median, zip(*samples))
        yield name, our_time / their_time, f"x PyTorch's {their_time * 1e6:.1f} µs"
