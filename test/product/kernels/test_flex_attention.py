"""tdkit.flex_attention against the same rules applied to whole matrices in float64."""

import functools
import math

import pytest
import torch
from torch.nn.attention import flex_attention as pytorch

import tdkit
from tdkit import _kernels
from tdkit._attention import library

INF = math.inf


def over_all_pairs(rule, batch, heads, queries, keys, *score):
    grids = torch.meshgrid(*map(torch.arange, (batch, heads, queries, keys)), indexing="ij")
    return rule(*score, *grids)


def reference(q, k, v, score_mod=None, seen=None):
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    if score_mod:
        scores = over_all_pairs(score_mod, *scores.shape, scores).to(q.dtype)
    if seen is not None:
        scores = scores.masked_fill(~seen, -INF)
    is_blind = (scores == -INF).all(-1, keepdim=True)
    scores = scores.masked_fill(is_blind, 0)
    out = scores.softmax(-1).masked_fill(is_blind, 0) @ v
    return out, scores.logsumexp(-1).masked_fill(is_blind[..., 0], -INF)


def inputs(queries=150, keys=200, batch=2, heads=4, kv_heads=2, dtype=torch.float32):
    shapes = (heads, queries), (kv_heads, keys), (kv_heads, keys)
    return [torch.randn(batch, *shape, 16).to(dtype) for shape in shapes]


def with_gradients(attend, tensors):
    leaves = [x.detach().requires_grad_() for x in tensors]
    out, lse = attend(*leaves)
    generator = torch.Generator().manual_seed(1)
    upstream = [
        torch.randn(x.shape, generator=generator).bfloat16().to(x.dtype) for x in (out, lse)
    ]
    return out, lse, *torch.autograd.grad((out, lse), leaves, upstream)


def ours(tensors, score_mod=None, block_mask=None):
    options = {"enable_gqa": True, "return_lse": True}
    return with_gradients(
        lambda *x: tdkit.flex_attention(*x, score_mod, block_mask, **options), tensors
    )


def assert_matches(results, tensors, score_mod, seen):
    doubles = [x.double() for x in tensors]
    expected = with_gradients(lambda *x: reference(*x, score_mod, seen), doubles)
    tolerance = {torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}[tensors[0].dtype]
    for actual, wanted in zip(results, expected, strict=True):
        torch.testing.assert_close(actual.double(), wanted, rtol=tolerance, atol=tolerance)


def masks(mask_mod, tensors, block=64):
    shape = (*tensors[0].shape[:3], tensors[1].shape[2])
    block_mask = pytorch.create_block_mask(mask_mod, *shape, "cpu", BLOCK_SIZE=block)
    return block_mask, pytorch.create_mask(mask_mod, *shape, "cpu")


def check(tensors, score_mod=None, mask_mod=None, block=64):
    block_mask, seen = masks(mask_mod, tensors, block) if mask_mod else (None, None)
    assert_matches(ours(tensors, score_mod, block_mask), tensors, score_mod, seen)


def causal(b, h, q, k):
    return q >= k


def capped_alibi(heads):
    slopes = torch.rand(heads) / 8
    return lambda s, b, h, q, k: 3 * torch.tanh(s / 3) - slopes[h] * (q - k).abs()


def in_documents(of_query, of_key, window):
    """It differs between sequences and between the heads of a group."""
    return lambda b, h, q, k: (of_query[b, q] == of_key[b][k]) & (k - q < window + 70 * h)


def documents_and_window(batch, length, window=20):
    ids = (torch.rand(batch, length) < 0.01).cumsum(1).int()
    return in_documents(ids, ids.clone(), window)


@pytest.mark.parametrize("backward", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["gfx942", "ascend910b"])
def test_rules_and_a_block_mask_in_a_simulator(name, backward):
    tensors = inputs(70, 100, batch=1, heads=2, kv_heads=1, dtype=torch.float16)
    score_mod, (block_mask, seen) = (
        capped_alibi(2),
        masks(documents_and_window(1, 100), tensors, 32),
    )
    with tdkit.simulated(name):
        if backward:
            assert_matches(ours(tensors, score_mod, block_mask), tensors, score_mod, seen)
        out = tdkit.flex_attention(*tensors, score_mod, block_mask, enable_gqa=True)
    expected, _ = reference(*(x.double() for x in tensors), score_mod, seen)
    torch.testing.assert_close(out.double(), expected, rtol=4e-3, atol=4e-3)


@pytest.mark.parametrize(
    ("queries", "keys", "block"),
    [(150, 200, 64), (300, 290, 128), (333, 400, (200, 24)), (40, 17, (7, 5)), (300, 300, 512)],
)
def test_any_lengths_and_block_size(queries, keys, block):
    check(inputs(queries, keys), capped_alibi(4), documents_and_window(2, 400), block)


@pytest.mark.parametrize("queries", [1, pytest.param(5, marks=pytest.mark.slow)])
def test_decode(queries):
    q, k, v = tensors = inputs(queries, 300)
    score_mod, start = capped_alibi(4), torch.tensor(170)
    for heads in 1, 4:

        def mask_mod(b, h, q, k, heads=heads):
            return (k <= q + start) & (k >= 70 * (h % heads))

        block_mask = pytorch.create_block_mask(mask_mod, 1, heads, queries, 300, "cpu", 64)
        out = tdkit.flex_attention(q, k, v, score_mod, block_mask, enable_gqa=True)
        seen = over_all_pairs(mask_mod, 2, 4, queries, 300)
        expected, _ = reference(*(x.double() for x in tensors), score_mod, seen)
        torch.testing.assert_close(out, expected.float())


@pytest.mark.slow
def test_a_relative_bias_with_negative_indices():
    table = torch.randn(4, 400).bfloat16()
    check(inputs(dtype=torch.bfloat16), lambda s, b, h, q, k: s + table[h, q - k])


@pytest.mark.slow
def test_the_derivative_of_each_operation():
    def score_mod(s, b, h, q, k):
        positive = 1 + s.square()
        terms = [
            *(f(s / 4) for f in (torch.exp, torch.exp2, torch.expm1, torch.sinh, torch.cosh)),
            *(f(s) for f in (torch.tanh, torch.erf, torch.sin, torch.cos, torch.atan, torch.abs)),
            *(f(positive) for f in (torch.log, torch.log2, torch.log10, torch.log1p, torch.sqrt)),
            *(positive.rsqrt(), positive.reciprocal(), positive**0.3, 1.5**s, s**3 / 20),
            *(s.sigmoid(), s.relu(), torch.tan(s / 9), s.clamp(-0.5, 0.7), s / positive),
            *(torch.maximum(s, -s / 2), torch.minimum(s, s * s), torch.where(q > k, s, 2 * s)),
            (s - 20).sigmoid().log() + 20,
        ]
        return sum(terms) / 8

    check(inputs(40, 50), score_mod)


def test_integer_and_logical_operations():
    flags, small = torch.rand(50) < 0.5, torch.randint(256, (50,), dtype=torch.uint8)
    shift, wide = torch.tensor(3), torch.randn(50, dtype=torch.float64)

    def score_mod(s, b, h, q, k):
        d = q - k
        terms = [
            *(d // 4, d // 3, d // -3, d % 8, d % 5, d % -5, torch.fmod(d, 3), 50 // (k + 1)),
            *(torch.div(d, 3, rounding_mode="trunc"), d / 7, d.float() % 2.5, d.float() // 2.5),
            *(d.sign(), ~d, d ^ 5, d >> 1, h << 2, 2**h, (d**2) % 7, -d, d.clamp(min=-3), 5 - q),
            *(flags[k] ^ flags[q], ~flags[k], torch.logical_or(d, flags[k]), flags[k] * 1.5),
            *(small[k].int() // 16, shift * h, shift < d, wide[-1 - k], (d / 4).floor(), b),
            *(
                (d / 4).round(),
                (d / 3).to(torch.int32),
                (d / 7).bfloat16().float(),
                torch.ones_like(s),
            ),
        ]
        mixed = sum(torch.sin(term * (1.0 + i % 3)) for i, term in enumerate(terms))
        return (s + mixed / 4).masked_fill(d == 7, -INF)

    q, k, v = tensors = inputs(40, 50)
    expected, _ = reference(*(x.double() for x in tensors), score_mod)
    out = tdkit.flex_attention(q, k, v, score_mod, enable_gqa=True)
    torch.testing.assert_close(out, expected.float())


@pytest.mark.slow
def test_a_root_of_what_was_cut_off_has_a_finite_gradient():
    def rule(s, b, h, q, k):
        return torch.relu(s - 1) ** 0.5 * (s > 1.5) + torch.sqrt(torch.where(s > 0.5, s, 0.0))

    check(inputs(40, 40), rule)


def test_integers_are_as_wide_as_in_pytorch():
    small = torch.arange(40, dtype=torch.uint8) * 37

    def rule(s, b, h, q, k):
        wraps = (small[q] - small[k] < 64) ^ (~small[k] > 100) ^ (small[q].int() - small[k] < 0)
        return s + wraps + (q * 1103515245 + k * 12345) % 7

    check(inputs(40, 40), rule)


def test_an_index_beyond_32_bits_reads_zero():
    table, indices, tensors = torch.arange(40.0), torch.arange(40) + 2**32, inputs(40, 40)
    results = ours(tensors, lambda s, b, h, q, k: s + table[indices[k]])
    assert_matches(results, tensors, None, None)


def test_full_blocks_skip_the_mask_and_unlisted_blocks_are_hidden():
    def lists(*rows):
        counts = torch.tensor([[[len(row) for row in rows]]], dtype=torch.int32)
        return counts, torch.tensor([[[(*row, 0, 0, 0, 0)[:4] for row in rows]]], dtype=torch.int32)

    partial, full = lists((2, 0), (), (1,)), lists((3,), (), (2, 0))
    block_mask = pytorch.BlockMask.from_kv_blocks(*partial, *full, 32, causal)
    kinds = torch.tensor([[1, 0, 1, 2], [0, 0, 0, 0], [2, 1, 2, 0]])
    kinds = kinds.repeat_interleave(32, 0).repeat_interleave(32, 1)
    seen = (kinds == 2) | ((kinds == 1) & torch.ones(96, 128, dtype=torch.bool).tril())
    tensors = inputs(96, 128)
    assert_matches(ours(tensors, None, block_mask), tensors, None, seen)


@pytest.mark.parametrize("garbage", [math.nan, INF])
def test_hidden_data_has_no_effect(garbage):
    of_query, of_key = torch.zeros(2, 2, 300, dtype=torch.int32)
    of_query[:, :71], of_key[:, 64:141] = 1, 2  # A whole block and a part of the next.
    mask_mod = in_documents(of_query, of_key, 300)
    q, k, v = tensors = inputs(150, 300)
    score_mod, (block_mask, seen) = capped_alibi(4), masks(mask_mod, tensors)
    clean = ours(tensors, score_mod, block_mask)
    assert_matches(clean, tensors, score_mod, seen)
    q[:, :, :71] = k[:, :, 64:141] = v[:, :, 64:141] = garbage
    for actual, wanted in zip(ours(tensors, score_mod, block_mask), clean):
        assert torch.equal(actual, wanted)


def test_new_values_and_lengths_compile_nothing(monkeypatch, tmp_path):
    # A library keeps the cache folder that it was opened with, so this test opens its own.
    monkeypatch.setenv("TDKIT_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(library, "_library_on", functools.cache(_kernels.open_library))

    def run(length, window):
        check(
            inputs(length, length), capped_alibi(4), documents_and_window(2, length, window), window
        )
        return sorted(tmp_path.rglob("*-*"))

    first = run(100, 30)
    assert first
    assert run(257, 64) == first


@pytest.mark.slow
def test_results_match_pytorchs_own():
    q, k, v = inputs(batch=2)
    k, v = k[:1], v[:1]
    block_mask, _ = masks(pytorch.and_masks(causal, pytorch.noop_mask), (q, k))
    options = {"scale": 0.3, "enable_gqa": True, "return_aux": pytorch.AuxRequest(True, True)}
    out, aux = tdkit.flex_attention(q, k, v, None, block_mask, **options)
    scores = 0.3 * q @ k.repeat_interleave(2, 1).mT
    scores = scores.masked_fill(~over_all_pairs(causal, *scores.shape), -INF)
    torch.testing.assert_close(aux.lse, scores.logsumexp(-1))
    torch.testing.assert_close(aux.max_scores, scores.amax(-1))
    with pytest.warns(UserWarning, match="without torch.compile"):
        expected = pytorch.flex_attention(q, k, v, None, block_mask, 0.3, enable_gqa=True)
    torch.testing.assert_close(out, expected)


@pytest.mark.slow
def test_it_runs_under_torch_compile_and_torch_func():
    q, k, v = tensors = inputs()
    score_mod, (block_mask, _) = capped_alibi(4), masks(documents_and_window(2, 200), tensors)

    def loss(q):
        return tdkit.flex_attention(q * 2, k, v, score_mod, block_mask, enable_gqa=True).sum()

    (expected,) = torch.autograd.grad(loss(q.requires_grad_()), q)
    assert torch.equal(torch.autograd.grad(torch.compile(loss, backend="eager")(q), q)[0], expected)
    assert torch.equal(torch.func.grad(loss)(q), expected)
    with pytest.raises(tdkit.Error, match="no second derivative"):
        torch.autograd.grad(loss(q), q, create_graph=True)[0].sum().backward()


LEARNED = torch.zeros(4, requires_grad=True)


@pytest.mark.parametrize(
    ("score_mod", "message"),
    [
        (lambda s, b, h, q, k: torch.lgamma(s), "score_mod uses the operation 'lgamma'"),
        (lambda s, b, h, q, k: s.cumsum(0), "'cumsum'"),
        (lambda s, b, h, q, k: torch.add(s, q, alpha=2), "'add' with these arguments"),
        (lambda s, b, h, q, k: s if q > k else -s, "as a Python bool"),
        (lambda s, b, h, q, k: s * math.exp(h), "as a Python number"),
        (lambda s, b, h, q, k: s + torch.ones(4, 3)[h], r"shape \[4, 3\] with 1 indices"),
        (lambda s, b, h, q, k: s + torch.ones(4)[s], "index that is not an integer"),
        (lambda s, b, h, q, k: s + LEARNED[h], r"shape \[4\], requires a gradient"),
        (lambda s, b, h, q, k: s + LEARNED.sum(), "requires a gradient"),
    ],
)
def test_what_cannot_be_done_is_named(score_mod, message):
    with pytest.raises(tdkit.Error, match=message):
        tdkit.flex_attention(*inputs(kv_heads=4), score_mod)


def test_a_wrong_block_mask_is_refused():
    tensors = inputs(kv_heads=4)
    with pytest.raises(tdkit.Error, match="is for 150 queries and 200 keys, not 149 and 200"):
        tdkit.flex_attention(*inputs(149, kv_heads=4), None, masks(causal, tensors)[0])
    for field, number, message in [
        ("kv_num_blocks", 5, "kv_num_blocks holds 5"),
        ("kv_indices", -1, "kv_indices lists the negative block -1"),
        ("full_kv_indices", 1, "full_kv_indices lists block 1, which row 1 already has"),
    ]:
        block_mask, _ = masks(causal, tensors)
        getattr(block_mask, field).fill_(number)
        with pytest.raises(tdkit.Error, match=message):
            tdkit.flex_attention(*tensors, None, block_mask)
