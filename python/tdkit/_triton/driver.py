"""Triton's view of a tdkit device."""

import os
import sys
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase

from tdkit._activate import require_supported_triton
from tdkit._device import TARGETS, Device, shared_device
from tdkit._error import Error
from tdkit._kernel import Kernel
from tdkit._triton import NAME, timing, tuning, untuned
from tdkit._triton.launcher import Launcher

_C_TYPES = {
    **{f"i{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}_t" for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("i1", "u1"), "bool"),
    **dict.fromkeys(("fp16", "bf16", "fp32", "f32", "fp64"), "double"),
}

# Persistent kernels compute their occupancy from these. The values give a few programs a processor.
_NOMINAL_REGISTERS, _NOMINAL_REGISTER_FILE = 32, 65536

# do_bench overwrites this many bytes before each run, to push the kernel's data out of the caches.
_BENCHMARK_FLUSH_BYTES = 64 << 20


class Driver(DriverBase):  # type: ignore[misc]
    def __init__(
        self, target: str = "cpu", simulate: bool = False, check: bool = False, name: str = NAME
    ) -> None:
        require_supported_triton()
        if check and target != "cpu":
            raise Error(f"check=True is for the CPU; the {target} simulator always checks accesses")
        self.utils = self
        self.target, self.simulate = target, simulate
        self.choice = (target, simulate, check)
        self._info = TARGETS.get(target, TARGETS["cpu"])  # Opening the device refuses a wrong name.
        self._torch_type = "cpu" if simulate else self._info.torch_device
        self.takes_cpu_tensors = self._torch_type == "cpu"
        if name != NAME and (name != "cpu" or not self.takes_cpu_tensors):
            raise Error(
                f"name must be '{NAME}', or 'cpu' where tensors are the CPU's, not {name!r}"
            )
        self._name = name
        self.tdkit_settings = ("check=1",) if check else ()
        self._host_key = target + (":simulated" if simulate else "") + (":checked" if check else "")
        self._host_key += "" if name == NAME else f":as-{name}"
        tuning.skip_equal_configurations()
        untuned.tune_nothing_in_graphs()

    @classmethod
    def is_active(cls) -> bool:
        """Only on request, so that installing tdkit changes no existing program."""
        return os.environ.get("TRITON_DEFAULT_BACKEND") == NAME

    def launcher_cls(self, source: Any, metadata: Any) -> Launcher:
        from tdkit._triton.inductor import GraphLauncher

        return (GraphLauncher if hasattr(metadata, "tdkit_ir") else Launcher)(source, metadata)

    def get_current_target(self) -> GPUTarget:
        return GPUTarget(self._name, self.target, self._info.warp_size)

    def get_current_device(self) -> str:
        """Triton keeps a kernel's compiled code under this key, so it names the target too."""
        if self.takes_cpu_tensors:
            return self._host_key
        return f"{self.target}:{self._ordinal()}"

    def get_current_stream(self, device: object = None) -> int:
        if self.takes_cpu_tensors:
            return 0
        stream = self.get_device_interface().current_stream()
        return int(getattr(stream, f"{self._torch_type}_stream"))

    def get_active_torch_device(self) -> Any:
        import torch

        if self.takes_cpu_tensors:
            return torch.device("cpu")
        return torch.device(self._torch_type, self._ordinal())

    def get_device_interface(self) -> Any:
        if self.takes_cpu_tensors:
            return timing
        import torch

        return getattr(torch, self._torch_type)

    def get_benchmarker(self) -> Any:
        from triton.testing import do_bench

        return self._estimate if self.simulate else do_bench

    def get_empty_cache_for_benchmark(self) -> Any:
        import torch

        size = 0 if self.simulate else _BENCHMARK_FLUSH_BYTES
        return torch.empty(size, dtype=torch.int8, device=self.get_active_torch_device())

    def clear_cache(self, cache: Any) -> None:
        cache.zero_()

    def map_python_to_cpp_type(self, ty: str) -> str:
        return "void *" if ty.startswith("*") else _C_TYPES[ty]

    # Triton finds the next three under `utils`.

    def load_binary(self, name: str, artifact: bytes, shared: int, device: object) -> Any:
        """The module, the function, registers, spills, and the most threads a program may have."""
        kernel = Kernel(artifact, self._device())
        return kernel, kernel, _NOMINAL_REGISTERS, 0, sys.maxsize

    def unload_module(self, module: object) -> None:
        """A kernel is unloaded when its last reference goes."""

    def get_device_properties(self, device: object = None) -> dict[str, int]:
        """What kernels size their grids by. Tiles that do not fit are refused when compiled."""
        return {
            "multiprocessor_count": self._device().concurrency,
            "warpSize": self.get_current_target().warp_size,
            "max_shared_mem": self._info.shared_bytes,
            "max_num_regs": _NOMINAL_REGISTER_FILE,
        }

    def _ordinal(self) -> int:
        return 0 if self.takes_cpu_tensors else int(self.get_device_interface().current_device())

    def _device(self) -> Device:
        return shared_device(self.target, self.simulate, self._ordinal())

    def _estimate(self, call: Any, *, quantiles: list[float], **unused: object) -> list[float]:
        """Ranks `triton.autotune`'s candidates by simulated cycles, not by the time taken."""
        call()
        return [float(self._device().counters()["cycles"])] * len(quantiles)


# Triton refuses to be imported beside a driver that lacks a method, which a later Triton may add.
Driver.__abstractmethods__ = frozenset()


def activate(target: str, simulate: bool, check: bool, name: str = NAME) -> None:
    from triton.runtime import driver

    from tdkit._triton import inductor

    active = Driver(target, simulate, check, name)
    shared_device(target, simulate)  # A missing device is an error now, not at a launch.
    inductor.announce(active)
    driver.set_active(active)
