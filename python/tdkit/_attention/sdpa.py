"""The interface of PyTorch's `scaled_dot_product_attention`."""

from __future__ import annotations

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from tdkit._attention import direct, ops
from tdkit._attention.arguments import autocast, mask_fields, pack, require_tensor
from tdkit._error import Error

_NAMES = "q=query k=key v=value mask=attn_mask bias=attn_mask dropout=dropout_p"


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """As `torch.nn.functional.scaled_dot_product_attention`, on [..., heads, tokens, size].

    `is_causal` aligns the first query with the first key. A query that sees no key gives zeros.
    """
    if direct.is_possible(query, key, value, attn_mask) and dropout_p == 0:
        out = _attend_directly(query, key, value, attn_mask, is_causal, scale, enable_gqa)
        if out is not None:
            return out
    for name, tensor in ("query", query), ("key", key), ("value", value):
        require_tensor(name, tensor)
        if tensor.dim() < 2:
            raise Error(f"{name} must have rank 2 or more, not shape {list(tensor.shape)}")
    settings = {"scale": scale, "dropout": dropout_p, "causal": is_causal}
    # Importing torch.nn.attention.bias to test for its class would take seconds.
    if attn_mask is not None and type(attn_mask).__name__ == "CausalBias":
        settings |= {"causal": True, "bottom_right": attn_mask.variant.name == "LOWER_RIGHT"}
        attn_mask = None
    if attn_mask is not None:
        require_tensor("attn_mask", attn_mask)

    rank = max(query.dim(), key.dim(), value.dim())
    if attn_mask is not None and attn_mask.dim() > rank:
        raise Error(f"attn_mask must have rank {rank} or less, not shape {list(attn_mask.shape)}")
    tensors = autocast(query, key, value, attn_mask)
    query, key, value, attn_mask = (with_rank(tensor, max(rank, 4)) for tensor in tensors)
    out = _attend_batches(*broadcast_batches(query, key, value, enable_gqa), attn_mask, settings)
    return out[(0,) * (4 - rank)] if rank < 4 else out


def _attend_directly(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, causal: bool, scale: Any, enable_gqa: bool
) -> Tensor | None:
    """As `direct.attend`."""
    if q is None or k is None or len(q_shape := q.shape) != 4 or len(k_shape := k.shape) != 4:
        return None
    if not enable_gqa and k_shape[1] != q_shape[1]:
        return None
    others = () if mask is None else direct.mask_or_bias(mask)
    return direct.attend(q, k, v, direct.as_it_is, causal, scale, {}, others, _is_token_major(q))


def _is_token_major(q: Tensor) -> bool:
    """The result takes the query's layout, as PyTorch's does."""
    return not q.is_contiguous() and bool(q.stride(1) < q.stride(2))


def with_rank(tensor: Any, rank: int) -> Any:
    if tensor is None or tensor.dim() == rank:
        return tensor
    return tensor[(None,) * (rank - tensor.dim())]


def broadcast_batches(
    q: Tensor, k: Tensor, v: Tensor, enable_gqa: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Gives all three one batch shape, and keys and values one count of heads."""
    grouped = (enable_gqa and q.shape[-3] > 1) or k.shape[-3] in (1, q.shape[-3])
    if grouped and q.shape[:-3] == k.shape[:-3] and k.shape[:-2] == v.shape[:-2]:
        return q, k, v
    if enable_gqa and min(k.shape[-3], v.shape[-3]) > 1 and k.shape[-3] != v.shape[-3]:
        common = math.lcm(k.shape[-3], v.shape[-3])
        k, v = (t.repeat_interleave(common // t.shape[-3], -3) for t in (k, v))
    try:
        *_, kv_heads = kv_batch = torch.broadcast_shapes(k.shape[:-2], v.shape[:-2])
        kv_batch = (*kv_batch[:-1], 1) if enable_gqa else kv_batch
        *batch, heads = torch.broadcast_shapes(q.shape[:-2], kv_batch)
    except RuntimeError:
        shapes = f"query {list(q.shape)}, key {list(k.shape)} and value {list(v.shape)}"
        hint = "" if enable_gqa else "; grouped heads need enable_gqa=True"
        raise Error(f"the batch and head axes of {shapes} do not broadcast{hint}") from None
    return (
        q.expand(*batch, heads, -1, -1),
        k.expand(*batch, kv_heads, -1, -1),
        v.expand(*batch, kv_heads, -1, -1),
    )


def _attend_batches(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, settings: dict[str, Any]
) -> Tensor:
    """Flattening extra batch axes could copy the inputs, so this loops over them."""
    if q.dim() == 4:
        return _attend(q, k, v, mask, settings)
    count = q.shape[0]
    if mask is not None and mask.shape[0] not in (1, count):
        raise Error(f"attn_mask must have batch size {count} or 1, not {mask.shape[0]}")
    if count == 0:
        return q.new_empty((*q.shape[:-1], v.shape[-1]))
    masks = [None] * count if mask is None else mask.expand(count, *mask.shape[1:]).unbind()
    batches = zip(q.unbind(), k.unbind(), v.unbind(), masks)
    return torch.stack([_attend_batches(*batch, settings) for batch in batches])


def _attend(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, settings: dict[str, Any]
) -> Tensor:
    # The kernels need a size of at least 1, and a column of zeros changes no product.
    if q.shape[-1] == k.shape[-1] == 0:
        return _attend(F.pad(q, (0, 1)), F.pad(k, (0, 1)), v, mask, settings)
    if v.shape[-1] == 0:
        return _attend(q, k, F.pad(v, (0, 1)), mask, settings)[..., :0]
    fields = mask_fields(q, k, v, mask)
    token_major = _is_token_major(q)
    if token_major:
        q, k, v = q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)
    out = ops.attention(
        *pack(q=q, k=k, v=v, token_major=token_major, names=_NAMES, **fields, **settings)
    )[0]
    return out.transpose(1, 2) if token_major else out
