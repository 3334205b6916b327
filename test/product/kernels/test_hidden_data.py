"""Hidden data changes nothing. test_attention_options.py tries that on every option in C."""

import math

import pytest
import torch

import tdkit
from harness.attention import with_garbage
from tdkit import _kernels
from tdkit._attention.library import call

SIZE = 16


def results(function, inputs, upstream):
    """The outputs, and the gradients of the inputs."""
    inputs = [x.clone().requires_grad_() for x in inputs]
    outputs = function(*inputs)
    return outputs, torch.autograd.grad(outputs, inputs, upstream)


def assert_same(got, want):
    torch.testing.assert_close(got, want, rtol=0, atol=0)


def spoiled(tensor, hidden):
    return with_garbage(tensor, hidden.expand(*tensor.shape[:-1], 1), torch.default_generator)


def test_empty_parts_of_a_merge(target):
    outs, lses = torch.randn(3, 2, 20, 2, SIZE), torch.randn(3, 2, 2, 20)
    is_empty = torch.rand(lses.shape) < 0.5
    is_blind = is_empty.all(0)
    assert is_blind.any()
    lses[is_empty] = -math.inf
    d_out, d_lse = torch.randn(outs.shape[1:]), torch.randn(lses.shape[1:])
    want = results(tdkit.merge_attention, (outs, lses), (d_out, d_lse))
    weights = lses.softmax(0).nan_to_num().mT[..., None]
    torch.testing.assert_close(want[0], ((weights * outs).sum(0), lses.logsumexp(0)))

    outs = spoiled(outs, is_empty.mT[..., None])
    upstream = spoiled(d_out, is_blind.mT[..., None]), d_lse.masked_fill(is_blind, math.nan)
    assert_same(results(tdkit.merge_attention, (outs, lses), upstream), want)


@pytest.mark.parametrize("additive", [False, True])
def test_padding_in_a_causal_mask(additive):
    """As Transformers gives it: one tensor for both, so the queries on the left see nothing."""
    is_padding = torch.arange(40) < torch.tensor([0, 23]).view(2, 1, 1, 1)
    mask = torch.ones(40, 40).tril().bool() & ~is_padding
    mask = mask.float().log() if additive else mask

    def attend(q, k, v):
        return tdkit.scaled_dot_product_attention(q, k, v, mask)

    *inputs, d_out = clean = torch.randn(4, 2, 2, 40, SIZE)
    want = results(attend, inputs, d_out)
    *inputs, d_out = spoiled(clean, is_padding.mT)
    assert_same(results(attend, inputs, d_out), want)


@pytest.mark.parametrize("masked", [False, True])
def test_nan_that_a_query_sees_is_not_lost(masked):
    q, k, v = torch.randn(3, 2, 2, 40, SIZE)
    k[0, :, 7, 0] = v[1, :, 7, 0] = math.nan
    mask = torch.ones(40, 40).bool() if masked else None
    out, (d_q, d_k, _) = results(
        lambda *qkv: tdkit.scaled_dot_product_attention(*qkv, mask), (q, k, v), torch.ones_like(q)
    )
    assert all(x.isnan().all() for x in (out[0], out[1, ..., 0], d_q, d_k))


def decode_in_window(table, new=None):
    """Sees the keys from 47 on, of which the first is the last in page 2."""
    q, cache = torch.ones(1, 1, 1, SIZE), torch.ones(5, 16, 1, SIZE)
    table = torch.tensor([table], dtype=torch.int32)
    length = 80 - (0 if new is None else new.shape[1])
    return tdkit.flash_attn_with_kvcache(
        q, cache, cache.clone(), new, new, cache_seqlens=length, block_table=table,
        window_size=(32, 0),
    )  # fmt: skip


def test_pages_may_be_freed_only_behind_the_window():
    torch.testing.assert_close(decode_in_window([-1, 99, 2, 3, 4]), torch.ones(1, 1, 1, SIZE))
    with pytest.raises(tdkit.Error, match=r"block_table\[0\]\[2\] is -1"):
        decode_in_window([0, 1, -1, 3, 4])


def test_new_keys_need_a_page_even_behind_the_window():
    with pytest.raises(tdkit.Error, match=r"block_table\[0\]\[1\] is -1"):
        decode_in_window([-1, -1, 2, 3, 4], new=torch.ones(1, 49, 1, SIZE))


@pytest.mark.parametrize("field", ["mask", "bias"])
def test_one_unmasked_key_needs_its_page(field):
    q, cache = torch.ones(1, 2, 3, SIZE), torch.ones(1, 1, 16, SIZE)
    mask = (torch.arange(32) < 16).repeat(1, 2, 3, 1)
    mask[0, 1, 2, 31] = True
    with pytest.raises(tdkit.Error, match=r"page_table\[0\]\[1\] is 7"):
        call(
            _kernels.attention,
            **{"q": q, "k": cache, "v": cache, "out": torch.empty_like(q)},
            **{field: mask if field == "mask" else mask.float().log()},
            page_table=torch.tensor([[0, 7]], dtype=torch.int32),
            key_lengths=torch.tensor([32], dtype=torch.int32),
        )
