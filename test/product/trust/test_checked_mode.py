"""check=1: a stray access fails the launch and touches nothing; any other access is left alone."""

import subprocess

import numpy as np
import pytest

import tdkit
from harness.differential.generator import generate
from harness.differential.trial import run
from harness.machine import Machine
from harness.paths import CORPUS

COPY_BLOCK = """
func.func @copy(%from: !td.desc<4x8xf32> {td.name = "from"},
                %to: !td.desc<4x8xf32> {td.name = "to"}, %row: i32, %column: i32) {
  %block = td.load %from[%row, %column] : !td.desc<4x8xf32> loc("copy.py":11:0)
  td.store %to[%row, %column], %block : !td.desc<4x8xf32> loc("copy.py":12:0)
  return
}"""

# Does {access} through x + offsets[8 * program + i], where that offset is not -99.
THROUGH_POINTERS = """
func.func @k(%x: !td.ptr<i32> {{td.name = "x"}}, %offsets: !td.ptr<i32> {{td.name = "offsets"}}) {{
  %c8 = arith.constant 8 : i32
  %off = arith.constant dense<-99> : tensor<8xi32>
  %program = td.program_id 0
  %first = arith.muli %program, %c8 : i32
  %row = td.add_ptr %offsets, %first : !td.ptr<i32>, i32
  %rows = td.splat %row : tensor<8x!td.ptr<i32>>
  %range = td.range : tensor<8xi32>
  %from = td.add_ptr %rows, %range : tensor<8x!td.ptr<i32>>, tensor<8xi32>
  %v = td.gather %from : tensor<8x!td.ptr<i32>>
  %mask = arith.cmpi ne, %v, %off : tensor<8xi32>
  %xs = td.splat %x : tensor<8x!td.ptr<i32>>
  %p = td.add_ptr %xs, %v : tensor<8x!td.ptr<i32>>, tensor<8xi32>
  {access} : tensor<8x!td.ptr<i32>> loc("k.py":7:0)
  {then}
  return
}}"""
POINTER_ACCESSES = [
    ("load", "%r = td.gather %p, %mask", "td.scatter %from, %r : tensor<8x!td.ptr<i32>>"),
    ("store", "td.scatter %p, %v, %mask", ""),
    ("atomic update", "%r = td.atomic add relaxed %p, %v, %mask", ""),
    ("atomic update", "%r = td.atomic_cas relaxed %p, %v, %range", ""),
]

THROUGH_TABLE = """
func.func @k(%table: !td.ptr<i64>, %x: !td.ptr<i32>, %y: !td.ptr<i32>, %value: i32) {
  %address = td.gather %table : !td.ptr<i64>
  %p = td.ptr_cast %address : i64 -> !td.ptr<i32>
  td.scatter %p, %value : !td.ptr<i32>
  return
}"""


@pytest.fixture(params=[True, False], ids=["optimised", "O0"])
def checked(request):
    return lambda source: Machine("cpu", optimize=request.param).load(source, "check=1")


def fenced(count, dtype):
    """A buffer of zeros and the memory around it. To tdkit it is no view, so that is off limits."""
    memory = np.zeros(count + 128, dtype)
    return np.frombuffer(memoryview(memory[64:-64]).cast("B"), dtype), memory


def test_a_descriptor_fails_exactly_if_a_real_element_is_outside(checked):
    copy = checked(COPY_BLOCK)
    random = np.random.default_rng(0)
    verdicts = []
    for _ in range(600):
        shape, strides = random.integers(0, 10, 2), random.integers(-3, 9, 2)
        corner, start = random.integers(-5, 6, 2), random.integers(0, 20)
        index = np.indices((4, 8)).reshape(2, -1).T + corner
        touched = start + index[((index >= 0) & (index < shape)).all(axis=1)] @ strides
        to, memory = fenced(24, np.float32)
        ones = tdkit.Descriptor(np.ones(1, np.float32), (99, 99), (0, 0))
        arguments = ones, tdkit.Descriptor(to[start:], shape, strides), *map(int, corner)
        verdicts.append(((touched >= 0) & (touched < 24)).all())
        if verdicts[-1]:
            copy[1](*arguments)
            assert set(np.flatnonzero(memory) - 64) == set(touched)
        else:
            with pytest.raises(tdkit.Error, match=r"^copy.py:12: .*store outside .* of 'to'$"):
                copy[1](*arguments)
            assert not memory.any()
    assert 100 < sum(verdicts) < 500


@pytest.mark.parametrize("stride", [1 << 40, 1 << 61, (1 << 64) // 3 + 1, -(1 << 63)])
def test_a_stride_that_wraps_around_is_caught(checked, stride):
    x = np.zeros((4, 8), np.float32)
    with pytest.raises(tdkit.Error, match=r"^copy.py:11: .*load outside the buffer of 'from'"):
        checked(COPY_BLOCK)[1](tdkit.Descriptor(x, (4, 8), (stride, 1)), tdkit.Descriptor(x), 0, 0)


@pytest.mark.parametrize(("kind", "access", "then"), POINTER_ACCESSES)
def test_one_stray_pointer_is_reported_with_its_line_and_program(checked, kind, access, then):
    kernel = checked(THROUGH_POINTERS.format(access=access, then=then))
    for stray in -1, 24, 2**31 - 1:
        x, memory = fenced(24, np.int32)
        offsets = np.arange(24, dtype=np.int32)
        offsets[21] = stray
        with pytest.raises(tdkit.Error) as caught:
            kernel[3](x, offsets)
        assert caught.value.status == "kernel_failed"
        assert str(caught.value) == (
            "k.py:7: assertion failed in program (2, 0, 0) of kernel 'k': "
            f"{kind} outside the buffer of 'x'"
        )
        assert not memory[:64].any()
        assert not memory[64 + 16 :].any()
    offsets = np.arange(24, dtype=np.int32)
    offsets[21] = -99 if "%mask" in access else 23
    kernel[3](x, offsets)


def test_running_into_another_argument_is_stray_too(checked):
    kernel = checked(THROUGH_POINTERS.format(access="td.scatter %p, %v", then=""))
    memory = bytearray(64)
    x, offsets = (np.frombuffer(memory, np.int32, 8, start) for start in (0, 32))
    offsets[:] = 8
    with pytest.raises(tdkit.Error, match="store outside the buffer of 'x'"):
        kernel[1](x, offsets)


def test_a_loaded_address_may_lie_in_any_argument_but_nowhere_else(checked):
    x, y, other = (np.zeros(2, np.int32) for _ in range(3))
    kernel = checked(THROUGH_TABLE)
    kernel[1](np.array([y.ctypes.data + 4]), x, y, 5)
    assert y.tolist() == [0, 5]
    for address in other.ctypes.data, y.ctypes.data + 5, 0:
        with pytest.raises(tdkit.Error, match="store outside every buffer passed in"):
            kernel[1](np.array([address]), x, y, 6)
    assert y.tolist() == [0, 5]
    assert not other.any()


def test_a_bare_address_is_refused_and_null_has_no_elements(checked):
    x = np.zeros(2, np.int32)
    with pytest.raises(tdkit.Error, match=r"argument 1 .* needs the extent of the buffer"):
        checked(THROUGH_TABLE)[1](np.zeros(1, np.int64), x.ctypes.data, x, 1)
    with pytest.raises(tdkit.Error, match="load outside its argument's buffer"):
        checked(THROUGH_TABLE)[1](None, x, x, 1)


def test_the_extents_count_towards_the_argument_limit():
    pointers = ", ".join(f"%p{i}: !td.ptr<i8>" for i in range(171))
    with pytest.raises(tdkit.Error, match="513 slots; the limit is 512"):
        tdkit.compile(f"func.func @k({pointers}) {{ return }}", settings=["check=1"])


def test_td_run_reports_the_python_line():
    tensors = ["--arg", "random:1025"] * 2 + ["--arg", "random:1024", "--arg", "1025"]
    command = ["td-run", "--kernel", CORPUS / "vector_add" / "kernel.ttir", "--grid", "5"]
    done = subprocess.run([*command, *tensors, "--set", "check=1"], capture_output=True, text=True)
    source = (CORPUS / "vector_add" / "kernel.py").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "tl.store" in text)
    assert done.returncode == 1
    assert f"kernel.py:{line}: assertion failed in program (4, 0, 0)" in done.stderr
    assert "store outside the buffer of 'out'" in done.stderr


@pytest.mark.parametrize("case", sorted(CORPUS.glob("*/case.json")), ids=lambda p: p.parent.name)
def test_no_false_alarm_in_the_corpus(case):
    done = subprocess.run(["td-run", case, "--set", "check=1"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("seed", range(1000, 1020))
def test_no_false_alarm_in_random_kernels(seed, tmp_path):
    outcome = run(tmp_path, generate(seed), flags=["--set", "check=1"])
    assert outcome.verdict == "passed", outcome.report
