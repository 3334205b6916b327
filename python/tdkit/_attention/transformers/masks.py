"""The masks of `eager` attention: 0 where a key is seen, and the lowest float where it is not."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

_configs_with_boolean_masks: set[type] = set()


def choose_kind_of_mask(model: Any) -> None:
    """Gives boolean masks to a model that negates its mask: it would misread an additive one."""
    with contextlib.suppress(OSError, TypeError):
        source = inspect.getsource(inspect.getmodule(type(model)) or type(model))
        if model._supports_sdpa and "attention_mask.logical_not()" in source:
            _configs_with_boolean_masks.add(type(model.config))


def make_mask(**request: Any) -> Tensor | None:
    """Takes the arguments of Transformers' `eager_mask`, and gives a mask equal to its result."""
    from transformers.masking_utils import sdpa_mask

    if type(request.get("config")) in _configs_with_boolean_masks:
        return sdpa_mask(**request | {"allow_is_causal_skip": False})
    dtype = request.get("dtype", torch.float32)
    may_be_causal = request.get("allow_is_causal_skip", True)
    # A trace would lose the writes to a `CausalMask` that is made inside it.
    is_traced = torch.compiler.is_compiling() or torch.jit.is_tracing()
    if is_traced or request.get("allow_is_bidirectional_skip"):
        may_be_causal = False
    seen = sdpa_mask(**request | {"allow_is_causal_skip": may_be_causal})
    if seen is not None:
        return _additive(seen, dtype)
    if not may_be_causal:
        return None
    shape = request["batch_size"], 1, request["q_length"], request["kv_length"]
    # Code that bypasses `CausalMask` to read this storage gets NaN, rather than no masking.
    blank = torch.full((), torch.nan, dtype=dtype, device=request.get("device", "cpu"))
    return blank.expand(shape).as_subclass(CausalMask)


def for_eager(mask: Tensor | None, causal: bool, query: Tensor, key: Tensor) -> Tensor | None:
    """`eager` has no causal flag, and would add a boolean mask to the scores."""
    if isinstance(mask, CausalMask):
        return mask.written_out()
    if causal:
        mask = query.new_ones(1, 1, query.shape[2], key.shape[2], dtype=torch.bool).tril()
    return _additive(mask, query.dtype) if mask is not None and mask.dtype == torch.bool else mask


def _additive(seen: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.where(seen, seen.new_zeros((), dtype=dtype), torch.finfo(dtype).min)


_METADATA = (
    *(getattr(Tensor, name).__get__ for name in ("shape", "ndim", "dtype", "device", "layout")),
    *(Tensor.requires_grad.__get__, Tensor.dim, Tensor.size, Tensor.is_floating_point),
    Tensor.stride,  # Dynamo checks it against the strides that it finds in C++.
)


class CausalMask(Tensor):  # type: ignore[misc]
    """A plain causal mask, whose elements are computed only if something reads them.

    Our kernels need none, and skip the blocks that it hides. Leaving the mask out, as Transformers
    does for `sdpa`, would let a layer that computes attention by itself see later tokens.

    Query i sees keys 0 to i, but a single query is the latest token and sees all keys.
    """

    elements: Tensor | None = None

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in _METADATA:
            return super().__torch_function__(function, types, args, kwargs)
        args, kwargs = tree_map_only(cls, cls.written_out, (args, kwargs or {}))
        return function(*args, **kwargs)

    def written_out(self) -> Tensor:
        if self.elements is None:
            batch, _, queries, keys = self.shape
            # A tensor that is made in inference mode does not count the writes to it.
            with torch.inference_mode(False):
                seen = torch.ones(batch, 1, queries, keys, dtype=torch.bool, device=self.device)
                self.elements = _additive(seen.tril() if queries > 1 else seen, self.dtype)
        return self.elements

    def is_unchanged(self) -> bool:
        if self.elements is None:
            return True
        return not torch.compiler.is_compiling() and self.elements._version == 0
