"""Takes the attention for which PyTorch has no fused kernel on a CPU, and would store each score.

That is attention with dropout, a value size of its own, a bias that is trained, or other than four
axes. It must be caught in Dynamo's graph, before it is broken up into products and a softmax.
"""

from __future__ import annotations

from typing import Any

import torch
import torch.nn.functional as F
from torch.fx import GraphModule, map_arg
from torch.fx.experimental.symbolic_shapes import statically_known_true

from tdkit._attention.sdpa import scaled_dot_product_attention
from tdkit._backend.attention import is_supported


def replace_in(module: GraphModule) -> None:
    for node in module.graph.find_nodes(op="call_function", target=F.scaled_dot_product_attention):
        args, kwargs = map_arg((node.args, node.kwargs), lambda x: x.meta.get("example_value"))
        if _is_ours(*args, **kwargs) and node.meta["example_value"].is_contiguous():
            node.target = _attend


def _is_ours(
    query: Any, key: Any, value: Any, attn_mask: Any = None, dropout_p: Any = 0, *_: Any, **__: Any
) -> bool:
    tensors = [x for x in (query, key, value, attn_mask) if x is not None]
    is_plain = all(isinstance(x, torch._subclasses.FakeTensor) and not x.is_nested for x in tensors)
    # Our function would unroll a loop over further batch axes.
    if not is_plain or not is_supported(query, value) or any(x.dim() > 4 for x in tensors):
        return False
    if not isinstance(dropout_p, (int, float)) or dropout_p == 1:
        return False
    return bool(
        dropout_p > 0
        or query.dim() < 4
        or statically_known_true(query.shape[-1] != value.shape[-1])
        or (attn_mask is not None and attn_mask.requires_grad)
    )


def _attend(query: Any, *args: Any, **kwargs: Any) -> Any:
    """The graph may go on to `view` the result, so it must be contiguous, as PyTorch's was."""
    return scaled_dot_product_attention(query, *args, **kwargs).contiguous()
