"""The kernels that Inductor writes, against eager PyTorch."""

import pytest
import torch
import torch.nn.functional as F

import tdkit

pytestmark = [pytest.mark.triton, pytest.mark.slow]

UNARY = """
    abs acos asin asinh atan atanh ceil cos cosh erf erfc erfinv exp exp2 expm1 floor frac isfinite
    isinf isnan lgamma log log10 log1p log2 reciprocal round rsqrt sigmoid sign signbit sin sinh
    sqrt tan tanh trunc
"""
BINARY = "atan2 copysign fmax fmod hypot logaddexp maximum minimum nextafter pow remainder xlogy"
ACTIVATIONS = "elu gelu hardswish leaky_relu logsigmoid mish relu selu silu softplus"
SPECIAL = "bessel_j0 bessel_j1 bessel_y0 bessel_y1 erfcx i0 i1 ndtr"


def real(*shape, dtype=torch.float32):
    return torch.randn(*shape).to(dtype)


def whole(limit, *shape, dtype=torch.int64):
    return torch.randint(limit, shape).to(dtype)


def awkward(dtype=torch.float32):
    edges = torch.tensor([0.0, -0.0, 1, -1, 0.5, 2.5, float("inf"), -float("inf"), float("nan")])
    return torch.cat([edges, real(91)])[torch.randperm(100)].to(dtype)


def each(module, names):
    return lambda *args: [getattr(module, name)(*args) for name in names.split()]


def reductions(x):
    return [
        (x.sum(d), x.mean(d), x.amax(d), x.argmax(d), x.min(d), x.var(d), (x > 2).any(d))
        for d in (0, 1)
    ]


def integers(a, b):
    b = torch.where(b == 0, 3, b)
    return a // b, a % b, torch.div(a, b, rounding_mode="trunc"), a * b, a >> 2, ~a ^ b, a.abs()


def in_place(x, y):
    x[1:, ::2] += y[1:, ::2]
    return x.mul_(2).sum(0)


def norms(x, weight):
    return F.layer_norm(x, [70], weight, weight), F.rms_norm(x, [70], weight), x.log_softmax(-1)


GRAPHS = {
    "unary": lambda: (each(torch, UNARY), awkward()),
    "unary_f64": lambda: (each(torch, UNARY), awkward(torch.float64)),
    "unary_bf16": lambda: (each(torch, UNARY), awkward(torch.bfloat16)),
    "binary": lambda: (each(torch, BINARY), awkward(), awkward()),
    "activations": lambda: (each(F, ACTIVATIONS), real(7, 33) * 4),
    "special": lambda: (each(torch.special, SPECIAL), real(100).abs() + 0.1),
    "exponents": lambda: (lambda x, n: (x.frexp(), x.ldexp(n)), real(100), whole(9, 100)),
    "integers": lambda: (integers, whole(200, 99) - 100, whole(20, 99) - 10),
    "bytes": lambda: (integers, *(whole(256, 99, dtype=torch.int8) for _ in "ab")),
    "booleans": lambda: (lambda x, m: (x.where(m, 0), ~m), real(9, 31), real(9, 31) > 0),
    "casts": lambda: (
        lambda x: [x.to(t) for t in (torch.half, torch.bfloat16, torch.int16, torch.bool)],
        real(100) * 100,
    ),
    "float8": lambda: (lambda x: x.float() * 2, real(100, dtype=torch.float8_e4m3fn)),
    "broadcasts": lambda: (lambda x, y: (x.permute(2, 0, 1) + y) * 2, real(3, 17, 40), real(3, 1)),
    "transposes": lambda: (lambda x, y: x + y.T, real(130, 70), real(70, 130)),
    "slices": lambda: (
        lambda x: (x[1:, 3::2] + 1, x.flip(1), x.roll(5, 1), x.repeat(2, 3), x.tril(2)),
        real(9, 31),
    ),
    "joins": lambda: (
        lambda x: (torch.cat([x.sin(), x[:, :5]], 1) * 2, F.pad(x, (2, 3, 1, 0), value=7.0)),
        real(9, 31),
    ),
    "in_place": lambda: (in_place, real(9, 30), real(9, 30)),
    "reductions": lambda: (reductions, real(37, 100)),
    "reductions_bf16": lambda: (reductions, real(37, 100, dtype=torch.bfloat16)),
    "reductions_with_nan": lambda: (reductions, awkward().view(10, 10)),
    "long_reductions": lambda: (reductions, real(3, 20011, dtype=torch.float64)),
    "whole_reductions": lambda: (lambda x: (x.mean(), x.argmin(), x.norm()), real(301, 407)),
    "softmax": lambda: (lambda x: (x.softmax(0), x.softmax(1), x.logsumexp(1)), real(13, 3001)),
    "scans": lambda: (
        lambda x: (x.cumsum(0), x.cumsum(1), x.cummax(1), x.cumprod(0), x.logcumsumexp(1)),
        real(9, 75),
    ),
    "long_scan": lambda: (lambda x: x.cumsum(0), whole(100, 100_003)),
    "sort": lambda: (lambda x: (x.sort(stable=True), x.topk(3)), real(9, 50)),
    "gathers": lambda: (
        lambda x, i: (x[i], x.gather(1, i), x[i[:, 0] - 9], F.one_hot(i, 9)),
        real(9, 31),
        whole(9, 9, 5),
    ),
    "scatters": lambda: (
        lambda x, i: (
            x.index_add(0, i, x),
            x.scatter_reduce(0, i[:, None].expand_as(x), x, "amax"),
        ),
        real(40, 31),
        whole(9, 40),
    ),
    "buckets": lambda: (torch.bucketize, real(9, 31), real(20).sort().values),
    "images": lambda: (
        lambda x: (
            F.max_pool2d(x, 3, 2, 1),
            F.avg_pool2d(x, 3, 2, 1),
            F.interpolate(x, scale_factor=2, mode="bilinear"),
            F.pad(x, (2, 2, 2, 2), mode="reflect"),
        ),
        real(2, 3, 13, 17),
    ),
}

WITH_GRADIENTS = {
    "norms": lambda: (norms, real(33, 70), real(70)),
    "activations": lambda: (each(F, ACTIVATIONS), real(7, 33)),
    "loss": lambda: (
        lambda table, i: [F.cross_entropy(F.embedding(i, table), i, ignore_index=3)],
        real(50, 50),
        whole(50, 64),
    ),
    "convolution": lambda: (
        lambda x, w: [F.max_pool2d(F.group_norm(F.conv2d(x, w), 2).relu(), 2)],
        real(2, 3, 12, 12),
        real(4, 3, 3, 3),
    ),
}


def assert_close(got, want):
    for a, b in zip(*map(torch.utils._pytree.tree_leaves, (got, want)), strict=True):
        # Sums are taken in another order, so errors go with the size of the terms.
        tolerances = {"rtol": 1e-5, "atol": 2e-5} if b.dtype == torch.float32 else {}
        torch.testing.assert_close(a, b, equal_nan=True, **tolerances)


@pytest.mark.parametrize("name", GRAPHS)
def test_forward(inductor, name):
    function, *args = GRAPHS[name]()
    copies = [arg.clone() for arg in args]
    assert_close(
        (torch.compile(function, fullgraph=True)(*args), args), (function(*copies), copies)
    )
    assert inductor


@pytest.mark.parametrize("name", WITH_GRADIENTS)
def test_backward(inductor, name):
    function, *args = WITH_GRADIENTS[name]()
    leaves = [arg.requires_grad_() for arg in args if arg.is_floating_point()]
    want, got = function(*args), torch.compile(function, fullgraph=True)(*args)
    weights = [torch.randn_like(output) for output in want]
    assert_close(got, want)
    inductor.clear()
    assert_close(*(torch.autograd.grad(outputs, leaves, weights) for outputs in (got, want)))
    assert inductor


@pytest.mark.parametrize(
    "option", ["use_tensor_descriptor", "prefer_nd_tiling", "autotune_pointwise"]
)
def test_dynamic_shapes(inductor, option):
    def function(x, factor):
        return (x.T * factor).contiguous(), x.softmax(1), x[1:].sum(0) / x.shape[0]

    options = {f"triton.{option}": True}
    compiled = torch.compile(function, fullgraph=True, dynamic=True, options=options)
    for shape, factor in ((12, 40), 0.3), ((33, 1028), 1.7), ((3, 4), -2.0):
        x = real(*shape)
        assert_close(compiled(x, factor), function(x, factor))
    assert inductor


@pytest.mark.parametrize("name", ["transposes", "slices", "reductions_bf16", "booleans"])
def test_descriptors_that_are_narrow_or_not_aligned(inductor, tmp_path, name):
    function, *args = GRAPHS[name]()
    options = {"triton.use_tensor_descriptor": True, "triton.prefer_nd_tiling": True}
    assert_close(torch.compile(function, fullgraph=True, options=options)(*args), function(*args))
    assert any("make_tensor_descriptor" in ir.read_text() for ir in tmp_path.glob("cache/*/*.ttir"))


@pytest.mark.parametrize(("dtype", "rtol"), [(torch.float32, 1e-6), (torch.float64, 1e-12)])
def test_erfcx_where_erfc_underflows(inductor, dtype, rtol):
    edges = torch.tensor([-30, 1e6, 1e30, float("inf"), -float("inf"), float("nan")])
    x = torch.cat([torch.linspace(-9, 40, 200), edges]).to(dtype)
    got, want = torch.compile(torch.special.erfcx)(x), torch.special.erfcx(x.double())
    torch.testing.assert_close(got, want.to(dtype), rtol=rtol, atol=0, equal_nan=True)
    assert inductor


def test_dropout_keeps_its_share_and_its_mask(inductor):
    x = torch.ones(100_000, requires_grad=True)
    out = torch.compile(lambda x: F.dropout(x, 0.25), fullgraph=True)(x)
    assert abs((out == 0).float().mean() - 0.25) < 0.01
    assert_close(torch.autograd.grad(out.sum(), x), [out])
    assert inductor


def test_an_index_out_of_range_is_an_error(inductor):
    with pytest.raises(tdkit.Error, match="index out of bounds"):
        torch.compile(lambda x, i: x[i] + 1)(real(5), torch.tensor([1, 5]))


@pytest.mark.parametrize("kind", ["llama", "bert"])
def test_a_transformers_model_trains(inductor, kind):
    from transformers import AutoConfig, AutoModel

    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2, "vocab_size": 50}
    config = AutoConfig.for_model(kind, num_hidden_layers=1, use_cache=False, **sizes)
    model = AutoModel.from_config(config, attn_implementation="eager").eval()
    tokens, weights = whole(50, 2, 19), real(2, 19, 32)
    mask = (torch.arange(19) < torch.tensor([[19], [11]])).long()

    def step(model):
        out = model(tokens, attention_mask=mask).last_hidden_state
        parameters = list(model.parameters())
        return out, torch.autograd.grad(out, parameters, weights, materialize_grads=True)

    for got, want in zip(
        *map(torch.utils._pytree.tree_leaves, (step(torch.compile(model)), step(model))),
        strict=True,
    ):
        # The embeddings are small, so a norm makes their gradients large.
        torch.testing.assert_close(
            got, want, rtol=1e-5, atol=1e-5 * max(1, want.abs().max().item())
        )
    assert inductor
