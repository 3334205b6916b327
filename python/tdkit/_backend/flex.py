"""Sends PyTorch's `flex_attention` to our library. Inductor's own, for a CPU, is written in C++.

Dynamo has made small graphs of `score_mod` and `mask_mod`. They go to `tdkit.flex_attention` as any
function would, from inside an op that the rest of the compilation does not look into.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node

from tdkit._attention.flex import flex_attention
from tdkit._error import Error

_LISTS = ("kv_num_blocks", "kv_indices", "full_kv_num_blocks", "full_kv_indices")

# An op cannot take a function, so it takes a key: a hash of the code, which Inductor's cache heeds.
_rules: dict[str, GraphModule] = {}


def replace_in(module: GraphModule) -> None:
    graph = module.graph
    for node in graph.find_nodes(op="call_function", target=torch.ops.higher_order.flex_attention):
        if node.meta["example_value"][0].requires_grad:
            raise Error(
                "flex_attention's score_mod captures a tensor that requires a gradient, which "
                "tdkit does not compute: detach it, or use torch.no_grad()",
                "unsupported",
            )
        q, k, v, score_mod, block_mask, scale, _, score_captures, mask_captures = node.args
        # BlockMask.as_tuple gives the two lengths, the lists, two block sizes and the rule.
        lists, sizes = block_mask[2:6], (*block_mask[:2], *block_mask[-3:-1])
        rules = _key_of(module, score_mod), _key_of(module, block_mask[-1])
        node.target = _attend
        node.args = q, k, v, scale, lists, sizes, *rules, score_captures, mask_captures


def _key_of(module: GraphModule, attribute: Node) -> str:
    rule = module.get_submodule(attribute.target)
    key = hashlib.sha256(rule.code.encode()).hexdigest()
    _rules[key] = rule
    return key


def _attend(q: Tensor, *arguments: Any) -> tuple[Tensor, ...]:
    """Is traced in place of PyTorch's op. So it gives q's layout, and logarithms to base 2."""
    from torch._higher_order_ops.flex_attention import _permute_strides

    *rest, score_captures, mask_captures = arguments
    captures = [*score_captures, *mask_captures]
    is_whole = [isinstance(x, (int, torch.SymInt)) for x in captures]
    integers = [x if whole else 0 for x, whole in zip(captures, is_whole)]
    tensors = [None if whole else _as_tensor(x) for x, whole in zip(captures, is_whole)]
    out, lse = torch.ops.tdkit.flex(q, *rest, tensors, integers, len(score_captures))
    out = out if q.is_contiguous() else _permute_strides(out, q.stride())
    # The third result is each query's highest score, which PyTorch lets no one ask for on a CPU.
    return out, lse / math.log(2), torch.empty_like(lse)


def _as_tensor(x: Any) -> Tensor:
    return x.detach() if isinstance(x, Tensor) else torch.scalar_tensor(x, dtype=torch.float64)


def _bound(key: str, captures: Sequence[Any]) -> Callable[..., Any]:
    return lambda *arguments: _rules[key](*arguments, *captures)


def _run(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    scale: float,
    lists: list[Tensor | None],
    sizes: list[int],
    score_key: str,
    mask_key: str,
    tensors: list[Tensor | None],
    integers: list[int],
    score_count: int,
) -> Any:
    captures = [number if tensor is None else tensor for tensor, number in zip(tensors, integers)]
    block_mask = SimpleNamespace(
        **dict(zip(_LISTS, lists)),
        seq_lengths=sizes[:2],
        BLOCK_SIZE=sizes[2:],
        mask_mod=_bound(mask_key, captures[score_count:]),
    )
    score_mod = _bound(score_key, captures[:score_count])
    return flex_attention(q, k, v, score_mod, block_mask, scale, enable_gqa=True, return_lse=True)


def _empty_results(q: Tensor, _k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return q.new_empty((*q.shape[:3], v.shape[3])), q.new_empty(q.shape[:3], dtype=torch.float32)


_library = torch.library.Library("tdkit", "FRAGMENT")
_library.define(
    "flex(Tensor q, Tensor k, Tensor v, float scale, Tensor?[] lists, SymInt[] sizes,"
    " str score_key, str mask_key, Tensor?[] tensors, SymInt[] integers, int score_count)"
    " -> (Tensor, Tensor)"
)
_library.impl("flex", _run, "CPU")
torch.library.register_fake("tdkit::flex", _empty_results, lib=_library)
