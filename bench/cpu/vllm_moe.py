"""A layer of experts through vLLM's fused MoE kernel, with experts of Qwen3-30B-A3B's size.

vLLM sorts tokens by expert, gates and sums in CUDA. Here both sides get their tokens sorted
beforehand, and gate and sum in PyTorch.
"""

from collections.abc import Iterator
from functools import partial

import torch
import triton.language as tl
import vllm_modules
from suite import Call, Case, worst_element
from torch import Tensor
from torch.nn import functional

EXPERTS, CHOSEN, HIDDEN, INNER = 32, 4, 2048, 768


class Layer:
    """A pair is a token and one of its chosen experts, numbered `token * CHOSEN + rank`."""

    def __init__(self, tokens: int) -> None:
        def weights(rows: int, columns: int) -> Tensor:
            out = torch.empty(EXPERTS, rows, columns, dtype=torch.bfloat16)
            for expert in out:
                expert.copy_(torch.randn(rows, columns) * columns**-0.5)
            return out

        self.x = torch.randn(tokens, HIDDEN).bfloat16()
        self.up, self.down = weights(2 * INNER, HIDDEN), weights(HIDDEN, INNER)
        scores, self.choices = torch.randn(tokens, EXPERTS).topk(CHOSEN)
        self.shares = scores.softmax(-1)
        self.pairs_of = {
            int(expert): (self.choices.flatten() == expert).nonzero()[:, 0]
            for expert in self.choices.unique()
        }


def gated(x: Tensor) -> Tensor:
    return functional.silu(x[:, :INNER]) * x[:, INNER:]


def blocks_of_pairs(layer: Layer, rows: int) -> tuple[Tensor | None, Tensor, Tensor]:
    """The pairs in blocks of one expert, each block's expert, and the number of rows in all."""
    count = layer.choices.numel()
    if 4 * count <= EXPERTS:  # vLLM does not sort so few: each pair gets a block.
        return None, layer.choices.flatten().int(), torch.tensor([count * rows]).int()
    padded = [functional.pad(x, (0, -len(x) % rows), value=count) for x in layer.pairs_of.values()]
    experts = [expert for expert, x in zip(layer.pairs_of, padded) for _ in range(len(x) // rows)]
    pairs = torch.cat(padded)
    return pairs.int(), torch.tensor(experts).int(), torch.tensor([len(pairs)]).int()


def vllm(layer: Layer) -> Call:
    module = vllm_modules.load("vllm.model_executor.layers.fused_moe.fused_moe")
    tokens = len(layer.x)
    config = module.get_default_config(tokens, EXPERTS, INNER, HIDDEN, CHOSEN, None)
    pairs, experts, rows = blocks_of_pairs(layer, config["BLOCK_SIZE_M"])
    multiply = partial(
        module.invoke_fused_moe_triton_kernel,
        A_scale=None,
        B_scale=None,
        topk_weights=layer.shares,
        sorted_token_ids=pairs,
        expert_ids=experts,
        num_tokens_post_padded=rows,
        config=config,
        compute_type=tl.bfloat16,
        use_fp8_w8a8=False,
        use_int8_w8a8=False,
        use_int8_w8a16=False,
        use_int4_w4a16=False,
        per_channel_quant=False,
    )

    def call() -> Tensor:
        inner, out = (layer.x.new_empty(tokens, CHOSEN, width) for width in (2 * INNER, HIDDEN))
        multiply(layer.x, layer.up, inner, mul_routed_weight=False, top_k=CHOSEN)
        multiply(gated(inner.flatten(0, 1)), layer.down, out, mul_routed_weight=True, top_k=1)
        return out.sum(1)

    return call


def pytorch(layer: Layer, arithmetic: torch.dtype) -> Tensor:
    out = layer.x.new_empty(layer.choices.numel(), HIDDEN)
    for expert, pairs in layer.pairs_of.items():
        x = layer.x[pairs // CHOSEN].to(arithmetic)
        inner = gated(functional.linear(x, layer.up[expert].to(arithmetic)))
        rows = functional.linear(inner, layer.down[expert].to(arithmetic))
        out[pairs] = (rows * layer.shares.view(-1, 1)[pairs]).to(out.dtype)
    return out.view(-1, CHOSEN, HIDDEN).sum(1)


def cases(tokens: int) -> Iterator[Case]:
    layer = Layer(tokens)
    peers = {
        "eager f32": partial(pytorch, layer, torch.float32),
        "eager bf16": partial(pytorch, layer, torch.bfloat16),
    }
    yield Case("bf16", vllm(layer), peers, 2e-2, worst_element)


GROUPS = {
    "moe_decode_1": partial(cases, 1),
    "moe_decode_16": partial(cases, 16),
    "moe_prefill": partial(cases, 512),
}
