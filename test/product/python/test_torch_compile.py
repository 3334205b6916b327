"""Triton kernels inside torch.compile, both the user's and Inductor's own."""

import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import tdkit

pytestmark = [pytest.mark.triton, pytest.mark.usefixtures("inductor")]


@triton.jit
def scale(out, x, bias, factor, count, stride, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + index * stride, index < count) * factor
    if bias is not None:
        value += tl.load(bias)
    tl.store(out + index, value, index < count)


def scaled(x, factor, kernel=scale, **options):
    out, count = torch.empty_like(x), x.numel()
    kernel[(triton.cdiv(count, 64),)](out, x, None, factor, count, 1, BLOCK=64, **options)
    return out


@torch.library.triton_op("tdkit_test::tripled", mutates_args=())
def tripled(x: torch.Tensor) -> torch.Tensor:
    return scaled(x, 3.0, torch.library.wrap_triton(scale))


tripled.register_autograd(lambda context, gradient: tripled(gradient))


def test_a_launch_an_op_and_a_generated_kernel_follow_each_activation(activate, inductor):
    compiled = torch.compile(lambda x: tripled(scaled(x, 2.0)) + 1, fullgraph=True)
    x = torch.randn(100)
    for target, check in ("cpu", False), ("gfx942", False), ("cpu", True), ("cpu", False):
        activate(target, simulate=target != "cpu", check=check)
        inductor.clear()
        torch.testing.assert_close(compiled(x), x * 6 + 1)
        assert [(k.device.target, k._is_checked) for k in inductor] == [(target, check)] * 3
        assert triton.runtime.driver.active.get_current_target().backend == "tdkit"


def test_a_graph_of_cpu_tensors_is_refused_while_a_real_device_is_active(activate, monkeypatch):
    monkeypatch.setattr("tdkit._triton.driver.shared_device", lambda *args: None)
    activate("gfx942")
    with pytest.raises(tdkit.Error, match=r"active for a gfx942 device.*simulate=True"):
        torch._inductor.runtime.triton_helpers.set_driver_to_cpu()


def test_inductor_s_cache_tag_names_a_simulator_and_keeps_the_user_s(activate):
    import torch._inductor.async_compile

    tags = []
    with torch.compiler.config.patch(cache_key_tag="mine"):
        for options in {"check": True}, {"target": "gfx942", "simulate": True}, {}:
            activate(**options)
            tags.append(torch.compiler.config.cache_key_tag)
    assert tags == ["mine[tdkit cpu:checked]", "mine[tdkit gfx942:simulated]", "mine"]


@pytest.mark.slow
@pytest.mark.parametrize("target", ["gfx942", "ascend910b"])
def test_a_graph_first_compiled_for_a_simulator(activate, inductor, target):
    activate(target, simulate=True)
    x = torch.randn(5, 100)
    compiled = torch.compile(lambda x: tripled(x).softmax(1), fullgraph=True)
    torch.testing.assert_close(compiled(x), (x * 3).softmax(1))
    assert {kernel.device.target for kernel in inductor} == {target}
    activate()
    torch.testing.assert_close(compiled(x), (x * 3).softmax(1))
    assert inductor[-1].device.target == "cpu"


@pytest.mark.slow
def test_checked_mode_finds_a_stray_access_in_a_graph(activate):
    def too_far(x):
        out = torch.empty_like(x)
        scale[(1,)](out, x, None, 2.0, 64, 2, BLOCK=64)
        return out

    activate(check=True)
    with pytest.raises(tdkit.Error, match=r"\.py:\d+"):
        torch.compile(too_far, fullgraph=True)(torch.ones(64))


@pytest.mark.slow
@pytest.mark.parametrize("cpu_backend", ["triton", "cpp"])
def test_an_op_with_dynamic_shapes_and_a_gradient(cpu_backend):
    compiled = torch.compile(
        lambda x: tripled(x.sin()).square().sum(),
        fullgraph=True,
        dynamic=True,
        options={"cpu_backend": cpu_backend},
    )
    for size in 100, 1000, 3, 1:
        x = torch.randn(size, requires_grad=True)
        torch.testing.assert_close(torch.autograd.grad(compiled(x), x)[0], 18 * x.sin() * x.cos())


@pytest.mark.slow
def test_autotuning_restores_its_input_and_skips_what_is_refused():
    configs = [triton.Config({"BLOCK": n, "PTX": n == 16}) for n in (16, 32, 128)]

    @triton.autotune(configs, key=["count"], restore_value=["x"])
    @triton.jit
    def increment(x, BLOCK: tl.constexpr, count, PTX: tl.constexpr):
        index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        value = tl.load(x + index, index < count) + 1
        if PTX:
            value = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [value], tl.int32, True, 1)
        tl.store(x + index, value, index < count)

    @torch.compile(fullgraph=True, dynamic=True)
    def incremented(x):
        increment[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, count=x.numel())

    for size in 300, 77:
        x = torch.arange(size, dtype=torch.int32)
        incremented(x)
        assert x.tolist() == list(range(1, size + 1))


@pytest.mark.slow
def test_our_launch_options_reach_the_compiler(monkeypatch):
    seen, compile_ir = [], tdkit.compile
    monkeypatch.setattr(tdkit, "compile", lambda *a, **k: seen.append(k) or compile_ir(*a, **k))
    options = {"tdkit_optimize": False, "tdkit_settings": ("explain=1",), "waves_per_eu": 2}
    x = torch.randn(100)
    compiled = torch.compile(lambda x: scaled(x, 2.0, **options), fullgraph=True)
    torch.testing.assert_close(compiled(x), x * 2)
    assert not seen[-1]["optimize"]
    assert "explain=1" in seen[-1]["settings"]


@pytest.mark.slow
def test_host_descriptors():
    @triton.jit
    def transposed_product(a, b, out):
        out.store([0, 0], tl.dot(a.load([0, 0]), b.load([0, 0]).T))

    @torch.compile(fullgraph=True)
    def product(a, b):
        out = a.new_empty(20, 12)
        transposed_product[(1,)](
            TensorDescriptor.from_tensor(a, [32, 32]),
            TensorDescriptor.from_tensor(b, [32, 32]),
            TensorDescriptor.from_tensor(out, [32, 32]),
        )
        return out

    a, b = torch.randn(20, 24), torch.randn(12, 24)
    torch.testing.assert_close(product(a, b), a @ b.T)
