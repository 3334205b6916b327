"""Attention under any mask: rules against PyTorch's compiled flex_attention, and a dense mask."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from method import OURS, Contender, Race
from torch import Tensor
from torch.nn.attention.flex_attention import create_block_mask, create_mask, flex_attention

import tdkit

HEADS, LENGTH, SIZE = 4, 2048, 64
Rule = Callable[..., Tensor]


def causal(b: Tensor, h: Tensor, q: Tensor, k: Tensor) -> Tensor:
    return q >= k


def window(b: Tensor, h: Tensor, q: Tensor, k: Tensor) -> Tensor:
    return (q >= k) & (q - k < 256)


def cases() -> dict[str, tuple[Rule | None, Rule | None]]:
    """The score_mod and the mask_mod of each."""
    torch.manual_seed(0)
    slopes = torch.exp2(-8 * torch.arange(1, HEADS + 1) / HEADS)
    document = torch.repeat_interleave(torch.tensor([700, 37, 512, 129, 370, 300]))
    blocks = LENGTH // 128
    is_live = (torch.rand(blocks, blocks) < 0.25) | torch.eye(blocks, dtype=torch.bool)
    table = torch.randn(HEADS, 2 * LENGTH)
    return {
        "causal": (None, causal),
        "ALiBi": (lambda s, b, h, q, k: s + slopes[h] * (k - q), causal),
        "soft cap": (lambda s, b, h, q, k: 30 * torch.tanh(s / 30), causal),
        "window of 256": (None, window),
        "documents": (None, lambda b, h, q, k: (document[q] == document[k]) & (q >= k)),
        "prefix of 512": (None, lambda b, h, q, k: (k < 512) | (q >= k)),
        "block-sparse": (None, lambda b, h, q, k: is_live[q // 128, k // 128]),
        "relative bias": (lambda s, b, h, q, k: s + table[h, q - k + LENGTH], None),
    }


def inputs() -> list[Tensor]:
    return [torch.randn(1, HEADS, LENGTH, SIZE) for _ in range(3)]


def visible_flops(mask_mod: Rule | None) -> float:
    pairs = int(create_mask(mask_mod, 1, 1, LENGTH, LENGTH, "cpu").sum()) if mask_mod else LENGTH**2
    return 4 * HEADS * SIZE * pairs


def rules() -> Iterator[Race]:
    for name, (score_mod, mask_mod) in cases().items():
        block_mask = mask_mod and create_block_mask(mask_mod, 1, 1, LENGTH, LENGTH, "cpu")
        arguments = (*inputs(), score_mod, block_mask)
        torch.compiler.reset()  # After eight recompilations, Dynamo would stop compiling.
        contenders = {
            OURS: Contender(partial(tdkit.flex_attention, *arguments)),
            "PyTorch": Contender(partial(torch.compile(flex_attention, dynamic=False), *arguments)),
        }
        yield Race(name, contenders, visible_flops(mask_mod))


def dense() -> Iterator[Race]:
    seen = create_mask(window, 1, 1, LENGTH, LENGTH, "cpu")
    additive = torch.where(seen, 0, torch.finfo(torch.float32).min)
    for name, mask in ("boolean", seen), ("additive", additive):
        arguments = (*inputs(), mask)
        contenders = {
            OURS: Contender(partial(tdkit.scaled_dot_product_attention, *arguments)),
            "PyTorch": Contender(
                partial(torch.nn.functional.scaled_dot_product_attention, *arguments)
            ),
        }
        yield Race(f"window of 256, {name}", contenders, visible_flops(window))
