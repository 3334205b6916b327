"""Arithmetic without a defined result gives some value, and the rest of the kernel still runs."""

import numpy as np
import pytest

USES_A_VALUE = """
!tile = tensor<8xi32>
func.func @use(%out: !td.ptr<i32>, %x: i32) {
  %zero = arith.constant 0 : i32
  %width = arith.constant 32 : i32
  %huge = arith.constant 1.0e30 : f32
  %any = EXPRESSION
  %range = td.range : !tile
  %indices = td.splat %any : !tile
  %taken = td.take %range[%indices] axis 0 : !tile, !tile -> !tile
  %base = td.splat %out : tensor<8x!td.ptr<i32>>
  %places = td.add_ptr %base, %range : tensor<8x!td.ptr<i32>>, !tile
  td.scatter %places, %taken : tensor<8x!td.ptr<i32>>
  %is_same = arith.cmpi eq, %any, %x : i32
  scf.if %is_same {
    td.scatter %out, %zero : !td.ptr<i32>
  }
  return
}"""
STEPS = """
func.func @steps(%out: !td.ptr<i32>, %end: i32, %step: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %zero to %end step %step : i32 {
    %old = td.atomic add relaxed %out, %one : !td.ptr<i32>
  }
  return
}"""


@pytest.mark.parametrize(
    "expression",
    [
        "arith.shli %x, %width : i32",
        "arith.shrsi %x, %width : i32",
        "arith.fptosi %huge : f32 to i32",
        "arith.divsi %x, %zero : i32",
        "arith.remui %x, %zero : i32",
    ],
)
def test_the_value_can_be_an_index_and_a_condition(machine, expression):
    out = np.full(8, -1, np.int32)
    machine.run(USES_A_VALUE.replace("EXPRESSION", expression), 1, out, 1234)
    assert set(out) <= set(range(8))


GUARDED_DIVISION = """
func.func @guarded(%out: !td.ptr<i32>, %x: i32, %y: i32) {
  %zero = arith.constant 0 : i32
  %is_zero = arith.cmpi eq, %y, %zero : i32
  %divided = arith.DIVISION %x, %y : i32
  %result = arith.select %is_zero, %x, %divided : i32
  td.scatter %out, %result : !td.ptr<i32>
  return
}"""


@pytest.mark.parametrize("division", ["divsi", "divui", "remsi", "remui"])
def test_a_division_does_not_prove_its_divisor_nonzero(machine, division):
    out = np.zeros(1, np.int32)
    machine.run(GUARDED_DIVISION.replace("DIVISION", division), 1, out, 1234, 0)
    assert out[0] == 1234


def test_a_loop_with_a_step_of_zero_ends(machine):
    out = np.zeros(1, np.int32)
    machine.run(STEPS, 1, out, 5, 0)
    assert 0 <= out[0] <= 5
