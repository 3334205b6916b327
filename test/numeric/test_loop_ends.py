"""A loop runs the right trips, also where its index ends within a step of its type's end."""

import numpy as np
import pytest

import tdkit

TRIPS = """
  %c0 = arith.constant 0 : !int
  %c1 = arith.constant 1 : !int
  %count, %last = scf.for %k = %from to %to step %step
      iter_args(%n = %c0, %seen = %c0) -> (!int, !int) : !int {
    %square = arith.muli %n, %n : !int
    %more = arith.addi %square, %c1 : !int
    scf.yield %more, %k : !int, !int
  }
"""
IN_A_KERNEL = """
func.func @loop(%froms: !td.ptr<!int>, %tos: !td.ptr<!int>, %steps: !td.ptr<!int>) {
  %id = td.program_id 0
  %at_from = td.add_ptr %froms, %id : !td.ptr<!int>, i32
  %at_to = td.add_ptr %tos, %id : !td.ptr<!int>, i32
  %at_step = td.add_ptr %steps, %id : !td.ptr<!int>, i32
  %from = td.gather %at_from : !td.ptr<!int>
  %to = td.gather %at_to : !td.ptr<!int>
  %step = td.gather %at_step : !td.ptr<!int>
  TRIPS
  td.scatter %at_from, %count : !td.ptr<!int>
  td.scatter %at_to, %last : !td.ptr<!int>
  return
}"""
IN_A_MAP = """
!tile = tensor<8x!int>
!block = !td.desc<8x!int>
func.func @loop(%froms: !block, %tos: !block, %steps: !block) {
  %first = arith.constant 0 : i32
  %a = td.load %froms[%first] : !block
  %b = td.load %tos[%first] : !block
  %c = td.load %steps[%first] : !block
  %counts, %lasts = td.map %a, %b, %c : !tile, !tile, !tile -> !tile, !tile {
  ^bb0(%from: !int, %to: !int, %step: !int):
    TRIPS
    td.yield %count, %last : !int, !int
  }
  td.store %froms[%first], %counts : !block
  td.store %tos[%first], %lasts : !block
  return
}"""


def ranges(limits):
    low, high = int(limits.min), int(limits.max)
    return [
        range(high - 9, high, 4),
        range(high - 8, high, 4),
        range(high - 1, high, high),
        range(0, high, high // 2),
        range(low, high, high),
        range(high, high, 2),
        range(low, low + 9, 4),
        range(-1, high, high // 2 + 1),
    ]


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.int64])
@pytest.mark.parametrize("kernel", [IN_A_KERNEL, IN_A_MAP], ids=["kernel", "map"])
def test_the_last_step_does_not_wrap_around(machine, kernel, dtype):
    loops = ranges(np.iinfo(dtype))
    source = kernel.replace("TRIPS", TRIPS).replace("!int", f"i{np.iinfo(dtype).bits}")
    arrays = [
        np.array([getattr(r, end) for r in loops], dtype) for end in ("start", "stop", "step")
    ]
    if kernel is IN_A_MAP:
        machine.run(source, 1, *(tdkit.Descriptor(array, [8], [1]) for array in arrays))
    else:
        machine.run(source, len(loops), *arrays)
    assert arrays[0].tolist() == [[0, 1, 2, 5][len(r)] for r in loops]
    assert arrays[1].tolist() == [r[-1] if r else 0 for r in loops]


# Sums rows `from`, `from + step`, ... through a pointer that the loop carries, and says where that
# pointer ended. Rows past the last do not exist, so prefetching one of them is a fault.
SUM_ROWS = """
func.func @sum(%rows: !td.ptr<f32>, %out: !td.ptr<f32>, %end: !td.ptr<i64>,
               %from: i32, %to: i32, %step: i32) {
  %c0 = arith.constant 0 : i32
  %c64 = arith.constant 64 : i32
  %one = arith.constant 1 : i64
  %zeros = arith.constant dense<0.0> : tensor<64xf32>
  %r:2 = scf.for %i = %from to %to step %step iter_args(%sum = %zeros, %p = %rows)
      -> (tensor<64xf32>, !td.ptr<f32>) : i32 {
    %desc = td.make_desc %p, [%c64], [%one] : !td.desc<64xf32>
    %row = td.load %desc[%c0] : !td.desc<64xf32>
    %twice = arith.addf %sum, %sum : tensor<64xf32>
    %next = arith.addf %twice, %row : tensor<64xf32>
    %q = td.add_ptr %p, %c64 : !td.ptr<f32>, i32
    scf.yield %next, %q : tensor<64xf32>, !td.ptr<f32>
  }
  %desc = td.make_desc %out, [%c64], [%one] : !td.desc<64xf32>
  td.store %desc[%c0], %r#0 : !td.desc<64xf32>
  %first = td.ptr_cast %rows : !td.ptr<f32> -> i64
  %last = td.ptr_cast %r#1 : !td.ptr<f32> -> i64
  %bytes = arith.subi %last, %first : i64
  td.scatter %end, %bytes : !td.ptr<i64>
  return
}
"""


LARGEST = 2**31 - 1


@pytest.mark.parametrize("stages", [1, 2, 4])
@pytest.mark.parametrize(
    "bounds",
    [
        (0, 0, 1),
        (5, -5, 1),
        (0, 1, 1),
        (-3, 1, 2),
        (0, 3, 1),
        (1, 20, 3),
        (LARGEST - 4, LARGEST, 2),
    ],
)
def test_prefetching_holds_for_any_trip_count(machine, bounds, stages):
    trips = len(range(*bounds))
    rows = np.random.default_rng(0).integers(0, 9, (max(trips, 1), 64)).astype("f4")
    out, end = np.ones(64, "f4"), np.ones(1, "i8")
    machine.tuned(gfx942=f"stages={stages}").run(SUM_ROWS, (1,), rows, out, end, *bounds)
    np.testing.assert_array_equal(out, 2.0 ** np.arange(trips)[::-1] @ rows[:trips])
    assert end[0] == 256 * trips
