"""Gathers and scatters that are contiguous in runs, wherever those begin and end."""

import numpy as np
import pytest

import tdkit
from harness import lookups

DTYPES = {"i8": np.int8, "f16": np.float16, "f32": np.float32, "i64": np.int64}


@pytest.mark.parametrize("element", DTYPES)
def test_rows_from_a_table(machine, element):
    launch = machine.load(lookups.move_rows_source(element))[1]
    for first, end in (0, 128), (0, 88), (0, 91), (3, 91), (70, 128), (0, 5):
        lookups.move_rows(lambda *args: machine.guarded(launch, *args), DTYPES[element], first, end)


def test_paged_keys(machine):
    launch = machine.load(lookups.PAGED_KEYS)[1]
    for length in 128, 77, 1:
        lookups.score_paged_keys(lambda *args: machine.guarded(launch, *args), length)


def test_rows_cut_by_a_division(machine):
    launch = machine.load(lookups.PACK_ROWS)[1]
    for first, n in (0, 256), (1, 256), (0, 100), (99, 101), (0, 9), (0, 3), (0, 1):
        lookups.pack_rows(lambda *args: machine.guarded(launch, *args), first, n)


# The index wraps around from 127 to -128 in the middle of the tile.
WRAPPING = """
!p = tensor<1024x!td.ptr<f32>>
func.func @wrap(%x: !td.ptr<f32>, %out: !td.desc<1024xf32>, %first: i32) {
  %zero = arith.constant 0 : i32
  %half = arith.constant 128 : i32
  %range = td.range : tensor<1024xi32>
  %firsts = td.splat %first : tensor<1024xi32>
  %i = arith.addi %firsts, %range : tensor<1024xi32>
  %byte = arith.trunci %i : tensor<1024xi32> to tensor<1024xi8>
  %offset = arith.extsi %byte : tensor<1024xi8> to tensor<1024xi32>
  %middle = td.add_ptr %x, %half : !td.ptr<f32>, i32
  %xs = td.splat %middle : !p
  %p = td.add_ptr %xs, %offset : !p, tensor<1024xi32>
  %y = td.gather %p : !p
  td.store %out[%zero], %y : !td.desc<1024xf32>
  return
}"""


@pytest.mark.parametrize("first", [0, 1, 126])
def test_a_run_ends_where_its_index_wraps_around(machine, first):
    x, out = np.arange(256, dtype=np.float32), np.zeros(1024, np.float32)
    machine.run(WRAPPING, 1, x, tdkit.Descriptor(out), first)
    np.testing.assert_array_equal(out, (first + np.arange(1024) + 128) % 256)


def test_rows_added_to_one_slot(machine):
    source = lookups.move_rows_source("f32").replace(
        "td.scatter %to, %x, %goes_on", "%old = td.atomic add relaxed %to, %x, %goes_on"
    )
    table, out = np.arange(32 * 91, dtype=np.float32), np.zeros((3, 91), np.float32)
    ids = np.arange(32, dtype=np.int32)
    machine.run(source, 1, table, out, *map(tdkit.Descriptor, (ids, ids % 3)), 91, 0, 91)
    np.testing.assert_array_equal(out, [table.reshape(32, 91)[i::3].sum(0) for i in range(3)])


LOAD_ROWS = """
func.func @pick(%table: !td.desc<1x64xf32>, %ids: !td.desc<16xi32>, %out: !td.desc<16x64xf32>) {
  %zero = arith.constant 0 : i32
  %rows = td.load %ids[%zero] : !td.desc<16xi32>
  %x = td.load_rows %table[%rows, %zero] : !td.desc<1x64xf32>, tensor<16xi32> -> tensor<16x64xf32>
  td.store %out[%zero, %zero], %x : !td.desc<16x64xf32>
  return
}"""


@pytest.mark.parametrize("stride", [1, 2])
def test_the_last_stride_from_the_host_is_only_likely_to_be_one(machine, stride):
    table = np.arange(20 * 128, dtype=np.float32).reshape(20, 128)[:, : 64 * stride : stride]
    ids, out = np.arange(19, 3, -1, dtype=np.int32), np.zeros((16, 64), np.float32)
    machine.run(LOAD_ROWS, 1, *map(tdkit.Descriptor, (table, ids, out)))
    np.testing.assert_array_equal(out, table[ids])
