"""Decode over a paged bf16 cache with an f32 output, at an absolute and relative 1e-3."""

import pytest
import torch

from tdkit import _kernels
from tdkit._attention.library import call

SMALL = [[33], [128], [31], [33, 17], [33, 64, 128, 15]]


def uniform(*shape):
    return torch.empty(shape, dtype=torch.bfloat16).uniform_(-0.5, 0.5)


def check_decode(lengths, heads, size, page_size, max_length, rounds=1):
    used = [-(-length // page_size) for length in lengths]
    q = uniform(len(lengths), heads, 1, size)
    k, v = (uniform(sum(used), 1, page_size, size) for _ in "kv")
    table = torch.full((len(lengths), max_length // page_size), -1, dtype=torch.int32)
    want = torch.empty(q.shape, dtype=torch.float64)
    for i, pages in enumerate(torch.randperm(sum(used)).split(used)):
        table[i, : len(pages)] = pages
        keys, values = (x[pages].view(-1, size)[: lengths[i]].double() for x in (k, v))
        want[i] = (q[i].double() @ keys.T).softmax(-1) @ values

    key_lengths = torch.tensor(lengths, dtype=torch.int32)
    for _ in range(rounds):
        out = torch.full(q.shape, torch.nan)
        call(
            _kernels.attention,
            **{"q": q, "k": k, "v": v, "out": out, "scale": 1.0},
            **{"page_table": table, "key_lengths": key_lengths},
        )
        torch.testing.assert_close(out.double(), want, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("lengths", SMALL, ids=str)
def test_small(lengths, target):
    check_decode(lengths, heads=16, size=16, page_size=16, max_length=256, rounds=10)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("batch", "heads", "size", "page_size"),
    [(256, 16, 128, 128), (64, 64, 128, 64), (64, 64, 256, 64)],
)
def test_large(batch, heads, size, page_size):
    check_decode([8192] * batch, heads, size, page_size, max_length=32768)


def test_append(target):
    k, v = torch.zeros(2, 4, 3, 16, 24, dtype=torch.float16).unbind()
    new_k, new_v = torch.randn(2, 1, 3, 7, 24).half().unbind()
    q = torch.zeros_like(new_k)
    out = torch.empty_like(q)
    call(
        _kernels.attention,
        **{"q": q, "k": k, "v": v, "out": out, "new_k": new_k, "new_v": new_v},
        query_offsets=torch.tensor([0, 5, 7], dtype=torch.int32),
        key_lengths=torch.tensor([19, 2], dtype=torch.int32),
        page_table=torch.tensor([[3, 0], [2, -1]], dtype=torch.int32),
    )
    for cache, new in (k, new_k), (v, new_v):
        want = torch.zeros_like(cache)
        want[3, :, 14:], want[0, :, :3], want[2, :, :2] = new[0].split([2, 3, 2], 1)
        assert torch.equal(cache, want)
    torch.testing.assert_close(out[0, :, 6], new_v[0, :, 5:].mean(1), rtol=0, atol=2e-3)


def test_page_addresses_are_64_bit(tmp_path):
    pages, page_size, size = 32769, 512, 128  # The last page starts at element 2**31.
    sparse = torch.from_file(
        str(tmp_path / "cache"), shared=True, size=pages * page_size * size, dtype=torch.float16
    )
    cache = sparse.view(pages, 1, page_size, size)
    cache[-1, 0, :2] = torch.tensor([[3.0], [5.0]])
    q, out = torch.zeros(2, 1, 1, 1, size, dtype=torch.float16).unbind()
    table, lengths = torch.tensor([[pages - 1, -1]]).int(), torch.tensor([2]).int()
    call(_kernels.attention, q=q, k=cache, v=cache, out=out, page_table=table, key_lengths=lengths)
    assert out.eq(4).all()
