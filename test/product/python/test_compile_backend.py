"""torch.compile(model, backend="tdkit"), against eager PyTorch."""

import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from torch._inductor import config
from torch._inductor.utils import run_and_get_code
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

import tdkit
from harness.paths import ROOT
from tdkit import _kernels, _runtime
from tdkit._backend import products

pytestmark = pytest.mark.triton
slow = pytest.mark.slow
RACE = products.fewest_winning_rows


@pytest.fixture(autouse=True)
def called(tmp_path, monkeypatch):
    """The names of our native functions, as they are called. td_gemm wins from 8 rows."""
    names = []

    def record(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: (names.append(name), function(*args))[1])

    for name in "attention", "attention_backward", "gemm":
        record(_kernels, name)
    record(_runtime, "launch")
    monkeypatch.setattr(products, "fewest_winning_rows", lambda *_: 8)
    monkeypatch.setattr(products, "cpu_flags", lambda: ())
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "inductor"))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton"))
    torch.compiler.reset()
    torch.manual_seed(0)
    with config.patch({"cpp.cxx": ("/nowhere",)}):
        yield names
    torch.compiler.reset()


def compiled(function, **settings):
    return torch.compile(function, backend="tdkit", fullgraph=True, **settings)


def with_gradients(out, leaves):
    upstream = torch.linspace(-1, 2, out.numel()).view_as(out).to(out.dtype)
    return out, torch.autograd.grad(out, leaves, upstream)


def assert_close(got, expected):
    torch.testing.assert_close(got, expected, rtol=1e-4, atol=1e-4)


def test_a_layer_trains_at_any_length_with_one_graph(called):
    layer = torch.nn.TransformerEncoderLayer(128, 2, 64, 0.0, "gelu", batch_first=True)
    ours, leaves = compiled(layer), list(layer.parameters())
    for tokens in 70, 131, 3:
        x = torch.randn(2, tokens, 128)
        torch._dynamo.mark_dynamic(x, 1)
        called.clear()
        with torch._dynamo.config.patch(error_on_recompile=True):
            got = with_gradients(ours(x), leaves)
        assert {"attention", "attention_backward", "gemm", "launch"} == set(called)
        assert_close(got, with_gradients(layer(x), leaves))


def test_a_mask_and_repeated_heads_reach_the_library_as_they_were(monkeypatch):
    def attend(q, k, v, mask):
        k, v = (x[:, :, None].expand(-1, -1, 3, -1, -1).reshape(q.shape) for x in (k, v))
        return F.scaled_dot_product_attention(q, k, v, mask, scale=0.3)

    calls, attention = [], _kernels.attention
    monkeypatch.setattr(_kernels, "attention", lambda *a: (calls.append(a[1]), attention(*a)))
    q, k, v = (torch.randn(2, heads, 40, 16) for heads in (6, 2, 2))
    mask = torch.rand(40, 40) < 0.5
    mask[7] = False
    got, (code,) = run_and_get_code(compiled(attend), q, k, v, mask)
    assert_close(got, attend(q, k, v, mask))
    assert "_for_cpu.default(" not in code
    (fields,) = calls
    assert "mask" in fields
    assert fields["k"][0] == k.data_ptr()


@slow
@pytest.mark.parametrize("case", ["causal", "grouped", "bias", "trained bias", "value size", "3D"])
def test_attention_and_its_gradients(called, case):
    q, k, v = (torch.randn(2, 4, 33, 16) for _ in range(3))
    inputs, settings = {
        "causal": ((q[:, :, :20], k, v), {"is_causal": True}),
        "grouped": ((q, k[:, :2], v[:, :2]), {"enable_gqa": True}),
        "bias": ((q, k, v), {"attn_mask": torch.randn(2, 1, 1, 33)}),
        "trained bias": ((q, k, v, torch.randn(4, 33, 33)), {}),
        "value size": ((q, k, v[..., :8]), {}),
        "3D": ((q[0], k[0], v[0]), {}),
    }[case]
    leaves = [x.clone().requires_grad_() for x in inputs]

    def attend(*tensors):
        return F.scaled_dot_product_attention(*tensors, **settings).view(-1)

    got = with_gradients(compiled(attend)(*leaves), leaves)
    assert {"attention", "attention_backward"} <= set(called)
    assert_close(got, with_gradients(attend(*leaves), leaves))


@slow
def test_dropout_drops_the_same_weights_in_both_passes(called):
    q, v = torch.zeros(1, 1, 64, 64), torch.eye(64)[None, None].requires_grad_()
    ours = compiled(lambda v: F.scaled_dot_product_attention(q, q, v, dropout_p=0.25))
    weights = ours(v)
    (gradient,) = torch.autograd.grad(weights, v, v.detach())
    assert {"attention", "attention_backward"} <= set(called)
    assert 0.2 < (weights == 0).float().mean() < 0.3
    assert_close(gradient, weights.mT)
    assert not torch.equal(weights, ours(v))


@slow
def test_a_graph_may_rely_on_the_strides_of_pytorch_s_attention():
    def by_strides(x):
        heads, batch = x.view(40, 4, 16).transpose(0, 1), x.view(2, 2, 40, 16)
        joined = F.scaled_dot_product_attention(heads, heads, heads).transpose(0, 1).view(40, 64)
        corner = F.scaled_dot_product_attention(batch, batch, batch).as_strided((5, 7), (16, 1))
        return joined, corner

    x = torch.randn(40, 64)
    assert_close(compiled(by_strides)(x), by_strides(x))


def test_float64_stays_with_pytorch(called):
    def attend(x):
        return F.scaled_dot_product_attention(x, x, x) @ x.mT

    x = torch.randn(1, 2, 128, 64, dtype=torch.float64)
    torch.testing.assert_close(compiled(attend)(x), attend(x))
    assert not {"attention", "gemm"} & set(called)


@pytest.mark.parametrize(
    "dtype", [torch.bfloat16, *(pytest.param(x, marks=slow) for x in (torch.float32, torch.half))]
)
def test_products_are_rounded_once(called, dtype):
    def multiply(a, b, c):
        return (
            a[0] @ b[0],
            a.mT @ a,
            torch.addmm(c[0], a[1], b[1]),
            torch.baddbmm(c, a, b, alpha=2, beta=-3),
            torch.addmm(c * torch.nan, a[0], b[1], beta=0),
        )

    # Sums of small integers are exact in f32, but need more bits than bf16 has.
    shapes = (2, 90, 130), (2, 130, 70), (90, 70)
    inputs = [torch.randint(-9, 10, shape).to(dtype) for shape in shapes]
    got = compiled(multiply)(*inputs)
    assert called.count("gemm") == 5
    for ours, exact in zip(got, multiply(*(x.double() for x in inputs)), strict=True):
        assert torch.equal(ours, exact.to(dtype))


def test_one_row_is_a_kernel_of_inductor_s(called):
    layer, x = torch.nn.Linear(1500, 70), torch.randn(1, 1500)
    with torch.no_grad():
        assert_close(compiled(layer)(x), layer(x))
    assert set(called) == {"launch"}


@pytest.mark.parametrize("reason", ["amx", "lost race", "few rows", "determinism"])
def test_products_that_stay_with_pytorch(called, monkeypatch, request, reason):
    if reason == "determinism":
        torch.use_deterministic_algorithms(True)
        request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    if reason == "amx":
        monkeypatch.setattr(products, "cpu_flags", lambda: ("amx_bf16",))
    if reason == "lost race":
        monkeypatch.setattr(products, "fewest_winning_rows", lambda *_: None)
    a, b = torch.randn(7 if reason == "few rows" else 64, 512), torch.randn(512, 512)
    a, b = a.bfloat16(), b.bfloat16()
    assert torch.equal(compiled(lambda a, b: a @ b)(a, b), a @ b)
    assert not called


@pytest.mark.parametrize(("slowed", "expected"), [("ours", None), ("theirs", 1)])
def test_the_faster_product_wins_the_race(monkeypatch, slowed, expected):
    clock = [0.0]

    def taking(seconds):
        return lambda *args, **kwargs: clock.append(clock.pop() + seconds)

    monkeypatch.setattr(products, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(products, "_gemm", taking(2 if slowed == "ours" else 1))
    monkeypatch.setattr(torch, "mm", taking(2 if slowed == "theirs" else 1))
    assert RACE.__wrapped__(torch.float32, True) == expected


@slow
@pytest.mark.parametrize("dynamic", [False, True])
def test_each_kind_of_kernel_has_blocks(dynamic):
    def kinds(x):
        sums = x.sum(), x.sum(0), x.softmax(1), x[:, :20].amax(1), x[:, :50].sort().values
        return *sums, x.cumsum(1), x.flatten().cumsum(0), x.T.contiguous() + 1, x.argmax(0)

    x = torch.randint(-99, 99, (37, 2100)).float()
    assert_close(compiled(kinds, dynamic=dynamic)(x), kinds(x))


@pytest.mark.parametrize("dynamic", [False, pytest.param(True, marks=slow)])
def test_flex_attention(called, dynamic):
    q, k, v = (torch.randn(2, 150, heads, 16).transpose(1, 2) for heads in (4, 2, 2))
    documents, slopes = torch.arange(150) // 60, torch.rand(4)
    mask = create_block_mask(lambda b, h, i, j: documents[i] == documents[j], 1, 1, 150, 150, "cpu")

    def attend(q, k, v):
        def score_mod(score, b, h, i, j):
            return score - slopes[h] * (i - j).abs() / q.shape[2]

        out, lse = flex_attention(q, k, v, score_mod, mask, enable_gqa=True, return_lse=True)
        return out.transpose(1, 2).view(2, 150, 64), lse

    ours = compiled(attend, dynamic=dynamic)
    for _ in range(2):
        slopes.mul_(5)
        called.clear()
        got = ours(q, k, v)
        assert called.count("attention") == 1
        assert_close(got, attend(q, k, v))


@slow
def test_flex_attention_without_rules_and_with_a_trained_capture():
    q, bias = torch.randn(1, 2, 50, 16), torch.randn(2, requires_grad=True)
    assert_close(compiled(flex_attention)(q, q, q), F.scaled_dot_product_attention(q, q, q))
    with pytest.raises(Exception, match="requires a gradient, which tdkit does not compute"):
        compiled(flex_attention)(q, q, q, lambda score, b, h, i, j: score + bias[h])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": {"cpu_backend": "cpp"}}, "needs cpu_backend='triton'"),
        ({"options": {"speed": 11}}, "'speed' is not an option of Inductor"),
        ({"mode": "fastest"}, "Unrecognized mode"),
    ],
)
def test_settings_that_are_refused(settings, message):
    with pytest.raises(Exception, match=message):
        compiled(lambda x: x + 1, **settings)(torch.ones(3))


def test_the_caller_s_own_pass_runs_too():
    graphs, x = [], torch.randn(9)
    ours = compiled(lambda x: x + 1, options={"post_grad_custom_post_pass": graphs.append})
    assert torch.equal(ours(x), x + 1)
    assert len(graphs) == 1


def test_the_active_target_is_left_alone_and_not_used(activate, called):
    import triton

    tdkit.activate("gfx942", simulate=True)
    before = triton.runtime.driver.active, dict(triton.backends.backends)
    x = torch.randn(9)
    assert torch.equal(compiled(lambda x: x * 2, mode="max-autotune")(x), x * 2)
    assert called == ["launch"]
    assert (triton.runtime.driver.active, triton.backends.backends) == before


ALONE = """
import torch
from torch._dynamo.utils import counters

x = torch.randn(200, 256, requires_grad=True)
f = lambda x: (x @ x.T / 256).softmax(0).square().sum()
ours = torch.compile(f, backend="tdkit")
torch.testing.assert_close(*(torch.autograd.grad(each(x), x) for each in (ours, f)))

import triton
assert "cpu" not in triton.backends.backends and triton.runtime.driver._active is None
print(counters["inductor"]["fxgraph_cache_hit"])
"""


@slow
def test_it_needs_no_import_and_no_compiler_and_is_cached(python, tmp_path):
    bare = {"PATH": "/nowhere", "CXX": "/nowhere", "CC": "/nowhere", "TMPDIR": str(tmp_path)}
    assert [python(ALONE, **bare) for _ in range(2)] == ["0\n", "2\n"]


@slow
def test_the_default_backend_writes_what_it_did_before(called):
    def attend(x):
        return (F.scaled_dot_product_attention(x, x, x) @ x.mT).sin()

    x = torch.randn(1, 2, 128, 64)
    compiled(attend)(x)
    called.clear()
    with config.patch({"cpp.cxx": (None, "g++"), "cpp.vec_isa_ok": False}):
        _, (code,) = run_and_get_code(torch.compile(attend), x)
    assert not called
    assert "cpp_fused" in code
    assert "extern_kernels.bmm" in code


@slow
@pytest.mark.parametrize("family", ["llama", "llama_decode", "bert", "vit", "whisper"])
def test_models(called, monkeypatch, family):
    monkeypatch.syspath_prepend(ROOT / "bench/cpu")
    import small_models

    function, inputs = getattr(small_models, family)(36, torch.float32)
    assert_close(compiled(function)(*inputs), function(*inputs))
    assert called.count("attention") == small_models.LAYERS


@slow
def test_a_pretrained_model_gives_eager_s_tokens(python):
    printed = python((ROOT / "examples/chat.py").read_text(), CXX="/nowhere")
    assert printed.endswith("the same 32 greedy tokens as eager\n")


def test_a_freed_kernel_asks_for_no_driver():
    script = """
import torch
from triton.compiler import CompiledKernel
import gc

torch.compile(lambda x: (x * 2).softmax(-1), backend="tdkit")(torch.randn(4, 64))
kernels = [each for each in gc.get_objects() if type(each) is CompiledKernel]
assert kernels
for kernel in kernels:
    getattr(kernel, "__del__", lambda: None)()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
