"""One block shape for each of Inductor's kernels.

Left alone, Inductor compiles several shapes that suit GPUs, and times them at the first call.
"""

from __future__ import annotations

from typing import Any

from torch._inductor.choices import InductorChoices
from torch._inductor.codegen.triton import FixedTritonConfig, TritonKernel
from torch._inductor.runtime.hints import ReductionHint
from torch._inductor.runtime.runtime_utils import next_power_of_2
from torch._inductor.virtualized import V

_ELEMENTS = 1024  # Of a block. Several such values fit in the first-level cache together.
_STRIP = 64  # Neighbouring results that a reduction across rows keeps in registers.
_STEP = 256  # Of a loop along one long row.


class FixedBlocks(InductorChoices):  # type: ignore[misc]
    def triton_kernel_kwargs(
        self, kernel_cls: type, features: Any, groups: list[Any], kernel_kwargs: dict[str, Any]
    ) -> dict[str, Any]:
        (lengths,) = groups
        if not features.is_reduction():
            lengths = {axis: lengths[axis] for axis in lengths if not axis.startswith("r")}
        sizes = {axis: _block_to_cover(length) for axis, length in lengths.items()}
        if kernel_cls is not TritonKernel:
            return kernel_kwargs
        if sizes.keys() == {"x"}:
            return _fixed(kernel_kwargs, XBLOCK=min(sizes["x"], _ELEMENTS))
        if sizes.keys() == {"x", "y"}:
            x = min(sizes["x"], max(_STRIP, _ELEMENTS // sizes["y"]))
            return _fixed(kernel_kwargs, XBLOCK=x, YBLOCK=min(sizes["y"], _ELEMENTS // x))
        if sizes.keys() == {"x", "r0_"}:
            return self._for_reduction(features, sizes["x"], sizes["r0_"], kernel_kwargs)
        return kernel_kwargs

    def _for_reduction(
        self, features: Any, results: int, length: int, given: dict[str, Any]
    ) -> dict[str, Any]:
        scores = given.get("tiling_scores")
        is_whole = given.get("override_persistent_reduction")
        if is_whole is None:
            is_whole = self.should_use_persistent_reduction(features, False)
        given = given | {"override_persistent_reduction": is_whole}
        if is_whole:
            return _fixed(given, XBLOCK=min(results, max(_ELEMENTS // length, 1)))
        if scores:  # They tell how many bytes are contiguous along each axis.
            is_across_rows = _hint(scores.get("x", 0)) > _hint(scores.get("r0_", 0))
        else:
            is_across_rows = features.get_reduction_hint() == ReductionHint.OUTER
        x = min(results, _STRIP) if is_across_rows else 1
        step = _ELEMENTS // x if is_across_rows else _STEP
        return _fixed(given, XBLOCK=x, R0_BLOCK=min(length, step))


def _fixed(kernel_kwargs: dict[str, Any], **blocks: int) -> dict[str, Any]:
    return kernel_kwargs | {"fixed_config": FixedTritonConfig(blocks)}


def _hint(length: Any) -> int:
    return int(V.graph.sizevars.optimization_hint(length))


def _block_to_cover(length: Any) -> int:
    """A dynamic length may grow far beyond that of the first call."""
    hint = max(_hint(length), _STRIP if getattr(length, "free_symbols", None) else 1)
    return int(next_power_of_2(hint))
