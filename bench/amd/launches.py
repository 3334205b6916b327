"""The launches that are compared. Rows and tiles have the sizes of real models. Only the number of
programs is small, since each costs the same.
"""

import importlib
import runpy
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor
from workloads import CORPUS

sys.path.append(str(Path(__file__).resolve().parents[1] / "cpu"))
import vllm_attention
import vllm_modules
import vllm_moe

Workload = Callable[[], object]
TOKENS, EPSILON = 8, 1e-6
LLAMA_2_VOCABULARY, LLAMA_3_VOCABULARY, GPT_2_VOCABULARY = 32000, 128256, 50257


def normal(*shape: int) -> Tensor:
    return torch.randn(shape).bfloat16()


def corpus(folder: Path) -> None:
    def converted(value: Any) -> Any:
        if isinstance(value, dict):
            base = converted(value["array"])
            return TensorDescriptor(base, value["shape"], base.stride(), value["block"])
        if not isinstance(value, np.ndarray):
            return value
        data = torch.from_numpy(np.ascontiguousarray(value).view("u1")).clone()
        return data.view(getattr(torch, value.dtype.name))

    case = runpy.run_path(str(folder / "kernel.py"))["case"](np.random.default_rng(0))
    case["kernel"][case["grid"]](**{name: converted(x) for name, x in case["args"].items()})


# Liger


def liger(name: str, inputs: Callable[[], list[Any]], trained: int = 0) -> Workload:
    """The backward pass follows if some inputs, from the first, are `trained`."""

    def run() -> None:
        module, _, function = name.partition(".")
        arguments = inputs()
        for tensor in arguments[:trained]:
            tensor.requires_grad_()
        op = getattr(importlib.import_module(f"liger_kernel.ops.{module}"), function)
        result = op.apply(*arguments)
        outputs = [result] if torch.is_tensor(result) else [x for x in result if x is not None]
        if trained:
            torch.autograd.backward(outputs, [torch.randn_like(x) for x in outputs])

    return run


def rope_inputs() -> list[Tensor]:
    q, k = (normal(1, TOKENS, heads, 128).transpose(1, 2) for heads in (32, 8))
    return [q, k, normal(1, TOKENS, 128), normal(1, TOKENS, 128)]


def log_shares() -> Tensor:
    return torch.randn(1, LLAMA_2_VOCABULARY).log_softmax(-1)


LIGER = {
    "rms_norm": liger(
        "rms_norm.LigerRMSNormFunction", lambda: [normal(TOKENS, 4096), normal(4096), EPSILON], 2
    ),
    "layer_norm": liger(
        "layer_norm.LigerLayerNormFunction",
        lambda: [normal(TOKENS, 2560), normal(2560), normal(2560), EPSILON],
        3,
    ),
    "swiglu": liger("swiglu.LigerSiLUMulFunction", lambda: [normal(2, 11008), normal(2, 11008)], 2),
    "geglu": liger("geglu.LigerGELUMulFunction", lambda: [normal(2, 14336), normal(2, 14336)]),
    "rope": liger("rope.LigerRopeFunction", rope_inputs),
    "softmax": liger("softmax.LigerSoftmaxFunction", lambda: [torch.randn(TOKENS, 2500)]),
    "cross_entropy": liger(
        "cross_entropy.LigerCrossEntropyFunction",
        lambda: [normal(1, LLAMA_3_VOCABULARY).requires_grad_(), torch.tensor([777]), None],
    ),
    "kl_div": liger("kl_div.LigerKLDivLossFunction", lambda: [log_shares(), log_shares().exp()]),
    "jsd": liger("jsd.LigerJSDFunction", lambda: [log_shares(), log_shares()]),
}


# vLLM

vllm_modules.PLATFORM["is_rocm"] = lambda: True


def vllm(module: str) -> Any:
    return vllm_modules.load(f"vllm.{module}")


def calling(name: str, inputs: Callable[[], list[Any]]) -> Workload:
    module, _, function = name.rpartition(".")
    return lambda: getattr(vllm(module), function)(*inputs())


def paged_attention(queries: list[int], lengths: list[int]) -> None:
    vllm_attention.vllm(vllm_attention.Batch(queries, lengths, torch.bfloat16))()


def experts() -> None:
    """64 tokens of Qwen3-30B-A3B go to one expert, and through 256 of its columns."""
    module = vllm("model_executor.layers.fused_moe.fused_moe")
    config = module.get_default_config(512, 32, vllm_moe.INNER, vllm_moe.HIDDEN, 4, None)
    rows = config["BLOCK_SIZE_M"]
    module.invoke_fused_moe_triton_kernel(
        *(normal(rows, vllm_moe.HIDDEN), normal(1, 256, vllm_moe.HIDDEN), normal(rows, 1, 256)),
        *(None, None, torch.rand(rows, 1), torch.randperm(rows).int(), torch.zeros(1).int()),
        num_tokens_post_padded=torch.tensor([rows]).int(),
        mul_routed_weight=True,
        top_k=1,
        config=config,
        compute_type=tl.bfloat16,
        **dict.fromkeys(["use_fp8_w8a8", "use_int8_w8a8", "use_int8_w8a16"], False),
        **dict.fromkeys(["use_int4_w4a16", "per_channel_quant"], False),
    )


def cache_keys() -> None:
    limits = vllm_modules.stand_in(f"vllm.{QUANTIZATION}.utils.quant_utils")
    vars(limits).update(get_fp8_min_max=lambda: (-224.0, 224.0))
    module = vllm("v1.attention.ops.triton_reshape_and_cache_flash")
    vars(module).update(is_quantized_kv_cache=lambda name: False)
    slots, one = torch.randperm(64)[:TOKENS], torch.ones(1)
    tensors = (*normal(2, TOKENS, 8, 128), *normal(2, 4, 16, 8, 128))
    module.triton_reshape_and_cache_flash(*tensors, slots, "auto", one, one)


def merge_inputs() -> list[Tensor]:
    out, prefix, suffix = (normal(2, 32, 128) for _ in range(3))
    return [out, prefix, torch.randn(32, 2), suffix, torch.randn(32, 2)]


def four_bit_weights(rows: int, columns: int) -> list[Tensor]:
    """Weights, scales and zero points, in groups of 128 rows."""
    weights, zeros = (torch.randint(2**31, (n, columns // 8)).int() for n in (rows, rows // 128))
    return [weights, torch.rand(rows // 128, columns).half(), zeros]


def eight_bit_product() -> list[Any]:
    a, b = (torch.randint(-128, 128, (n, 4096), dtype=torch.int8) for n in (128, 256))
    return [a, b.T, torch.rand(128, 1), torch.rand(256, 1), torch.bfloat16]


def mrope() -> None:
    """Qwen2-VL 7B."""
    package = f"{LAYERS}.rotary_embedding"
    vars(vllm_modules.stand_in(f"vllm.{package}.base")).update(RotaryEmbeddingBase=object)
    vllm_modules.stand_in(f"vllm.{package}.yarn_scaling_rope")
    q, k, angles = normal(TOKENS, 28 * 128), normal(TOKENS, 4 * 128), normal(3, TOKENS, 64)
    rotate = vllm(f"{package}.mrope").triton_mrope
    rotate(q, k, angles.cos(), angles.sin(), [16, 24, 24], 128, 128, False, True)


def prefill() -> None:
    module = vllm("v1.attention.ops.triton_prefill_attention")
    vars(module).update(RCP_LN2=1.4426950408889634, get_block_size=lambda dtype: 128)  # As on ROCm.
    q, k, v, out = (normal(500, 1, 128) for _ in range(4))
    module.context_attention_fwd(q, k, v, out, torch.zeros(1).int(), torch.tensor([500]).int(), 500)


LAYERS = "model_executor.layers"
QUANTIZATION = f"{LAYERS}.quantization"
VLLM: dict[str, Workload] = {
    "prefill": partial(paged_attention, [12], [500]),
    "decode": partial(paged_attention, [1], [1500]),
    "moe": experts,
    "cache": cache_keys,
    "merge": calling("v1.attention.ops.triton_merge_attn_states.merge_attn_states", merge_inputs),
    "gated_norm": calling(
        f"{LAYERS}.mamba.ops.layernorm_gated._layer_norm_fwd",
        lambda: [normal(4, 8192), normal(8192), None, EPSILON, normal(4, 8192), None, 1024],
    ),
    "awq_dequantize": calling(
        f"{QUANTIZATION}.awq_triton.awq_dequantize_triton", partial(four_bit_weights, 128, 512)
    ),
    "scaled_mm": calling(
        f"{QUANTIZATION}.compressed_tensors.triton_scaled_mm.triton_scaled_mm", eight_bit_product
    ),
    "mrope": mrope,
    "quantize": calling(
        f"{QUANTIZATION}.utils.int8_utils.per_token_quant_int8", lambda: [normal(TOKENS, 4096)]
    ),
    "logprobs": calling(
        "v1.worker.gpu.sample.logprob.compute_token_logprobs",
        lambda: [torch.randn(1, LLAMA_3_VOCABULARY), torch.randint(1000, (1, 6))],
    ),
}

# More of both

INVARIANT = "model_executor.determinism.batch_invariant"
MORE = {
    "add_rms_norm": liger(
        "fused_add_rms_norm.LigerFusedAddRMSNormFunction",
        lambda: [normal(TOKENS, 3584), normal(TOKENS, 3584), normal(3584), EPSILON],
        3,
    ),
    "group_norm": liger(
        "group_norm.LigerGroupNormFunction",
        lambda: [normal(1, 20, 4096), normal(20), normal(20), 20, 2, EPSILON],
        3,
    ),
    "tvd": liger("tvd.LigerTVDLossFunction", lambda: [log_shares().exp(), log_shares().exp()]),
    "awq_gemm": calling(
        f"{QUANTIZATION}.awq_triton.awq_gemm_triton",
        lambda: [normal(16, 2048).half(), *four_bit_weights(2048, 64), 2],
    ),
    "log_softmax": calling(f"{INVARIANT}.log_softmax", lambda: [normal(2, GPT_2_VOCABULARY)]),
    "min_p": calling(
        "v1.worker.gpu.sample.min_p.apply_min_p",
        lambda: [torch.randn(2, GPT_2_VOCABULARY), torch.arange(2).int(), torch.full([2], 0.1)],
    ),
    "context_attention": prefill,
}

# Triton 3.9 has no block pointers.
CORPUS_CASES = sorted(x.parent for x in CORPUS.glob("*/kernel.py") if "block_pointer" not in str(x))

SUITES: dict[str, dict[str, Workload]] = {
    "corpus": {folder.name: partial(corpus, folder) for folder in CORPUS_CASES},
    "liger": LIGER,
    "vllm": VLLM,
    "more": MORE,
}
