"""The attention library, through its PyTorch functions."""

from collections.abc import Callable, Iterator
from itertools import accumulate, product

import peers
import torch
from method import OURS, Contender, Race
from shapes import SHAPES, Shape

import tdkit

HALF_TOLERANCE = 2e-2
DECODE_TYPES = (torch.float32, torch.bfloat16)
pytorch_attention = torch.nn.functional.scaled_dot_product_attention


def ours(shape: Shape, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> Contender:
    attention, grouped = tdkit.scaled_dot_product_attention, shape.heads != shape.kv_heads
    return Contender(lambda: attention(q, k, v, is_causal=shape.causal, enable_gqa=grouped))


def forward_f32() -> Iterator[Race]:
    for shape in SHAPES.values():
        inputs = shape.inputs()
        contenders = {
            OURS: ours(shape, *inputs),
            "PyTorch": peers.pytorch(shape, *inputs),
            "OpenVINO": peers.openvino(shape, *inputs),
            **peers.onnx_runtime_operators(shape, *inputs),
        }
        yield Race(shape.name, contenders, shape.flops)


def forward_in(dtype: torch.dtype) -> Iterator[Race]:
    for shape in SHAPES.values():
        inputs = shape.inputs(dtype)
        contenders = {OURS: ours(shape, *inputs), "PyTorch": peers.pytorch(shape, *inputs)}
        yield Race(shape.name, contenders, shape.flops, HALF_TOLERANCE)


def backward() -> Iterator[Race]:
    def gradients(forward: Contender, inputs: list[torch.Tensor]) -> Contender:
        out = forward.run()
        torch.manual_seed(1)
        upstream = torch.randn(out.shape)
        return Contender(
            lambda: torch.autograd.grad(out, inputs, upstream, retain_graph=True),
            lambda grads: torch.cat([grad.flatten() for grad in grads]),
        )

    for shape in (SHAPES["llama-512"], SHAPES["gpt2-1000"]):
        inputs = [x.requires_grad_() for x in shape.inputs()]
        contenders = {
            OURS: gradients(ours(shape, *inputs), inputs),
            "PyTorch": gradients(peers.pytorch(shape, *inputs), inputs),
        }
        yield Race(shape.name, contenders, 2.5 * shape.flops)


def tokens_first(run: Callable[[], torch.Tensor]) -> Contender:
    return Contender(run, lambda out: out.swapaxes(-3, -2))


def window() -> Race:
    shape, reach = Shape("window of 512 in 8192", 1, 8, 8, 8192, 128, True), 512
    q, k, v = shape.inputs()
    distance = torch.arange(shape.length)[:, None] - torch.arange(shape.length)
    visible = (distance >= 0) & (distance < reach)
    views = [x.swapaxes(1, 2) for x in (q, k, v)]
    contenders = {
        OURS: tokens_first(lambda: tdkit.flash_attn_func(*views, window_size=(reach - 1, 0))),
        "PyTorch": Contender(lambda: pytorch_attention(q, k, v, visible)),
    }
    return Race(shape.name, contenders, 4 * shape.heads * shape.dim * int(visible.sum()))


def packed() -> Race:
    lengths, heads, dim = [1500, 37, 512, 900, 129, 2048, 5, 300], 8, 128
    q, k, v = (torch.randn(sum(lengths), heads, dim) for _ in range(3))
    starts = torch.tensor([0, *accumulate(lengths)], dtype=torch.int32)
    sequences = [
        [x.swapaxes(0, 1)[None].contiguous() for x in parts]
        for parts in zip(q.split(lengths), k.split(lengths), v.split(lengths))
    ]
    most = max(lengths)
    contenders = {
        OURS: tokens_first(
            lambda: tdkit.flash_attn_varlen_func(q, k, v, starts, starts, most, most, causal=True)
        ),
        "PyTorch": Contender(
            lambda: [pytorch_attention(*each, is_causal=True) for each in sequences],
            lambda outs: torch.cat(outs, dim=2)[0],
        ),
    }
    pairs = sum(length * (length + 1) // 2 for length in lengths)
    return Race("packed, 5 to 2048 tokens", contenders, 4 * heads * dim * pairs)


def sparse() -> Iterator[Race]:
    yield window()
    yield packed()


def decode_race(kv_heads: int, dim: int, page: int, dtype: torch.dtype) -> Race:
    """Two sequences with 32 heads. A `page` of 0 means a dense cache."""
    batch, heads, context = 2, 32, 4096
    q = torch.randn(batch, heads, 1, dim).to(dtype)
    dense = [torch.randn(batch, kv_heads, context, dim).to(dtype) for _ in range(2)]
    # A group's heads as the queries of one head: PyTorch then reads each key once.
    groups = q.reshape(batch, kv_heads, heads // kv_heads, dim)
    contenders = {
        OURS: Contender(lambda: tdkit.scaled_dot_product_attention(q, *dense, enable_gqa=True)),
        "PyTorch": Contender(lambda: pytorch_attention(q, *dense, enable_gqa=True)),
        "PyTorch, heads folded": Contender(
            lambda: pytorch_attention(groups, *dense), lambda out: out.reshape(q.shape)
        ),
    }
    if page:
        order = torch.randperm(batch * context // page)
        k, v = (x.swapaxes(1, 2).reshape(-1, page, kv_heads, dim)[order] for x in dense)
        cache = {
            "cache_seqlens": torch.full((batch,), context, dtype=torch.int32),
            "block_table": order.argsort().int().reshape(batch, -1),
        }
        token = q.swapaxes(1, 2)
        contenders[OURS] = tokens_first(lambda: tdkit.flash_attn_with_kvcache(token, k, v, **cache))
    name = f"{'f32' if dtype == torch.float32 else 'bf16'}, {kv_heads} KV heads of {dim}"
    return Race(f"{name}, {'paged' if page else 'dense'}", contenders, 0, HALF_TOLERANCE)


def decode() -> Iterator[Race]:
    for dtype, page, kv_heads, dim in product(DECODE_TYPES, (0, 256), (32, 8), (64, 128)):
        yield decode_race(kv_heads, dim, page, dtype)
