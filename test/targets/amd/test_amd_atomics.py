"""Atomic sums of 16-bit floats go in aligned pairs where they can, and singly elsewhere."""

import ml_dtypes
import numpy as np
import pytest

import tdkit
from harness.machine import Machine

ADD_ROWS = """
!i = tensor<8x128xi32>
!x = tensor<8x128xTYPE>
!p = tensor<8x128x!td.ptr<TYPE>>
func.func @add(%x: !td.ptr<TYPE>, %out: !td.ptr<TYPE>, %first: i32, %stride: i32, %n: i32) {
  %rows = td.range : tensor<8xi32>
  %column_of_rows = td.reshape %rows : tensor<8xi32> -> tensor<8x1xi32>
  %row = td.broadcast %column_of_rows : tensor<8x1xi32> -> !i
  %columns = td.range : tensor<128xi32>
  %row_of_columns = td.reshape %columns : tensor<128xi32> -> tensor<1x128xi32>
  %column = td.broadcast %row_of_columns : tensor<1x128xi32> -> !i
  %flat = td.range : tensor<1024xi32>
  %index = td.reshape %flat : tensor<1024xi32> -> !i
  %xs = td.splat %x : !p
  %from = td.add_ptr %xs, %index : !p, !i
  %values = td.gather %from : !p
  %strides = td.splat %stride : !i
  %starts = arith.muli %row, %strides : !i
  %offsets = arith.addi %starts, %column : !i
  %origin = td.add_ptr %out, %first : !td.ptr<TYPE>, i32
  %origins = td.splat %origin : !p
  %to = td.add_ptr %origins, %offsets : !p, !i
  %ends = td.splat %n : !i
  %mask = arith.cmpi slt, %column, %ends : !i
  %old = td.atomic add relaxed %to, %values, %mask : !p
  ENDING
  return
}"""
# An atomic whose result is unused becomes a block access, and the other keeps its pointers.
ENDINGS = {"block": "", "pointers": "td.scatter %from, %old, %mask : !p"}


@pytest.mark.parametrize("form", ENDINGS)
@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_rows_at_any_alignment(name, dtype, form):
    source = ADD_ROWS.replace("TYPE", name).replace("ENDING", ENDINGS[form])
    device = tdkit.Device("gfx942", simulate=True)
    kernel = tdkit.Kernel(Machine("gfx942").compile(source).output, device)

    def cycles(first, stride, n):
        x, out = np.random.default_rng(0).integers(-9, 9, (2, 16, 128)).astype(dtype)
        wanted_x, wanted = x.copy(), out.copy()
        places = first + stride * np.arange(8)[:, None] + np.arange(n)
        wanted.ravel()[places] += x[:8, :n]
        if form == "pointers":
            wanted_x[:8, :n] = out.ravel()[places]
        kernel.launch(1, x, out, first, stride, n)
        assert (x.tobytes(), out.tobytes()) == (wanted_x.tobytes(), wanted.tobytes())
        return device.counters()["cycles"]

    singly = [cycles(1, 128, 128), cycles(0, 129, 128), cycles(0, 128, 127)]
    assert 2 * max(cycles(0, 128, 128), cycles(2, 130, 90)) < max(singly)
