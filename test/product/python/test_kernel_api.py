"""Compiling and launching from Python, without Triton."""

import functools
import gc
import json
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest

import tdkit

TARGETS = ["cpu", "gfx942", "ascend910b"]

# Copies 16 elements a program from a descriptor, plus `bias`, to `count` elements at `out`.
SOURCE = """
func.func @add(%in: !td.desc<16xf32> {td.name = "in"}, %out: !td.ptr<f32> {td.name = "out"},
               %count: i32 {td.name = "count"}, %bias: f32 {td.name = "bias"}) {
  %unit = arith.constant 1 : i64
  %block = arith.constant 16 : i32
  %program = td.program_id 0
  %start = arith.muli %program, %block : i32
  %x = td.load %in[%start] : !td.desc<16xf32>
  %biases = td.splat %bias : tensor<16xf32>
  %y = arith.addf %x, %biases : tensor<16xf32>
  %to = td.make_desc %out, [%count], [%unit] : !td.desc<16xf32>
  td.store %to[%start], %y : !td.desc<16xf32>
  return
}
"""


@functools.cache
def kernel_for(target):
    return tdkit.compile(SOURCE, target=target).load(simulate=target != "cpu")


def floats(count):
    return np.arange(count, dtype=np.float32)


@pytest.mark.parametrize("target", TARGETS)
def test_views_of_one_array_with_nan_padding(target):
    memory = floats(64)
    source = tdkit.Descriptor(memory[1:21], padding="nan")
    kernel_for(target)[2](source, memory[33:], np.int64(22), np.float32(0.5))
    expected = floats(64)
    expected[33:55] = [*(floats(20) + 1.5), np.nan, np.nan]
    np.testing.assert_array_equal(memory, expected)


@pytest.mark.parametrize("target", TARGETS)
def test_read_only_and_empty_arrays(target):
    source, out = np.frombuffer(floats(4).tobytes(), np.float32), np.zeros(4, np.float32)
    kernel_for(target)[1](tdkit.Descriptor(source), out, 4, 1)
    assert out.tolist() == [1, 2, 3, 4]
    kernel_for(target)[1](tdkit.Descriptor(floats(0), strides=[1]), out, 4, 7)
    assert out.tolist() == [7] * 4


@pytest.mark.parametrize("target", TARGETS[1:])
def test_a_simulator_estimates_cycles(target):
    kernel_for(target)[1](tdkit.Descriptor(floats(4)), floats(4), 4, 0)
    assert kernel_for(target).device.counters()["cycles"] > 0


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (0, floats(4), r"argument 0 \('in'\) of kernel 'add': expected a descriptor"),
        (0, tdkit.Descriptor(floats(4).reshape(2, 2)), "expected rank 1, got 2"),
        (0, tdkit.Descriptor(floats(4), [4], [1, 1]), "an integer extent and stride for each"),
        (1, np.zeros(4), "expected f32 elements, got f64"),
        (1, np.zeros(4, np.complex64), "argument 1 .* no complex64 elements"),
        (1, np.zeros(4, ">f4"), "no >f4 elements"),
        (1, [0.0] * 4, "expected a tensor"),
        (2, 4.0, r"\('count'\).*expected an integer"),
        (2, 2**40, "does not fit i32"),
        (2, 2**70, "an integer that fits"),
        (2, floats(4), "expected a scalar"),
        (3, "1", "expected a number"),
    ],
)
def test_a_wrong_argument_is_named(place, value, message):
    out = floats(4)
    args = [tdkit.Descriptor(floats(4)), out, 4, 1.0]
    args[place] = value
    with pytest.raises(tdkit.Error, match=message) as caught:
        kernel_for("cpu")[1](*args)
    assert caught.value.status == "invalid_argument"
    np.testing.assert_array_equal(out, floats(4))


@pytest.mark.parametrize("target", TARGETS)
def test_a_failed_assert_is_located_and_then_forgotten(target):
    source = """
    func.func @check(%bad: i32) {
      %program = td.program_id 0
      %fine = arith.cmpi ne, %program, %bad : i32
      td.assert %fine, "not this one" : i1 loc("model.py":7:1)
      return
    }"""
    kernel = tdkit.compile(source, target=target).load(simulate=target != "cpu")
    with pytest.raises(tdkit.Error, match=r"model.py:7: .*\(2, 0, 0\).*not this one") as caught:
        kernel[4](2)
    assert caught.value.status == "kernel_failed"
    kernel[4](-1)


@pytest.mark.parametrize("piece", [1, 3, 1000])
def test_nothing_runs_after_a_failed_assert_in_a_long_kernel(piece):
    steps = "".join(
        f"""%k{i} = arith.constant {i} : i32
        %fine{i} = arith.cmpi ne, %k{i}, %bad : i32
        td.assert %fine{i}, "step {i}" : i1
        td.scatter %last, %k{i} : !td.ptr<i32>\n"""
        for i in range(12)
    )
    source = f"func.func @steps(%last: !td.ptr<i32>, %bad: i32) {{ {steps} return }}"
    kernel, last = tdkit.compile(source, settings=[f"piece={piece}"]).load(), np.zeros(1, np.int32)
    for bad in range(1, 12):
        with pytest.raises(tdkit.Error, match=f"step {bad}"):
            kernel[1](last, bad)
        assert last[0] == bad - 1
    kernel[1](last, -1)
    assert last[0] == 11


def test_a_wrong_count_or_grid_is_refused():
    with pytest.raises(tdkit.Error, match="takes 4 arguments, got 100"):
        kernel_for("cpu")[1](*range(100))
    with pytest.raises(tdkit.Error, match="1 to 3 axes"):
        kernel_for("cpu")[1, 1, 1, 1]()


def test_an_error_names_the_file_and_survives_pickling(tmp_path):
    path = tmp_path / "bad.mlir"
    path.write_text("\nnonsense")
    with pytest.raises(tdkit.Error, match=r"bad\.mlir:2") as caught:
        tdkit.compile(path)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(tdkit.Error, match="not a tdkit artifact") as caught:
        tdkit.Kernel(b"junk")
    assert pickle.loads(pickle.dumps(caught.value)).status == "bad_artifact"


def test_closing_a_device_writes_its_trace_and_ends_its_kernels(tmp_path):
    args = tdkit.Descriptor(floats(4)), floats(4), 4, 0
    gc.collect()
    loaded = Path("/proc/self/maps").read_text().count("tdkit-kernel")
    with tdkit.Device(threads=3, trace=tmp_path / "trace.json") as device:
        kernel = tdkit.Kernel(tdkit.compile(SOURCE).output, device)
        kernel[5](*args)
        assert device.concurrency == 3
    assert Path("/proc/self/maps").read_text().count("tdkit-kernel") == loaded
    events = json.loads((tmp_path / "trace.json").read_text())
    assert sum(event["name"] == "add" for event in events) == 6
    with pytest.raises(tdkit.Error, match="closed"):
        kernel[5](*args)


def test_a_program_may_wait_for_a_later_one():
    source = """
    func.func @barrier(%arrivals: !td.ptr<i32>) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %all = td.num_programs 0
      %earlier = td.atomic add acq_rel %arrivals, %one : !td.ptr<i32>
      scf.while : () -> () {
        %arrived = td.atomic or acq_rel %arrivals, %zero : !td.ptr<i32>
        %waiting = arith.cmpi slt, %arrived, %all : i32
        scf.condition(%waiting)
      } do {
        scf.yield
      }
      return
    }"""
    kernel = tdkit.Kernel(tdkit.compile(source).output, tdkit.Device(threads=2))
    for already in [2] * 20 + [0]:  # Launches that look short, then one that must be shared.
        arrivals = np.array([already], np.int32)
        launch = threading.Thread(target=kernel[2], args=[arrivals], daemon=True)
        launch.start()
        launch.join(20)
        assert arrivals[0] == already + 2


def test_python_runs_while_a_kernel_does():
    # The kernel raises flags[0], then waits for flags[1]. It gives up after 2^31 reads.
    source = """
    func.func @handshake(%flags: !td.ptr<i32>) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %reply = td.add_ptr %flags, %one : !td.ptr<i32>, i32
      %old = td.atomic xchg acq_rel %flags, %one : !td.ptr<i32>
      %tries = scf.while (%count = %one) : (i32) -> i32 {
        %seen = td.atomic or acq_rel %reply, %zero : !td.ptr<i32>
        %waiting = arith.cmpi eq, %seen, %zero : i32
        %patient = arith.cmpi sgt, %count, %zero : i32
        %again = arith.andi %waiting, %patient : i1
        scf.condition(%again) %count : i32
      } do {
      ^bb0(%count: i32):
        %next = arith.addi %count, %one : i32
        scf.yield %next : i32
      }
      td.scatter %flags, %tries : !td.ptr<i32>
      return
    }"""
    flags = np.zeros(2, np.int32)
    kernel = tdkit.compile(source).load()
    thread = threading.Thread(target=kernel[1], args=[flags])
    thread.start()
    while not flags[0] and thread.is_alive():
        pass
    flags[1] = 1
    thread.join()
    assert flags[0] > 0


def test_importing_loads_no_framework_and_no_llvm(python):
    script = """
import sys, tdkit
print([name for name in ("numpy", "torch", "triton") if name in sys.modules])
print("libLLVM" in open("/proc/self/maps").read())
"""
    assert python(script).split() == ["[]", "False"]


def test_kernels_share_pytorch_s_threads_except_after_a_fork(python):
    script = f"""
import numpy, os, pathlib, tdkit
kernel = tdkit.compile({SOURCE!r}).load()
import torch

def launch():
    count = 1 << 20  # A launch of microseconds would stay on the caller.
    out = numpy.zeros(count, "f")
    kernel[count // 16](tdkit.Descriptor(numpy.ones(count, "f")), out, count, 1)
    names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    print(kernel.device.concurrency, names.count("tdkit-worker\\n"), set(out.tolist()), flush=True)

for threads in 1, 3:
    torch.set_num_threads(threads)
    launch()
if os.fork() == 0:
    launch()
    os._exit(0)
os.wait()
"""
    assert python(script).splitlines() == ["1 0 {2.0}", "3 0 {2.0}", "3 2 {2.0}"]
