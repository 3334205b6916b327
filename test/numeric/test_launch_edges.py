"""Grids at their extremes, and launches that do not fit their kernel."""

import numpy as np
import pytest

import tdkit

COUNT_RUNS = """
func.func @count(%runs: !td.ptr<i32> {td.name = "runs"}) {
  %one = arith.constant 1 : i32
  %x = td.program_id 0
  %y = td.program_id 1
  %width = td.num_programs 0
  %row = arith.muli %y, %width : i32
  %index = arith.addi %row, %x : i32
  %mark = arith.addi %index, %one : i32
  %own = td.add_ptr %runs, %index : !td.ptr<i32>, i32
  %before = td.gather %own : !td.ptr<i32>
  %after = arith.addi %before, %mark : i32
  td.scatter %own, %after : !td.ptr<i32>
  return
}"""


def test_an_empty_grid_touches_nothing(machine):
    runs = np.zeros(4, np.int32)
    for grid in [(1,), (0,), (4, 0, 1)]:
        machine.run(COUNT_RUNS, grid, runs)
    assert runs.tolist() == [1, 0, 0, 0]


def test_each_of_65536_programs_runs_once(machine):
    runs = np.zeros(65536, np.int32)
    machine.run(COUNT_RUNS, (8192, 8), runs)
    np.testing.assert_array_equal(runs, np.arange(1, 65537))


@pytest.mark.parametrize(
    ("args", "message"),
    [((), "1 argument"), ((np.zeros(1, np.int32), 3), "1 argument"), ((np.zeros(1),), "runs.*i32")],
    ids=["too few", "too many", "wrong dtype"],
)
def test_arguments_that_do_not_fit_are_refused(machine, args, message):
    with pytest.raises(tdkit.Error, match=message):
        machine.run(COUNT_RUNS, 1, *args)
