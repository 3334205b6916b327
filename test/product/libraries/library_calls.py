"""Calls of four libraries of Triton kernels, with few rows but the row lengths of real models."""

import contextlib
import importlib
import os
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch
import torch.nn.functional as F
import vllm_attention
import vllm_modules
from torch import Tensor, rand, randint, randn

Calls = dict[str, Callable[[], object]]
VOCABULARY = 50257


def half(*shape: int) -> Tensor:
    return randn(*shape).bfloat16()


def with_gradients(function: Callable[..., Any], *arguments: Any, trained: int = 1) -> None:
    out = function(*(x.clone().requires_grad_() for x in arguments[:trained]), *arguments[trained:])
    out = out if torch.is_tensor(out) else out[0]
    out.backward(torch.rand_like(out))


def liger() -> Calls:
    def call(path: str, *arguments: Any, trained: int = 1) -> Callable[[], None]:
        module, _, name = path.rpartition(".")
        function = getattr(importlib.import_module(f"liger_kernel.ops.{module}"), name).apply
        return partial(with_gradients, function, *arguments, trained=trained)

    x, gain, wide = half(4, 4096), half(4096), half(2, 16384)
    logits, labels = randn(2, VOCABULARY), randint(VOCABULARY, (2,))
    log_p, log_q = logits.log_softmax(-1), randn(2, VOCABULARY).log_softmax(-1)
    q, k, angles = half(1, 32, 4, 128), half(1, 8, 4, 128), half(1, 4, 128)
    rms, norm = "rms_norm.LigerRMSNormFunction", "layer_norm.LigerLayerNormFunction"
    entropy = "cross_entropy.LigerCrossEntropyFunction"
    return {
        "rms_norm": call(rms, x, gain, 1e-6, trained=2),
        "wide_rms_norm": call(rms, wide, half(16384), 1e-6, trained=2),
        "add_rms_norm": call(
            "fused_add_rms_norm.LigerFusedAddRMSNormFunction", x, -x / 2, gain, 1e-6, trained=3
        ),
        "layer_norm": call(norm, x, gain, gain, 1e-6, trained=3),
        "wide_layer_norm": call(norm, half(2, 32768), *half(2, 32768), 1e-6, trained=3),
        "group_norm": call(
            "group_norm.LigerGroupNormFunction", randn(1, 8, 4096), *randn(2, 8), 8, 2, 1e-6
        ),
        "poly_norm": call("poly_norm.LigerPolyNormFunction", x, half(3), half(1)[0], trained=3),
        "swiglu": call("swiglu.LigerSiLUMulFunction", wide, -wide, trained=2),
        "geglu": call("geglu.LigerGELUMulFunction", wide, -wide, trained=2),
        "relu_squared": call("relu_squared.LigerReLUSquaredFunction", x),
        "softmax": call("softmax.LigerSoftmaxFunction", logits),
        "sparsemax": call("sparsemax.LigerSparsemaxFunction", randn(2, 4096), -1),
        "rope": call("rope.LigerRopeFunction", q, k, angles.cos(), angles.sin(), trained=2),
        "cross_entropy": call(entropy, logits, labels, None),
        "smoothed_cross_entropy": call(
            entropy, logits.bfloat16(), labels, rand(VOCABULARY), -100, 1e-4, 0.1, "mean", 30.0
        ),
        "kl_div": call("kl_div.LigerKLDivLossFunction", log_p, log_q.exp()),
        "jsd": call("jsd.LigerJSDFunction", log_p, log_q),
        "tvd": call("tvd.LigerTVDLossFunction", log_p.exp(), log_q.exp()),
        "embedding": call(
            "experimental.embedding.LigerEmbeddingFunction", randn(99, 256), randint(99, (40,))
        ),
        "neighborhood_attention": call(
            "fused_neighborhood_attention.LigerFusedNeighborhoodAttentionFunction",
            *randn(3, 1, 1, 64, 32),
            trained=3,
        ),
    }


def vllm() -> Calls:
    def call(path: str, *arguments: Any) -> Callable[[], object]:
        module, _, name = path.rpartition(".")
        return lambda: getattr(vllm_modules.load(f"vllm.{module}"), name)(*arguments)

    def first_case(cases: Callable[[], Any]) -> Callable[[], object]:
        return lambda: next(iter(cases())).ours()

    def integers(*shape: int, dtype: torch.dtype = torch.int32) -> Tensor:
        return randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, shape, dtype=dtype)

    sample, layers = "v1.worker.gpu.sample", "model_executor.layers"
    invariant, awq = (
        "model_executor.determinism.batch_invariant",
        f"{layers}.quantization.awq_triton",
    )
    scaled_mm = f"{layers}.quantization.compressed_tensors.triton_scaled_mm.triton_scaled_mm"
    logits, rows, x = randn(2, VOCABULARY), torch.arange(2, dtype=torch.int32), half(4, 4096)
    packed = integers(128, 16), randn(1, 128).half(), integers(1, 16)
    scales = rand(32, 1), rand(64, 1), torch.bfloat16
    i8, f8 = partial(integers, dtype=torch.int8), lambda *n: randn(*n).to(torch.float8_e4m3fn)
    return {
        "prefill": first_case(partial(vllm_attention.cases, [40], [90])),
        "decode": first_case(partial(vllm_attention.cases, [1], [300])),
        "logprobs": call(f"{sample}.logprob.compute_token_logprobs", logits, randint(99, (2, 3))),
        "min_p": call(f"{sample}.min_p.apply_min_p", logits.clone(), rows, rand(2)),
        "temperature": call(f"{sample}.gumbel.apply_temperature", logits.clone(), rows, rand(2)),
        "argmax": call(f"{sample}.greedy_argmax.greedy_argmax", logits),
        "log_softmax": call(f"{invariant}.log_softmax", logits),
        "mean": call(f"{invariant}.mean_dim", randn(2, 3000, 2), 1),
        "rms_norm": call(f"{invariant}.rms_norm_batch_invariant", x, half(4096)),
        "awq_dequantize": call(f"{awq}.awq_dequantize_triton", *packed),
        "awq_gemm": call(f"{awq}.awq_gemm_triton", randn(8, 128).half(), *packed, 1),
        "int8_quant": call(f"{layers}.quantization.utils.int8_utils.per_token_quant_int8", x),
        "int8_mm": call(scaled_mm, i8(32, 256), i8(64, 256).T, *scales),
        "fp8_mm": call(scaled_mm, f8(32, 256), f8(64, 256).T, *scales),
        "merge_states": call(
            "v1.attention.ops.triton_merge_attn_states.merge_attn_states",
            *(half(3, 2, 128), half(3, 2, 128), randn(2, 3), half(3, 2, 128), randn(2, 3)),
        ),
    }


def fla() -> Calls:
    ops, modules = map(importlib.import_module, ("fla.ops", "fla.modules"))

    def call(name: str, *gates: Tensor) -> Callable[[], None]:
        q, k, v = half(3, 1, 100, 1, 64)
        inputs = q, F.normalize(k, dim=-1), v, *gates
        return partial(with_gradients, getattr(ops, name), *inputs, trained=len(inputs))

    decay, rate, x = (
        F.logsigmoid(randn(1, 100, 1, 64) + 2),
        half(1, 100, 1).sigmoid(),
        randn(1, 9, 512),
    )
    head_decay = decay[..., 0].contiguous()
    return {
        "gla": call("chunk_gla", decay),
        "recurrent_gla": call("fused_recurrent_gla", decay),
        "simple_gla": call("chunk_simple_gla", head_decay),
        "gated_delta_rule": call("chunk_gated_delta_rule", head_decay, rate),
        "kda": call("chunk_kda", decay, rate),
        "recurrent_delta_rule": call("fused_recurrent_delta_rule", rate),
        "attention": call("parallel_attn"),
        "hgrn": partial(with_gradients, ops.fused_recurrent_hgrn, x, -x.abs(), trained=2),
        "rms_norm": partial(with_gradients, modules.RMSNorm(512), x),
        "gated_rms_norm": partial(with_gradients, modules.FusedRMSNormGated(512), x, -x, trained=2),
        "convolution": partial(with_gradients, modules.ShortConvolution(512, 4), x),
    }


def flag_gems() -> Calls:
    """It knows no CPU, so it is told of a GPU, and chooses a GPU's tiles."""
    os.environ["GEMS_VENDOR"] = "nvidia"
    properties = SimpleNamespace(multi_processor_count=8, L2_cache_size=1 << 25, major=8, minor=0)
    mock.patch.multiple(
        torch.cuda,
        device=lambda _: contextlib.nullcontext(),
        current_device=lambda: 0,
        device_count=lambda: 1,
        get_device_capability=lambda *_: (8, 0),
        get_device_name=lambda *_: "none",
        get_device_properties=lambda *_: properties,
    ).start()
    gems = importlib.import_module("flag_gems")
    gems.utils.codegen_config_utils.get_codegen_config().prefer_block_pointer = False  # Triton's.
    x, y, long, unit = randn(4, 1000), randn(4, 1000), randn(2, VOCABULARY), rand(4, 1000)
    whole, ids = randint(1, 999, (4, 1000), dtype=torch.int32), randint(4, (4, 1000))
    unary = "sin cos tan atan erf exp2 expm1 gelu silu tanh sigmoid round cosh elu"
    arguments: dict[str, tuple[Any, ...]] = dict.fromkeys(unary.split(), (x,))
    arguments |= dict.fromkeys(["atan2", "hypot", "logaddexp", "remainder", "floor_divide"], (x, y))
    arguments |= dict.fromkeys(["softmax", "log_softmax", "argmax", "max_dim"], (long, 1))
    arguments |= dict.fromkeys(["cumsum", "cummax", "prod_dim", "sort"], (x, 1))
    arguments |= dict.fromkeys(["sum", "mean", "max", "count_nonzero", "vector_norm"], (long,))
    arguments |= {
        "acos": (unit,),
        "logit": (unit,),
        "pow_tensor_tensor": (unit, y),
        "bitwise_and_tensor": (whole, -whole),
        "bitwise_or_scalar": (whole, 77),
        "any": (x > 3,),
        "var_mean": (long, [1]),
        "topk": (long, 50),
        "hadamard_transform": (randn(4, 4096),),
        "layer_norm": (long, [VOCABULARY], *randn(2, VOCABULARY)),
        "rms_norm": (x, [1000], randn(1000)),
        "mm": (half(70, 96), half(96, 50)),
        "bmm": (half(2, 70, 96), half(2, 96, 50)),
        "mv": (x, y[0]),
        "embedding": (x, ids[0, :9]),
        "gather": (x, 0, ids),
        "index_select": (x, 0, ids[0, :9]),
        "masked_fill": (x, y > 0, 2.0),
        "triu": (x,),
        "flip": (x, [1]),
        "isclose": (x, y),
        "per_token_group_quant_fp8": (half(4, 512), 128, 1e-10, torch.float8_e4m3fn),
        "cross_entropy_loss": (long, randint(99, (2,))),
        "silu_and_mul": (x, y),
    }
    return {name: partial(getattr(gems, name), *each) for name, each in arguments.items()}


LIBRARIES = {"liger": liger, "vllm": vllm, "fla": fla, "flag_gems": flag_gems}
