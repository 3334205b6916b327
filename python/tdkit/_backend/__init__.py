"""`torch.compile(model, backend="tdkit")`. PyTorch finds `compile_graph` by its entry point.

Inductor does the compiling. We give it Triton kernels in place of C++, and swap attention and
matrix products for our library's. Every setting lasts for one compilation only.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config, list_mode_options
from torch._inductor.compile_fx import compile_fx, compile_fx_inner
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch._inductor.virtualized import V
from torch.fx import Graph, GraphModule

from tdkit._activate import require_supported_triton
from tdkit._backend import attention, flex, products, unfused_attention
from tdkit._backend.blocks import FixedBlocks
from tdkit._backend.launches import launched_directly
from tdkit._error import Error

# Inductor's options that the caller cannot change.
_REQUIRED = {
    "cpu_backend": "triton",
    # These need a C++ compiler.
    "cpp_wrapper": False,
    "max_autotune": False,
    "max_autotune_gemm": False,
    # These compile in a worker or at a launch, where Triton's backend is not ours.
    "compile_threads": 1,
    "coordinate_descent_tuning": False,
    # These tie block sizes to each other in ways that FixedBlocks does not know.
    "triton.mix_order_reduction": False,
    "triton.nested_reduction": False,
}


def compile_graph(
    module: GraphModule,
    inputs: list[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """The keywords are those of `torch.compile`. Its modes tune GPU code, and change nothing."""
    require_supported_triton()
    _require_cpu_tensors(module)
    list_mode_options(mode or "default")  # It refuses a wrong name.
    settings = _settings_with(options or {})
    for each in module.modules():
        if isinstance(each, GraphModule):
            flex.replace_in(each)
            unfused_attention.replace_in(each)
            each.recompile()

    # A backward graph is compiled at its first use, long after this function has returned.
    inner_compile = _on_tdkit()(compile_fx_inner)
    with _on_tdkit():
        compiled: Callable[..., Any] = compile_fx(module, inputs, inner_compile, settings)
    return compiled


def _require_cpu_tensors(module: GraphModule) -> None:
    for node in module.graph.nodes:
        value = node.meta.get("example_value")
        if isinstance(value, torch.Tensor) and value.device.type not in ("cpu", "meta"):
            where = f"'{node.name}' is on {value.device}"
            raise Error(f'backend="tdkit" is for CPU tensors, but {where}', "unsupported")


def _settings_with(options: dict[str, Any]) -> dict[str, Any]:
    settings = {key.replace("-", "_"): value for key, value in options.items()}
    for key, value in settings.items():
        if key not in config._config:
            raise Error(f"'{key}' is not an option of Inductor")
        if value != _REQUIRED.get(key, value):
            raise Error(f'backend="tdkit" needs {key}={_REQUIRED[key]!r}', "unsupported")
    settings |= {key: value for key, value in _REQUIRED.items() if key in config._config}

    theirs = settings.get("post_grad_custom_post_pass", config.post_grad_custom_post_pass) or []
    passes = list(theirs) if isinstance(theirs, (list, tuple)) else [theirs]
    settings["post_grad_custom_post_pass"] = [*passes, _UseLibrary()] if passes else _UseLibrary()
    return settings


@contextlib.contextmanager
def _on_tdkit() -> Iterator[None]:
    from tdkit._backend.borrowed_triton import borrowed_triton

    with borrowed_triton(), launched_directly(), V.set_choices_handler(FixedBlocks()):
        yield


class _UseLibrary(CustomGraphPass):  # type: ignore[misc]
    """Runs on forward and backward graphs, after Inductor's own rewriting."""

    def __call__(self, graph: Graph) -> None:
        attention.replace_in(graph)
        products.replace_in(graph)

    def uuid(self) -> tuple[object, ...]:
        """Inductor's caches are keyed on this: our code, and what decides whose product wins."""
        limits = [os.environ.get(f"{library}_MAX_CPU_ISA") for library in ("ONEDNN", "DNNL")]
        capability = torch.backends.cpu.get_cpu_capability()
        return _hash_of_sources(), products.cpu_flags(), capability, *limits


@functools.cache
def _hash_of_sources() -> object:
    return get_hash_for_files(tuple(sorted(map(str, Path(__file__).parent.glob("*.py")))))
