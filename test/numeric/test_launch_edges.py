"""Grids, threads and processes at their extremes, and launches that do not fit their kernel."""

import subprocess
import sys
import threading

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


def test_a_tile_of_a_megabyte_needs_no_large_stack():
    source = """
    !acc = tensor<512x512xf32>
    func.func @product(%a: !td.desc<512x16xf32>, %b: !td.desc<16x512xf32>,
                       %c: !td.desc<512x512xf32>, %depth: i32) {
      %zero = arith.constant 0 : i32
      %step = arith.constant 16 : i32
      %none = arith.constant dense<0.0> : !acc
      %sum = scf.for %k = %zero to %depth step %step iter_args(%acc = %none) -> !acc : i32 {
        %x = td.load %a[%zero, %k] : !td.desc<512x16xf32>
        %y = td.load %b[%k, %zero] : !td.desc<16x512xf32>
        %next = td.dot %x, %y, %acc : tensor<512x16xf32>, tensor<16x512xf32> -> !acc
        scf.yield %next : !acc
      }
      td.store %c[%zero, %zero], %sum : !td.desc<512x512xf32>
      return
    }"""
    generator = np.random.default_rng(20)
    a, b = (generator.integers(-3, 4, shape).astype(np.float32) for shape in [(512, 40), (40, 512)])
    c = np.zeros((512, 512), np.float32)

    def compile_and_launch():
        tdkit.compile(source).load().launch(1, *map(tdkit.Descriptor, (a, b, c)), 40)

    usual = threading.stack_size(256 << 10)
    thread = threading.Thread(target=compile_and_launch)
    thread.start()
    threading.stack_size(usual)
    thread.join()
    np.testing.assert_array_equal(c, a @ b)


def test_launches_work_on_both_sides_of_a_fork():
    script = f"""
import os, numpy as np, tdkit
device = tdkit.Device(threads=3)

def launch():
    runs = np.zeros(4096, np.int32)
    tdkit.Kernel(tdkit.compile({COUNT_RUNS!r}).output, device).launch(4096, runs)
    return (runs == np.arange(1, 4097)).all()

assert launch()
child = os.fork()
if child == 0:
    os._exit(0 if launch() else 1)
assert launch()
assert os.waitpid(child, 0)[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize(
    ("args", "message"),
    [((), "1 argument"), ((np.zeros(1, np.int32), 3), "1 argument"), ((np.zeros(1),), "runs.*i32")],
    ids=["too few", "too many", "wrong dtype"],
)
def test_arguments_that_do_not_fit_are_refused(machine, args, message):
    with pytest.raises(tdkit.Error, match=message):
        machine.run(COUNT_RUNS, 1, *args)
