"""flash-linear-attention's operations, with their gradients, against plain PyTorch in float64."""

import importlib

import pytest
import torch
import torch.nn.functional as F

import tdkit

tdkit.activate(name="cpu")  # The library reads the name as it is imported.
ops, modules = map(importlib.import_module, ("fla.ops", "fla.modules"))

TOKENS, HEADS, SIZE = 100, 2, 32  # More than one chunk, and not a whole number of them.


def assert_agree(ours, plain, *inputs):
    results = []
    for function, dtype in (ours, torch.float32), (plain, torch.float64):
        leaves = [x.to(dtype, copy=True).requires_grad_() for x in inputs]
        out = function(*leaves)
        out = out if torch.is_tensor(out) else out[0]
        upstream = torch.arange(out.numel()).sin().view(out.shape).to(dtype)
        results.append([out.detach().clone(), *torch.autograd.grad(out, leaves, upstream)])
    for got, want in zip(*results, strict=True):
        assert (got - want).abs().max() <= 1e-4 * want.abs().max()


def tokens(*last):
    return torch.randn(1, TOKENS, HEADS, *last)


def qkv():
    return tokens(SIZE), F.normalize(tokens(SIZE), dim=-1), tokens(SIZE)


def log_decay(*last):
    return F.logsigmoid(tokens(*last) + 2)


def recurrence(q, k, v, decay=None, rate=None):
    """The state gains k x v at each token. With `rate`, it first forgets what it held for k."""
    state, outs = q.new_zeros(1, HEADS, SIZE, SIZE), []
    for t in range(TOKENS):
        value = v[:, t]
        if decay is not None:
            state = state * decay[:, t].exp().reshape(1, HEADS, -1, 1)
        if rate is not None:
            value = rate[:, t, :, None] * (value - (k[:, t, ..., None] * state).sum(2))
        state = state + k[:, t, ..., None] * value[:, :, None]
        outs.append((q[:, t, ..., None] * state).sum(2) * SIZE**-0.5)
    return torch.stack(outs, 1)


@pytest.mark.parametrize(
    ("name", "last"),
    [("chunk_gla", [SIZE]), ("fused_recurrent_gla", [SIZE]), ("chunk_simple_gla", [])],
)
def test_gated_linear_attention(name, last):
    assert_agree(getattr(ops, name), recurrence, *qkv(), log_decay(*last))


@pytest.mark.parametrize(("name", "last"), [("chunk_gated_delta_rule", []), ("chunk_kda", [SIZE])])
def test_gated_delta_rules(name, last):
    assert_agree(getattr(ops, name), recurrence, *qkv(), log_decay(*last), tokens().sigmoid())


def test_recurrent_delta_rule():
    def plain(q, k, v, rate):
        return recurrence(q, k, v, rate=rate)

    assert_agree(ops.fused_recurrent_delta_rule, plain, *qkv(), tokens().sigmoid())


def test_retention():
    decay = (1 - 2.0 ** (-5 - torch.arange(HEADS))).log().expand(1, TOKENS, HEADS)
    assert_agree(ops.chunk_retention, lambda *x: recurrence(*x, decay), *qkv())


def test_hgrn():
    def plain(x, decay):
        states = [x[:, 0]]
        for t in range(1, TOKENS):
            states.append(states[-1] * decay[:, t].exp() + x[:, t])
        return torch.stack(states, 1)

    inputs = tokens(SIZE).flatten(2), log_decay(SIZE).flatten(2)
    assert_agree(ops.fused_recurrent_hgrn, plain, *inputs)


def test_softmax_attention():
    def plain(*inputs):
        out = F.scaled_dot_product_attention(*(x.transpose(1, 2) for x in inputs), is_causal=True)
        return out.transpose(1, 2)

    assert_agree(ops.parallel_attn, plain, *qkv())


def test_rms_norm():
    assert_agree(modules.RMSNorm(SIZE), lambda x: F.rms_norm(x, [SIZE], eps=1e-5), tokens(SIZE))


def test_gated_rms_norm():
    def plain(x, gate):
        return F.rms_norm(x, [SIZE], eps=1e-5) * F.silu(gate)

    assert_agree(modules.FusedRMSNormGated(SIZE), plain, tokens(SIZE), tokens(SIZE))


def test_short_convolution():
    layer = modules.ShortConvolution(HEADS * SIZE, 4, activation="silu")

    def plain(x):
        return F.silu(F.conv1d(F.pad(x.mT, (3, 0)), layer.weight.double(), groups=HEADS * SIZE)).mT

    assert_agree(layer, plain, tokens(SIZE).flatten(2))
