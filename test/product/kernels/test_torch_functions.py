"""The PyTorch functions have the semantics of their namesakes, and behave as PyTorch ops."""

import inspect

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention.bias import causal_lower_right

import tdkit
from harness.attention import Case, assert_near, reference
from tdkit._attention import ops
from tdkit._attention.arguments import pack

SIZE = 16


def random(*shape):
    return torch.randn(*shape, requires_grad=True)


def int32(*values):
    return torch.tensor(values, dtype=torch.int32)


def assert_same_with_gradients(ours, theirs, *inputs):
    """`theirs` gets the inputs in float64."""
    got, want = ours(*inputs), theirs(*(x.double() for x in inputs))
    assert_near(got, want, torch.float32)
    upstream = torch.randn_like(got)
    gradients = (torch.autograd.grad(out, inputs, upstream.to(out.dtype)) for out in (got, want))
    for index, pair in enumerate(zip(*gradients)):
        assert_near(*pair, torch.float32, f"gradient {index}")


@pytest.mark.parametrize(
    ("query", "key", "value", "options"),
    [
        ((), (), (), {}),
        ((3,), (3,), (3,), {"is_causal": True}),
        ((2, 3), (1, 3), (2, 1), {"scale": 0.3}),
        ((2, 1), (3,), (), {"scale": 0.0}),
        ((2, 3, 2), (3, 1), (2, 1, 2), {"attn_mask": torch.rand(3, 1, 20, 33) > 0.3}),
        ((2, 6), (2, 2), (2, 2), {"enable_gqa": True}),
        ((2, 6), (1, 2), (2, 3), {"enable_gqa": True}),
        ((2, 2), (2, 2), (2, 2), {"attn_mask": causal_lower_right(20, 33)}),
    ],
)
def test_sdpa(query, key, value, options):
    assert_same_with_gradients(
        lambda *qkv: tdkit.scaled_dot_product_attention(*qkv, **options),
        lambda *qkv: F.scaled_dot_product_attention(*qkv, **options),
        random(*query, 20, SIZE),
        random(*key, 33, SIZE),
        random(*value, 33, SIZE),
    )


def test_sdpa_differentiates_an_additive_mask():
    inputs = random(2, 3, 20, SIZE), random(2, 3, 33, SIZE), random(2, 3, 33, SIZE)
    assert_same_with_gradients(
        tdkit.scaled_dot_product_attention,
        F.scaled_dot_product_attention,
        *inputs,
        random(3, 1, 33),
    )


def test_sdpa_keeps_the_layout_and_copies_nothing():
    q, k, v = torch.randn(2, 20, 3, 4, SIZE).permute(2, 0, 3, 1, 4).unbind()
    with torch.profiler.profile() as profile:
        out = tdkit.scaled_dot_product_attention(q, k, v)
    called = {event.name for event in profile.events()}
    assert "tdkit::attention" in called
    assert "aten::copy_" not in called
    assert out.transpose(1, 2).is_contiguous()


def test_sdpa_follows_autocast():
    x = torch.randn(1, 2, 20, SIZE)
    with torch.autocast("cpu"):
        assert tdkit.scaled_dot_product_attention(x, x, x).dtype == torch.bfloat16


def test_dropout_follows_the_generator_and_its_gradient_follows_it():
    def weights(seed):
        torch.manual_seed(seed)
        return tdkit.scaled_dot_product_attention(q, k, v, dropout_p=0.25)

    q, k = torch.zeros(4, 2, 500, SIZE), torch.zeros(4, 2, SIZE, SIZE)
    v = torch.eye(SIZE).expand_as(k).clone().requires_grad_()
    first = weights(1)
    assert torch.equal(first, weights(1))
    torch.testing.assert_close(first.unique(), torch.tensor([0, 1 / SIZE / 0.75]))
    dropped = (first == 0).float()
    assert dropped.mean().item() == pytest.approx(0.25, abs=0.01)
    neighbours = [dropped.roll(1, axis) for axis in range(4)]
    for other in [*neighbours, weights(2) == 0]:
        assert (dropped * other).mean().item() == pytest.approx(0.25**2, abs=0.01)
    first.sum().backward()
    torch.testing.assert_close(v.grad[..., 0], first.sum(2))


def flash_reference(q, k, v, keys=None, slopes=None, **options):
    """Returns out and lse, for tensors that are [batch, tokens, heads, size]."""
    batch, queries, heads, size = q.shape
    case = Case(
        (queries,) * batch, keys or (k.shape[1],) * batch, heads, k.shape[2], size,
        bottom_right=True, **options,
    )  # fmt: skip
    tensors = (x.double().transpose(1, 2) for x in (q, k, v))
    out, lse, *_ = reference(case, *tensors, alibi_slopes=slopes)
    return out.transpose(1, 2), lse


def test_flash_attn_func():
    slopes = torch.rand(4) / 4
    assert_same_with_gradients(
        lambda *qkv: tdkit.flash_attn_func(*qkv, 0.0, 0.5, False, (7, 2), 3.0, slopes),
        lambda *qkv: flash_reference(
            *qkv, slopes=slopes, scale=0.5, window_left=8, window_right=3, soft_cap=3.0
        )[0],
        *(random(2, 20, 4, SIZE), random(2, 33, 2, SIZE), random(2, 33, 2, SIZE)),
    )


def test_flash_attn_varlen_func():
    def by_sequence(q, k, v):
        sequences = zip(
            q[None].split([20, 3], 1), k[None].split([9, 24], 1), v[None].split([9, 24], 1)
        )
        return torch.cat([flash_reference(*qkv, causal=True)[0][0] for qkv in sequences])

    offsets = int32(0, 20, 23), int32(0, 9, 33)
    assert_same_with_gradients(
        lambda *qkv: tdkit.flash_attn_varlen_func(*qkv, *offsets, 20, 24, causal=True),
        by_sequence,
        *(random(23, 4, SIZE), random(33, 2, SIZE), random(33, 2, SIZE)),
    )


def test_chunked_prefill_through_a_block_table():
    q, k, v = torch.randn(20, 4, SIZE), torch.randn(3, 16, 2, SIZE), torch.randn(3, 16, 2, SIZE)
    table = int32([2, 0, 1])
    out = tdkit.flash_attn_varlen_func(
        q, k, v, int32(0, 20), int32(0, 41), 20, 41, causal=True, block_table=table
    )
    k, v = (x[table].flatten(1, 2)[:, :41] for x in (k, v))
    assert_near(out, flash_reference(q[None], k, v, causal=True)[0][0], torch.float32)


def rotated(x, positions, angles, interleaved):
    pairs = angles.shape[1]
    first = torch.arange(pairs) * (2 if interleaved else 1)
    second = first + (1 if interleaved else pairs)
    turned = torch.complex(x[..., first], x[..., second]) * (1j * angles[positions, None]).exp()
    x = x.clone()
    x[..., first], x[..., second] = turned.real, turned.imag
    return x


@pytest.mark.parametrize(("causal", "interleaved"), [(True, True), (False, False)])
def test_kvcache_appends_rotates_and_attends(causal, interleaved):
    q, k, v = torch.randn(2, 3, 4, SIZE), torch.randn(2, 3, 2, SIZE), torch.randn(2, 3, 2, SIZE)
    caches = torch.randn(2, 3, 90, 2, SIZE)
    angles, lengths, rows = torch.rand(90, 4) * 6, int32(70, 0), int32(2, 0)
    positions = lengths[:, None] + torch.arange(3)
    want = caches.clone()
    want[0][rows[:, None], positions] = rotated(k, positions, angles, interleaved)
    want[1][rows[:, None], positions] = v

    out, lse = tdkit.flash_attn_with_kvcache(
        q, *caches, k, v, angles.cos(), angles.sin(), lengths, rows, causal=causal,
        rotary_interleaved=interleaved, num_splits=2, return_softmax_lse=True,
    )  # fmt: skip
    torch.testing.assert_close(caches, want)
    q = rotated(q, positions if causal else positions[:, :1], angles, interleaved)
    want_out, want_lse = flash_reference(q, *want[:, rows], keys=(73, 3), causal=causal)
    assert_near(out, want_out, torch.float32)
    assert_near(lse, want_lse, torch.float32)
    assert lengths.tolist() == [70, 0]


def test_autograd_notices_that_a_cache_changed():
    x, cache = torch.ones(1, 1, 1, SIZE), torch.zeros(1, 4, 1, SIZE)
    product = (random(1) * cache).sum()
    tdkit.flash_attn_with_kvcache(x, cache, cache.clone(), x, x, cache_seqlens=0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    with torch.inference_mode():
        out = tdkit.flash_attn_with_kvcache(x, cache.clone(), cache.clone(), x, x, cache_seqlens=1)
    torch.testing.assert_close(out, x)


def test_merged_parts_equal_the_whole():
    def in_parts(q, k, v):
        results = [
            tdkit.flash_attn_func(q, k[:, part], v[:, part], return_attn_probs=True)[:2]
            for part in (slice(0, 0), slice(0, 9), slice(9, 33))
        ]
        return tdkit.merge_attention(*(torch.stack(x) for x in zip(*results)))[0]

    inputs = random(2, 20, 4, SIZE), random(2, 33, 2, SIZE), random(2, 33, 2, SIZE)
    assert_same_with_gradients(in_parts, lambda *qkv: flash_reference(*qkv)[0], *inputs)


def test_gradients_are_the_same_bits_on_any_number_of_threads():
    def gradients(threads):
        torch.set_num_threads(threads)
        return torch.autograd.grad(tdkit.flash_attn_func(*inputs, causal=True), inputs, upstream)

    inputs = random(2, 600, 4, SIZE), random(2, 600, 1, SIZE), random(2, 600, 1, SIZE)
    upstream, usual = torch.randn(2, 600, 4, SIZE), torch.get_num_threads()
    torch.testing.assert_close(gradients(1), gradients(usual), rtol=0, atol=0)


@pytest.mark.parametrize(("head_size", "value_size"), [(0, SIZE), (SIZE, 0), (0, 0)])
def test_heads_of_size_zero(head_size, value_size):
    inputs = random(2, 3, 5, head_size), random(2, 3, 7, head_size), random(2, 3, 7, value_size)

    def results(attend):
        out = attend(*inputs, is_causal=True)
        return out, torch.autograd.grad(out.square().sum(), inputs, materialize_grads=True)

    expected = results(F.scaled_dot_product_attention)
    torch.testing.assert_close(results(tdkit.scaled_dot_product_attention), expected)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("outer", [lambda f: f, torch.vmap], ids=["grad", "vmap of grad"])
def test_torch_func(outer):
    def gradients(attend, *inputs):
        return outer(torch.func.grad(lambda *x: attend(*x).square().sum(), (0, 1, 2, 3)))(*inputs)

    inputs = *torch.randn(3, 2, 3, 20, SIZE), torch.randn(2, 3, 20, 20)
    expected = gradients(F.scaled_dot_product_attention, *(x.double() for x in inputs))
    for pair in zip(gradients(tdkit.scaled_dot_product_attention, *inputs), expected, strict=True):
        assert_near(*pair, torch.float32)


def test_torch_func_through_a_merge():
    def loss(outs, lses):
        return tdkit.merge_attention(outs, lses)[0].square().sum()

    inputs = random(3, 2, 20, 4, SIZE), random(3, 2, 4, 20)
    expected = torch.autograd.grad(loss(*inputs), inputs)
    torch.testing.assert_close(torch.func.grad(loss, (0, 1))(*inputs), expected)


def test_second_derivative_is_refused():
    x = random(1, 20, 1, SIZE)
    (gradient,) = torch.autograd.grad(tdkit.flash_attn_func(x, x, x).sum(), x, create_graph=True)
    with pytest.raises(tdkit.Error, match="no second derivative"):
        gradient.sum().backward()
    first = torch.func.grad(lambda x: tdkit.flash_attn_func(x, x, x).sum())
    with pytest.raises(tdkit.Error, match="no second derivative"):
        torch.func.grad(lambda x: first(x).sum())(x)


def test_parameters_are_those_of_flash_attn_2():
    shared = "dropout_p softmax_scale causal window_size softcap alibi_slopes"
    shared += " deterministic return_attn_probs"
    for function, names in {
        tdkit.flash_attn_func: f"q k v {shared}",
        tdkit.flash_attn_varlen_func: "q k v cu_seqlens_q cu_seqlens_k max_seqlen_q max_seqlen_k"
        f" {shared} block_table",
        tdkit.flash_attn_with_kvcache: "q k_cache v_cache k v rotary_cos rotary_sin cache_seqlens"
        " cache_batch_idx cache_leftpad block_table softmax_scale causal window_size softcap"
        " rotary_interleaved alibi_slopes num_splits return_softmax_lse",
    }.items():
        assert list(inspect.signature(function).parameters) == names.split()


def test_opcheck():
    q, k, v = random(2, 3, 20, SIZE), random(2, 3, 33, SIZE), random(2, 3, 33, SIZE)
    arguments = pack(None, q=q, k=k, v=v, bias=random(1, 3, 1, 33), keeps_rows=True)
    torch.library.opcheck(torch.ops.tdkit.attention, arguments)

    with torch.no_grad():
        arguments = [x.detach() if torch.is_tensor(x) else x for x in arguments]
        out, lse, rows = ops.attention(*arguments)
    torch.library.opcheck(
        torch.ops.tdkit.attention_backward, (out, lse, rows, out, None, True, *arguments)
    )

    q, k, v, new_k, new_v = (torch.randn(2, 3, n, SIZE) for n in (1, 33, 33, 1, 1))
    arguments = pack(None, q=q, k=k, v=v, key_lengths=int32(5, 33))
    torch.library.opcheck(torch.ops.tdkit.append_and_attend, (new_k, new_v, *arguments))
    torch.library.opcheck(torch.ops.tdkit.merge, (random(3, 2, 20, 4, SIZE), random(3, 2, 4, 20)))


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
def test_one_compiled_graph_serves_every_length(backend):
    def model(x, cache, offsets, lengths):
        x = tdkit.flash_attn_func(x, x, x, causal=True)
        x = tdkit.scaled_dot_product_attention(*[x.transpose(1, 2)] * 3).transpose(1, 2)
        packed = x.flatten(0, 1)
        x = tdkit.flash_attn_varlen_func(packed, packed, packed, offsets, offsets, 0, 0).view_as(x)
        last = x[:, -1:].detach()
        return x + tdkit.flash_attn_with_kvcache(last, *cache, last, last, cache_seqlens=lengths)

    def run(function, x):
        cache = [torch.ones(2, 9, 3, SIZE) for _ in "kv"]
        out = function(x, cache, int32(0, 1, 2) * x.shape[1], int32(4, 7))
        return out, cache, torch.autograd.grad(out.square().sum(), x)

    torch.compiler.reset()
    compiled = torch.compile(model, backend=backend, fullgraph=True, dynamic=True)
    for tokens, stance in (20, "default"), (35, "fail_on_recompile"):
        x = random(2, tokens, 3, SIZE)
        with torch.compiler.set_stance(stance):
            torch.testing.assert_close(run(compiled, x), run(model, x))
