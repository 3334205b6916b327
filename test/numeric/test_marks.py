"""A kernel's text cannot tell the optimiser something false through the passes' own marks."""

import re

import numpy as np
import pytest

import tdkit
from harness.paths import CORPUS, ROOT

# Were the index a multiple of 16, as `n` is, the mask would always be true.
WINDOW_SUMS = """
func.func @sums(%x: !td.ptr<f32>, %out: !td.ptr<f32>, %from: i32,
                %n: i32 {td.divisibility = 16 : i32}) {
  %c1 = arith.constant 1 : i32
  %zeros = arith.constant dense<0.0> : tensor<16xf32>
  %range = td.range : tensor<16xi32>
  %xs = td.splat %x : tensor<16x!td.ptr<f32>>
  %ns = td.splat %n : tensor<16xi32>
  %sums = scf.for %i = %from to %n step %c1 iter_args(%sum = %zeros) -> tensor<16xf32> : i32 {
    %is = td.splat %i : tensor<16xi32>
    %at = arith.addi %is, %range : tensor<16xi32>
    %mask = arith.cmpi slt, %at, %ns : tensor<16xi32>
    %pointers = td.add_ptr %xs, %at : tensor<16x!td.ptr<f32>>, tensor<16xi32>
    %window = td.gather %pointers, %mask, %zeros : tensor<16x!td.ptr<f32>>
    %more = arith.addf %sum, %window : tensor<16xf32>
    scf.yield %more : tensor<16xf32>
  } {td.divisibility = 16 : i32}
  %outs = td.splat %out : tensor<16x!td.ptr<f32>>
  %places = td.add_ptr %outs, %range : tensor<16x!td.ptr<f32>>, tensor<16xi32>
  td.scatter %places, %sums : tensor<16x!td.ptr<f32>>
  return
}
"""


def test_a_loop_cannot_claim_a_divisibility(machine):
    out = np.zeros(16, "f4")
    machine.run(WINDOW_SUMS, 1, np.ones(64, "f4"), out, 0, 32)
    assert out.tolist() == [32 - i for i in range(16)]


def test_a_parameter_s_divisibility_is_still_checked(machine):
    with pytest.raises(tdkit.Error, match="a multiple of 16, got 33"):
        machine.run(WINDOW_SUMS, 1, np.ones(64, "f4"), np.zeros(16, "f4"), 0, 33)


@pytest.mark.parametrize(("promise", "checked"), [(2**32, 2**30), (2**32 + 64, 64)])
def test_a_divisibility_beyond_32_bits_is_checked_as_far_as_it_is_used(machine, promise, checked):
    source = WINDOW_SUMS.replace("16 : i32})", f"{promise} : i64}})")
    with pytest.raises(tdkit.Error, match=f"a multiple of {checked}, got 33"):
        machine.run(source, 1, np.ones(64, "f4"), np.zeros(16, "f4"), 0, 33)


EXAMPLES = {"FLAG": "unit", "BOOL": "true", "INT": "1", "INTS": "array<i32: 0, 2>", "LIST": "[]"}
ROWS = re.findall(r'(?m)^MARK\(\w+, "(.*)", (\w+), PASS', (ROOT / "dialect/marks.def").read_text())
INTERNAL = ", ".join(f"{name} = {EXAMPLES[value]}" for name, value in ROWS)


@pytest.mark.parametrize("dialect", ["tt", "td"])
def test_no_internal_mark_changes_the_code(machine, dialect):
    plain = (CORPUS / "splitk_matmul" / "kernel.ttir").read_text()
    if dialect == "td":
        plain = tdkit.compile(plain, stage="td").text
    ops = r"(?m)^(.* = (?:arith\.(?!constant)\w+|t[td]\.(?:dot|splat|broadcast)) [^{:\n]*) :"
    marked, count = re.subn(ops, rf"\1 {{{INTERNAL}}} :", plain)
    marked = marked.replace("arith.constant ", f"arith.constant {{{INTERNAL}}} ")
    assert count > 0
    assert "cpu.fused" in INTERNAL
    stage = "pto" if machine.target == "ascend910b" else "llvm"
    assert machine.compile(marked, stage=stage).text == machine.compile(plain, stage=stage).text
