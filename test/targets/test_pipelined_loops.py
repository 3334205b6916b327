"""Software pipelining, which both device targets use, on loops that end near their type's end."""

import subprocess

import numpy as np
import pytest

import tdkit
from harness.machine import Machine

# Both device targets pipeline this loop. Each trip reads the next tile of `tiles`.
PIPELINED = """
!half = tensor<16x16xf16>
!sum = tensor<16x16xf32>
func.func @loop(%tiles: !td.ptr<f16>, %out: !td.desc<16x16xf32>, %from: !int, %to: !int) {
  %step = arith.constant 1 : !int
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %c256 = arith.constant 256 : i32
  %row = arith.constant 16 : i64
  %one = arith.constant 1 : i64
  %zeros = arith.constant dense<0.0> : !sum
  %r:2 = scf.for %k = %from to %to step %step iter_args(%sum = %zeros, %p = %tiles)
      -> (!sum, !td.ptr<f16>) : !int {
    %desc = td.make_desc %p, [%c16, %c16], [%row, %one] : !td.desc<16x16xf16>
    %x = td.load %desc[%c0, %c0] : !td.desc<16x16xf16>
    %square = td.dot %x, %x, %zeros : !half, !half -> !sum
    %twice = arith.addf %square, %square : !sum
    %y = arith.truncf %twice : !sum to !half
    %next = td.dot %y, %x, %sum : !half, !half -> !sum
    %q = td.add_ptr %p, %c256 : !td.ptr<f16>, i32
    scf.yield %next, %q : !sum, !td.ptr<f16>
  }
  td.store %out[%c0, %c0], %r#0 : !td.desc<16x16xf32>
  return
}"""


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize(
    ("target", "depth"),
    [("gfx942", "stages=2"), ("gfx942", "stages=4"), ("ascend910b", "lookahead=2")],
)
def test_a_pipelined_loop_of_any_length_runs(target, depth, dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    source = PIPELINED.replace("!int", f"i{np.iinfo(dtype).bits}")
    assert "ahead" in Machine(target).compile(source, depth, "explain=1").report
    kernel = Machine(target).load(source, depth, "explain=1")
    tiles = np.random.default_rng(0).integers(-1, 2, (6, 16, 16)).astype("f2")
    out = np.zeros((16, 16), "f4")
    for first, count in (low, 6), (high - 5, 5), (-1, 2), (high, 0):
        kernel[1](tiles, tdkit.Descriptor(out), first, first + count)
        x = tiles[:count].astype("f4")
        np.testing.assert_array_equal(out, (2 * x @ x @ x).sum(0))
    # No simulator could finish these. One that starts as it should runs off the end of the tiles.
    for first, end in (0, high), (-1, high), (low, 1), (low, high - 1), (low, high):
        with pytest.raises(tdkit.Error) as raised:
            kernel[1](tiles, tdkit.Descriptor(out), first, end)
        assert raised.value.status == "device_error"


# Counts the trips in the first stage and in the last, and keeps the last index.
STAGED = """
func.func @loop(%early: !td.ptr<i64>, %late: !td.ptr<i64>, %last: !td.ptr<i32>,
                %from: i32, %to: i32) {
  %step = arith.constant 1 : i32
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %r:3 = scf.for %k = %from to %to step %step iter_args(%a = %c0, %b = %c0, %seen = %from)
      -> (i64, i64, i32) : i32 {
    %next_a = arith.addi %a, %c1 : i64
    %next_b = arith.addi %b, %c1 {td.stage = 3} : i64
    %next_seen = arith.maxsi %seen, %k {td.stage = 3} : i32
    scf.yield %next_a, %next_b, %next_seen : i64, i64, i32
  } FORM
  td.scatter %early, %r#0 : !td.ptr<i64>
  td.scatter %late, %r#1 : !td.ptr<i64>
  td.scatter %last, %r#2 : !td.ptr<i32>
  return
}"""


@pytest.mark.slow
@pytest.mark.parametrize("form", ["", "{td.peel}"], ids=["guarded", "peeled"])
def test_the_longest_pipelined_loop_ends_where_it_should(form):
    command = ["td-opt", "--td-pipeline-loops"]
    source = subprocess.check_output(command, input=STAGED.replace("FORM", form), text=True)
    early, late, last = np.zeros(1, "i8"), np.zeros(1, "i8"), np.zeros(1, "i4")
    Machine("cpu").load(source)[1](early, late, last, -(2**31), 2**31 - 1)
    assert (early, late, last) == (2**32 - 1, 2**32 - 1, 2**31 - 2)
