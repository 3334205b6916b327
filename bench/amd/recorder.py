"""Stands in for the launch of a Triton kernel: runs stock Triton's code for it on the simulator,
specialised by Triton's own launcher for these arguments, and keeps all that tdkit needs to follow.
"""

from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import ml_dtypes
import numpy as np
import torch
import triton
from compilers import TARGET, Binary
from hip_library import Argument, Array, Launch, Simulator
from recording import HostDescriptor, Locate, Outcome, Parameter, Pointer, Recording, on_simulator
from triton.compiler import ASTSource
from triton.runtime.jit import JITFunction, create_function_from_signature

import tdkit

SCALARS = {"fp32": "f4", "fp64": "f8", "u1": "?", "i1": "?"}
SCALARS |= {f"{sign}{8 * size}": f"{sign}{size}" for sign in "iu" for size in (1, 2, 4, 8)}
REAL_RUN = JITFunction.run


class Memory:
    """The allocations behind a launch's tensors, as arrays that share their memory."""

    def __init__(self) -> None:
        self.buffers: dict[int, Array] = {}

    def pointer_to(self, tensor: torch.Tensor) -> Pointer:
        storage = tensor.untyped_storage()
        name = str(tensor.dtype).removeprefix("torch.")
        whole = torch.empty(0, dtype=torch.uint8).set_(storage).numpy()
        self.buffers.setdefault(storage.data_ptr(), whole.view(getattr(ml_dtypes, name, name)))
        index = list(self.buffers).index(storage.data_ptr())
        return Pointer(index, tensor.data_ptr() - storage.data_ptr())

    def parameters(self, kind: Any, value: Any) -> Iterator[Parameter]:
        if isinstance(kind, tuple):
            for pair in zip(kind, value, strict=True):
                yield from self.parameters(*pair)
        elif kind.startswith("*"):
            yield self.pointer_to(value)
        elif kind.startswith("tensordesc"):
            shape, strides = tuple(value.shape), tuple(value.strides)
            yield HostDescriptor(
                self.pointer_to(value.base), shape, strides, value.padding == "nan"
            )
            yield from map(np.int32, shape)
            yield from map(np.int64, strides)
        elif kind != "constexpr":
            yield np.dtype(SCALARS[kind]).type(value)


def triton_arguments(parameters: list[Parameter], locate: Locate) -> Iterator[Argument]:
    for parameter in parameters:
        if isinstance(parameter, Pointer):
            yield np.uint64(locate(parameter))
        elif isinstance(parameter, HostDescriptor):
            yield np.uint64(locate(parameter.base))
            yield from map(np.int64, (*parameter.shape, *parameter.strides))
            yield from (np.bool_(parameter.pads_with_nan), np.False_)  # No rounding to tf32.
        else:
            yield parameter
    yield from (np.uint64(0), np.uint64(0))  # Two scratch pointers.


def record_launch(function: Any, args: Any, grid: Any, keywords: dict[str, Any]) -> Recording:
    backend = triton.compiler.make_backend(TARGET)
    bind = create_function_from_signature(function.signature, function.params, backend)
    bound, specialization, options = bind(*args, **keywords)
    options, signature, constants, hints = function._pack_args(
        backend, keywords, bound, specialization, options
    )
    theirs = triton.compile(ASTSource(function, signature, constants, hints), TARGET, vars(options))
    ours = REAL_RUN(function, *args, grid=grid, warmup=True, **keywords)

    memory = Memory()
    parameters = list(memory.parameters(tuple(signature.values()), bound.values()))
    buffers = list(memory.buffers.values())
    before = [buffer.copy() for buffer in buffers]
    x, y, z = (*(grid(bound) if callable(grid) else grid), 1, 1)[:3]
    about = theirs.metadata
    binary = Binary(theirs.asm["hsaco"], about.name, about.num_warps, 0, False, about.shared)
    with on_simulator(buffers) as locate:
        arguments = list(triton_arguments(parameters, locate))
        threads = 64 * binary.waves
        launch = Launch(binary.hsaco, binary.name, (x, y, z), threads, arguments, about.shared)
        profile = Simulator().run(launch)
    outcome = Outcome(profile, [buffer.copy() for buffer in buffers], binary.scratch_bytes)
    settings = (*ours.metadata.tdkit_tuning, *ours.metadata.tdkit_settings)
    return Recording(about.name, (x, y, z), parameters, before, ours.asm["ttir"], settings, outcome)


def record(workload: Callable[[], object]) -> list[Recording]:
    """Every launch that `workload` makes, as if PyTorch were built for ROCm."""
    recordings = []

    def run(function: Any, *args: Any, grid: Any, warmup: bool, **keywords: Any) -> None:
        recordings.append(record_launch(function, args, grid, keywords))

    tdkit.activate("gfx942", simulate=True)
    torch.manual_seed(0)
    with mock.patch.object(JITFunction, "run", run), mock.patch.object(torch.version, "hip", "6.4"):
        workload()
    return recordings
