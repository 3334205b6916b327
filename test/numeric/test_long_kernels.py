"""Very long kernels are compiled differently, to keep compile time linear, and give the same."""

import numpy as np
import pytest

import tdkit

TILE, DESC = "tensor<64xi32>", "!td.desc<64xi32>"

# Each takes %x{i} to %x{j}.
ARITHMETIC = f"""
  %k{{i}} = arith.constant dense<{{j}}> : {TILE}
  %square{{i}} = arith.muli %x{{i}}, %x{{i}} : {TILE}
  %mixed{{i}} = arith.xori %square{{i}}, %k{{i}} : {TILE}
  %x{{j}} = arith.subi %mixed{{i}}, %x{{i}} : {TILE}"""

BRANCH = f"""
  %k{{i}} = arith.constant {{j}} : i32
  %is_due{{i}} = arith.cmpi slt, %k{{i}}, %trip : i32
  %x{{j}} = scf.if %is_due{{i}} -> {TILE} {{{{
    %block = td.load %data[%k{{i}}] : {DESC}
    %difference = arith.subi %block, %x{{i}} : {TILE}
    scf.yield %difference : {TILE}
  }}}} else {{{{
    scf.yield %x{{i}} : {TILE}
  }}}}"""


def arithmetic(x, step, trip, data):
    return ((x * x) ^ step) - x


def branch(x, step, trip, data):
    return np.pad(data, (0, 64))[step : step + 64] - x if step < trip else x


def loop_around(body, count):
    return f"""func.func @k(%data: {DESC}, %out: {DESC}, %end: i32) {{
      %c0 = arith.constant 0 : i32
      %c40 = arith.constant 40 : i32
      %first = td.load %data[%c0] : {DESC}
      %last = scf.for %trip = %c0 to %end step %c40 iter_args(%x0 = %first) -> {TILE} : i32 {{
        {body}
        scf.yield %x{count} : {TILE}
      }}
      td.store %out[%c0], %last : {DESC}
      return }}"""


@pytest.mark.parametrize(
    ("text", "reference", "count"),
    [(BRANCH, branch, 70), (ARITHMETIC, arithmetic, 3400), (ARITHMETIC, arithmetic, 11500)],
    ids=["many blocks", "one block", "a block too long for a short branch"],
)
@pytest.mark.sampled(3, "cpu-O0", "ascend910b")
def test_a_long_loop_body(machine, text, reference, count):
    source = loop_around("".join(text.format(i=i, j=i + 1) for i in range(count)), count)
    data = np.random.default_rng(0).integers(-1000, 1000, 100, dtype=np.int32)
    out = np.zeros(64, np.int32)
    machine.run(source, 1, tdkit.Descriptor(data), tdkit.Descriptor(out), 81)
    expected = data[:64]
    for trip in range(0, 81, 40):
        for step in range(1, count + 1):
            expected = reference(expected, step, trip, data)
    np.testing.assert_array_equal(out, expected)
