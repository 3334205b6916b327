"""A user's prefill attention: as Triton IR, and as Triton source through the plug-in."""

import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import library_races
import peers
import torch
from method import OURS, ROOT, Contender, Race
from shapes import SHAPES, Shape

import tdkit

KERNELS = Path(__file__).with_name("kernels")
ROWS, KEYS = 128, 64  # The tile that the IR was made for.
IR_SHAPES = [SHAPES[name] for name in ("llama-512", "llama-2048", "full-4096")]


def ir_file(form: str, shape: Shape) -> Path:
    return KERNELS / f"prefill_{form}_f32_{'causal' if shape.causal else 'full'}.ttir"


def launcher(kernel: Any, shape: Shape, inputs: list[torch.Tensor], **constants: Any) -> Contender:
    """The prefill kernels take one packed sequence, as [token, head, dim]."""
    q, k, v = (x[0].swapaxes(0, 1).contiguous() for x in inputs)
    out = torch.empty_like(q)
    starts = torch.tensor([0, shape.length], dtype=torch.int32)
    strides = [stride for x in (q, k, out) for stride in x.stride()[:2]]
    launch = kernel[(-(-shape.length // ROWS), shape.heads, 1)]
    return Contender(
        lambda: launch(q, k, v, out, starts, shape.dim**-0.5, *strides, **constants),
        lambda _: out.swapaxes(0, 1)[None],
    )


def from_ir(
    form: str, shape: Shape, inputs: list[torch.Tensor], device: tdkit.Device | None = None
) -> Contender:
    compiled = tdkit.compile(ir_file(form, shape))
    kernel = tdkit.Kernel(compiled.output, device) if device else compiled.load()
    return launcher(kernel, shape, inputs)


def from_source(form: str, shape: Shape, inputs: list[torch.Tensor]) -> Contender:
    tdkit.activate()
    kernel = runpy.run_path(str(ROOT / f"test/corpus/prefill_{form}/kernel.py"))["prefill"]
    sizes = {"HEADS": shape.heads, "KV_HEADS": shape.kv_heads, "DIM": shape.dim, "BD": shape.dim}
    return launcher(kernel, shape, inputs, CAUSAL=shape.causal, WINDOW=0, BM=ROWS, BN=KEYS, **sizes)


def descriptor_ir() -> Iterator[Race]:
    for shape in IR_SHAPES:
        inputs = shape.inputs()
        contenders = {
            OURS: from_ir("descriptor", shape, inputs),
            "PyTorch": peers.pytorch(shape, *inputs),
        }
        yield Race(shape.name, contenders, shape.flops)


def raised_ir() -> Iterator[Race]:
    for shape in IR_SHAPES[:2]:
        inputs = shape.inputs()
        for form in ("pointer", "block_pointer"):
            contenders = {
                OURS: from_ir(form, shape, inputs),
                "descriptor form": from_ir("descriptor", shape, inputs),
            }
            yield Race(f"{shape.name}, {form}", contenders, shape.flops)


def plug_in() -> Iterator[Race]:
    shape = SHAPES["llama-2048"]
    inputs = shape.inputs()
    # The same memory layout as the kernels have.
    packed = [x.swapaxes(1, 2).contiguous().swapaxes(1, 2) for x in inputs]
    for form in ("descriptor", "block_pointer", "pointer"):
        if form == "block_pointer" and not has_block_pointers():
            continue
        contenders = {
            OURS: from_source(form, shape, inputs),
            "our library": library_races.ours(shape, *packed),
        }
        yield Race(f"{shape.name}, {form}", contenders, shape.flops)


def has_block_pointers() -> bool:
    import triton

    return tuple(map(int, triton.__version__.split(".")[:2])) < (3, 8)


def scaling() -> Iterator[Race]:
    shape = SHAPES["llama-2048"]
    inputs = shape.inputs()
    contenders = {
        name: from_ir("descriptor", shape, inputs, tdkit.Device(threads=threads))
        for name, threads in ((OURS, 2), ("one thread", 1))
    }
    yield Race(f"{shape.name}, two threads", contenders, shape.flops)
