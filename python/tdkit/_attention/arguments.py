"""What the public functions share in preparing the arguments of an op."""

from __future__ import annotations

import sys
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from tdkit._attention import ops
from tdkit._error import Error


def require_tensor(name: str, tensor: object) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")
    if tensor.is_nested:
        raise Error(f"{name} is a nested tensor: use flash_attn_varlen_func", "unsupported")
    if tensor.layout != torch.strided:
        raise Error(f"{name} must be dense, not {tensor.layout}", "unsupported")
    # PyTorch would give the result of a custom op a tangent of zero.
    if unpack_dual(tensor).tangent is not None:
        raise Error(f"{name} has a tangent, but tdkit has no forward-mode AD", "unsupported")


def require_rank(rank: int | tuple[int, ...], **tensors: Tensor) -> None:
    ranks = rank if isinstance(rank, tuple) else (rank,)
    for name, tensor in tensors.items():
        require_tensor(name, tensor)
        if tensor.dim() not in ranks:
            wanted = " or ".join(str(rank) for rank in ranks)
            raise Error(f"{name} must have rank {wanted}, not shape {list(tensor.shape)}")


def require_rank_if_given(rank: int | tuple[int, ...], **tensors: Tensor | None) -> None:
    require_rank(rank, **{name: t for name, t in tensors.items() if t is not None})


def require_integer(name: str, value: object) -> None:
    if not isinstance(value, (int, torch.SymInt)) and not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")


def require_numbers(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, (int, float, torch.SymFloat)) and not hasattr(value, "__float__"):
            raise TypeError(f"{name} must be a number, not {type(value).__name__}")


def autocast(*tensors: Any) -> tuple[Any, ...]:
    """Lowers floating-point tensors to the precision of autocast, as PyTorch's attention does."""
    device = tensors[0].device.type
    if device == "meta" or not torch.is_autocast_enabled(device):
        return tensors
    dtype = torch.get_autocast_dtype(device)
    lowered = (torch.float32, torch.float16, torch.bfloat16)
    return tuple(t.to(dtype) if t is not None and t.dtype in lowered else t for t in tensors)


def mask_fields(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, bias: Tensor | None = None
) -> dict[str, Any]:
    """The fields for a boolean or an additive mask, and a bias."""
    if mask is not None and mask.dtype != torch.bool:
        mask, bias = None, mask if bias is None else mask + bias
    if bias is None:
        return {"mask": mask}
    # With a bias like finfo.min, the log-sum-exp rounds to the row's maximum and loses the sum.
    # So the backward pass needs the two apart.
    has_gradients = torch.is_grad_enabled() and any(t.requires_grad for t in (q, k, v, bias))
    return {"mask": mask, "bias": bias, "keeps_rows": has_gradients}


def explicit_scale(scale: float) -> float:
    """The C library takes a scale of 0 for "use the default", so a real 0 is passed as tiny."""
    return scale if scale != 0 else sys.float_info.min


def pack(scale: float | None, dropout: float = 0.0, **fields: Any) -> list[Any]:
    """The positional arguments of an attention op."""
    require_numbers(dropout_p=dropout)
    fields["dropout"] = dropout
    if scale is not None:
        fields["scale"] = explicit_scale(scale)
    if dropout > 0:
        fields["seed"] = torch.randint(2**62, (), device="cpu")
    return [fields.get(name, default) for name, default in ops.DEFAULTS.items()]
