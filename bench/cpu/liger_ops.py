"""Liger's operations, each with the same in plain PyTorch and inputs of a real model's size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, randn
from torch.nn import functional

EPSILON = 1e-6
TOKENS, LOSS_TOKENS = 1024, 32
LLAMA_3_VOCABULARY = 128256


@dataclass
class Op:
    function: str
    """An autograd function in `liger_kernel.ops`. It takes the inputs, then the constants."""
    plain: Callable[..., Any]
    inputs: Callable[[], list[Tensor]]
    trained: int
    """How many of the inputs, from the first, get a gradient."""
    constants: tuple[object, ...] = ()


def rms_norm(x: Tensor, gain: Tensor) -> Tensor:
    return functional.rms_norm(x, gain.shape, gain, EPSILON)


def add_rms_norm(x: Tensor, residual: Tensor, gain: Tensor) -> tuple[Tensor, Tensor]:
    total = x + residual
    return rms_norm(total, gain), total


def rope(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    def rotated(x: Tensor) -> Tensor:
        low, high = x.chunk(2, -1)
        return x * cos + torch.cat((-high, low), -1) * sin

    return rotated(q), rotated(k)


def rope_inputs() -> list[Tensor]:
    """Heads come first in the shape and tokens first in memory, as a projection leaves them."""
    q, k = (randn(1, TOKENS, heads, 128).transpose(1, 2) for heads in (32, 8))
    angles = torch.outer(torch.arange(TOKENS), 5e5 ** -(torch.arange(64) / 64)).repeat(1, 1, 2)
    return [q, k, angles.cos(), angles.sin()]


def jensen_shannon(log_q: Tensor, log_p: Tensor) -> Tensor:
    """In at least f32, as Liger computes it: the terms nearly cancel."""
    wide = torch.promote_types(log_q.dtype, torch.float32)
    log_q, log_p = log_q.to(wide), log_p.to(wide)
    q, p = log_q.exp(), log_p.exp()
    mean = (p + q) / 2
    return ((p * log_p + q * log_q) / 2 - mean * mean.log()).sum() / len(q)


def logits() -> Tensor:
    return randn(LOSS_TOKENS, LLAMA_3_VOCABULARY)


OPS = {
    "rms_norm": Op(  # Llama 3 8B
        "rms_norm.LigerRMSNormFunction",
        rms_norm,
        lambda: [randn(TOKENS, 4096), randn(4096)],
        trained=2,
        constants=(EPSILON,),
    ),
    "add_rms_norm": Op(  # Qwen2 7B
        "fused_add_rms_norm.LigerFusedAddRMSNormFunction",
        add_rms_norm,
        lambda: [randn(TOKENS, 3584), randn(TOKENS, 3584), randn(3584)],
        trained=3,
        constants=(EPSILON,),
    ),
    "layer_norm": Op(  # Phi-2
        "layer_norm.LigerLayerNormFunction",
        lambda x, gain, bias: functional.layer_norm(x, gain.shape, gain, bias, EPSILON),
        lambda: [randn(TOKENS, 2560), randn(2560), randn(2560)],
        trained=3,
        constants=(EPSILON,),
    ),
    "group_norm": Op(  # Stable Diffusion's U-Net, with its 64 x 64 pixels as one axis.
        "group_norm.LigerGroupNormFunction",
        lambda x, gain, bias: functional.group_norm(x, 32, gain, bias, EPSILON),
        lambda: [randn(2, 320, 4096), randn(320), randn(320)],
        trained=3,
        constants=(320, 32, EPSILON),
    ),
    "swiglu": Op(  # Llama 2 7B
        "swiglu.LigerSiLUMulFunction",
        lambda gate, up: functional.silu(gate) * up,
        lambda: [randn(256, 11008), randn(256, 11008)],
        trained=2,
    ),
    "geglu": Op(  # Gemma 2 9B
        "geglu.LigerGELUMulFunction",
        lambda gate, up: functional.gelu(gate, approximate="tanh") * up,
        lambda: [randn(256, 14336), randn(256, 14336)],
        trained=2,
    ),
    "softmax": Op(  # Attention scores for 2500 keys.
        "softmax.LigerSoftmaxFunction",
        lambda x: x.softmax(-1),
        lambda: [randn(TOKENS, 2500)],
        trained=1,
    ),
    "rope": Op("rope.LigerRopeFunction", rope, rope_inputs, trained=2),  # Llama 3 8B
    "cross_entropy": Op(
        "cross_entropy.LigerCrossEntropyFunction",
        functional.cross_entropy,
        lambda: [logits(), torch.randint(LLAMA_3_VOCABULARY, (LOSS_TOKENS,))],
        trained=1,
        constants=(None,),
    ),
    "kl_div": Op(
        "kl_div.LigerKLDivLossFunction",
        lambda log_q, p: functional.kl_div(log_q, p, reduction="batchmean"),
        lambda: [logits().log_softmax(-1), logits().softmax(-1)],
        trained=1,
    ),
    "jsd": Op(
        "jsd.LigerJSDFunction",
        jensen_shannon,
        lambda: [logits().log_softmax(-1), logits().log_softmax(-1)],
        trained=1,
    ),
    "tvd": Op(
        "tvd.LigerTVDLossFunction",
        lambda p, q: (p - q).abs().sum() / (2 * len(p)),
        lambda: [logits().softmax(-1), logits().softmax(-1)],
        trained=1,
    ),
}
