"""Swaps PyTorch's fused attention and its gradient for our library's.

By now every way to spell attention has become these two ops: `scaled_dot_product_attention`,
`nn.MultiheadAttention`, and the products and softmaxes that Inductor recognises.
"""

from __future__ import annotations

import math
from operator import getitem
from typing import Any

import torch
from torch import Tensor
from torch._inductor import ir, lowering
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from tdkit import _kernels
from tdkit._attention.arguments import explicit_scale
from tdkit._attention.pages import prefer_huge_pages
from tdkit._backend.library import described, extern, lowered_call, on_cpu
from tdkit._backend.nodes import add_call, arguments_of, is_call, value_of

aten = torch.ops.aten

_FORWARD = aten._scaled_dot_product_flash_attention_for_cpu.default
_BACKWARD = aten._scaled_dot_product_flash_attention_for_cpu_backward.default
_LARGEST_HEAD = 4096


def is_supported(q: Tensor, v: Tensor) -> bool:
    if not q.is_cpu or q.dtype not in (torch.float32, torch.float16, torch.bfloat16):
        return False
    return not any(statically_known_true(x.shape[-1] > _LARGEST_HEAD) for x in (q, v))


def replace_in(graph: Graph) -> None:
    for node in list(graph.nodes):
        if not is_call(node, _FORWARD, _BACKWARD):
            continue
        a = arguments_of(node)
        q, k, v = a["query"], a["key"], a["value"]
        if a["dropout_p"] or not is_supported(value_of(q), value_of(v)):
            continue
        if statically_known_true(value_of(k).shape[1] != value_of(v).shape[1]):
            continue
        if _layout_matters(node):
            continue
        settings = _as_boolean(a["attn_mask"]), a["is_causal"], a["scale"]
        replaced = node
        with graph.inserting_before(node):
            if node.target is _BACKWARD:
                results = a["out"], a["logsumexp"], a["grad_out"]
                ours = add_call(graph, _backward, q, k, v, *settings, *results)
            else:
                op = _forward
                if [user.args[1] for user in node.users] == [0]:  # No log-sum-exp is read.
                    op, (replaced,) = _inference, node.users
                ours = add_call(graph, op, q, *_without_repeated_heads(k, v), *settings)
        replaced.replace_all_uses_with(ours)
        if replaced is not node:
            graph.erase_node(replaced)
        # PyTorch's op may draw random numbers, so Inductor would run it even with no user.
        _erase_with_unused_inputs(graph, node)


def _layout_matters(node: Node) -> bool:
    """Whether a result is read by its strides, which are not always those that we give it."""
    return any(
        is_call(user, aten.as_strided.default, aten.as_strided_scatter.default)
        or (
            (user.target is getitem or getattr(user.target, "is_view", 0)) and _layout_matters(user)
        )
        for user in node.users
    )


def _erase_with_unused_inputs(graph: Graph, node: Node) -> None:
    inputs = node.all_input_nodes
    graph.erase_node(node)
    for each in inputs:
        if not each.users and not each._erased and not each.is_impure():
            _erase_with_unused_inputs(graph, each)


def _as_boolean(bias: Any) -> Any:
    """PyTorch has turned a boolean mask into zeros and -inf, which are four times the bytes."""
    if is_call(bias, aten.where.self):
        mask, shown, hidden = bias.args
        is_mask = _constant(shown) == 0 and _constant(hidden) == -math.inf
        if is_mask and statically_known_true(sym_eq(value_of(mask).shape, value_of(bias).shape)):
            return mask
    return bias


def _constant(node: Any) -> Any:
    if is_call(node, aten.full.default):
        return node.args[1]
    return node.args[0] if is_call(node, aten.scalar_tensor.default) else None


def _without_repeated_heads(k: Node, v: Node) -> tuple[Node, Node]:
    """Models copy each head of keys and values for its group of queries. We need no copies."""
    few_k, few_v = _before_repeating(k), _before_repeating(v)
    if few_k is None or few_v is None:
        return k, v
    is_alike = statically_known_true(value_of(few_k).shape[1] == value_of(few_v).shape[1])
    return (few_k, few_v) if is_alike else (k, v)


def _before_repeating(repeated: Node) -> Node | None:
    """The `x` of `x.unsqueeze(2).expand(...).reshape(batch, -1, tokens, size)`."""
    node = repeated
    for op in aten.reshape, aten.clone, aten.expand:
        if not is_call(node, op.default):
            return None
        node = node.args[0]
    if not is_call(node, aten.unsqueeze.default) or node.args[1] != 2:
        return None
    few, grouped, many = (value_of(x).shape for x in (node.args[0], repeated.args[0], repeated))
    if len(few) != 4 or len(grouped) != 5:
        return None
    batch, heads, tokens, size = few
    group = grouped[2]
    expected = (batch, heads, group, tokens, size, batch, heads * group, tokens, size)
    return node.args[0] if statically_known_true(sym_eq((*grouped, *many), expected)) else None


def _fields(mask: Tensor | None, causal: bool, scale: float | None, **tensors: Tensor) -> Any:
    fields: dict[str, Any] = {name: described(x) for name, x in tensors.items()}
    fields["causal"] = causal
    if scale is not None:
        fields["scale"] = explicit_scale(scale)
    if mask is not None:
        fields["mask" if mask.dtype == torch.bool else "bias"] = described(mask, 4)
    return fields


def _token_major(shape: Any) -> list[Any]:
    """The strides with which joining the heads takes no copy."""
    _, heads, tokens, size = shape
    return [tokens * heads * size, size, heads * size, 1]


def _token_major_like(x: Tensor, *_: Any) -> Tensor:
    return x.new_empty_strided(x.shape, _token_major(x.shape))


def _infer(q: Tensor, k: Tensor, v: Tensor, *settings: Any, out: Tensor) -> None:
    prefer_huge_pages(out)
    _kernels.attention(on_cpu(), _fields(*settings, q=q, k=k, v=v, out=out))


def _lower_inference(q: Any, k: Any, v: Any, mask: Any, *settings: Any) -> Any:
    layout = ir.FixedLayout(q.get_device(), q.get_dtype(), q.get_size(), _token_major(q.get_size()))
    if mask is None:
        return lowered_call(_INFER, [q, k, v], (None, *settings), layout)
    return lowered_call(_INFER, [q, k, v, mask], settings, layout)


def _empty_results(q: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return _token_major_like(q), q.new_empty(q.shape[:3], dtype=torch.float32)


def _attend(q: Tensor, k: Tensor, v: Tensor, *settings: Any) -> tuple[Tensor, Tensor]:
    out, lse = _empty_results(q)
    prefer_huge_pages(out)
    _kernels.attention(on_cpu(), _fields(*settings, q=q, k=k, v=v, out=out, lse=lse))
    return out, lse


def _empty_gradients(*arguments: Any) -> tuple[Tensor, ...]:
    return tuple(map(_token_major_like, arguments[:3]))


def _differentiate(q: Tensor, k: Tensor, v: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    *settings, out, lse, d_out = rest
    d_q, d_k, d_v = gradients = _empty_gradients(q, k, v)
    for gradient in gradients:
        prefer_huge_pages(gradient)
    results = {"out": out, "lse": lse, "d_out": d_out, "d_q": d_q, "d_k": d_k, "d_v": d_v}
    _kernels.attention_backward(on_cpu(), _fields(*settings, q=q, k=k, v=v, **results))
    return gradients


_library = torch.library.Library("tdkit", "FRAGMENT")


def _define(signature: str, kernel: Any, shapes: Any) -> Any:
    shared = "Tensor q, Tensor k, Tensor v, Tensor? mask, bool causal, float? scale"
    name = _library.define(signature.format(shared), tags=torch.Tag.flexible_layout)
    if kernel:
        _library.impl(name, kernel, "CPU")
    torch.library.register_fake(f"tdkit::{name}", shapes, lib=_library)
    return getattr(torch.ops.tdkit, name).default


_INFER = extern(_infer)
_inference = _define("fused_inference({}) -> Tensor", None, _token_major_like)
lowering.register_lowering(_inference, type_promotion_kind=None)(_lower_inference)
_forward = _define("fused_attention({}) -> (Tensor, Tensor)", _attend, _empty_results)
_backward = _define(
    "fused_attention_backward({}, Tensor out, Tensor lse, Tensor d_out)"
    " -> (Tensor, Tensor, Tensor)",
    _differentiate,
    _empty_gradients,
)
