"""The interface of flash-attn 2.

Tensors are [batch, tokens, heads, size]. Causality, windows and ALiBi align the last query with the
last key. A query that sees no key gives zeros, and a log-sum-exp of -inf.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tdkit._attention import direct, ops
from tdkit._attention.arguments import (
    pack,
    require_integer,
    require_numbers,
    require_rank,
    require_rank_if_given,
)
from tdkit._error import Error

_NAMES = (
    "dropout=dropout_p scale=softmax_scale soft_cap=softcap page_table=block_table"
    " splits=num_splits query_offsets=cu_seqlens_q key_offsets=cu_seqlens_k"
)
_CACHE_NAMES = f"{_NAMES} k=k_cache v=v_cache new_k=k new_v=v key_lengths=cache_seqlens"
_LONGEST_WINDOW = 2**30
_NO_WINDOW = (-1, -1)


def _score_fields(
    causal: bool, window_size: Sequence[int], softcap: float, alibi_slopes: Tensor | None
) -> dict[str, Any]:
    require_rank_if_given((1, 2), alibi_slopes=alibi_slopes)
    return _window_and_cap(window_size, softcap) | {
        "causal": causal,
        "alibi_slopes": None if alibi_slopes is None else torch.atleast_2d(alibi_slopes),
        "token_major": True,
    }


def _window_and_cap(window_size: Sequence[int], softcap: float) -> dict[str, Any]:
    require_numbers(softcap=softcap)
    if not hasattr(window_size, "__len__") or len(window_size) != 2:
        raise Error(f"window_size must be (left, right), not {window_size}")
    for side in window_size:
        require_integer("each side of window_size", side)
    # Our windows count the query's own key, and 0 is no limit.
    left, right = (min(max(side + 1, 0), _LONGEST_WINDOW) for side in window_size)
    return {
        "bottom_right": True,
        "window_left": left,
        "window_right": right,
        "soft_cap": max(softcap, 0.0),
    }


def _direct_fields(window_size: Sequence[int], softcap: float) -> dict[str, Any]:
    if window_size is _NO_WINDOW and softcap == 0:
        return {"bottom_right": True}
    return _window_and_cap(window_size, softcap)


def _refuse_dropout_mask(dropout_p: float, return_attn_probs: bool) -> None:
    if return_attn_probs and dropout_p > 0:
        raise Error("return_attn_probs is not supported with dropout_p > 0", "unsupported")


def flash_attn_func(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = _NO_WINDOW,
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Any:
    """Attention on a dense batch. The backward pass is always deterministic.

    With `return_attn_probs` the result is (out, lse [batch, heads, tokens], None).
    """
    is_plain = alibi_slopes is None and not return_attn_probs
    if is_plain and direct.is_possible(q, k, v) and dropout_p == 0:
        fields = _direct_fields(window_size, softcap)
        out = direct.attend(q, k, v, direct.token_major, causal, softmax_scale, fields)
        if out is not None:
            return out
    require_rank(4, q=q, k=k, v=v)
    _refuse_dropout_mask(dropout_p, return_attn_probs)
    fields = _score_fields(causal, window_size, softcap, alibi_slopes)
    out, lse, _ = ops.attention(
        *pack(softmax_scale, dropout_p, q=q, k=k, v=v, names=_NAMES, **fields)
    )
    return (out, lse, None) if return_attn_probs else out


def flash_attn_varlen_func(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = _NO_WINDOW,
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    block_table: Tensor | None = None,
) -> Any:
    """Attention on sequences packed as [tokens, heads, size].

    With `block_table`, k and v are [pages, page size, heads, size], and there is no gradient.
    The longest lengths are taken from the offsets, so `max_seqlen_q` and `max_seqlen_k` are unused.
    With `return_attn_probs` the result is (out, lse [heads, tokens], None).
    """
    is_plain = alibi_slopes is None and block_table is None and not return_attn_probs
    tensors: tuple[Any, ...] = (q, k, v, cu_seqlens_q, cu_seqlens_k)
    if is_plain and direct.is_possible(*tensors) and dropout_p == 0:
        fields = _direct_fields(window_size, softcap)
        out = _packed_directly(tensors, causal, softmax_scale, fields)
        if out is not None:
            return out
    require_rank(3, q=q)
    require_rank(3 if block_table is None else 4, k=k, v=v)
    require_rank(1, cu_seqlens_q=cu_seqlens_q, cu_seqlens_k=cu_seqlens_k)
    require_rank_if_given(2, block_table=block_table)
    _refuse_dropout_mask(dropout_p, return_attn_probs)
    fields = _score_fields(causal, window_size, softcap, alibi_slopes)
    if block_table is None:
        fields |= {"k": k[None], "v": v[None], "key_offsets": cu_seqlens_k}
    else:
        fields |= {"k": k, "v": v, "key_lengths": cu_seqlens_k.diff(), "page_table": block_table}
    names = f"{_NAMES} key_lengths=cu_seqlens_k.diff()"
    out, lse, _ = ops.attention(
        *pack(
            softmax_scale, dropout_p, q=q[None], query_offsets=cu_seqlens_q, names=names, **fields
        )
    )
    return (out.squeeze(0), lse.squeeze(0), None) if return_attn_probs else out.squeeze(0)


def _packed_directly(
    tensors: tuple[Any, ...], causal: bool, scale: float | None, fields: dict[str, Any]
) -> Tensor | None:
    q, k, v, q_offsets, k_offsets = tensors
    if q_offsets is None or k_offsets is None:
        return None
    others = (
        ("query_offsets", direct.as_it_is, q_offsets),
        ("key_offsets", direct.as_it_is, k_offsets),
    )
    out = direct.attend(q, k, v, direct.packed, causal, scale, fields, others)
    if out is not None:
        ops.clear_outside(q_offsets, out, 0)
    return out


def flash_attn_with_kvcache(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    rotary_cos: Tensor | None = None,
    rotary_sin: Tensor | None = None,
    cache_seqlens: int | Tensor | None = None,
    cache_batch_idx: Tensor | None = None,
    cache_leftpad: Tensor | None = None,
    block_table: Tensor | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = _NO_WINDOW,
    softcap: float = 0.0,
    rotary_interleaved: bool = True,
    alibi_slopes: Tensor | None = None,
    num_splits: int = 0,
    return_softmax_lse: bool = False,
) -> Any:
    """Appends `k` and `v`, if given, to the cache at `cache_seqlens`, and attends to the cache.

    The cache is [batch, tokens, heads, size], or with `block_table` [pages, page size, heads, size]
    for any page size. There is no gradient. `cache_leftpad` is not supported.
    """
    is_plain = (
        rotary_cos is None
        and rotary_sin is None
        and cache_batch_idx is None
        and cache_leftpad is None
        and alibi_slopes is None
        and not return_softmax_lse
    )
    tensors = (q, k_cache, v_cache, k, v, cache_seqlens, block_table)
    if is_plain and direct.is_possible(*tensors):
        fields = _direct_fields(window_size, softcap)
        fields["splits"] = num_splits
        out = _cached_directly(tensors, causal, softmax_scale, fields)
        if out is not None:
            return out
    require_rank(4, q=q, k_cache=k_cache, v_cache=v_cache)
    require_rank_if_given(4, k=k, v=v)
    require_integer("num_splits", num_splits)
    if cache_leftpad is not None:
        raise Error("cache_leftpad is not supported", "unsupported")
    if (k is None) != (v is None) or (k is not None and cache_seqlens is None):
        raise Error("k, v and cache_seqlens are all needed to append to the cache")
    fields = _score_fields(causal, window_size, softcap, alibi_slopes)
    fields |= _cache_fields(q, k_cache, v_cache, cache_seqlens, cache_batch_idx, block_table)
    with torch.no_grad():
        if rotary_cos is not None or rotary_sin is not None:
            if k is None or rotary_cos is None or rotary_sin is None:
                raise Error("rotary_cos, rotary_sin and k are all needed to rotate")
            starts = fields["key_lengths"][:, None]
            q_steps = q.shape[1] if causal or max(window_size) >= 0 else 1
            q = _rotate(q, starts, q_steps, rotary_cos, rotary_sin, rotary_interleaved)
            k = _rotate(k, starts, k.shape[1], rotary_cos, rotary_sin, rotary_interleaved)
        fields |= {"q": q, "splits": num_splits}
        if k is None:
            out, lse, _ = ops.attention(*pack(softmax_scale, **fields))
        else:
            fields["key_lengths"] = fields["key_lengths"] + k.shape[1]
            fields["names"] += " key_lengths=(cache_seqlens+k.shape[1])"
            out, lse, _ = ops.append_and_attend(k, v, *pack(softmax_scale, **fields))
    return (out, lse) if return_softmax_lse else out


def _cached_directly(
    tensors: tuple[Any, ...], causal: bool, scale: float | None, fields: dict[str, Any]
) -> Tensor | None:
    q, k_cache, v_cache, k, v, lengths, block_table = tensors
    if k is not None:
        if lengths is None or lengths.dtype != torch.int32 or k.dim() != 4:
            return None
        lengths = lengths + k.shape[1]
    others = (
        ("new_k", direct.token_major, k),
        ("new_v", direct.token_major, v),
        ("key_lengths", direct.as_it_is, lengths),
        ("page_table", direct.as_it_is, block_table),
    )
    out = direct.attend(q, k_cache, v_cache, direct.token_major, causal, scale, fields, others)
    if out is not None and k is not None:
        torch.autograd.graph.increment_version([k_cache, v_cache])
    return out


def _cache_fields(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    lengths: int | Tensor | None,
    rows: Tensor | None,
    block_table: Tensor | None,
) -> dict[str, Any]:
    require_rank_if_given(1, cache_batch_idx=rows)
    require_rank_if_given(2, block_table=block_table)
    batch, names = q.shape[0], _CACHE_NAMES
    if rows is not None and block_table is not None:
        raise Error("cache_batch_idx cannot be used with block_table")
    if rows is None and block_table is None and k_cache.shape[0] > batch:
        rows = torch.arange(batch, dtype=torch.int32, device=q.device)
    pages = 1 if block_table is None else block_table.shape[1]
    if rows is not None:  # Each row of the cache is one large page.
        block_table, names = rows[:, None], f"{names} page_table=cache_batch_idx"
    return {
        "k": k_cache,
        "v": v_cache,
        "key_lengths": _cache_lengths(q, pages * k_cache.shape[1] if lengths is None else lengths),
        "page_table": block_table,
        "names": names,
    }


def _cache_lengths(q: Tensor, lengths: Any) -> Tensor:
    """`cache_seqlens` as a tensor. It is checked here, as we compute with it before the op does."""
    batch = q.shape[0]
    if not isinstance(lengths, Tensor):
        require_integer("cache_seqlens", lengths)
        return torch.full((batch,), lengths, dtype=torch.int32, device=q.device)
    require_rank(1, cache_seqlens=lengths)
    if lengths.dtype != torch.int32:
        raise Error(f"cache_seqlens must have dtype torch.int32, not {lengths.dtype}")
    if lengths.shape[0] != batch:
        raise Error(f"cache_seqlens must have length {batch}, not {lengths.shape[0]}")
    return lengths


def _rotate(
    x: Tensor, starts: Tensor, steps: int, cos: Tensor, sin: Tensor, interleaved: bool
) -> Tensor:
    """Rotary embedding of the tokens of `x` at starts + 0, 1, ..., or at `starts` for one step."""
    require_rank(2, rotary_cos=cos, rotary_sin=sin)
    width = 2 * cos.shape[1]
    if cos.shape != sin.shape or width > x.shape[-1]:
        raise Error(
            f"rotary_cos and rotary_sin must both be [positions, at most {x.shape[-1] // 2}]"
        )
    positions = starts + torch.arange(steps, device=x.device)
    try:
        cos, sin = (torch.embedding(table, positions)[:, :, None].float() for table in (cos, sin))
    except IndexError:
        raise Error(f"cache_seqlens reaches outside the {len(cos)} rows of rotary_cos") from None
    pairing = -1 if interleaved else -2
    pairs = x[..., :width].unflatten(-1, (-1, 2) if interleaved else (2, -1))
    first, second = pairs.unbind(pairing)
    turned = torch.stack([first * cos - second * sin, first * sin + second * cos], pairing)
    return torch.cat([turned.flatten(-2).to(x.dtype), x[..., width:]], -1)


def merge_attention(outs: Tensor, lses: Tensor) -> tuple[Tensor, Tensor]:
    """Attention over several sets of keys, as (out, lse), from the results over each.

    `outs` is [parts, batch, tokens, heads, size] and `lses` is [parts, batch, heads, tokens].
    """
    require_rank(5, outs=outs)
    require_rank(4, lses=lses)
    out, lse = ops.merge(outs, lses)
    return out, lse
