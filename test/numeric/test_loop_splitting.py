"""A split loop must run the same iterations with the same masks, whatever its bounds."""

import itertools

import numpy as np
import pytest

INT_MAX, INT_MIN = 2**31 - 1, -(2**31)

# Adds up 8-element blocks of `data` at `scale * k - origin`, where `low <= k + lane < high`.
# Doubling the sum in each iteration makes it depend on their order.
WINDOWED_SUM = """
!tile = tensor<8xi32>
func.func @sum(%data: !td.ptr<i32>, %out: !td.ptr<i32>, %cases: !td.ptr<i32>) {{
  %id = td.program_id 0
  %c0 = arith.constant 0 : i32
  %c8 = arith.constant 8 : i32
  %size = arith.constant 40 : i32
  %scale = arith.constant {scale} : i32
  %unit = arith.constant 1 : i64
  %row = arith.muli %id, %c8 : i32
  %case = td.add_ptr %cases, %row : !td.ptr<i32>, i32
  {fields}
  %desc = td.make_desc %data, [%size], [%unit] : !td.desc<8xi32>
  %zeros = arith.constant dense<0> : !tile
  %lanes = td.range : !tile
  %lows = td.splat %low : !tile
  %highs = td.splat %high : !tile
  %total = scf.for %k = %from to %to step %step iter_args(%sum = %zeros) -> !tile : i32 {{
    %scaled = arith.muli %k, %scale : i32
    %offset = arith.subi %scaled, %origin : i32
    %block = td.load %desc[%offset] : !td.desc<8xi32>
    %first = td.splat %k : !tile
    %index = arith.addi %first, %lanes : !tile
    %above = arith.cmpi sge, %index, %lows : !tile
    %below = arith.cmpi slt, %index, %highs : !tile
    %inside = arith.andi %above, %below : tensor<8xi1>
    %kept = arith.select %inside, %block, %zeros : tensor<8xi1>, !tile
    %twice = arith.addi %sum, %sum : !tile
    %next = arith.addi %twice, %kept : !tile
    scf.yield %next : !tile
  }}
  %target = td.add_ptr %out, %row : !td.ptr<i32>, i32
  %result = td.make_desc %target, [%c8], [%unit] : !td.desc<8xi32>
  td.store %result[%c0], %total : !td.desc<8xi32>
  return
}}"""
FIELDS = "".join(
    f"""
  %at_{name} = arith.constant {place} : i32
  %p_{name} = td.add_ptr %case, %at_{name} : !td.ptr<i32>, i32
  %{name} = td.gather %p_{name} : !td.ptr<i32>"""
    for place, name in enumerate(["from", "to", "step", "low", "high", "origin"])
)


def wrap(number):
    return (number - INT_MIN) % 2**32 + INT_MIN


def cases(scale):
    """Empty, short and long loops around zero, and at both ends of i32 where the lanes wrap."""
    for centre, start, length, step, low, high in itertools.product(
        [0, INT_MAX - 26, INT_MIN + 9], [-9, 0, 3], [-4, 0, 1, 21], [1, 3], [-9, 5], [2, 26]
    ):
        first = centre + start
        end, origin = max(first + length, INT_MIN), wrap(scale * centre - 20 * (scale < 0))
        yield first, end, step, centre + low, centre + high, origin, 0, 0


def reference(data, scale, first, end, step, low, high, origin):
    total = np.zeros(8, np.int64)
    for k in range(first, end, step):
        places, index = wrap(scale * k - origin) + np.arange(8), wrap(k + np.arange(8))
        real = (places >= 0) & (places < len(data)) & (index >= low) & (index < high)
        total = 2 * total + np.where(real, data[places.clip(0, len(data) - 1)], 0)
    return wrap(total)


@pytest.mark.parametrize("scale", [1, 3, -2])
def test_any_bounds_and_step(machine, scale):
    source = WINDOWED_SUM.format(scale=scale, fields=FIELDS)
    if machine.optimize:
        assert "head, interior and tail" in machine.compile(source, "explain=1").report
    data, table = np.arange(1, 41, dtype=np.int32), list(cases(scale))
    out = np.zeros((len(table), 8), np.int32)
    machine.run(source, len(table), data, out, np.array(table, np.int32))
    np.testing.assert_array_equal(out, [reference(data, scale, *case[:6]) for case in table])
