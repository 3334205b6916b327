"""The interface of PyTorch's `flex_attention`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tdkit._attention.arguments import autocast, explicit_scale, require_numbers, require_rank
from tdkit._attention.flex import tracing
from tdkit._attention.flex.function import FlexAttention, Rules
from tdkit._attention.flex.text import Captures
from tdkit._error import Error

_WHOLE_AXIS = 1 << 30  # The block size of PyTorch's mask that hides nothing, at any length.


def flex_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_mod: Callable[..., Any] | None = None,
    block_mask: Any = None,
    scale: float | None = None,
    enable_gqa: bool = False,
    return_lse: bool = False,
    kernel_options: dict[str, Any] | None = None,
    *,
    return_aux: Any = None,
) -> Any:
    """As `torch.nn.attention.flex_attention.flex_attention`, on [batch, heads, tokens, size].

    It needs no `torch.compile`. `kernel_options` tune PyTorch's own kernels, and are ignored.
    """
    if return_lse and return_aux is not None:
        raise Error("give return_lse or return_aux, not both")
    attend = _attend_outside_graph if torch.compiler.is_compiling() else _attend
    out, lse, row_max = attend(query, key, value, score_mod, block_mask, scale, enable_gqa)
    if return_aux is None:
        return (out, lse) if return_lse else out
    from torch.nn.attention.flex_attention import AuxOutput

    return out, AuxOutput(
        lse if return_aux.lse else None, row_max if return_aux.max_scores else None
    )


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_mod: Callable[..., Any] | None,
    block_mask: Any,
    scale: float | None,
    enable_gqa: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    require_rank(4, query=query, key=key, value=value)
    if not enable_gqa and query.shape[1] != key.shape[1]:
        heads = f"query has {query.shape[1]} heads and key has {key.shape[1]}"
        raise Error(f"{heads}; grouped heads need enable_gqa=True")
    query, key, value = autocast(query, key, value)
    if key.shape[0] == value.shape[0] == 1 != query.shape[0]:
        key, value = (x.expand(query.shape[0], -1, -1, -1) for x in (key, value))

    settings: dict[str, Any] = {}
    tensors: dict[str, Tensor | None] = {}
    captures = Captures()
    if scale is not None:
        require_numbers(scale=scale)
        settings["scale"] = explicit_scale(float(scale))
    if score_mod is not None:
        settings["score_rule"] = tracing.score_rule(score_mod, captures)
    if block_mask is not None:
        tensors = _lists_of(block_mask, query.shape[2], key.shape[2])
        settings["block_queries"], settings["block_keys"] = block_mask.BLOCK_SIZE
        settings["mask_rule"] = tracing.mask_rule(block_mask.mask_mod, captures)
    if score_mod is not None or block_mask is not None:
        captured = captures.tensors(query.device)
        settings["capture_count"] = len(captured)
        tensors |= {f"capture{index}": each.detach() for index, each in enumerate(captured)}
    rules = Rules(settings, tuple(tensors))
    out, lse, row_max, _ = FlexAttention.apply(query, key, value, rules, *tensors.values())
    return out, lse, row_max


# A rule's text is known only once it has been run, so torch.compile breaks its graph here.
_attend_outside_graph = torch._disable_dynamo(_attend)


def _lists_of(block_mask: Any, queries: int, keys: int) -> dict[str, Tensor | None]:
    if not hasattr(block_mask, "kv_num_blocks"):
        raise TypeError(f"block_mask must be a BlockMask, not {type(block_mask).__name__}")
    lengths = tuple(block_mask.seq_lengths)
    if lengths != (queries, keys) and min(block_mask.BLOCK_SIZE) < _WHOLE_AXIS:
        made_for = f"{lengths[0]} queries and {lengths[1]} keys"
        raise Error(f"block_mask is for {made_for}, not {queries} and {keys}")
    return {
        "partial_counts": block_mask.kv_num_blocks,
        "partial_blocks": block_mask.kv_indices,
        "full_counts": block_mask.full_kv_num_blocks,
        "full_blocks": block_mask.full_kv_indices,
    }
