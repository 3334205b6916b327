"""Lets `torch.compile` find tdkit.

For CPU tensors PyTorch ignores Triton's active driver. It takes the backend that is listed as
"cpu", and compiles for a target of that name, often in a worker process. So once tdkit is chosen,
we list a stand-in under that name, and send the choice along with each of the workers' jobs.
"""

import dataclasses
import functools
import re
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from triton.backends import Backend, backends
from triton.backends.compiler import GPUTarget
from triton.runtime import driver as drivers

from tdkit._device import TARGETS
from tdkit._error import Error
from tdkit._kernel import Kernel
from tdkit._triton import ARTIFACT_STAGE, NAME, compiler, graph_language, tuning
from tdkit._triton.driver import Driver
from tdkit._triton.imports import when_imported
from tdkit._triton.launcher import Launcher

_JOB_SENDER = "torch._inductor.async_compile"

_chosen: Driver
_displaced: Any = None
"""The backend that was listed as "cpu" before us, such as triton-cpu."""


def announce(chosen: Driver) -> None:
    """From now on, PyTorch's Triton kernels for CPU tensors run on `chosen`."""
    global _chosen, _displaced
    _chosen = chosen
    # Triton has not discovered us if we run from a build folder, or if it was told not to look.
    backends.setdefault(NAME, Backend(compiler.Backend, Driver))
    if chosen.takes_cpu_tensors and backends.get("cpu") is not _STAND_IN:
        _displaced, backends["cpu"] = backends.get("cpu"), _STAND_IN
    # PyTorch remembers what it has learnt about Triton, such as that there is no backend.
    for question in getattr(sys.modules.get("torch.utils._triton"), "__dict__", {}).values():
        if hasattr(question, "cache_clear"):
            question.cache_clear()
    when_imported(_JOB_SENDER, _prepare_inductor)


def _chosen_for_cpu_tensors() -> Driver:
    if not _chosen.takes_cpu_tensors:
        raise Error(
            f"tdkit is active for a {_chosen.target} device, which cannot run a compiled graph of "
            "CPU tensors: call tdkit.activate(), or pass simulate=True"
        )
    return _chosen


def _displaced_is_active() -> bool:
    """Whether the program has gone back to the other backend with `driver.set_active`."""
    return _displaced is not None and isinstance(drivers._active, _displaced.driver)


class _ListedDriver:
    """Inductor makes one of these and activates it, whenever it loads a kernel."""

    def __new__(cls) -> Any:
        return drivers._active if _displaced_is_active() else _chosen_for_cpu_tensors()

    @staticmethod
    def is_active() -> bool:
        """Triton insists on a single default, so the listing must not add one."""
        return _displaced is not None and bool(_displaced.driver.is_active())


class _ListedCompiler:
    def __new__(cls, target: GPUTarget) -> Any:
        if _displaced_is_active():
            return _displaced.compiler(target)
        if target.arch in TARGETS:  # Not Inductor, but a launch after `activate(name="cpu")`.
            return _BackendNamedCpu(target)
        return _GraphBackend(_chosen_for_cpu_tensors())

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return bool(target.backend == "cpu")


class _BackendNamedCpu(compiler.Backend):
    supports_target = staticmethod(_ListedCompiler.supports_target)


_STAND_IN = Backend(_ListedCompiler, _ListedDriver)


class _GraphBackend(compiler.Backend):
    """Keeps in a kernel's metadata what `GraphLauncher` needs to compile it again."""

    def __init__(self, chosen: Driver) -> None:
        super().__init__(dataclasses.replace(chosen.get_current_target(), backend=NAME))
        self._chosen = chosen
        self._given: dict[str, Any] = {}

    def driver(self) -> Driver:
        return self._chosen

    def parse_options(self, given: dict[str, Any]) -> compiler.Options:
        self._given = given
        return super().parse_options(given)

    def hash(self) -> str:
        given = sorted(item for item in self._given.items() if item[0] not in tuning.OPTIONS)
        return f"{super().hash()}-{self._chosen.choice}-{given}"

    def get_module_map(self) -> dict[str, ModuleType]:
        return super().get_module_map() | {"triton.language": graph_language}

    def add_stages(
        self, stages: dict[str, Any], options: compiler.Options, language: Any = None
    ) -> None:
        super().add_stages(stages, options, language)
        last_stage = stages[ARTIFACT_STAGE]

        def keep_source(module: Any, metadata: dict[str, Any]) -> Any:
            metadata.update(
                tdkit_choice=self._chosen.choice,
                tdkit_ir=str(module),
                tdkit_options=self._given,
            )
            return last_stage(module, metadata)

        stages[ARTIFACT_STAGE] = keep_source


class GraphLauncher(Launcher):
    """Launches a kernel of a compiled graph on the target that is chosen at that moment.

    Triton looks up a plain launch's code under the active target, but a graph holds on to the code
    that it was first given. Without this it would stay on its target after another `activate`.
    """

    _is_recordable = False  # PyTorch's own operations, between these launches, run at once.

    def __init__(self, source: Any, metadata: Any) -> None:
        super().__init__(source, metadata)
        self._metadata = metadata
        self._first_choice = tuple(metadata.tdkit_choice)
        self._later_kernels: dict[tuple[str, bool, bool], Kernel] = {}

    def __call__(self, x: int, y: int, z: int, stream: int, kernel: Kernel, *rest: Any) -> None:
        if _chosen.choice != self._first_choice:
            kernel = self._kernel_for(_chosen_for_cpu_tensors())
        super().__call__(x, y, z, stream, kernel, *rest)

    def _kernel_for(self, chosen: Driver) -> Kernel:
        if chosen.choice not in self._later_kernels:
            options = _GraphBackend(chosen).parse_options(self._metadata.tdkit_options)
            compilation = compiler.compile_ir(self._metadata.tdkit_ir, options)
            self._later_kernels[chosen.choice] = compilation.load(simulate=chosen.simulate)
        return self._later_kernels[chosen.choice]


def _prepare_inductor() -> None:
    sender: Any = sys.modules[_JOB_SENDER]
    config: Any = sys.modules.get("torch.compiler.config")
    # Either this PyTorch is too old to run Triton kernels on a CPU, or the sender is half imported.
    # That happens only under TRITON_DEFAULT_BACKEND, which workers inherit.
    if not hasattr(sender, "_worker_compile_triton") or not hasattr(config, "cache_key_tag"):
        return

    # A worker may have started before `activate`, so it cannot inherit the target: jobs carry it.
    if not isinstance(sender._worker_compile_triton, _Job):
        sender._worker_compile_triton = _Job(sender._worker_compile_triton)

    # Inductor stores the best configuration of each kernel with its graph. One that was timed on a
    # simulator or with checks must not be used without them, nor the other way round.
    own_tag = re.sub(r"\[tdkit .*\]$", "", config.cache_key_tag)
    is_plain = _chosen.choice == ("cpu", False, False) or not _chosen.takes_cpu_tensors
    config.cache_key_tag = own_tag + ("" if is_plain else f"[tdkit {_chosen.get_current_device()}]")


class _Job:
    """Inductor's function for compiling a kernel. Its pickle carries the chosen target."""

    def __init__(self, compile_kernel: Callable[..., Any]) -> None:
        self._compile_kernel = compile_kernel

    def __call__(self, *args: Any) -> Any:
        return self._compile_kernel(*args)

    def __reduce__(self) -> tuple[Any, ...]:
        if backends.get("cpu") is not _STAND_IN:
            return functools.partial, (self._compile_kernel,)
        choice = None if _displaced_is_active() else _chosen.choice
        return functools.partial, (_compile_in_worker, choice, self._compile_kernel)


def _compile_in_worker(
    choice: tuple[str, bool, bool] | None, compile_kernel: Callable[..., Any], *args: Any
) -> Any:
    from torch._inductor.runtime import triton_helpers

    def set_driver_to_cpu() -> None:
        """Replaces Inductor's, which asks for the default driver, and fails if there is none."""
        if choice is None:
            drivers.set_active((_displaced or backends["cpu"]).driver())
        else:
            announce(Driver(*choice))
            drivers.set_active(_chosen_for_cpu_tensors())

    # The worker's next job may be for a GPU, so it is left with the driver that it had.
    before = triton_helpers.set_driver_to_cpu, drivers._active
    triton_helpers.set_driver_to_cpu = set_driver_to_cpu
    try:
        return compile_kernel(*args)
    finally:
        triton_helpers.set_driver_to_cpu, drivers._active = before
