"""Attention with rules and a block mask, for autograd."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from tdkit import _kernels
from tdkit._attention.library import Function, call
from tdkit._attention.pages import prefer_huge_pages
from tdkit._error import Error

_CALLERS_NAMES = {
    **{"q": "query", "k": "key", "v": "value", "score_rule": "score_mod", "mask_rule": "mask_mod"},
    "partial_counts": "block_mask.kv_num_blocks",
    "partial_blocks": "block_mask.kv_indices",
    "full_counts": "block_mask.full_kv_num_blocks",
    "full_blocks": "block_mask.full_kv_indices",
}


@dataclass
class Rules:
    """Fields of td_attention_t. The tensors travel apart, so that autograd can watch them."""

    settings: dict[str, Any]
    tensor_names: tuple[str, ...]

    def run(self, function: Function, tensors: Any, **fields: Tensor | None) -> None:
        try:
            call(function, **fields, **self.settings, **dict(zip(self.tensor_names, tensors)))
        except Error as error:
            message = re.sub(r"\w+", lambda word: _CALLERS_NAMES.get(word[0], word[0]), str(error))
            raise Error(message, error.status) from None


class FlexAttention(torch.autograd.Function):  # type: ignore[misc]
    """Gives the result and each query's log-sum-exp, maximum and sum."""

    @staticmethod
    def forward(q: Tensor, k: Tensor, v: Tensor, rules: Rules, *tensors: Any) -> tuple[Tensor, ...]:
        out = q.new_empty((*q.shape[:3], v.shape[3]))
        prefer_huge_pages(out)
        lse, row_max, row_sum = (q.new_empty(q.shape[:3], dtype=torch.float32) for _ in range(3))
        results = {"out": out, "lse": lse, "row_max": row_max, "row_sum": row_sum}
        rules.run(_kernels.attention, tensors, q=q, k=k, v=v, **results)
        return out, lse, row_max, row_sum

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        q, k, v, ctx.rules, *tensors = inputs
        out, _, row_max, row_sum = output
        ctx.save_for_backward(q, k, v, out, row_max, row_sum, *tensors)
        ctx.mark_non_differentiable(row_max, row_sum)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor | None, d_lse: Tensor | None, *_: None) -> tuple[Any, ...]:
        saved = ctx.saved_tensors
        d_out = torch.zeros_like(saved[3]) if d_out is None else d_out
        return *_Gradients.apply(ctx.rules, d_out, d_lse, *saved), None, *[None] * len(saved[6:])


class _Gradients(torch.autograd.Function):  # type: ignore[misc]
    """A function too, so that torch.func unwraps its tensors and a second derivative fails."""

    @staticmethod
    def forward(rules: Rules, *tensors: Any) -> tuple[Tensor, ...]:
        names = ("d_out", "d_lse", "q", "k", "v", "out", "row_max", "row_sum")
        fields = dict(zip(names, tensors))
        gradients = {f"d_{name}": fields[name].new_empty(fields[name].shape) for name in "qkv"}
        for gradient in gradients.values():
            prefer_huge_pages(gradient)
        rules.run(_kernels.attention_backward, tensors[len(names) :], **fields, **gradients)
        return tuple(gradients.values())

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        """There is nothing to save."""

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> None:
        raise Error("attention has no second derivative in tdkit", "unsupported")
