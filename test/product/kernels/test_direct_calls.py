"""Calls that skip PyTorch's dispatcher give what the op gives, and skip it only when unwatched."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._python_dispatch import TorchDispatchMode

import tdkit
from tdkit._attention import direct, ops

sdpa = tdkit.scaled_dot_product_attention
X, Y, Z = torch.randn(3, 2, 4, 4, 16, generator=torch.Generator().manual_seed(0))
MASK = torch.ones(4, 4, dtype=torch.bool).triu()


def integers(*values):
    return torch.tensor(values, dtype=torch.int32)


def append(**options):
    k_cache, v_cache = Y.clone(), Z.clone()
    new = X[:, :1]
    out = tdkit.flash_attn_with_kvcache(
        new, k_cache, v_cache, new, -new, cache_seqlens=integers(3, 1), **options
    )
    assert k_cache._version > 0
    assert v_cache._version > 0
    return torch.cat([out, k_cache, v_cache], 1)


CALLS = {
    "plain": lambda: sdpa(X, Y, Z, scale=0.3),
    "transposed": lambda: sdpa(X.transpose(1, 2), Y, Z[..., :8], is_causal=True),
    "grouped": lambda: sdpa(X, Y[:, :2], Z[:, :2], MASK, enable_gqa=True),
    "bias": lambda: sdpa(X, Y, Z, X[0, :, :, :4]),
    "flash": lambda: tdkit.flash_attn_func(X[:, :3], Y, Z, causal=True),
    "window": lambda: tdkit.flash_attn_func(X[:, :3], Y, Z, window_size=(1, 0), softcap=2.0),
    "packed": lambda: tdkit.flash_attn_varlen_func(
        X[0], Y[0], Z[0], integers(1, 2, 3), integers(0, 1, 4), 1, 3
    ),
    "append": append,
    "paged": lambda: append(block_table=integers([1], [0])),
}


@pytest.fixture
def op_calls(monkeypatch):
    """A list that grows whenever one of our ops runs."""
    calls, run = [], ops._run
    monkeypatch.setattr(ops, "_run", lambda *args, **more: calls.append(run(*args, **more)))
    return calls


@pytest.mark.parametrize("name", CALLS)
def test_same_bits_and_layout_as_the_op(name, op_calls, monkeypatch):
    got = CALLS[name]()
    assert not op_calls
    monkeypatch.setattr(direct, "is_possible", lambda *tensors: False)
    want = CALLS[name]()
    assert op_calls
    assert torch.equal(got, want)
    assert got.stride() == want.stride()


class Passing(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    "watcher", [Passing, torch.overrides.BaseTorchFunctionMode, torch.autograd.profiler.profile]
)
def test_a_watcher_sees_the_op(watcher, op_calls):
    with watcher():
        sdpa(X, Y, Z)
    assert op_calls


def test_a_tracer_records_the_op():
    traced = make_fx(lambda q: sdpa(q, Y, Z))(X)
    assert torch.equal(traced(Z), sdpa(Z, Y, Z))


def test_a_gradient_takes_the_op_only_while_it_is_recorded(op_calls):
    q = X.clone().requires_grad_()
    with torch.no_grad():
        assert not sdpa(q, Y, Z).requires_grad
        assert not op_calls
    assert sdpa(q, Y, Z).requires_grad


def test_a_view_that_negates_is_not_read_as_stored():
    assert torch.equal(sdpa(X, Y, torch._neg_view(Z)), sdpa(X, Y, -Z))


def test_a_tensor_without_axes_is_not_taken_for_absent():
    with pytest.raises(tdkit.Error, match="cache_seqlens must have rank 1"):
        tdkit.flash_attn_with_kvcache(X, Y, Z, cache_seqlens=integers(1)[0])
