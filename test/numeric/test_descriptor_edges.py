"""Accesses at and beyond the edges of a tensor, where similar compilers have gone wrong."""

import mmap

import ml_dtypes
import numpy as np
import pytest

import tdkit


def one_to_eight():
    return np.arange(1, 9, dtype=np.float32)


def test_a_store_drops_the_columns_past_the_shape(machine):
    source = """
    func.func @fill(%d: !td.desc<2x8xi32>) {
      %zero = arith.constant 0 : i32
      %ones = arith.constant dense<1> : tensor<2x8xi32>
      td.store %d[%zero, %zero], %ones : !td.desc<2x8xi32>
      return
    }"""
    buffer = np.full((2, 8), 7, np.int32)
    machine.run(source, 1, tdkit.Descriptor(buffer, shape=(2, 5)))
    assert buffer.tolist() == [[1, 1, 1, 1, 1, 7, 7, 7]] * 2


COPY_EIGHT = """
func.func @copy(%from: !td.desc<8xf32>, %from_offset: i32, %to: !td.desc<8xf32>, %to_offset: i32) {
  %x = td.load %from[%from_offset] : !td.desc<8xf32>
  td.store %to[%to_offset], %x : !td.desc<8xf32>
  return
}"""
FAR_OFFSETS = [-8, 8, -(2**31), 2**31 - 1, 2**31 - 4]


@pytest.mark.parametrize(
    ("offset", "want"),
    [(-4, [0, 0, 0, 0, 1, 2, 3, 4]), (5, [6, 7, 8, 0, 0, 0, 0, 0])]
    + [(offset, [0] * 8) for offset in FAR_OFFSETS],
)
def test_a_load_pads_at_both_ends(machine, offset, want):
    out = np.full(8, -1, np.float32)
    machine.run(COPY_EIGHT, 1, tdkit.Descriptor(one_to_eight()), offset, tdkit.Descriptor(out), 0)
    assert out.tolist() == want


@pytest.mark.parametrize(
    ("offset", "want"),
    [(-4, [5, 6, 7, 8, 0, 0, 0, 0]), (5, [0, 0, 0, 0, 0, 1, 2, 3])]
    + [(offset, [0] * 8) for offset in FAR_OFFSETS],
)
def test_a_store_clips_at_both_ends(machine, offset, want):
    out = np.zeros(8, np.float32)
    machine.run(COPY_EIGHT, 1, tdkit.Descriptor(one_to_eight()), 0, tdkit.Descriptor(out), offset)
    assert out.tolist() == want


@pytest.mark.parametrize("extent", [0, 3])
def test_padding_is_chosen_at_launch(machine, extent):
    out = np.zeros(8, np.float32)
    padded = tdkit.Descriptor(one_to_eight(), shape=(extent,), padding="nan")
    machine.run(COPY_EIGHT, 1, padded, 0, tdkit.Descriptor(out), 0)
    np.testing.assert_array_equal(out, [1, 2, 3][:extent] + [np.nan] * (8 - extent))


@pytest.mark.parametrize(("plane", "want"), [(1, 9), (2, 0), (-1, 0)])
def test_an_axis_of_block_size_one_is_checked(machine, plane, want):
    source = """
    func.func @plane(%from: !td.desc<1x8x8xf32>, %plane: i32, %to: !td.desc<8x8xf32>) {
      %zero = arith.constant 0 : i32
      %block = td.load %from[%plane, %zero, %zero] : !td.desc<1x8x8xf32>
      %matrix = td.reshape %block : tensor<1x8x8xf32> -> tensor<8x8xf32>
      td.store %to[%zero, %zero], %matrix : !td.desc<8x8xf32>
      return
    }"""
    nines, out = np.full((4, 8, 8), 9, np.float32), np.full((8, 8), -1, np.float32)
    machine.run(source, 1, tdkit.Descriptor(nines[1:3]), plane, tdkit.Descriptor(out))
    np.testing.assert_array_equal(out, want)


GRAM_MATRIX = """
func.func @gram(%a: !td.ptr<bf16>, %columns: i32, %out: !td.desc<16x16xf32>) {
  %zero = arith.constant 0 : i32
  %rows = arith.constant 16 : i32
  %step = arith.constant 64 : i32
  %one = arith.constant 1 : i64
  %none = arith.constant dense<0.0> : tensor<16x16xf32>
  %stride = arith.extsi %columns : i32 to i64
  %d = td.make_desc %a, [%rows, %columns], [%stride, %one] : !td.desc<16x64xbf16>
  %sum = scf.for %k = %zero to %columns step %step iter_args(%acc = %none) -> tensor<16x16xf32>
      : i32 {
    %x = td.load %d[%zero, %k] : !td.desc<16x64xbf16>
    %t = td.transpose %x order [1, 0] : tensor<16x64xbf16> -> tensor<64x16xbf16>
    %next = td.dot %x, %t, %acc : tensor<16x64xbf16>, tensor<64x16xbf16> -> tensor<16x16xf32>
    scf.yield %next : tensor<16x16xf32>
  }
  td.store %out[%zero, %zero], %sum : !td.desc<16x16xf32>
  return
}"""


def test_a_dot_reads_rows_of_1022_bytes(machine):
    a = np.random.default_rng(4).integers(-3, 4, (16, 511))
    out = np.zeros((16, 16), np.float32)
    machine.run(GRAM_MATRIX, 1, a.astype(ml_dtypes.bfloat16), 511, tdkit.Descriptor(out))
    np.testing.assert_array_equal(out, a @ a.T)


def test_a_bf16_dot_of_ones(machine):
    out = np.zeros((16, 16), np.float32)
    machine.run(GRAM_MATRIX, 1, np.ones((16, 16), ml_dtypes.bfloat16), 16, tdkit.Descriptor(out))
    np.testing.assert_array_equal(out, 16)


def test_addresses_are_64_bits_wide(machine):
    if machine.copies_host_memory:
        pytest.skip("the launch would copy 4 GiB")
    source = """
    func.func @row(%from: !td.desc<1x8xf16>, %row: i32, %to: !td.desc<1x8xf16>) {
      %zero = arith.constant 0 : i32
      %x = td.load %from[%row, %zero] : !td.desc<1x8xf16>
      td.store %to[%zero, %zero], %x : !td.desc<1x8xf16>
      return
    }"""
    no_reserve = 0x4000
    sparse = mmap.mmap(-1, 32769 * 65536 * 2, flags=mmap.MAP_PRIVATE | no_reserve)
    huge = np.frombuffer(sparse, np.float16).reshape(32769, 65536)
    huge[32768, :8] = one_to_eight()
    out = np.zeros((1, 8), np.float16)
    kernel = machine.load(source)
    kernel.launch(1, tdkit.Descriptor(huge), 32768, tdkit.Descriptor(out))
    np.testing.assert_array_equal(out[0], one_to_eight())


@pytest.mark.parametrize("style", ["descriptors", "masked"])
@pytest.mark.parametrize(
    ("check", "want"),
    [("", [1, 2, 3, 4, 5, 6, 7, 8]), ("{boundaryCheck = array<i32: 0>}", [1, 2, 3, 4, 5, 0, 0, 0])],
    ids=["unchecked", "checked"],
)
def test_a_block_pointer_checks_only_the_bounds_asked_for(machine, style, check, want):
    source = """
    !block = tensor<8xf32>
    tt.func @copy(%from: !tt.ptr<f32>, %to: !tt.ptr<f32>) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i64
      %five = arith.constant 5 : i64
      %p = tt.make_tensor_ptr %from, [%five], [%one], [%zero] {order = array<i32: 0>} : <!block>
      %q = tt.make_tensor_ptr %to, [%five], [%one], [%zero] {order = array<i32: 0>} : <!block>
      %x = tt.load %p CHECK : !tt.ptr<!block>
      tt.store %q, %x : !tt.ptr<!block>
      tt.return
    }""".replace("CHECK", check)
    out = np.full(8, -1, np.float32)
    machine.run(source, 1, one_to_eight(), out, settings=(f"block-pointers={style}",))
    assert out.tolist() == want


@pytest.mark.parametrize("settings", [(), ("disable=td-raise-pointers",)], ids=["raised", "not"])
def test_an_upper_mask_says_nothing_of_negative_offsets(machine, settings):
    source = """
    !pointers = tensor<8x!tt.ptr<f32>>
    tt.func @copy(%from: !tt.ptr<f32>, %first: i32, %end: i32, %to: !tt.ptr<f32>) {
      %range = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32>
      %firsts = tt.splat %first : i32 -> tensor<8xi32>
      %ends = tt.splat %end : i32 -> tensor<8xi32>
      %offsets = arith.addi %firsts, %range : tensor<8xi32>
      %mask = arith.cmpi slt, %offsets, %ends : tensor<8xi32>
      %other = arith.constant dense<-1.0> : tensor<8xf32>
      %froms = tt.splat %from : !tt.ptr<f32> -> !pointers
      %p = tt.addptr %froms, %offsets : !pointers, tensor<8xi32>
      %x = tt.load %p, %mask, %other : !pointers
      %tos = tt.splat %to : !tt.ptr<f32> -> !pointers
      %q = tt.addptr %tos, %range : !pointers, tensor<8xi32>
      tt.store %q, %x : !pointers
      tt.return
    }"""
    out = np.zeros(8, np.float32)
    machine.run(source, 1, one_to_eight()[2:], -2, 4, out, settings=settings)
    assert out.tolist() == [1, 2, 3, 4, 5, 6, -1, -1]


def test_a_short_row_is_padded_to_its_end(machine):
    source = """
    func.func @copy(%from: !td.ptr<i8>, %to: !td.desc<64xi8>) {
      %zero = arith.constant 0 : i32
      %five = arith.constant 5 : i32
      %one = arith.constant 1 : i64
      %d = td.make_desc %from, [%five], [%one] : !td.desc<64xi8>
      %x = td.load %d[%zero] : !td.desc<64xi8>
      td.store %to[%zero], %x : !td.desc<64xi8>
      return
    }"""
    out = np.full(64, 9, np.int8)
    machine.run(source, 1, np.ones(64, np.int8), tdkit.Descriptor(out))
    assert out.tolist() == [1] * 5 + [0] * 59


COPY_BLOCK = """
func.func @copy(%source: !td.desc<8x16xf16>, %target: !td.desc<8x16xf16>, %column: i32) {
  %c0 = arith.constant 0 : i32
  %x = td.load %source[%c0, %column] : !td.desc<8x16xf16>
  td.store %target[%c0, %c0], %x : !td.desc<8x16xf16>
  return
}
"""


@pytest.mark.parametrize("padding", ["zero", "nan"])
@pytest.mark.parametrize(
    ("columns", "column", "step"), [(16, 0, 1), (13, 0, 1), (16, -3, 1), (8, 0, 2)]
)
def test_rows_that_are_short_shifted_or_strided(machine, columns, column, step, padding):
    source = np.arange(1, 1 + 7 * 16, dtype="f2").reshape(7, 16)[:, : columns * step : step]
    whole = np.full((8, 32), -1, "f2")
    target = whole[:, : 15 * step : step]
    descriptors = tdkit.Descriptor(source, padding=padding), tdkit.Descriptor(target)
    # With one wave, each lane of gfx942 tries to access two elements at once.
    machine.tuned(gfx942="waves=1").run(COPY_BLOCK, (1,), *descriptors, column)
    want = np.full((8, 32), 0 if padding == "zero" else np.nan, "f2")
    want[:7, -column : columns - column] = source
    np.testing.assert_array_equal(target, want[:, :15])
    assert (whole == -1).sum() == whole.size - target.size


def test_a_negative_stride(machine):
    source = """
    func.func @copy(%in: !td.ptr<i32>, %stride: i64, %to: !td.desc<4x4xi32>) {
      %zero = arith.constant 0 : i32
      %three = arith.constant 3 : i32
      %four = arith.constant 4 : i32
      %one = arith.constant 1 : i64
      %from = td.make_desc %in, [%three, %four], [%stride, %one] : !td.desc<4x4xi32>
      %x = td.load %from[%zero, %zero] : !td.desc<4x4xi32>
      td.store %to[%zero, %zero], %x : !td.desc<4x4xi32>
      return
    }"""
    out = np.full((4, 4), -1, np.int32)
    machine.run(source, 1, np.arange(12, dtype=np.int32)[8:], -4, tdkit.Descriptor(out))
    assert out[:, 0].tolist() == [8, 4, 0, 0]
