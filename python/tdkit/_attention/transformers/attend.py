"""The function that the attention layers of a model call."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tdkit._attention import direct, ops
from tdkit._attention.arguments import autocast, mask_fields, pack
from tdkit._attention.sdpa import broadcast_batches, with_rank
from tdkit._attention.transformers import layers, weights
from tdkit._attention.transformers.keywords import refuse_unknown
from tdkit._attention.transformers.masks import CausalMask, for_eager
from tdkit._error import Error


def attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    position_bias: Tensor | None = None,
    sinks: Tensor | None = None,
    output_attentions: bool | None = None,
    **keywords: Any,
) -> tuple[Tensor, Tensor | None]:
    """Takes [batch, heads, tokens, size]. Gives [batch, tokens, heads, size], and the weights.

    A sink is a score with no value. `s_aux` has one for each head, and `sinks` for each query.
    """
    mask, causal = _mask_or_causal(module, attention_mask, is_causal, query, key)
    refuse_unknown(module, keywords, has_mask=mask is not None)
    if not getattr(module, "training", True):  # Some layers leave this check to `eager`.
        dropout = 0.0
    if output_attentions or weights.are_wanted(module):
        options = {
            "softcap": softcap,
            "s_aux": s_aux,
            "position_bias": position_bias,
            "sinks": sinks,
        }
        options = {name: x for name, x in (options | keywords).items() if x is not None}
        mask = for_eager(attention_mask, causal, query, key)
        eager = weights.eager_function(module)
        return eager(module, query, key, value, mask, scaling=scaling, dropout=dropout, **options)

    is_plain = (
        not (dropout or softcap) and s_aux is None and sinks is None and position_bias is None
    )
    if is_plain and direct.is_possible(query, key, value, mask):
        others = () if mask is None else direct.mask_or_bias(mask)
        out = direct.attend(query, key, value, direct.as_it_is, causal, scaling, {}, others, True)
        if out is not None:
            return out.transpose(1, 2), None

    query, key, value = autocast(query, key, value)
    dtype = value.dtype
    query, key, value = _of_one_dtype(query, key, value)
    query, key, value = broadcast_batches(query, key, value, enable_gqa=True)
    fields = mask_fields(query, key, value, with_rank(mask, 4), with_rank(position_bias, 4))
    fields |= {"causal": causal, "soft_cap": softcap or 0.0}
    fields |= {name: x.transpose(1, 2) for name, x in (("q", query), ("k", key), ("v", value))}
    out, lse, _ = ops.attention(*pack(scaling, dropout, token_major=True, **fields))
    sink = _sink_of_each_query(s_aux, sinks)
    if sink is not None:
        out = out * torch.sigmoid(lse.unsqueeze(-1) - sink).transpose(1, 2)
    return out.to(dtype), None


def _mask_or_causal(
    module: torch.nn.Module, mask: Tensor | None, is_causal: bool | None, query: Tensor, key: Tensor
) -> tuple[Tensor | None, bool]:
    queries, keys = query.shape[2], key.shape[2]
    if mask is None:
        return None, bool(_is_causal_without_mask(module, is_causal) and queries > 1)
    if isinstance(mask, CausalMask):
        if mask.is_unchanged() and mask.shape[2:] == (queries, keys):
            return None, bool(queries > 1)
        mask = mask.written_out()
    return mask[..., :keys], False


def _is_causal_without_mask(module: torch.nn.Module, is_causal: bool | None) -> bool:
    """A model gives its causal layers a mask, but a layer that is called alone may get none."""
    if is_causal is not None:
        return is_causal
    if layers.eager_function(type(module)) is None:
        return getattr(module, "is_causal", True)
    # `eager` never reads a layer's `is_causal`, so in a model without `sdpa` it may be wrong.
    return (
        layers.is_tested_with_sdpa(type(module))
        and getattr(module, "is_causal", False)
        and getattr(getattr(module, "config", None), "is_causal", True)
    )


def _of_one_dtype(query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, ...]:
    """Some models keep queries and keys wider than values."""
    if value.dtype not in (torch.float32, torch.float16, torch.bfloat16):
        raise Error(f"tdkit's attention does not support {value.dtype}", "unsupported")
    if query.dtype == key.dtype == value.dtype:
        return query, key, value
    return query.float(), key.float(), value.float()


def _sink_of_each_query(s_aux: Tensor | None, sinks: Tensor | None) -> Tensor | None:
    if sinks is not None and (s_aux is not None or sinks.dim() != 4 or sinks.shape[3] != 1):
        message = "tdkit's attention takes sinks as [batch, heads, tokens, 1], and without s_aux"
        raise Error(message, "unsupported")
    return sinks if s_aux is None else s_aux.reshape(1, -1, 1, 1)
