"""Makes tdkit Triton's backend for CPU tensors while one graph is compiled or loaded.

`tdkit.activate` does so for good, and for any target. Here Inductor loads each kernel before the
compilation ends, and its launches ask Triton nothing more, so all can be put back afterwards.
"""

import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from triton import knobs
from triton.backends import Backend, backends
from triton.backends.compiler import GPUTarget
from triton.runtime import driver as drivers

from tdkit._triton import NAME, compiler, graph_language
from tdkit._triton.driver import Driver


class _ListedCompiler:
    """Inductor asks for a target named "cpu"."""

    def __new__(cls, target: GPUTarget) -> Any:
        return _GraphCompiler(Driver().get_current_target())

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return bool(target.backend == "cpu")


class _GraphCompiler(compiler.Backend):
    def hash(self) -> str:
        return f"{super().hash()}-borrowed"

    def get_module_map(self) -> dict[str, ModuleType]:
        return super().get_module_map() | {"triton.language": graph_language}


@contextlib.contextmanager
def borrowed_triton() -> Iterator[None]:
    listed = {"cpu": Backend(_ListedCompiler, Driver), NAME: Backend(compiler.Backend, Driver)}
    displaced = {name: backends[name] for name in listed if name in backends}
    active = drivers._active
    backends.update(listed)
    drivers.set_active(Driver())
    _forget_answers_about_triton()
    try:
        with _without_idle_hooks():
            yield
    finally:
        for name in listed.keys() - displaced.keys():
            del backends[name]
        backends.update(displaced)
        drivers._active = active
        _forget_answers_about_triton()


def _forget_answers_about_triton() -> None:
    for question in getattr(sys.modules.get("torch.utils._triton"), "__dict__", {}).values():
        if hasattr(question, "cache_clear"):
            question.cache_clear()


@contextlib.contextmanager
def _without_idle_hooks() -> Iterator[None]:
    """Inductor's launchers describe each launch to Triton's hooks, even to an empty chain of them.

    That costs as much as a small kernel. They leave it out if they are made while a hook is None.
    """
    hooks: dict[str, Any] = {
        name: getattr(knobs.runtime, name) for name in ("launch_enter_hook", "launch_exit_hook")
    }
    is_idle = all(getattr(hook, "calls", None) == [] for hook in hooks.values())
    for name in hooks if is_idle else ():
        setattr(knobs.runtime, name, None)
    try:
        yield
    finally:
        for name, hook in hooks.items():
            setattr(knobs.runtime, name, hook)
