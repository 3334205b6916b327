"""Shortens the way from a compiled graph to its kernels.

A launch passes through Inductor's autotuner and two launchers, which in decoding take several times
as long as the kernel. A kernel with one fixed block size and a flat grid needs none of them.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from itertools import compress
from typing import Any

from torch._inductor.codecache import PyCodeCache
from torch._inductor.runtime.hints import HeuristicType
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from torch.autograd import profiler

from tdkit import _runtime


@contextlib.contextmanager
def launched_directly() -> Iterator[None]:
    """Applies to the graphs that are compiled, or loaded from a cache, within it."""
    known = len(PyCodeCache.modules)
    yield
    for module in PyCodeCache.modules[known:]:
        for kernel in vars(module).values():
            if isinstance(kernel, CachingAutotuner):
                _disown(kernel)
            if type(kernel) is CachingAutotuner and _is_plain(kernel):
                kernel.run = _direct_run(kernel)


def _disown(tuner: Any) -> None:
    """Triton would unload a kernel through whichever driver is active when it is freed, or print an
    error if none is. It leaves one that no process owns, and ours unload themselves."""
    for result in tuner.compile_results:
        result.kernel._module_pid = None


def _is_plain(kernel: Any) -> bool:
    return (
        kernel.heuristic_type == HeuristicType.FIXED
        and kernel.inductor_meta["grid_type"] == "Grid1D"
        and len(kernel.launchers) == len(kernel.compile_results) == 1
    )


def _direct_run(tuner: Any) -> Any:
    (result,) = tuner.compile_results
    signature = result.kernel.src.signature
    block = result.config.kwargs.get("XBLOCK", 1)  # A kernel for one row has no such parameter.
    is_passed = [kind != "constexpr" for kind in signature.values()]
    length_at = list(signature).index("xnumel")
    native, launch = result.kernel.function._native, _runtime.launch

    def run(*args: Any, stream: int) -> None:
        if profiler._is_profiler_enabled:  # The long way gives the kernel a name in the profile.
            CachingAutotuner.run(tuner, *args, stream=stream)
        else:
            launch(native, None, -(-args[length_at] // block), 1, 1, *compress(args, is_passed))

    return run
