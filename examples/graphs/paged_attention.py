"""A decoding step of paged attention, as four kernels for each page of keys.

The scores and products of all pages together are far larger than the ring. The graph runs as many
pages at once as it has room for, and keeps the updates of each sequence in order.

usage: paged_attention.py [TARGET]     An accelerator is simulated.
"""

import sys

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import tdkit

HEADS, WIDTH, PAGE = 16, 64, 32
RING_BYTES = 24 << 10


@triton.jit
def scores(q, k, out):
    out.store([0, 0], tl.dot(q.load([0, 0]), k.load([0, 0]).T))


@triton.jit
def softmax(s, keys, scale, weights, top, total):
    heads, columns = tl.arange(0, s.block_shape[0]), tl.arange(0, s.block_shape[1])
    logits = tl.where(columns[None, :] < keys, s.load([0, 0]) * scale, -float("inf"))
    highest = tl.max(logits, 1)
    p = tl.exp(logits - highest[:, None])
    weights.store([0, 0], p.to(tl.float16))
    tl.store(top + heads, highest)
    tl.store(total + heads, tl.sum(p, 1))


@triton.jit
def values(weights, v, out):
    out.store([0, 0], tl.dot(weights.load([0, 0]), v.load([0, 0])))


@triton.jit(do_not_specialize=["is_first"])
def update(part, part_top, part_total, is_first, lse, out):
    """Merges a page into `out`, the attention so far, whose log-sum-exp is `lse`."""
    heads = tl.arange(0, out.block_shape[0])
    top = tl.load(part_top + heads)
    old, old_lse = tl.full(out.block_shape, 0, tl.float32), tl.full(top.shape, -1e30, tl.float32)
    if is_first == 0:
        old, old_lse = out.load([0, 0]), tl.load(lse + heads)
    highest = tl.maximum(old_lse, top)
    old_share, new_share = tl.exp(old_lse - highest), tl.exp(top - highest)
    total = old_share + new_share * tl.load(part_total + heads)
    merged = old * old_share[:, None] + part.load([0, 0]) * new_share[:, None]
    out.store([0, 0], merged / total[:, None])
    tl.store(lse + heads, highest + tl.log(total))


def whole(tensor: torch.Tensor) -> TensorDescriptor:
    """As a descriptor, a view covers only its own elements, so sequences stay independent."""
    return TensorDescriptor.from_tensor(tensor, list(tensor.shape))


def main(target: str = "cpu") -> None:
    tdkit.activate(target, simulate=target != "cpu")
    lengths = [100, 32, 75]
    page_table = torch.randperm(12).view(3, 4).tolist()
    q = torch.randn(len(lengths), HEADS, WIDTH).half()
    k, v = torch.randn(2, 12, PAGE, WIDTH).half()
    out = torch.empty(q.shape)

    with tdkit.Graph(ring_bytes=RING_BYTES) as graph:
        for row, length in enumerate(lengths):
            lse = graph.temporary(HEADS, torch.float32)
            for first, page in zip(range(0, length, PAGE), page_table[row], strict=False):
                s = whole(graph.temporary((HEADS, PAGE), torch.float32))
                weights = whole(graph.temporary((HEADS, PAGE), torch.float16))
                part = whole(graph.temporary((HEADS, WIDTH), torch.float32))
                top, total = (graph.temporary(HEADS, torch.float32) for _ in range(2))
                scores[(1,)](whole(q[row]), whole(k[page]), s)
                softmax[(1,)](s, length - first, WIDTH**-0.5, weights, top, total)
                values[(1,)](weights, whole(v[page]), part)
                update[(1,)](part, top, total, int(first == 0), lse, whole(out[row]))

    for _ in range(2):  # Each run sees what the tensors hold at that time.
        q.normal_()
        graph.run()
        for row, length in enumerate(lengths):
            keys, vals = (each[page_table[row]].flatten(0, 1)[:length].double() for each in (k, v))
            expected = (q[row].double() @ keys.T * WIDTH**-0.5).softmax(1) @ vals
            torch.testing.assert_close(out[row].double(), expected, atol=2e-3, rtol=0)
    print("matches PyTorch")


if __name__ == "__main__":
    main(*sys.argv[1:])
