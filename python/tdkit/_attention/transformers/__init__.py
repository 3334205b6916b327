"""tdkit as an attention implementation of Hugging Face Transformers.

A model gives the results of its `eager` attention, or is refused. It gets the masks that `eager`
gets, so whatever it computes without us stays the same, and `attend` replaces only the function
`eager_attention_forward`.
"""

from __future__ import annotations

import functools
import sys
from typing import Any

import torch

from tdkit._attention.transformers import keywords, layers
from tdkit._attention.transformers.attend import attend
from tdkit._attention.transformers.masks import choose_kind_of_mask, make_mask

_names: set[str] = set()


def register_transformers(name: str = "tdkit") -> None:
    """Lets Transformers models take `attn_implementation=name`."""
    from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel

    AttentionInterface.register(name, attend)
    AttentionMaskInterface.register(name, make_mask)
    if not _names:
        # Dynamo cannot trace these. A decorator would make all users of tdkit import it.
        for fact in (
            keywords.is_only_handed_on,
            layers.eager_function,
            layers.is_tested_with_sdpa,
        ):
            torch.compiler.assume_constant_result(fact)
        _prepare_models_on_use(PreTrainedModel)
    _names.add(name)


def _prepare_models_on_use(base: Any) -> None:
    """Transformers has no hook for this, so we wrap the check that each model starts with."""
    check = base.get_correct_attn_implementation

    @functools.wraps(check)
    def check_and_prepare(model: Any, *arguments: Any, **options: Any) -> Any:
        name = check(model, *arguments, **options)
        if name in _names:
            _extend_layer_tables(type(model), name)
            choose_kind_of_mask(model)
        return name

    base.get_correct_attn_implementation = check_and_prepare


def _extend_layer_tables(model: type, name: str) -> None:
    """Some models pick a layer's class from a table like {"eager": A, "sdpa": B}. Adds ours: A."""
    for ancestor in model.__mro__:
        scope = getattr(sys.modules.get(ancestor.__module__), "__dict__", {})
        for table in list(scope.values()):
            if type(table) is dict and isinstance(table.get("eager"), type):
                table.setdefault(name, table["eager"])
