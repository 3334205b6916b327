"""vLLM's unified attention on a paged cache, with the heads of Llama 3 8B."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate

import torch
import vllm_modules
from suite import Call, Case, worst_element
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

HEADS, KV_HEADS, DIM, PAGE = 32, 8, 128, 16
# vLLM's backend cuts the keys of a small decode batch into segments, to have more programs.
MOST_SEQUENCES_TO_SPLIT, SEGMENTS = 128 // KV_HEADS, 16


class Batch:
    """Each sequence's queries are its last tokens. Its pages lie anywhere in the cache."""

    def __init__(self, queries: list[int], lengths: list[int], dtype: torch.dtype) -> None:
        self.queries, self.lengths = queries, lengths
        pages = [-(-length // PAGE) for length in lengths]
        self.q = torch.randn(sum(queries), HEADS, DIM).to(dtype)
        self.k, self.v = torch.randn(2, sum(pages), PAGE, KV_HEADS, DIM).to(dtype)
        self.pages = torch.randperm(sum(pages), dtype=torch.int32).split(pages)


def vllm(batch: Batch) -> Call:
    vllm_modules.load("vllm.v1.kv_cache_interface")
    vllm_modules.load("vllm.v1.attention.ops.triton_attention_helpers")
    module = vllm_modules.load("vllm.v1.attention.ops.triton_unified_attention")
    out = torch.empty_like(batch.q)
    segments = (MOST_SEQUENCES_TO_SPLIT, HEADS, SEGMENTS)
    attend = partial(
        module.unified_attention,
        batch.q,
        batch.k,
        batch.v,
        out,
        cu_seqlens_q=torch.tensor([0, *accumulate(batch.queries)], dtype=torch.int32),
        max_seqlen_q=max(batch.queries),
        seqused_k=torch.tensor(batch.lengths, dtype=torch.int32),
        max_seqlen_k=max(batch.lengths),
        softmax_scale=DIM**-0.5,
        causal=True,
        window_size=(-1, -1),
        block_table=torch.nn.utils.rnn.pad_sequence(batch.pages, batch_first=True),
        softcap=0,
        q_descale=None,
        k_descale=None,
        v_descale=None,
        seq_threshold_3D=MOST_SEQUENCES_TO_SPLIT,
        num_par_softmax_segments=SEGMENTS,
        softmax_segm_output=torch.empty(*segments, DIM),
        softmax_segm_max=torch.empty(segments),
        softmax_segm_expsum=torch.empty(segments),
    )

    def call() -> Tensor:
        attend()
        return out

    return call


def attend_densely(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """One sequence. All are [token, head, dim]."""
    queries, keys = len(q), len(k)
    k, v = k.swapaxes(0, 1)[None], v.swapaxes(0, 1)[None]
    if queries == 1:  # A group's heads as the queries of one head: each key is then read once.
        return scaled_dot_product_attention(q.view(1, KV_HEADS, -1, DIM), k, v).reshape(q.shape)
    visible = None
    if queries < keys:
        visible = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)
    out = scaled_dot_product_attention(
        q.swapaxes(0, 1)[None], k, v, visible, is_causal=visible is None, enable_gqa=True
    )
    return out[0].swapaxes(0, 1)


def pytorch(batch: Batch, arithmetic: torch.dtype) -> Tensor:
    out = torch.empty_like(batch.q)
    for q, rows, pages, length in zip(
        batch.q.split(batch.queries), out.split(batch.queries), batch.pages, batch.lengths
    ):
        k, v = (x.index_select(0, pages).flatten(0, 1)[:length] for x in (batch.k, batch.v))
        rows.copy_(attend_densely(*(x.to(arithmetic) for x in (q, k, v))))
    return out


def cases(queries: list[int], lengths: list[int]) -> Iterator[Case]:
    for name, dtype, tolerance in ("bf16", torch.bfloat16, 2e-2), ("f32", torch.float32, 1e-4):
        batch = Batch(queries, lengths, dtype)
        # Widening first is the faster way on a CPU that has no bf16 instructions.
        types = {"f32": torch.float32, name: dtype}
        peers = {f"eager {key}": partial(pytorch, batch, each) for key, each in types.items()}
        yield Case(name, vllm(batch), peers, tolerance, worst_element)


GROUPS = {
    "prefill": partial(cases, [1024, 300, 77], [1024, 300, 77]),
    "chunked_prefill": partial(cases, [256], [2048]),
    "decode_4": partial(cases, [1] * 4, [4096, 3000, 2048, 1111]),
    "decode_32": partial(cases, [1] * 32, list(range(200, 1000, 25))),
}
