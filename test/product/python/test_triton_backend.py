"""What Triton programs expect of a backend."""

import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda.libdevice import tanh as cuda_tanh
from triton.tools.tensor_descriptor import TensorDescriptor

import tdkit

pytestmark = [pytest.mark.triton, pytest.mark.usefixtures("activate")]


@triton.jit
def fill(out, value, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + index, value, index < count)


def test_arguments_that_triton_drops_or_nests():
    @triton.jit
    def kernel(nothing, pair, one, flag, large, half: tl.float16, K: tl.constexpr):
        tl.store(pair[0], pair[1][0] * one + pair[1][1] + flag + K)
        tl.store(pair[0] + 1, (large >> 60).to(tl.float32) + half)

    out = torch.zeros(2)
    kernel[(1,)](None, (out, (20, 1)), 1, True, 2**64 - 1, 0.5, K=300)
    assert out.tolist() == [322, 15.5]


def test_gpu_options_and_empty_grids():
    out = torch.zeros(8)
    for grid in (0,), (4, 0, 1):
        fill[grid](out, 2.0, 8, BLOCK=4)
    assert not out.any()
    fill[(2,)](out, 2.0, 8, BLOCK=4, num_warps=8, num_stages=5, waves_per_eu=2, maxnreg=64)
    assert (out == 2).all()
    with pytest.raises(KeyError, match="num_wraps"):
        fill[(2,)](out, 2.0, 8, BLOCK=4, num_wraps=8)


def test_fusion_can_be_turned_off():
    @triton.jit
    def kernel(x, y, z):
        index = tl.arange(0, 16)
        tl.store(z + index, tl.load(x + index) * tl.load(y + index) - tl.load(z + index))

    x, y = torch.randn(2, 16)
    z = x * y
    kernel[(1,)](x, y, z, enable_fp_fusion=False)
    assert not z.any()


def test_our_own_options_and_report():
    options = {"tdkit_settings": ("time-passes=1",), "tdkit_optimize": False}
    compiled = fill[(1,)](torch.zeros(4), 1.0, 4, BLOCK=4, **options)
    assert "td-import" in compiled.metadata.tdkit_report
    assert "tt.store" in compiled.asm["ttir"]


def test_a_descriptor_s_padding_is_chosen_at_each_launch():
    @triton.jit
    def last(source, out):
        tl.store(out + tl.arange(0, 8), source.load([0]))

    out = torch.ones(8)
    first = last[(1,)](TensorDescriptor(torch.ones(4), [4], [1], [8]), out)
    assert (out[4:] == 0).all()
    assert last[(1,)](TensorDescriptor(torch.ones(4), [4], [1], [8], "nan"), out) is first
    assert out[4:].isnan().all()


def test_a_tensor_on_another_device_is_refused():
    with pytest.raises(tdkit.Error, match=r"\('out'\) .* expected a tensor on the CPU"):
        fill[(1,)](torch.zeros(4, device="meta"), 1.0, 4, BLOCK=4)


def test_print_and_assert(capfd):
    @triton.jit(debug=True)
    def kernel(x):
        values = tl.load(x + tl.arange(0, 2))
        tl.device_print("x", values)
        tl.device_assert(values > 0, "x must be positive")

    kernel[(1,)](torch.tensor([3, 4]))
    assert capfd.readouterr().out == "pid (0, 0, 0) idx (0) x: 3\npid (0, 0, 0) idx (1) x: 4\n"
    with pytest.raises(tdkit.Error, match=r"test_triton_backend\.py:\d+: .* x must be positive"):
        kernel[(1,)](torch.tensor([3, -4]))


@pytest.mark.parametrize("target", ["cpu", "gfx942"])
def test_autotune_skips_what_the_target_refuses(activate, target):
    activate(target, simulate=target != "cpu")

    @triton.autotune([triton.Config({"PTX": ptx}) for ptx in (True, False)], key=[])
    @triton.jit
    def kernel(x, PTX: tl.constexpr):
        value = tl.full([4], 7, tl.int32)
        if PTX:
            value = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [value], tl.int32, True, 1)
        tl.store(x + tl.arange(0, 4), value)

    x = torch.zeros(4, dtype=torch.int32)
    kernel[(1,)](x)
    assert kernel.best_config.kwargs == {"PTX": False}
    assert (x == 7).all()
    with pytest.raises(tdkit.Error, match=r"test_triton_backend\.py:\d+"):
        kernel.fn[(1,)](x, PTX=True)


def test_occupancy_can_be_estimated_as_on_a_gpu():
    properties = triton.runtime.driver.active.utils.get_device_properties(None)
    compiled = fill.warmup(torch.float32, 1.0, 4, BLOCK=4, grid=(1,))
    compiled._init_handles()
    assert properties["max_num_regs"] // (compiled.n_regs * properties["warpSize"] * 32) >= 1
    assert properties["max_shared_mem"] // compiled.metadata.shared >= 1
    assert properties["multiprocessor_count"] == torch.get_num_threads()


def test_do_bench_times_the_call():
    import time

    assert triton.testing.do_bench(lambda: time.sleep(0.002), warmup=1, rep=5) >= 2


def test_the_backend_can_be_named_as_a_torch_device(activate, monkeypatch):
    activate(name="cpu")
    assert triton.runtime.driver.active.get_current_target().backend == "cpu"
    out = torch.zeros(8)
    fill[(2,)](out, 2.0, 8, BLOCK=4)
    monkeypatch.delattr("tdkit._triton.compiler.compile_ir")  # Now it must come from the disk.
    fill.device_caches.clear()
    fill[(1,)](out, 3.0, 8, BLOCK=4)
    assert out.tolist() == [3] * 4 + [2] * 4
    for target, name in ("cpu", "cuda"), ("gfx942", "cpu"):
        with pytest.raises(tdkit.Error, match="name must be"):
            activate(target, name=name)
    activate()
    assert triton.runtime.driver.active.get_current_target().backend == "tdkit"


def test_one_kernel_follows_each_activation(activate):
    for number, target in enumerate(["cpu", "gfx942", "ascend910b", "cpu"]):
        activate(target, simulate=target != "cpu")
        out = torch.full([8], -1.0)
        assert fill[(2,)](out[1:], float(number), 6, BLOCK=4).metadata.target.arch == target
        assert out.tolist() == [-1, *[number] * 6, -1]


@pytest.mark.parametrize("target", ["gfx942", "ascend910b"])
def test_a_missing_device_is_an_error_and_changes_nothing(activate, target):
    if torch.accelerator.is_available() and not torch.version.cuda:
        pytest.skip("this machine may have the device")
    with pytest.raises(tdkit.Error) as caught:
        activate(target)
    assert caught.value.status == "unavailable"
    assert triton.runtime.driver.active.get_current_target().arch == "cpu"


@triton.jit
def library_functions(x_ptr, out, N: tl.constexpr):
    index = tl.arange(0, N)
    x = tl.load(x_ptr + index)
    results = (
        cuda_tanh(x),
        tl.extra.libdevice.erfinv(x),
        libdevice.pow(x, 0.1),
        libdevice.pow(x, index),
        libdevice.atan2(x, 2.0),
        libdevice.fast_expf(x),
        libdevice.ldexp(x, index),
        libdevice.rhypot(x, x),
        libdevice.float2int_ru(x * 8),
        libdevice.ilogb(x),
        libdevice.isnan(libdevice.log(x - 0.5)),
        libdevice.popc(index),
        libdevice.abs(-x),
    )
    for row in tl.static_range(len(results)):
        tl.store(out + row * N + index, results[row])


@pytest.mark.parametrize(
    ("dtype", "rtol"), [(torch.float16, 1e-3), (torch.float32, 1e-6), (torch.float64, 1e-14)]
)
def test_libdevice(dtype, rtol):
    x, index = torch.linspace(0.1, 0.9, 8, dtype=dtype).double(), torch.arange(8)
    expected = [
        x.tanh(),
        x.erfinv(),
        x**0.1,
        x**index,
        (x / 2).atan(),
        x.exp(),
        x * 2**index,
        1 / x.hypot(x),
        (x * 8).ceil(),
        x.log2().floor(),
        x < 0.5,
        torch.tensor([0, 1, 1, 2, 1, 2, 2, 3]),
        x,
    ]
    out = torch.zeros(len(expected), 8, dtype=dtype)
    library_functions[(1,)](x.to(dtype), out, 8)
    torch.testing.assert_close(out, torch.stack(expected).to(dtype), rtol=rtol, atol=0)


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("erfcx", torch.special.erfcx),
        ("rcbrt", lambda x: x.sign() * x.abs() ** (-1 / 3)),
        ("rhypot", lambda x: (x * x + 9).rsqrt()),
        ("cube", lambda x: x**3),
    ],
)
def test_composed_functions_are_vector_code_within_3_ulp(name, exact):
    @triton.jit
    def kernel(at, NAME: tl.constexpr):
        at += tl.program_id(0) * 256 + tl.arange(0, 256)
        x = tl.load(at)
        if NAME == "erfcx":
            x = libdevice.erfcx(x)
        elif NAME == "rcbrt":
            x = libdevice.rcbrt(x)
        elif NAME == "rhypot":
            x = libdevice.rhypot(x, 3.0)
        else:
            x = libdevice.pow(x, 3)
        tl.store(at, x)

    x = torch.cat([torch.linspace(-9.3, 12, 2**17), torch.logspace(-9, 9, 2**12)])
    want = exact(x.double())
    source = kernel[(len(x) // 256,)](x, name).asm["ttir"]
    size = want.float().abs()
    assert ((x - want).abs() / (size.nextafter(2 * size) - size)).max() <= 3
    assert "call double %" not in tdkit.compile(source, settings=["cpu=avx2"], stage="llvm").text


def test_a_libdevice_function_that_we_lack_is_named(monkeypatch):
    monkeypatch.setattr(libdevice, "of_a_later_triton", libdevice.sin, raising=False)

    @triton.jit
    def kernel(x):
        tl.store(x, libdevice.of_a_later_triton(tl.load(x)))

    with pytest.raises(triton.CompilationError) as caught:
        kernel[(1,)](torch.zeros(1))
    assert "of_a_later_triton is not supported" in f"{caught.value} {caught.value.__cause__}"
