"""Pieces of models for Inductor to compile, with their inputs."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

Operand = Callable[[torch.dtype], Tensor]


def values(*shape: int) -> Operand:
    return lambda dtype: torch.randn(shape).to(dtype)


def trained(*shape: int) -> Operand:
    """A graph that has such an input is timed forward and backward."""
    return lambda dtype: torch.randn(shape).to(dtype).requires_grad_()


def indices(count: int, limit: int) -> Operand:
    return lambda _: torch.randint(limit, (count,))


def layer_norm(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x, (768,), gain, bias)


def residual_rms_norm(x: Tensor, residual: Tensor, gain: Tensor) -> tuple[Tensor, Tensor]:
    total = x + residual
    normed = total.float() * torch.rsqrt(total.float().pow(2).mean(-1, keepdim=True) + 1e-6)
    return total, normed.to(x.dtype) * gain


def rope(tokens_first: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    x = tokens_first.transpose(1, 2)
    low, high = x.chunk(2, -1)
    return x * cos + torch.cat((-high, low), -1) * sin


def adam(weight: Tensor, gradient: Tensor, mean: Tensor, square: Tensor) -> tuple[Tensor, ...]:
    mean = 0.9 * mean + 0.1 * gradient
    square = 0.99 * square.abs() + 0.01 * gradient * gradient
    return weight - 1e-3 * mean / (square.sqrt() + 1e-8), mean, square


GRAPHS: dict[str, tuple[Callable[..., Any], list[Operand]]] = {
    "softmax": (lambda x: (x * 0.5).softmax(-1), [values(1024, 1024)]),
    "layernorm": (layer_norm, [values(1024, 768), values(768), values(768)]),
    "layernorm_fb": (layer_norm, [trained(1024, 768), trained(768), trained(768)]),
    "rms_residual": (residual_rms_norm, [values(512, 2048), values(512, 2048), values(2048)]),
    "bias_gelu": (lambda x, bias: functional.gelu(x + bias), [values(512, 3072), values(3072)]),
    "swiglu": (lambda x: functional.silu(x[:, :2816]) * x[:, 2816:], [values(256, 5632)]),
    "rope": (rope, [values(1, 1024, 16, 64), values(1024, 64), values(1024, 64)]),
    "cross_entropy_fb": (functional.cross_entropy, [trained(64, 32000), indices(64, 32000)]),
    "embedding": (
        lambda table, tokens, positions: functional.embedding(tokens, table) + positions,
        [values(8000, 768), indices(1024, 8000), values(1024, 768)],
    ),
    "transpose": (lambda x: x.t().contiguous(), [values(1000, 1000)]),
    "head_permute": (lambda x: x.transpose(1, 2).contiguous(), [values(2, 12, 512, 64)]),
    "sum_outer": (lambda x: x.sum(0), [values(2048, 768)]),
    "adam": (adam, [values(1 << 19)] * 4),
    "rms_one_row": (residual_rms_norm, [values(1, 2048), values(1, 2048), values(2048)]),
}
