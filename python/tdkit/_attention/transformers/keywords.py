"""Decides which keywords of a call to the attention function may be ignored.

Layers hand on all that the model was called with, such as `use_cache` or `labels`, and `eager`
ignores it. Some layers add a keyword that changes the result, and dropping that would be an error.
"""

from __future__ import annotations

import inspect
from typing import Any

import torch

from tdkit._attention.transformers import layers
from tdkit._error import Error

# These repeat what the mask says, for kernels that take no mask. With a mask they can be ignored.
_IN_THE_MASK = frozenset({"indices"})
# `eager` ignores these. It finds windows and packed sequences in the mask.
_IGNORED = frozenset(
    {
        *("sliding_window", "position_ids", "cache_position", "seq_idx", "token_type_ids"),
        *("cu_seq_lens_q", "cu_seq_lens_k", "max_length_q", "max_length_k"),
        *("num_items_in_batch", "labels", "shift_labels", "logits_to_keep", "deterministic"),
        *("use_cache", "return_dict", "output_hidden_states", "output_router_logits"),
    }
)


def refuse_unknown(layer: object, keywords: dict[str, Any], has_mask: bool) -> None:
    for name, value in keywords.items():
        if value is None or name in _IGNORED or (has_mask and name in _IN_THE_MASK):
            continue
        if not is_only_handed_on(type(layer), name, isinstance(value, torch.Tensor)):
            raise Error(
                f"tdkit's attention does not support {name}, which {type(layer).__name__} passes"
                ' to it: use attn_implementation="eager"',
                "unsupported",
            )


def is_only_handed_on(layer: type, name: str, is_tensor: bool) -> bool:
    """Whether the layer merely forwards the keyword from the model's caller, without using it."""
    return not layers.may_read(layer, name) and (not is_tensor or _is_model_input(name))


_model_inputs: set[str] = set()


def _is_model_input(name: str) -> bool:
    """Whether any model's `forward` takes `name`: a vision model passes images to text layers."""
    from transformers import PreTrainedModel

    models = [] if name in _model_inputs else [PreTrainedModel]
    while models:
        model = models.pop()
        models += model.__subclasses__()
        _model_inputs.update(inspect.signature(model.forward).parameters)
    return name in _model_inputs
