"""Kernels of several steps, with tiles and chains that strain a target's buffers."""

import numpy as np
import pytest

import tdkit
from harness.kernels import matmul, small_integers

BEYOND_LDS = pytest.mark.refused(gfx942="bytes of LDS")


@pytest.mark.parametrize(
    ("element", "result", "dtypes", "block"),
    [
        ("i8", "i32", (np.int8, np.int32), (24, 40, 33)),
        pytest.param("f16", "f32", (np.float16, np.float32), (128, 272, 256), marks=BEYOND_LDS),
        pytest.param("f32", "f32", (np.float32, np.float32), (256, 128, 256), marks=BEYOND_LDS),
    ],
    ids=["odd sizes", "all of Ascend's L0C", "beyond L0C"],
)
def test_a_carried_sum_of_any_size_and_trip_count(machine, element, result, dtypes, block):
    m, k, n = block
    source = matmul(element, result, *block)
    a = small_integers((m - 1, 2 * k + 3), dtypes[0])
    b = small_integers((2 * k + 3, n - 2), dtypes[0], 1)
    for depth in (0, a.shape[1]):
        c = small_integers((m - 1, n - 2), dtypes[1])
        want = c + a[:, :depth].astype(np.float64) @ b[:depth].astype(np.float64)
        machine.run(source, 1, *map(tdkit.Descriptor, (a, b, c)), depth)
        np.testing.assert_array_equal(c, want)


def test_a_reduction_may_steer_a_dot_of_what_was_stored(machine):
    """Squares a matrix in memory until its largest element reaches 1000."""
    source = """
    !t = tensor<16x16xf32>
    func.func @power(%d: !td.desc<16x16xf32>) {
      %zero = arith.constant 0 : i32
      %limit = arith.constant 1000.0 : f32
      %none = arith.constant dense<0.0> : !t
      scf.while : () -> () {
        %x = td.load %d[%zero, %zero] : !td.desc<16x16xf32>
        %flat = td.reshape %x : !t -> tensor<256xf32>
        %most = td.reduce %flat axis 0 : tensor<256xf32> -> f32 {
        ^bb0(%a: f32, %b: f32):
          %c = arith.maximumf %a, %b : f32
          td.yield %c : f32
        }
        %small = arith.cmpf olt, %most, %limit : f32
        scf.condition(%small)
      } do {
        %x = td.load %d[%zero, %zero] : !td.desc<16x16xf32>
        %square = td.dot %x, %x, %none : !t, !t -> !t
        td.store %d[%zero, %zero], %square : !td.desc<16x16xf32>
        scf.yield
      }
      return
    }"""
    x = np.triu(np.ones((16, 16), np.float32))
    want = np.linalg.matrix_power(x, 8)
    assert np.linalg.matrix_power(x, 4).max() < 1000 < want.max()
    machine.run(source, 1, tdkit.Descriptor(x))
    np.testing.assert_array_equal(x, want)


def test_many_independent_dots(machine):
    """More than Ascend's rings have slots."""
    count = 18
    steps = "".join(
        f"""
      %k{i} = arith.constant dense<{i}.0> : !t
      %x{i} = arith.addf %x, %k{i} : !t
      %p{i} = td.dot %x{i}, %x{i}, %none : !t, !t -> !t
      %s{i + 1} = arith.maximumf %s{i}, %p{i} : !t"""
        for i in range(count)
    )
    source = f"""
    !t = tensor<16x16xf32>
    func.func @unrolled(%d: !td.desc<16x16xf32>) {{
      %zero = arith.constant 0 : i32
      %none = arith.constant dense<0.0> : !t
      %s0 = arith.constant dense<-1.0e9> : !t
      %x = td.load %d[%zero, %zero] : !td.desc<16x16xf32>
      {steps}
      td.store %d[%zero, %zero], %s{count} : !td.desc<16x16xf32>
      return
    }}"""
    x = small_integers((16, 16), np.float32) - 8
    want = np.max([(x + i) @ (x + i) for i in range(count)], axis=0)
    machine.run(source, 1, tdkit.Descriptor(x))
    np.testing.assert_array_equal(x, want)


def test_row_maxima_drop_nan(machine):
    """Ascend's instruction for them does not."""
    source = """
    func.func @peaks(%from: !td.desc<4x16xf32>, %to: !td.desc<4xf32>) {
      %zero = arith.constant 0 : i32
      %x = td.load %from[%zero, %zero] : !td.desc<4x16xf32>
      %y = td.reduce %x axis 1 : tensor<4x16xf32> -> tensor<4xf32> {
      ^bb0(%a: f32, %b: f32):
        %c = arith.maxnumf %a, %b : f32
        td.yield %c : f32
      }
      td.store %to[%zero], %y : !td.desc<4xf32>
      return
    }"""
    x = np.arange(64, dtype=np.float32).reshape(4, 16)
    x[1, 0] = x[2, 15] = x[3] = np.nan
    y = np.zeros(4, np.float32)
    machine.run(source, 1, tdkit.Descriptor(x), tdkit.Descriptor(y))
    np.testing.assert_array_equal(y, [15, 31, 46, np.nan])


def test_a_column_broadcast_over_476_rows(machine):
    """Ascend's library would overrun its buffer at this count."""
    source = """
    !t = tensor<476x16xf32>
    func.func @scale(%d: !td.desc<476x16xf32>, %factors: !td.desc<476xf32>) {
      %zero = arith.constant 0 : i32
      %x = td.load %d[%zero, %zero] : !td.desc<476x16xf32>
      %f = td.load %factors[%zero] : !td.desc<476xf32>
      %column = td.reshape %f : tensor<476xf32> -> tensor<476x1xf32>
      %spread = td.broadcast %column : tensor<476x1xf32> -> !t
      %scaled = arith.mulf %x, %spread : !t
      %y = arith.subf %spread, %scaled : !t
      td.store %d[%zero, %zero], %y : !td.desc<476x16xf32>
      return
    }"""
    x, factors = small_integers((476, 16), np.float32), np.arange(476, dtype=np.float32)
    want = factors[:, None] * (1 - x)
    machine.run(source, 1, tdkit.Descriptor(x), tdkit.Descriptor(factors))
    np.testing.assert_array_equal(x, want)


def test_a_tile_of_256_kib(machine):
    """Ascend must split it, since its vector buffer is smaller."""
    source = """
    func.func @square(%d: !td.desc<256x256xf32>) {
      %zero = arith.constant 0 : i32
      %x = td.load %d[%zero, %zero] : !td.desc<256x256xf32>
      %y = arith.mulf %x, %x : tensor<256x256xf32>
      td.store %d[%zero, %zero], %y : !td.desc<256x256xf32>
      return
    }"""
    data = np.random.default_rng(18).standard_normal((256, 256), np.float32)
    want = data * data
    machine.run(source, 1, tdkit.Descriptor(data))
    np.testing.assert_array_equal(data, want)
