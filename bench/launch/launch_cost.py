"""Times warm launches of a tiny Triton kernel, beside Triton's dispatch with nothing launched."""

import statistics
import timeit

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import tdkit

ROUNDS, LAUNCHES = 15, 2000


@triton.jit
def add_pointers(a, b, out, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    tl.store(out + index, tl.load(a + index, inside) + tl.load(b + index, inside), inside)


@triton.jit
def add_descriptors(a, b, out, BLOCK: tl.constexpr):
    start = [tl.program_id(0) * BLOCK]
    out.store(start, a.load(start) + b.load(start))


def microseconds(launch):
    return timeit.timeit(launch, number=LAUNCHES) / LAUNCHES * 1e6


def measure(name, launch):
    compiled = launch()
    launcher = compiled._run
    dispatch, extra = [], []
    for _ in range(ROUNDS):
        compiled._run = lambda *args: None
        dispatch.append(microseconds(launch))
        compiled._run = launcher
        extra.append(microseconds(launch) - dispatch[-1])
    print(
        f"{name:26} Triton's dispatch {statistics.median(dispatch):5.1f} us, "
        f"tdkit {statistics.median(extra):4.1f} us more ({min(extra):.1f} to {max(extra):.1f})"
    )


def main():
    tdkit.activate()
    tensors = [torch.zeros(256) for _ in range(3)]
    descriptors = [TensorDescriptor.from_tensor(tensor, [16]) for tensor in tensors]
    print(f"Triton {triton.__version__}, {torch.get_num_threads()} threads, {ROUNDS} rounds")
    measure("pointers, 1 program", lambda: add_pointers[(1,)](*tensors, 256, BLOCK=16))
    measure("pointers, 16 programs", lambda: add_pointers[(16,)](*tensors, 256, BLOCK=16))
    measure("descriptors, 16 programs", lambda: add_descriptors[(16,)](*descriptors, BLOCK=16))


if __name__ == "__main__":
    main()
