"""tdkit as an attention implementation of Hugging Face Transformers."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tdkit._attention import ops
from tdkit._attention.arguments import autocast, mask_fields, pack
from tdkit._attention.sdpa import broadcast_batches, with_rank
from tdkit._error import Error


def register_transformers(name: str = "tdkit") -> None:
    """Lets Transformers models take `attn_implementation=name`."""
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.masking_utils import sdpa_mask

    AttentionInterface.register(name, _attend)
    AttentionMaskInterface.register(name, sdpa_mask)


def _attend(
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
    **kwargs: Any,
) -> tuple[Tensor, None]:
    for name in "head_mask", "cache":
        if kwargs.get(name) is not None:
            raise Error(f"tdkit's attention does not support {name}", "unsupported")
    if is_causal is None:
        is_causal = getattr(module, "is_causal", True)
    # Padding and windows are in the mask, which Transformers leaves out where it is plain.
    causal = bool(is_causal and attention_mask is None and query.shape[2] > 1)
    if attention_mask is not None:
        attention_mask = attention_mask[..., : key.shape[2]]
    query, key, value = autocast(query, key, value)
    query, key, value = broadcast_batches(query, key, value, enable_gqa=True)
    masks = (with_rank(mask, 4) for mask in (attention_mask, position_bias))
    fields = mask_fields(query, key, value, *masks)
    fields |= {name: x.transpose(1, 2) for name, x in (("q", query), ("k", key), ("v", value))}
    out, lse, _ = ops.attention(
        *pack(scaling, dropout, causal=causal, soft_cap=softcap or 0.0, token_major=True, **fields)
    )
    if s_aux is not None:  # Each head has a sink: a score with no value.
        out = (out * torch.sigmoid(lse.mT - s_aux).unsqueeze(-1)).to(out.dtype)
    return out, None
