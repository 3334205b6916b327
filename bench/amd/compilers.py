"""Compiles a workload for gfx942 with stock Triton or with tdkit, and reads off its resources."""

import os
import time
from dataclasses import dataclass

import numpy as np
import triton
from hip_library import Argument, Launch
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from workloads import Problem, Workload

TARGET = GPUTarget("hip", "gfx942", 64)
TYPE_NAMES = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "int32": "i32"}
TYPE_NAMES |= {"float8_e4m3fnuz": "fp8e4b8", "float8_e5m2fnuz": "fp8e5b16"}
FUSED = {"enable_fp_fusion": True}  # As tdkit does. Triton's default is about to change.
SETTINGS = {
    "num_warps": "waves",
    "num_stages": "stages",
    "kpack": "k-pack",
    "waves_per_eu": "waves-per-eu",
}


@dataclass(frozen=True)
class Binary:
    hsaco: bytes
    name: str
    waves: int
    compile_seconds: float
    is_ours: bool
    dynamic_lds_bytes: int = 0

    def launch(self, problem: Problem) -> Launch:
        arguments = _our_arguments(problem) if self.is_ours else _triton_arguments(problem)
        threads = 64 * self.waves
        return Launch(
            self.hsaco, self.name, problem.grid, threads, arguments, self.dynamic_lds_bytes
        )

    def metadata(self, key: str) -> int:
        """A number from the metadata note, which is MessagePack."""
        value = self.hsaco.split(key.encode(), 1)[1]
        return (
            value[0]
            if value[0] < 0x80
            else int.from_bytes(value[1 : 1 + 2 ** (value[0] - 0xCC)], "big")
        )

    @property
    def registers(self) -> int:
        """VGPRs and AGPRs together."""
        return self.metadata(".vgpr_count")

    @property
    def scratch_bytes(self) -> int:
        return self.metadata(".private_segment_fixed_size")

    @property
    def lds_bytes(self) -> int:
        return self.metadata(".group_segment_fixed_size") + self.dynamic_lds_bytes

    @property
    def occupancy(self) -> int:
        """Waves on each of a compute unit's 4 SIMDs, which have 512 registers and share 64 KiB."""
        by_lds = 65536 // max(self.lds_bytes, 1) * self.waves // 4
        return min(8, 512 // (-(-self.registers // 8) * 8), max(by_lds, 1))


def _triton_arguments(problem: Problem) -> list[Argument]:
    return [*problem.arguments, np.uint64(0), np.uint64(0)]  # Two scratch pointers.


def _our_arguments(problem: Problem) -> list[Argument]:
    slots = [
        a if isinstance(a, np.ndarray) else np.uint64(int.from_bytes(a.tobytes(), "little"))
        for a in problem.arguments
    ]
    status, workspace = np.zeros(4, np.int32), np.uint64(0)
    return [*slots, status, workspace, *map(np.uint64, problem.grid)]


def _source(workload: Workload) -> ASTSource:
    """Specialised as a launch would be, for aligned tensors of under 2 GiB."""
    names = [name for name in workload.kernel.arg_names if name not in workload.constants]
    types, hints = {}, {}
    for name, argument in zip(names, workload.make_problem(16, 1).arguments, strict=True):
        is_pointer = isinstance(argument, np.ndarray)
        types[name] = "*" * is_pointer + TYPE_NAMES[argument.dtype.name]
        if is_pointer or (types[name] == "i32" and workload.integers_divide):
            hint = [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * is_pointer
            hints[(workload.kernel.arg_names.index(name),)] = hint
    types |= dict.fromkeys(workload.constants, "constexpr")
    return ASTSource(workload.kernel, types, workload.constants, hints)


def _seconds() -> float:
    """CPU time, with that of child processes such as a linker."""
    return time.process_time() + os.times().children_user + os.times().children_system


def compile_with_triton(workload: Workload) -> Binary:
    source, start = _source(workload), _seconds()
    with triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True  # A cache hit would falsify the time.
        kernel = triton.compile(source, TARGET, workload.options | workload.tuning | FUSED)
    waves, shared = workload.options["num_warps"], kernel.metadata.shared
    return Binary(
        kernel.asm["hsaco"], kernel.metadata.name, waves, _seconds() - start, False, shared
    )


def triton_ir(workload: Workload) -> str:
    """What Triton's front end makes of the kernel, before any pass."""
    backend, context = triton.compiler.make_backend(TARGET), ir.context()
    options = backend.parse_options(workload.options | FUSED)
    ir.load_dialects(context)
    implementation = backend.get_codegen_implementation(options)
    source = _source(workload)
    return str(source.make_ir(TARGET, options, implementation, backend.get_module_map(), context))


def compile_with_tdkit(workload: Workload, settings: tuple[str, ...] = ()) -> Binary:
    """The time includes Triton's front end, as Triton's own does."""
    import tdkit

    start = _seconds()
    settings = (*(f"{SETTINGS[key]}={value}" for key, value in workload.options.items()), *settings)
    hsaco = tdkit.compile(
        triton_ir(workload), target="gfx942", stage="hsaco", settings=settings
    ).output
    return Binary(
        hsaco, workload.kernel.__name__, workload.options["num_warps"], _seconds() - start, True
    )
