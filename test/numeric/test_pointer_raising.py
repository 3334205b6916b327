"""Raised accesses must touch what the pointers would have, also where i32 offsets wrap around."""

import mmap

import numpy as np
import pytest

INT_MAX = 2**31 - 1
NO_RESERVE = 0x4000

# out[i] = data[middle + start + i * stride], with the sum in i32 and `middle` in i64.
STRIDED_COPY = """
!indices = tensor<8xi32>
!pointers = tensor<8x!td.ptr<i8>>
func.func @copy(%data: !td.ptr<i8>, %middle: i64, %start: i32, %stride: i32, %out: !td.ptr<i8>) {
  %lanes = td.range : !indices
  %strides = td.splat %stride : !indices
  %starts = td.splat %start : !indices
  %scaled = arith.muli %lanes, %strides : !indices
  %offsets = arith.addi %starts, %scaled : !indices
  %base = td.add_ptr %data, %middle : !td.ptr<i8>, i64
  %bases = td.splat %base : !pointers
  %from = td.add_ptr %bases, %offsets : !pointers, !indices
  %values = td.gather %from : !pointers
  %outs = td.splat %out : !pointers
  %to = td.add_ptr %outs, %lanes : !pointers, !indices
  td.scatter %to, %values : !pointers
  return
}"""


@pytest.mark.parametrize("settings", [(), ("disable=td-raise-pointers",)], ids=["raised", "plain"])
@pytest.mark.parametrize(
    ("start", "stride"),
    [
        (INT_MAX - 7, 1),
        (INT_MAX - 6, 1),
        (-INT_MAX + 6, -1),
        (-INT_MAX + 5, -1),
        (5, 2**28),
        (5, 2**29 + 1),
        (-5, -(2**30) - 1),
    ],
)
def test_offsets_wrap_as_the_kernel_says(machine, settings, start, stride):
    if machine.copies_host_memory:
        pytest.skip("the launch would copy 4 GiB")
    middle = 2**31
    sparse = mmap.mmap(-1, 2**32, flags=mmap.MAP_PRIVATE | NO_RESERVE)
    data, out = np.frombuffer(sparse, np.int8), np.zeros(8, np.int8)
    data[(middle + start + np.arange(8) * stride) % 2**32] = np.arange(1, 9)
    kernel = machine.load(STRIDED_COPY, *settings)  # Guard pages would copy it too.
    kernel.launch(1, data, middle, start, stride, out)
    assert out.tolist() == list(range(1, 9))


# out[i] = data[INDEX], where INDEX is computed from %i = start + i and %m.
REINDEXED_COPY = """
!indices = tensor<8xi32>
!pointers = tensor<8x!td.ptr<i32>>
func.func @copy(%data: !td.ptr<i32>, %limit: i32, %out: !td.ptr<i32>) {{
  %id = td.program_id 0
  %lanes = td.range : !indices
  %ids = td.splat %id : !indices
  %c10 = arith.constant dense<10> : !indices
  %c8 = arith.constant dense<8> : !indices
  %start = arith.subi %ids, %c10 : !indices
  %i = arith.addi %start, %lanes : !indices
  %m = td.splat %limit : !indices
  {index}
  %bases = td.splat %data : !pointers
  %centre = td.add_ptr %bases, %c10 : !pointers, !indices
  %from = td.add_ptr %centre, %index : !pointers, !indices
  %values = td.gather %from : !pointers
  %row = arith.muli %ids, %c8 : !indices
  %place = arith.addi %row, %lanes : !indices
  %outs = td.splat %out : !pointers
  %to = td.add_ptr %outs, %place : !pointers, !indices
  td.scatter %to, %values : !pointers
  return
}}"""
REINDEXINGS = {
    "remainder": ("%index = arith.remsi %i, %m : !indices", np.fmod),
    "quotient": ("%index = arith.divsi %i, %m : !indices", lambda i, m: np.trunc(i / m)),
    "minimum": ("%index = arith.minsi %i, %m : !indices", np.minimum),
    "maximum": ("%index = arith.maxsi %m, %i : !indices", np.maximum),
    "where": (
        "%c = arith.cmpi slt, %i, %m : !indices\n"
        "%index = arith.select %c, %i, %c8 : tensor<8xi1>, !indices",
        lambda i, m: np.where(i < m, i, 8),
    ),
}


@pytest.mark.parametrize("name", REINDEXINGS)
def test_indices_that_are_regular_in_most_blocks(machine, name):
    index, meaning = REINDEXINGS[name]
    source = REINDEXED_COPY.format(index=index)
    if machine.optimize:
        assert "not converted" not in machine.compile(source, "explain=1").report
    for limit in (3, 8, 13, -9):
        out = np.zeros((40, 8), np.int32)
        machine.run(source, 40, np.arange(-10, 40, dtype=np.int32), limit, out)
        np.testing.assert_array_equal(out, meaning(np.add.outer(range(-10, 30), range(8)), limit))
