"""Makes tdkit Triton's backend for CPU tensors while one graph is compiled or loaded.

`tdkit.activate` does so for good, and for any target. Here Inductor loads each kernel before the
compilation ends, and its launches ask Triton nothing more, so all can be put back afterwards.
"""

import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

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
