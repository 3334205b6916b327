"""A short cut from a public function to td_attention, for CPU tensors that need no gradient.

PyTorch's dispatcher and our own preparation cost ten times what a tiny attention does. Neither is
needed if nothing records the call, because td_attention checks its arguments before it writes.
Whatever it refuses goes the long way, which broadcasts, pads, or words the error.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import _C, Tensor
from torch._C._autograd import _profiler_enabled
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from tdkit import _buffers, _kernels
from tdkit._attention import library
from tdkit._attention.pages import prefer_huge_pages
from tdkit._device import shared_device

Described = tuple[Any, ...]
"""A tensor as `_kernels` reads it: address, dtype, whether it is NZ, shape and strides."""
Others = tuple[tuple[str, Callable[[Tensor], Described], Tensor | None], ...]
"""For each further tensor of a call: its field, the function that describes it, and itself."""

_DTYPES = {
    getattr(torch, name): _buffers._DTYPES[name]
    for name in ("float32", "float16", "bfloat16", "int32", "bool")
}


def is_possible(*tensors: Any) -> bool:
    """Whether each is an ordinary CPU tensor or None, and nothing would miss seeing our op."""
    if (
        is_dynamo_compiling()
        or library._simulator
        or forward_ad._current_level >= 0
        or _C._is_torch_function_mode_enabled()
        or _C._len_torch_dispatch_stack()
        or _C._are_functorch_transforms_active()
        or _C._is_any_autocast_enabled()
        or _C._is_tracing()
        or _profiler_enabled()
    ):
        return False
    for t in tensors:
        if t is not None and (
            type(t) is not Tensor
            or not t.is_cpu
            or t.layout is not torch.strided
            or t.is_nested
            or t.is_neg()
            or (t.requires_grad and torch.is_grad_enabled())
        ):
            return False
    return True


def as_it_is(t: Tensor) -> Described:
    if not (shape := t.shape):
        raise ValueError("td_attention takes a tensor without axes for one that is not given")
    return t.data_ptr(), _DTYPES[t.dtype], False, shape, t.stride()


def token_major(t: Tensor) -> Described:
    """For [batch, tokens, heads, size]."""
    batch, tokens, heads, size = t.shape
    a, b, c, d = t.stride()
    return t.data_ptr(), _DTYPES[t.dtype], False, (batch, heads, tokens, size), (a, c, b, d)


def packed(t: Tensor) -> Described:
    """For [tokens, heads, size]."""
    tokens, heads, size = t.shape
    a, b, c = t.stride()
    return t.data_ptr(), _DTYPES[t.dtype], False, (1, heads, tokens, size), (0, b, a, c)


def mask_or_bias(mask: Tensor) -> Others:
    return (("mask" if mask.dtype == torch.bool else "bias", _with_four_axes, mask),)


def _with_four_axes(t: Tensor) -> Described:
    lacking = (1,) * (4 - t.dim())
    return t.data_ptr(), _DTYPES[t.dtype], False, lacking + t.shape, lacking + t.stride()


def attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    describe: Callable[[Tensor], Described],
    causal: object,
    scale: object,
    fields: dict[str, Any],
    others: Others = (),
    transposes_out: bool = False,
) -> Tensor | None:
    """The result, or None if the call must go the long way. It needs `is_possible`.

    `fields` has the other numbers of td_attention_t, and is used up. With `transposes_out`, the
    result's two middle axes are swapped in memory.
    """
    if scale is not None:
        if type(scale) is not float or scale == 0:
            return None
        fields["scale"] = scale
    if type(causal) is not bool:
        return None
    try:
        fields["causal"] = causal
        fields["q"] = describe(q)
        fields["k"] = describe(k)
        fields["v"] = described_v = describe(v)
        for name, describe_other, tensor in others:
            if tensor is not None:
                fields[name] = describe_other(tensor)
        out = _empty_result(q, described_v[3][-1], transposes_out)
        fields["out"] = describe(out)
        _kernels.attention(library._library_on(shared_device().handle), fields)
    except (RuntimeError, ValueError, TypeError, AttributeError, KeyError, OverflowError):
        return None  # The long way meets the same fault, and names the argument.
    return out


def _empty_result(q: Tensor, size: int, is_transposed: bool) -> Tensor:
    shape = q.shape
    if is_transposed:
        batch, heads, tokens, _ = shape
        strides = (tokens * heads * size, size, heads * size, 1)
        out = q.new_empty_strided((batch, heads, tokens, size), strides)
    elif shape[-1] == size and q.is_contiguous():
        out = torch.empty_like(q)  # The quickest way to allocate.
    else:
        out = q.new_empty(*shape[:-1], size)
    prefer_huge_pages(out)
    return out
