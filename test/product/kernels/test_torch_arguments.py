"""Arguments of the wrong kind are refused by name, never rounded, dropped or taken as absent."""

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import tdkit

X = torch.randn(2, 4, 2, 16)
OFFSETS = torch.tensor([0, 4], dtype=torch.int32)
TABLE = torch.ones(8, 4)


def dense(**changes):
    return tdkit.flash_attn_func(**{"q": X, "k": X, "v": X} | changes)


def sdpa(**changes):
    return tdkit.scaled_dot_product_attention(**{"query": X, "key": X, "value": X} | changes)


def packed(**changes):
    offsets = {"cu_seqlens_q": OFFSETS, "cu_seqlens_k": OFFSETS} | changes
    return tdkit.flash_attn_varlen_func(X[0], X[0], X[0], max_seqlen_q=4, max_seqlen_k=4, **offsets)


def append(**changes):
    cache = torch.zeros(2, 8, 2, 16)
    try:
        tdkit.flash_attn_with_kvcache(X, cache, cache, X, X, **{"cache_seqlens": 0} | changes)
    finally:
        assert not cache.any()


def append_rotated(**changes):
    append(rotary_cos=TABLE, rotary_sin=TABLE, **changes)


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [
        (dense, "q", None),
        (dense, "v", X.to_sparse()),
        (dense, "dropout_p", None),
        (dense, "softcap", None),
        (dense, "window_size", None),
        (dense, "window_size", (None, 0)),
        (dense, "window_size", (1.5, 0)),
        (sdpa, "attn_mask", [True]),
        (sdpa, "key", X.to_sparse()),
        (packed, "cu_seqlens_q", None),
        (packed, "cu_seqlens_k", None),
        (append, "cache_seqlens", 2.5),
        (append, "cache_seqlens", [1, 2]),
        (append, "num_splits", None),
        (append_rotated, "cache_seqlens", torch.zeros(3, dtype=torch.int32)),
        (append_rotated, "cache_seqlens", torch.zeros(2)),
    ],
)
def test_wrong_kind_is_named(function, name, value):
    with pytest.raises((TypeError, tdkit.Error), match=rf"\b{name} must"):
        function(**{name: value})


def test_full_cache_is_told_in_the_callers_terms():
    with pytest.raises(tdkit.Error, match=r"\(cache_seqlens\+k.shape\[1\]\)\[0\] is 9"):
        append(cache_seqlens=5)


def test_numpy_numbers_are_numbers():
    got = dense(window_size=np.array([1, 0]), dropout_p=np.float32(0))
    assert torch.equal(got, dense(window_size=(1, 0)))


@pytest.mark.parametrize(("function", "name"), [(dense, "k"), (sdpa, "query")])
def test_forward_mode_is_refused_rather_than_zero(function, name):
    with forward_ad.dual_level(), pytest.raises(tdkit.Error, match=f"{name} has a tangent"):
        function(**{name: forward_ad.make_dual(X, X)})
    with pytest.raises(tdkit.Error, match=f"{name} has a tangent"):
        torch.func.jvp(lambda x: function(**{name: x}), (X,), (X,))
