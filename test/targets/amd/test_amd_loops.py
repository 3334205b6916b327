"""Prefetching, the order of programs and the reach of addresses on gfx942."""

import mmap

import numpy as np
import pytest

import tdkit
from harness.machine import Machine

GFX942 = Machine("gfx942")


# Run-time strides may wrap around, so each of these loads gets a guard and a fallback.
ONE_MORE_ROW = """
    %c{i} = arith.constant {i} : i32
    %slot{i} = arith.addi %k, %c{i} : i32
    %entry{i} = td.add_ptr %table, %slot{i} : !td.ptr<i32>, i32
    %row{i} = td.gather %entry{i} : !td.ptr<i32>
    %first{i} = td.splat %row{i} : !ints
    %index{i} = arith.addi %first{i}, %lanes : !ints
    %offsets{i} = arith.muli %index{i}, %strides : !ints
    %at{i} = td.add_ptr %bases, %offsets{i} : !pointers, !ints
    %x{i} = td.gather %at{i} : !pointers
    %sum{next} = arith.addi %sum{i}, %x{i} : !ints"""
GUARDED_LOADS = """
!ints = tensor<16xi32>
!pointers = tensor<16x!td.ptr<i32>>
func.func @sum(%data: !td.ptr<i32>, %table: !td.ptr<i32>, %out: !td.desc<16xi32>,
               %stride: i32, %trips: i32) {{
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %zeros = arith.constant dense<0> : !ints
  %lanes = td.range : !ints
  %strides = td.splat %stride : !ints
  %bases = td.splat %data : !pointers
  %total = scf.for %k = %zero to %trips step %one iter_args(%sum0 = %zeros) -> !ints : i32 {{{rows}
    scf.yield %sum{count} : !ints
  }}
  td.store %out[%zero], %total : !td.desc<16xi32>
  return
}}"""


@pytest.mark.parametrize("count", [2, 5, 8])
def test_prefetching_guarded_loads_that_depend_on_loads(count):
    rows = "".join(ONE_MORE_ROW.format(i=i, next=i + 1) for i in range(count))
    source = GUARDED_LOADS.format(rows=rows, count=count)
    report = GFX942.compile(source, "explain=1").report
    assert "guarded" in report
    assert "ahead" in report
    data, out = np.arange(100, dtype="i4") ** 2, np.zeros(16, "i4")
    table = np.arange(12, 0, -1, dtype="i4")
    GFX942.run(source, 1, data, table, tdkit.Descriptor(out), 3, 4)
    want = sum(data[3 * (table[k + i] + np.arange(16))] for k in range(4) for i in range(count))
    np.testing.assert_array_equal(out, want)


TAKE_TURNS = """
func.func @turns(%counter: !td.ptr<i32>, %turns: !td.ptr<i32>) {
  %one = arith.constant 1 : i32
  %x = td.program_id 0
  %y = td.program_id 1
  %z = td.program_id 2
  %width = td.num_programs 0
  %height = td.num_programs 1
  %0 = arith.muli %z, %height : i32
  %1 = arith.addi %0, %y : i32
  %2 = arith.muli %1, %width : i32
  %3 = arith.addi %2, %x : i32
  %own = td.add_ptr %turns, %3 : !td.ptr<i32>, i32
  %turn = td.atomic add relaxed %counter, %one : !td.ptr<i32>
  td.scatter %own, %turn : !td.ptr<i32>
  return
}
"""


def turns_of(grid, *settings):
    """When each program ran, on a simulator that takes workgroups one at a time."""
    turns = np.full(grid[::-1], -1, "i4")
    device = tdkit.Device("gfx942", simulate=True, threads=1)
    kernel = tdkit.Kernel(GFX942.compile(TAKE_TURNS, "waves=1", *settings).output, device)
    kernel[grid](np.zeros(1, "i4"), turns)
    return turns


@pytest.mark.parametrize("grid", [(1, 1, 1), (5, 1, 1), (7, 5, 3)])
def test_reordered_programs_all_run_once(grid):
    turns = turns_of(grid, "chiplet-order=1", "panel=3")
    assert sorted(turns.ravel()) == list(range(turns.size))


def test_neighbours_share_a_chiplet():
    assert (turns_of((24, 1, 1), "chiplet-order=1") % 8).ravel().tolist() == sorted([*range(8)] * 3)


def test_a_panel_runs_through_every_row():
    assert turns_of((3, 2, 1), "panel=2").tolist() == [[[0, 1, 4], [2, 3, 5]]]


COPY_ROWS = """
func.func @copy(%in: !td.ptr<i32>, %out: !td.ptr<i32>, %rows: i32, %stride: i64) {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %one = arith.constant 1 : i64
  %four = arith.constant 4 : i64
  %source = td.make_desc %in, [%rows, %c4], [%stride, %one] : !td.desc<4x4xi32>
  %target = td.make_desc %out, [%c4, %c4], [%four, %one] : !td.desc<4x4xi32>
  %x = td.load %source[%c0, %c0] : !td.desc<4x4xi32>
  td.store %target[%c0, %c0], %x : !td.desc<4x4xi32>
  return
}
"""


def copy_rows(source, rows, stride, *settings):
    out = np.full((4, 4), -1, "i4")
    GFX942.run(COPY_ROWS, (1,), source, out, rows, stride, settings=settings)
    return out[:, 0].tolist()


def test_a_block_that_spans_more_than_a_buffer_can():
    stride = 2**30
    sparse = np.frombuffer(mmap.mmap(-1, 4 * stride + 16), "i4")
    sparse[::stride] = 5, 6
    assert copy_rows(sparse, 1, stride) == [5, 0, 0, 0]
    assert copy_rows(sparse, 2, stride, "wide-offsets=1") == [5, 6, 0, 0]
    with pytest.raises(tdkit.Error, match=r":9.*spans 2 GiB.*wide-offsets=1"):
        copy_rows(sparse, 2, stride)
