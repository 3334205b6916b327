"""Loads single files of an installed vLLM, whose package would import a whole server's worth."""

import ast
import functools
import importlib.metadata
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
import triton

# The questions about the platform whose answer is not no.
PLATFORM: dict[str, Any] = {"fp8_dtype": lambda: torch.float8_e4m3fn}


class Absent(ModuleType):
    """Stands in for the rest of vLLM: every flag is off, and every question's answer is no."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Absent(name)

    def __call__(self, *arguments: object, **options: object) -> bool:
        return False

    def __bool__(self) -> bool:
        return False

    def __or__(self, other: object) -> object:
        """For annotations such as `Config | None`."""
        return other


def stand_in(name: str) -> ModuleType:
    if parent := name.rpartition(".")[0]:
        stand_in(parent)
    return sys.modules.setdefault(name, Absent(name))


def imported_names(source: str) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.append(node.module)
    return names


@functools.cache
def load(name: str) -> Any:
    """Runs the module as it is. What it imports from vLLM is absent, unless loaded before."""
    platform = Absent("current_platform")
    vars(platform).update(PLATFORM)
    vars(stand_in("vllm.platforms")).update(current_platform=platform)
    vars(stand_in("vllm.triton_utils")).update(triton=triton, tl=triton.language)

    file = name.replace(".", "/") + ".py"
    path = Path(str(importlib.metadata.distribution("vllm").locate_file(file)))
    for imported in imported_names(path.read_text()):
        if imported.partition(".")[0] == "vllm":
            stand_in(imported)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
