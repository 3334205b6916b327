"""The torch.library ops, with their shape functions and derivatives.

With `token_major`, tensors like q are [batch, tokens, heads, size]; otherwise they are
[batch, heads, tokens, size]. All other arguments are the fields of td_attention_t.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from tdkit import _kernels
from tdkit._attention.library import Function, View, call
from tdkit._attention.pages import prefer_huge_pages
from tdkit._error import Error

_TENSORS = (
    *("q", "k", "v", "mask", "bias", "alibi_slopes"),
    *("query_offsets", "key_offsets", "key_lengths", "page_table", "seed"),
)
_SETTINGS = {
    "scale": 0.0,
    "soft_cap": 0.0,
    "dropout": 0.0,
    "causal": False,
    "bottom_right": False,
    "window_left": 0,
    "window_right": 0,
    "splits": 0,
    "token_major": False,
    "keeps_rows": False,  # Whether to return each row's maximum and sum, for the backward pass.
    "names": "",  # The caller's names for the fields, for messages: "q=query k=key".
}
DEFAULTS: dict[str, Any] = dict.fromkeys(_TENSORS) | _SETTINGS
_LIKE_Q = ("q", "k", "v", "out", "new_k", "new_v", "d_out", "d_q", "d_k", "d_v", "parts")

_library = torch.library.Library("tdkit", "DEF")


def _define(
    signature: str, kernel: Callable[..., Any], shapes: Callable[..., Any], cache: str = ""
) -> Any:
    """Defines an op. In `signature`, {} stands for the arguments in DEFAULTS.

    `cache` is the schema's annotation of k and v, for an op that writes to them.
    """
    arguments = ["Tensor q", *(f"Tensor{cache.format(name)} {name}" for name in "kv")]
    arguments += [f"Tensor? {name}" for name in _TENSORS[3:]]
    arguments += [f"{type(value).__name__} {name}" for name, value in _SETTINGS.items()]
    name = _library.define(signature.format(", ".join(arguments)))
    _library.impl(name, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(f"tdkit::{name}", shapes, lib=_library)
    return getattr(torch.ops.tdkit, name).default


def _differentiable(
    op: Any,
    gradients: Callable[..., Any],
    save: Callable[..., None] = lambda ctx, inputs, output: None,
) -> Callable[..., Any]:
    """Gives `op` its derivative, and returns a wrapper that also works under torch.func."""
    torch.library.register_autograd(op, gradients, setup_context=save, lib=_library)

    class Transformed(torch.autograd.Function):  # type: ignore[misc]
        generate_vmap_rule = True
        setup_context = staticmethod(save)
        backward = staticmethod(gradients)

        @staticmethod
        def forward(*arguments: Any) -> Any:
            return op(*arguments)

    def call(*arguments: Any) -> Any:
        # torch.func refuses the Function that register_autograd makes. `Transformed` works there,
        # but is slower, so it is used only there.
        is_transformed = torch._C._are_functorch_transforms_active()
        return (Transformed.apply if is_transformed else op)(*arguments)

    return call


def _named(arguments: tuple[Any, ...]) -> dict[str, Any]:
    return dict(zip(DEFAULTS, arguments, strict=True))


def _head_major(tensor: Tensor) -> View:
    if tensor.dim() < 4:
        return View(tensor, tensor.shape, tensor.stride())
    *outer, tokens, heads, size = tensor.shape
    *outer_strides, token_stride, head_stride, stride = tensor.stride()
    return View(
        tensor, (*outer, heads, tokens, size), (*outer_strides, head_stride, token_stride, stride)
    )


def _run(function: Function, arguments: dict[str, Any], **more: Tensor | None) -> None:
    fields: dict[str, Any] = {**arguments, **more}
    names = fields.pop("names", "")
    fields.pop("keeps_rows", None)
    if fields.pop("token_major"):
        fields |= {n: _head_major(fields[n]) for n in _LIKE_Q if fields.get(n) is not None}
    if fields.get("seed") is not None:
        fields["seed"] = int(fields["seed"])
    try:
        call(function, **fields)
    except Error as error:
        if error.status != "invalid_argument":
            raise
        theirs = dict(pair.split("=") for pair in names.split())
        raise Error(re.sub(r"\w+", lambda word: theirs.get(word[0], word[0]), str(error))) from None


def clear_outside(offsets: Tensor | None, tensor: Tensor, axis: int, value: float = 0) -> None:
    """Fills the packed tokens outside every sequence, which the kernels do not write."""
    if offsets is None:
        return
    starts = offsets.tolist()
    first, end, tokens = starts[0], starts[-1], tensor.shape[axis]
    if first > 0 or end < tokens:
        tensor.narrow(axis, 0, first).fill_(value)
        tensor.narrow(axis, end, tokens - end).fill_(value)


def _token_axis(arguments: dict[str, Any]) -> int:
    return 1 if arguments["token_major"] else 2


def _empty_results(a: dict[str, Any]) -> tuple[Tensor, Tensor, Tensor]:
    q = a["q"]
    batch, heads, tokens = q.shape[0], q.shape[3 - _token_axis(a)], q.shape[_token_axis(a)]
    return (
        q.new_empty((*q.shape[:3], a["v"].shape[-1])),
        q.new_empty((batch, heads, tokens), dtype=torch.float32),
        q.new_empty((2, batch, heads, tokens) if a["keeps_rows"] else 0, dtype=torch.float32),
    )


def _row_fields(a: dict[str, Any], rows: Tensor) -> dict[str, Tensor]:
    return {"row_max": rows[0], "row_sum": rows[1]} if a["keeps_rows"] else {}


def _attend(a: dict[str, Any], **new: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    out, lse, rows = _empty_results(a)
    prefer_huge_pages(out)
    _run(_kernels.attention, a, out=out, lse=lse, **_row_fields(a, rows), **new)
    clear_outside(a["query_offsets"], out, _token_axis(a))
    clear_outside(a["query_offsets"], lse, 2, -torch.inf)
    return out, lse, rows


_attention = _define(
    "attention({}) -> (Tensor out, Tensor lse, Tensor rows)",
    lambda *arguments: _attend(_named(arguments)),
    lambda *arguments: _empty_results(_named(arguments)),
)


def _append_and_attend(new_k: Tensor, new_v: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    a = _named(arguments)
    results = _attend(a, new_k=new_k, new_v=new_v)
    torch.autograd.graph.increment_version([a["k"], a["v"]])
    return results


append_and_attend = _define(
    "append_and_attend(Tensor new_k, Tensor new_v, {}) -> (Tensor out, Tensor lse, Tensor rows)",
    _append_and_attend,
    lambda _new_k, _new_v, *arguments: _empty_results(_named(arguments)),
    cache="({}!)",
)


def _empty_gradients(a: dict[str, Any], lse: Tensor, wants_d_bias: bool) -> tuple[Tensor, ...]:
    scores = (*lse.shape, a["k"].shape[_token_axis(a)])
    return (
        *(a[name].new_empty(a[name].shape) for name in "qkv"),
        lse.new_empty(scores if wants_d_bias else 0),
    )


def _differentiate(
    out: Tensor,
    lse: Tensor,
    rows: Tensor,
    d_out: Tensor,
    d_lse: Tensor | None,
    wants_d_bias: bool,
    *arguments: Any,
) -> tuple[Tensor, ...]:
    a = _named(arguments)
    d_q, d_k, d_v, d_bias = gradients = _empty_gradients(a, lse, wants_d_bias)
    for gradient in gradients:
        prefer_huge_pages(gradient)
    results = {"out": out, "lse": lse, **_row_fields(a, rows), "d_out": d_out, "d_lse": d_lse}
    outputs = {"d_q": d_q, "d_k": d_k, "d_v": d_v, "d_bias": d_bias if wants_d_bias else None}
    _run(_kernels.attention_backward, a, **results, **outputs)
    for offsets, gradient in ("query_offsets", d_q), ("key_offsets", d_k), ("key_offsets", d_v):
        clear_outside(a[offsets], gradient, _token_axis(a))
    return gradients


_attention_backward = _define(
    "attention_backward(Tensor out, Tensor lse, Tensor rows, Tensor d_out, Tensor? d_lse,"
    " bool wants_d_bias, {}) -> (Tensor d_q, Tensor d_k, Tensor d_v, Tensor d_bias)",
    _differentiate,
    lambda _out, lse, _rows, _d_out, _d_lse, wants_d_bias, *arguments: _empty_gradients(
        _named(arguments), lse, wants_d_bias
    ),
)


def _save_attention(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(*output, *inputs[: len(_TENSORS)])
    ctx.settings = inputs[len(_TENSORS) :]
    ctx.mark_non_differentiable(output[2])
    ctx.set_materialize_grads(False)


def _attention_gradients(
    ctx: Any, d_out: Tensor | None, d_lse: Tensor | None, _d_rows: None
) -> tuple[Tensor | None, ...]:
    out, lse, rows, *tensors = ctx.saved_tensors
    bias_index = _TENSORS.index("bias")
    wants_d_bias = ctx.needs_input_grad[bias_index]
    d_out = torch.zeros_like(out) if d_out is None else d_out
    d_q, d_k, d_v, d_scores = attention_backward(
        out, lse, rows, d_out, d_lse, wants_d_bias, *tensors, *ctx.settings
    )
    gradients: list[Tensor | None] = [d_q, d_k, d_v, *[None] * (len(DEFAULTS) - 3)]
    if wants_d_bias:
        bias = tensors[bias_index]
        gradients[bias_index] = d_scores.sum_to_size(bias.shape).to(bias.dtype)
    return tuple(gradients)


def _refuse_second_derivative(_ctx: Any, *_gradients: Tensor) -> None:
    raise Error("attention has no second derivative in tdkit", "unsupported")


attention = _differentiable(_attention, _attention_gradients, _save_attention)
attention_backward = _differentiable(_attention_backward, _refuse_second_derivative)


def _empty_merged(parts: Tensor, part_lses: Tensor) -> tuple[Tensor, Tensor]:
    return parts.new_empty(parts.shape[1:]), part_lses.new_empty(part_lses.shape[1:])


def _merge(parts: Tensor, part_lses: Tensor) -> tuple[Tensor, Tensor]:
    out, lse = _empty_merged(parts, part_lses)
    settings = {"token_major": True, "names": "parts=outs part_lses=lses"}
    _run(_kernels.merge, settings, parts=parts, part_lses=part_lses, out=out, lse=lse)
    return out, lse


def _save_merge(ctx: Any, inputs: tuple[Tensor, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(*inputs, *output)


def _merge_gradients(ctx: Any, d_out: Tensor, d_lse: Tensor) -> tuple[Tensor, Tensor]:
    parts, part_lses, out, lse = ctx.saved_tensors
    weights = (part_lses - lse.masked_fill(lse == -torch.inf, 0)).exp()
    # An empty part may hold any bits, as may the gradients of a query whose parts are all empty.
    is_empty = part_lses == -torch.inf
    in_empty_part = is_empty.mT.unsqueeze(-1)
    d_out = torch.where(in_empty_part, 0, d_out)
    pull = ((parts.float().masked_fill(in_empty_part, 0) - out) * d_out).sum(-1).mT
    d_lses = torch.where(is_empty, 0, weights * (pull + d_lse))
    return (weights.masked_fill(is_empty, 0).mT.unsqueeze(-1) * d_out).to(parts.dtype), d_lses


merge = _differentiable(
    _define(
        "merge(Tensor parts, Tensor part_lses) -> (Tensor out, Tensor lse)", _merge, _empty_merged
    ),
    _merge_gradients,
    _save_merge,
)
