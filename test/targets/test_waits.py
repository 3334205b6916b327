"""When a launch on an accelerator's stream makes the host wait, and what it reports when."""

import contextlib
import gc
import json
from ctypes import CDLL, byref, c_size_t, c_void_p

import numpy as np
import pytest

import tdkit
from harness import kernels
from harness.paths import BUILD, CORPUS
from harness.streams import AscendHost, HipHost
from tdkit import _buffers, _kernels

RUNTIME = CDLL(BUILD / "lib" / "libtdkit_runtime.so")
HOSTS = {"gfx942": HipHost, "ascend910b": AscendHost}
on_gfx942 = pytest.mark.parametrize("host", ["gfx942"], indirect=True)
on_ascend = pytest.mark.parametrize("host", ["ascend910b"], indirect=True)


@pytest.fixture(params=list(HOSTS))
def host(request):
    with contextlib.ExitStack() as stack:
        host = HOSTS[request.param](stack)
        host.queue = host.stream()
        stack.callback(host.device._streams.clear)  # Our wrappers go before the host's streams.
        yield host


def call_runtime(name, *arguments):
    assert getattr(RUNTIME, name)(*arguments, None) == 0


def corpus_cases():
    for path in sorted(CORPUS.glob("*/case.json")):
        yield pytest.param("gfx942", path.parent, id=f"gfx942-{path.parent.name}")
        # Each Ascend kernel costs a run of the C++ compiler.
        marks = [] if path.parent.name == "batched_matmul" else [pytest.mark.slow]
        yield pytest.param("ascend910b", path.parent, id=f"ascend-{path.parent.name}", marks=marks)


def as_floats(array):
    return (array.view(kernels.BF16) if array.dtype == np.uint16 else array).astype("f8")


@pytest.mark.parametrize(("host", "folder"), list(corpus_cases()), indirect=["host"])
def test_no_corpus_kernel_waits(host, folder):
    case = json.loads((folder / "case.json").read_text())
    kernel = host.load((folder / "kernel.ttir").read_text())
    at = {name: host.upload(np.load(folder / t["file"])) for name, t in case["tensors"].items()}

    def argument(arg):
        if arg["kind"] == "descriptor":
            return tdkit.Descriptor(at[arg["tensor"]], arg["shape"], arg["strides"], arg["padding"])
        return at[arg["tensor"]] if arg["kind"] == "pointer" else arg["value"]

    with host.waiting(0):
        kernel.launch(case["grid"], *map(argument, case["args"]), stream=host.queue)
    for name, tensor in case["tensors"].items():
        if tensor.get("output"):
            want = np.load(folder / tensor["expected"])
            got = as_floats(host.download(at[name], want))
            np.testing.assert_allclose(got, as_floats(want), tensor["rtol"], tensor["atol"])


# Asserts.

MARK = """func.func @NAME(%out: !td.ptr<i32>, %value: i32) {
  %zero = arith.constant 0 : i32
  %ok = arith.cmpi sge, %value, %zero : i32
  td.assert %ok, "NAME got a negative" : i1
  td.scatter %out, %value : !td.ptr<i32>
  return
}"""
FIRST, SECOND = MARK.replace("NAME", "first"), "\n" + MARK.replace("NAME", "second")
CELL = np.zeros(1, "i4")


def test_every_blocking_call_counts(host):
    with host.waiting(1):
        address = host.upload(CELL)
    with host.waiting(1):
        host.download(address, CELL)
    with host.waiting(1):
        host.device.synchronize(host.queue)
    with host.waiting(1):
        host.free(host.allocate(4))


def test_by_default_the_launch_waits_for_its_assert(host):
    kernel, out = host.load(FIRST), host.upload(CELL)
    with pytest.raises(tdkit.Error, match=r":4: .*first got a negative"):
        kernel.launch(1, out, -1, stream=host.queue)
    kernel.launch(1, out, 1, stream=host.queue)
    with host.waiting(2):  # For the kernel, and for the copy of its record.
        kernel.launch(1, out, 2, stream=host.queue)


def test_a_deferred_assert_is_reported_by_the_next_wait(host):
    first, second, out = host.load(FIRST), host.load(SECOND), host.upload(CELL)
    host.device.defer_asserts()
    with host.waiting(0):
        for value in range(70):  # More than a page of records.
            first.launch(1, out, value, stream=host.queue)
            second.launch(1, out, -1 if value == 68 else value, stream=host.queue)
        first.launch(1, out, -1, stream=host.queue)
    host.synchronize(host.queue)  # The host's own wait, after which it may unload a kernel.
    del second
    gc.collect()
    with pytest.raises(tdkit.Error, match=r":5: .*kernel 'second': second got") as raised:
        host.device.synchronize(host.queue)
    assert raised.value.status == "kernel_failed"

    with host.waiting(0):  # The failures are not reported again, from any page.
        for value in range(150):
            first.launch(1, out, value, stream=host.queue)
    assert host.download(out, CELL) == 149
    host.device.defer_asserts(False)
    with pytest.raises(tdkit.Error, match="first got"):
        first.launch(1, out, -1, stream=host.queue)


@on_gfx942
def test_a_deferred_failure_stays_on_its_stream(host):
    kernel, other = host.load(FIRST), host.stream()
    host.stack.callback(host.device._streams.clear)
    host.device.defer_asserts()
    kernel.launch(1, host.upload(CELL), -1, stream=other)
    kernel.launch(1, host.upload(CELL), 1, stream=host.queue)
    host.device.synchronize(host.queue)
    with pytest.raises(tdkit.Error, match="first got"):
        kernel.launch(1, host.upload(CELL), -1)  # Without a stream, nothing is deferred.
    with pytest.raises(tdkit.Error, match="first got"):
        host.device.synchronize()


def test_closing_the_device_reports_the_first_of_one_kernels_failures():
    second_assert = '%odd = arith.trunci %value : i32 to i1 td.assert %odd, "even" : i1 td.scatter'
    with contextlib.ExitStack() as stack:
        host = HipHost(stack)
        kernel, out = host.load(FIRST.replace("td.scatter", second_assert)), host.upload(CELL)
        host.device.defer_asserts()
        for value in 1, 2, -1:
            kernel.launch(1, out, value, stream=0)
        with pytest.raises(tdkit.Error, match=r":5: .*even"):
            host.device.close()


def test_the_cpu_reports_at_once_whatever_the_choice():
    with tdkit.Device() as device:
        device.defer_asserts()
        kernel = tdkit.Kernel(tdkit.compile(FIRST).output, device)
        with pytest.raises(tdkit.Error, match="first got"):
            kernel.launch(1, CELL.copy(), -1, stream=0)
        device.synchronize()


# Limits of the hardware.

COPY = """func.func @copy(%in: !td.ptr<i32>, %out: !td.ptr<i32>, %rows: i32, %a: i64, %b: i64) {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %one = arith.constant 1 : i64
  %four = arith.constant 4 : i64
  %program = td.program_id 0
  PROLOGUE
  %source = td.make_desc %in, [%rows, %c4], [%stride, %one] : !td.desc<4x4xi32>
  %target = td.make_desc %out, [%c4, %c4], [%four, %one] : !td.desc<4x4xi32>
  %x = td.load %source[%row, %c0] : !td.desc<4x4xi32>
  td.store %target[%c0, %c0], %x : !td.desc<4x4xi32>
  return
}"""
PRODUCT = "%stride = arith.muli %a, %b : i64 "
STRIDES = {
    "arguments": PRODUCT + "%row = arith.constant 0 : i32",
    "programs": PRODUCT + "%row = arith.muli %program, %c4 : i32",
}
BLOCK = np.arange(16, dtype="i4").reshape(4, 4)


@on_gfx942
@pytest.mark.parametrize("prologue", STRIDES.values(), ids=STRIDES)
def test_the_launch_checks_a_span(host, prologue):
    kernel = host.load(COPY.replace("PROLOGUE", prologue))
    source, out = host.upload(BLOCK), host.upload(0 * BLOCK)
    with host.waiting(0):
        for a, b in (2**15, 2**14), (-(2**15), 2**14), (2**62, 1):
            with pytest.raises(tdkit.Error, match=r":10: .*2 GiB.*wide-offsets=1") as raised:
                kernel.launch(2, source, out, 2, a, b, stream=host.queue)
            assert raised.value.status == "invalid_argument"
    assert not host.download(out, BLOCK).any()
    with host.waiting(0):
        kernel.launch(1, source, out, 1, 2**20, 2**20, stream=host.queue)  # One row spans nothing.
        kernel.launch(1, source, out, 4, 2, 2, stream=host.queue)
    assert (host.download(out, BLOCK) == BLOCK).all()


@on_gfx942
@pytest.mark.parametrize(
    "prologue",
    [
        "%row = arith.constant 0 : i32 %p = td.gather %out : !td.ptr<i32>"
        " %n = arith.extsi %p : i32 to i64 %stride = arith.muli %a, %n : i64",
        "%row = arith.constant 0 : i32 %n = arith.extsi %program : i32 to i64"
        " %stride = arith.muli %a, %n : i64",
    ],
    ids=["loaded", "later-program"],
)
def test_the_kernel_checks_a_span_that_the_launch_cannot(host, prologue):
    kernel, ones = host.load(COPY.replace("PROLOGUE", prologue), "waves=1"), BLOCK * 0 + 1
    with pytest.raises(tdkit.Error, match=r":10: .*2 GiB") as raised:
        kernel.launch(2, host.upload(ones), host.upload(ones), 4, 2**30, 0, stream=host.queue)
    assert raised.value.status == "kernel_failed"


@on_gfx942
def test_an_access_that_is_not_reached_refuses_nothing(host):
    source = COPY.replace(
        "PROLOGUE", STRIDES["arguments"] + " %on = arith.cmpi sgt, %b, %one : i64"
    )
    source = source.replace("%x =", "scf.if %on { %x =").replace("return", "} return")
    kernel, at = host.load(source), host.upload(BLOCK)
    with host.waiting(0):
        kernel.launch(1, at, at, 4, 2**40, 1, stream=host.queue)
        with pytest.raises(tdkit.Error, match="2 GiB"):
            kernel.launch(1, at, at, 4, 2**40, 2, stream=host.queue)


MULTIPLY = """func.func @multiply(%a: !td.desc<16x16xf16>, %c: !td.ptr<f32>, %stride: i64) {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %one = arith.constant 1 : i64
  %zeros = arith.constant dense<0.0> : tensor<16x16xf32>
  %x = td.load %a[%c0, %c0] : !td.desc<16x16xf16>
  %y = td.dot %x, %x, %zeros : tensor<16x16xf16>, tensor<16x16xf16> -> tensor<16x16xf32>
  %to = td.make_desc %c, [%c16, %c16], [%stride, %one] : !td.desc<16x16xf32>
  td.store %to[%c0, %c0], %y : !td.desc<16x16xf32>
  return
}"""


@on_ascend
def test_the_launch_checks_what_the_cube_needs(host):
    ones, product = np.ones((16, 16), "f2"), np.zeros((16, 16), "f4")
    kernel, a, c = host.load(MULTIPLY), host.upload(ones), host.upload(product)

    def launch(columns, padding, stride):
        factor = tdkit.Descriptor(a, (16, columns), (16, 1), padding)
        kernel.launch(1, factor, c, stride, stream=host.queue)

    with host.waiting(0):
        with pytest.raises(tdkit.Error, match=r":9: .*cannot run.*row stride of a stored product"):
            launch(16, "zero", 8)
        with pytest.raises(tdkit.Error, match=r":6: .*cannot run.*multiple of 32 bytes"):
            launch(15, "nan", 16)
        launch(15, "zero", 16)
        launch(16, "nan", 16)
    assert (host.download(c, product) == 16).all()


# Workspace.


def test_workspace_grows_and_is_used_again_without_a_wait(host):
    stream = c_void_p()
    call_runtime("td_stream_create", c_void_p(host.device.handle), byref(stream))
    host.stack.callback(RUNTIME.td_stream_destroy, stream)

    def take(size):
        address = c_void_p()
        call_runtime("td_stream_allocate", stream, c_size_t(size), byref(address))
        return address.value

    with host.waiting(0):
        small, beside = take(100), take(100)
        RUNTIME.td_stream_free(stream, c_void_p(small))
        large = take(1 << 20)
        assert len({small, beside, large}) == 3
        RUNTIME.td_stream_free(stream, c_void_p(large))
        assert [take(200), take(1 << 19)] == [small, large]


# The library.


def place(host, array):
    """A copy on the device, as `_kernels` takes a tensor."""
    strides = tuple(_buffers.strides_of(array))
    return host.upload(array), _buffers.dtype_of(array), 0, array.shape, strides


@pytest.mark.parametrize(
    "host", ["gfx942", pytest.param("ascend910b", marks=pytest.mark.slow)], indirect=True
)
@pytest.mark.parametrize("splits", [1, 2])
def test_gemm_never_waits(host, splits):
    a, b = kernels.small_integers((2, 150, 64), "f2"), kernels.small_integers((2, 64, 40), "f2")
    want = a.astype("f4") @ b
    fields = {"a": place(host, a), "b": place(host, b), "c": place(host, 0 * want)}
    library = _kernels.open_library(host.device.handle)
    with host.waiting(0):
        _kernels.gemm(library, fields | {"splits": splits}, host.device._stream(host.queue))
    np.testing.assert_array_equal(host.download(fields["c"][0], want), want)


class Attention:
    """Dense attention and its backward pass, on tensors that stay on the device."""

    def __init__(self, host, queries, keys, **options):
        self.host, self.options = host, options
        self.library = _kernels.open_library(host.device.handle)
        shapes = dict.fromkeys(("q", "out", "d_out", "d_q"), (1, 2, queries, 16))
        shapes |= dict.fromkeys(("k", "v", "d_k", "d_v"), (1, 2, keys, 16))
        self.arrays = {name: np.zeros(shape, "f2") for name, shape in shapes.items()}
        self.arrays["lse"] = np.zeros((1, 2, queries), "f4")
        if options.pop("masked", False):
            self.arrays["mask"] = np.tri(queries, keys, 3, "i1")[None, None]
        self.fields = {name: place(host, array) for name, array in self.arrays.items()}

    def fill(self, seed):
        rng = np.random.default_rng(seed)
        for name in "q", "k", "v", "d_out":
            self.arrays[name] = rng.standard_normal(self.arrays[name].shape).astype("f2")
            self.host.write(self.fields[name][0], self.arrays[name].tobytes())

    def queue(self):
        for function in _kernels.attention, _kernels.attention_backward:
            stream = self.host.device._stream(self.host.queue)
            function(self.library, self.fields | self.options, stream)

    def check(self):
        q, k, v, d_out = (self.arrays[name].astype("f8") for name in ("q", "k", "v", "d_out"))
        weights = np.exp(q @ k.mT / 4) * self.arrays.get("mask", 1)
        weights /= weights.sum(-1, keepdims=True)
        out = weights @ v
        d_scores = weights * (d_out @ v.mT - (d_out * out).sum(-1, keepdims=True)) / 4
        wanted = {"out": out, "d_q": d_scores @ k, "d_k": d_scores.mT @ q}
        for name, want in (wanted | {"d_v": weights.mT @ d_out}).items():
            got = self.host.download(self.fields[name][0], self.arrays[name])
            np.testing.assert_allclose(got, want, rtol=4e-3, atol=4e-3, err_msg=name)


@pytest.mark.parametrize(
    ("host", "options"),
    [
        ("gfx942", {}),
        ("gfx942", {"splits": 2}),
        pytest.param("gfx942", {"masked": True}, marks=pytest.mark.slow),
        *(
            pytest.param("ascend910b", options, marks=pytest.mark.slow)
            for options in ({}, {"splits": 2}, {"masked": True})
        ),
    ],
    ids=str,
    indirect=["host"],
)
def test_dense_attention_never_waits(host, options):
    # The second needs more workspace than the first, which is still queued.
    small, large = Attention(host, 40, 70, **options), Attention(host, 600, 70, **options)
    small.fill(0)
    large.fill(1)
    with host.waiting(0):
        small.queue()
        large.queue()
    small.check()
    large.check()


@on_gfx942
def test_graphs_of_attention_replay_side_by_side(host):
    eager, *captured = (Attention(host, 40, 70, splits=2) for _ in range(3))
    replays = [host.capture(host.queue, each.queue) for each in captured]
    streams = host.stream(), host.stream()
    for seed in 0, 3:
        for offset, each in enumerate((eager, *captured)):
            each.fill(seed + offset)
        # The simulator reports a race if any two of the three share workspace.
        with host.waiting(0):
            eager.queue()
            for replay, stream in zip(replays, streams, strict=True):
                replay(stream)
        for stream in streams:
            host.synchronize(stream)
        for each in eager, *captured:
            each.check()
        host.device._streams.clear()  # A graph outlives the td_stream_t that it was captured on.


@on_gfx942
def test_attention_with_lengths_waits_and_so_cannot_be_captured(host):
    attention = Attention(host, 40, 70)
    attention.fields["key_lengths"] = place(host, np.full(1, 70, "i4"))
    with pytest.raises(tdkit.Error, match="being captured"):
        host.capture(host.queue, attention.queue)
