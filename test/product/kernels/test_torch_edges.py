"""Small inputs that broke other kernels. With Q = 0, a row is the mean of the values it sees."""

import math

import pytest
import torch

import tdkit
from tdkit import flash_attn_func, flash_attn_varlen_func, flash_attn_with_kvcache
from tdkit import scaled_dot_product_attention as sdpa

SIZE = 16


def zeros(tokens):
    return torch.zeros(1, tokens, 1, SIZE)


def rows(*values):
    """Tokens whose every element is one of `values`."""
    return torch.tensor(values, dtype=torch.float32).view(1, -1, 1, 1).repeat(1, 1, 1, SIZE)


def int32(*values):
    return torch.tensor(values, dtype=torch.int32)


def test_padding_takes_no_weight():
    out, lse, _ = flash_attn_func(zeros(20), zeros(65), zeros(65) + 1, return_attn_probs=True)
    torch.testing.assert_close(out, zeros(20) + 1)
    torch.testing.assert_close(lse, torch.full((1, 1, 20), math.log(65)))


@pytest.mark.parametrize("additive", [False, True])
def test_row_that_sees_nothing(additive):
    q, k, v = (torch.randn(1, 1, 3, SIZE, requires_grad=True) for _ in "qkv")
    mask = torch.tensor([[True], [True], [False]]).repeat(1, 3)
    out = sdpa(q, k, v, mask.float().log() if additive else mask)
    out.backward(torch.randn_like(out))
    assert not out[0, 0, 2].any()
    assert not q.grad[0, 0, 2].any()
    assert all(x.isfinite().all() and x.any() for x in (out, q.grad, k.grad, v.grad))


def test_row_masked_by_the_most_negative_float_is_uniform():
    q, k, v = (torch.randn(1, 1, 3, SIZE, requires_grad=True) for _ in "qkv")
    out = sdpa(q, k, v, torch.full((3, 3), torch.finfo(torch.float32).min))
    out.sum().backward()
    torch.testing.assert_close(out, v.mean(2, keepdim=True).expand_as(out))
    torch.testing.assert_close(v.grad, torch.ones_like(v))


def test_window_whose_early_tiles_are_hidden():
    out = flash_attn_func(zeros(640), zeros(640), rows(*range(640)), window_size=(9, 0))
    torch.testing.assert_close(out, rows(*((max(i - 9, 0) + i) / 2 for i in range(640))))


def test_nan_stays_in_its_row():
    q, k, v = torch.randn(3, 1, 20, 1, SIZE).unbind()
    clean = flash_attn_func(q, k, v)
    q[0, 1, 0, 3] = clean[0, 1] = math.nan
    torch.testing.assert_close(flash_attn_func(q, k, v), clean, rtol=0, atol=0, equal_nan=True)


def test_each_interface_has_its_causal_alignment():
    q, k, v = zeros(5), zeros(2), rows(10, 20)
    torch.testing.assert_close(flash_attn_func(q, k, v, causal=True), rows(0, 0, 0, 10, 15))
    top_left = sdpa(*(x.transpose(1, 2) for x in (q, k, v)), is_causal=True)
    torch.testing.assert_close(top_left.transpose(1, 2), rows(10, 15, 15, 15, 15))


@pytest.mark.parametrize("stale", [math.nan, math.inf])
def test_unused_cache_slots_stay_out(stale):
    k, v = torch.ones(2, 2, 16, 1, SIZE).unbind()
    k[1, 1:] = v[1, 1:] = stale
    out = flash_attn_with_kvcache(zeros(1), k, v, cache_seqlens=17, block_table=int32(0, 1)[None])
    torch.testing.assert_close(out, zeros(1) + 1)


def test_empty_sequences_in_a_packed_batch():
    q, k, v = (torch.randn(tokens, 1, SIZE, requires_grad=True) for tokens in (5, 7, 7))
    out = flash_attn_varlen_func(q, k, v, int32(0, 0, 3, 5), int32(0, 4, 7, 7), 3, 4)
    out.backward(torch.randn_like(out))
    assert not any(x.any() for x in (k.grad[:4], v.grad[:4], out[3:], q.grad[3:]))
    assert all(x.all() for x in (k.grad[4:], v.grad[4:], out[:3], q.grad[:3]))


def test_tokens_outside_every_sequence_are_zero():
    q, k, v = (torch.randn(7, 1, SIZE, requires_grad=True) for _ in "qkv")
    out = flash_attn_varlen_func(q, k, v, int32(1, 3, 5), int32(1, 3, 5), 2, 2)
    out.backward(torch.randn_like(out))
    for x in out, q.grad, k.grad, v.grad:
        assert x[1:5].all()
        assert not x[[0, 5, 6]].any()


@pytest.mark.parametrize(
    ("batch", "queries", "keys", "heads"),
    [(0, 20, 3, 1), (1, 0, 3, 1), (1, 20, 0, 1), (1, 20, 3, 0)],
)
def test_empty_tensors(batch, queries, keys, heads):
    q, k, v = (torch.ones(batch, n, heads, SIZE, requires_grad=True) for n in (queries, keys, keys))
    out = flash_attn_func(q, k, v)
    out.backward(torch.ones_like(out))
    for x, like in (out, q), (q.grad, q), (k.grad, k), (v.grad, v):
        assert torch.equal(x, torch.zeros_like(like))


@pytest.mark.parametrize(
    ("causal", "want"), [(False, (1, 1, 1, 1)), (True, (25 / 12, 13 / 12, 7 / 12, 1 / 4))]
)
def test_value_gradient(causal, want):
    v = zeros(4).requires_grad_()
    flash_attn_func(zeros(4), zeros(4), v, causal=causal).backward(zeros(4) + 1)
    torch.testing.assert_close(v.grad, rows(*want))


def test_each_tensor_has_its_own_strides():
    q, k = torch.randn(2, 1, 2, 62, 64).unbind()
    v = torch.randn(1, 62, 2, 64).transpose(1, 2)
    assert torch.equal(sdpa(q, k, v), sdpa(q, k, v.contiguous()))


def cache_call(**changes):
    arguments = {
        "q": torch.ones(2, 1, 4, SIZE),
        "k": torch.ones(2, 1, 2, SIZE),
        "v": torch.ones(2, 1, 2, SIZE),
        "cache_seqlens": int32(3, 16),
        "block_table": int32([0, -1], [1, 2]),
    }
    return arguments | changes


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"q": torch.ones(2, 4, SIZE)}, r"q must have rank 4, not shape \[2, 4, 16\]"),
        ({"q": torch.ones(2, 1, 4, 32)}, "k_cache must have head size 32, not 16"),
        ({"q": torch.ones(2, 1, 3, SIZE)}, "3 heads of q are not a multiple of the 2 heads of k_c"),
        (
            {"q": torch.ones(2, 1, 4, SIZE).double()},
            "q must have dtype f32 or bf16 or f16, not f64",
        ),
        ({"q": torch.ones(2, 1, 4, SIZE).cfloat()}, "q cannot have dtype torch.complex64"),
        ({"v": torch.ones(2, 2, 2, SIZE)}, "^v must have length 1, not 2"),
        ({"k": torch.ones(2, 1, 2, SIZE).half()}, "^k must have dtype f32, not f16"),
        ({"v": None}, "k, v and cache_seqlens are all needed"),
        ({"cache_seqlens": int32(3, 32)}, r"seqlens\+k.shape\[1\]\)\[1\] is 33"),
        ({"cache_seqlens": int32(-1, 3)}, r"seqlens\+k.shape\[1\]\)\[0\] is 0"),
        ({"cache_seqlens": int32(3, 3).long()}, "cache_seqlens must have dtype torch.int32"),
        ({"cache_seqlens": int32(16, 3)}, r"block_table\[0\]\[1\] is -1"),
        ({"block_table": int32([0, 0], [1, 3])}, r"block_table\[1\]\[1\] is 3, but .* 3 pages"),
        ({"block_table": int32([0, 1])}, "block_table must have batch size 2, not 1"),
        (
            {"block_table": None, "cache_seqlens": 1, "cache_batch_idx": int32(0, 5)},
            r"cache_batch_idx\[1\]\[0\] is 5",
        ),
        ({"alibi_slopes": torch.ones(3)}, "alibi_slopes must have head count 4 or 1, not 3"),
        ({"softmax_scale": math.nan}, "softmax_scale must be finite"),
        ({"window_size": (1,)}, "window_size"),
        ({"cache_leftpad": int32(0, 0)}, "cache_leftpad is not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_come_before_any_write(changes, message):
    k_cache, v_cache = caches = torch.zeros(2, 3, 16, 2, SIZE)
    with pytest.raises(tdkit.Error, match=message):
        flash_attn_with_kvcache(k_cache=k_cache, v_cache=v_cache, **cache_call(**changes))
    assert not caches.any()


@pytest.mark.parametrize(
    ("queries", "keys", "message"),
    [
        (int32(0, 3, 2), int32(0, 2, 5), r"cu_seqlens_q\[2\] is 2; it must be from 3 to 5"),
        (int32(0, 2, 5), int32(0, 2, 6), r"cu_seqlens_k\[2\] is 6"),
        (int32(-1, 2, 5), int32(0, 2, 5), r"cu_seqlens_q\[0\] is -1"),
        (int32(0, 2, 5), int32(0, 5), "cu_seqlens_k must have length 3, not 2"),
        (int32(), int32(), "cu_seqlens_q is empty"),
        (int32(0, 5).long(), int32(0, 5), "cu_seqlens_q must have dtype i32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_sequence_offsets(queries, keys, message):
    x = torch.ones(5, 1, SIZE)
    with pytest.raises(tdkit.Error, match=message):
        flash_attn_varlen_func(x, x, x, queries, keys, 5, 5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"key": torch.ones(1, 2, 6, SIZE)}, "value must have length 6, not 5"),
        ({"query": torch.ones(1, 4, 5, SIZE)}, "grouped heads need enable_gqa=True"),
        ({"attn_mask": torch.ones(5, 4).bool()}, "attn_mask must have key length 5 or 1, not 4"),
        ({"attn_mask": torch.ones(5, 5).int()}, "attn_mask must have dtype"),
        ({"dropout_p": 1.5}, "dropout_p must be from 0 to 1"),
        ({"value": torch.ones(SIZE)}, "value must have rank 2 or more"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_sdpa_arguments(changes, message):
    arguments = dict.fromkeys(["query", "key", "value"], torch.ones(1, 2, 5, SIZE))
    with pytest.raises(tdkit.Error, match=message):
        sdpa(**arguments | changes)
