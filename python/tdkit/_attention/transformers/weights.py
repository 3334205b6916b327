"""The attention weights, for `output_attentions`.

The kernels never hold all the weights, so a call that asks for them goes to `eager`.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable

import torch
from torch import Tensor

from tdkit._attention.transformers import layers
from tdkit._error import Error


def are_wanted(layer: torch.nn.Module) -> bool:
    """Whether the caller asked for weights. Layers need not tell us, as `eager` always has them."""
    return not torch.compiler.is_compiling() and (_model_collects_them() or _was_asked(layer))


def _model_collects_them() -> bool:
    capturing = sys.modules.get("transformers.utils.output_capturing")
    collector = getattr(capturing, "_active_collector", None)
    return collector is not None and any("attentions" in name for name in collector.get() or ())


def _was_asked(layer: torch.nn.Module) -> bool:
    """Older models have no collector, and pass the request to the layer's running `forward`."""
    code = getattr(inspect.unwrap(getattr(type(layer), "forward", type)), "__code__", None)
    if code is None or "output_attentions" not in code.co_varnames:
        return False
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not code:
        frame = frame.f_back
    return frame is not None and bool(frame.f_locals.get("output_attentions"))


def eager_function(layer: torch.nn.Module) -> Callable[..., tuple[Tensor, Tensor]]:
    function = layers.eager_function(type(layer))
    if function is None:
        raise Error(
            "tdkit's attention supports output_attentions through eager_attention_forward, and"
            f" {type(layer).__name__} has none",
            "unsupported",
        )
    return function
