"""What the class of an attention layer, and the module that defines it, say about the layer.

The caches are private functions, because Dynamo looks through a cache and traces what is behind it.
"""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any

import torch


def eager_function(layer: type) -> Callable[..., Any] | None:
    """The function that the layer would call instead of ours with `eager` attention."""
    return _eager_function(layer)


def is_tested_with_sdpa(layer: type) -> bool:
    """Whether a model in the layer's module supports `sdpa`; then its `is_causal` is right."""
    return _is_tested_with_sdpa(layer)


def may_read(layer: type, keyword: str) -> bool:
    """False if the source of the layer and of its eager function never names `keyword`."""
    sources = _words(layer), _words(eager_function(layer))
    return any(words is None or keyword in words for words in sources)


def _own_classes(layer: type) -> list[type]:
    return [c for c in layer.__mro__ if c not in torch.nn.Module.__mro__]


def _module_globals(layer: type) -> list[tuple[str, Any]]:
    modules = (inspect.getmodule(c) for c in _own_classes(layer))
    return [item for module in modules for item in getattr(module, "__dict__", {}).items()]


@functools.cache
def _eager_function(layer: type) -> Callable[..., Any] | None:
    found = [
        (name, x) for name, x in _module_globals(layer) if name.endswith("eager_attention_forward")
    ]
    if len(found) > 1:  # Such as one for text and one for images.
        found.sort(key=lambda item: item[0] not in (_words(layer) or ()))
    return found[0][1] if found else None


@functools.cache
def _is_tested_with_sdpa(layer: type) -> bool:
    classes = (value for _, value in _module_globals(layer) if isinstance(value, type))
    return any(vars(c).get("_supports_sdpa") for c in classes)


@functools.cache
def _words(definition: Any) -> frozenset[str] | None:
    """The words in the source of a function, or of a class and its bases. None without source."""
    parts = _own_classes(definition) if isinstance(definition, type) else [definition]
    try:
        return frozenset(re.findall(r"\w+", "".join(map(inspect.getsource, parts))))
    except (OSError, TypeError):
        return None
