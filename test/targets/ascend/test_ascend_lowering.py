"""Kernels that reach the Ascend compiler's less travelled paths, on the simulator."""

import itertools
import math

import numpy as np
import pytest

import tdkit
from harness.machine import Machine

ASCEND = Machine("ascend910b")


def small_integers(shape, dtype):
    """Sums of their products are exact."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def matmul(element, result, m, k, n):
    a, b, c = f"{m}x{k}x{element}", f"{k}x{n}x{element}", f"{m}x{n}x{result}"
    return f"""
    func.func @matmul(%a: !td.desc<{a}>, %b: !td.desc<{b}>, %c: !td.desc<{c}>, %depth: i32) {{
      %zero = arith.constant 0 : i32
      %step = arith.constant {k} : i32
      %c0 = td.load %c[%zero, %zero] : !td.desc<{c}>
      %sum = scf.for %k = %zero to %depth step %step iter_args(%acc = %c0) -> tensor<{c}> : i32 {{
        %x = td.load %a[%zero, %k] : !td.desc<{a}>
        %y = td.load %b[%k, %zero] : !td.desc<{b}>
        %next = td.dot %x, %y, %acc : tensor<{a}>, tensor<{b}> -> tensor<{c}>
        scf.yield %next : tensor<{c}>
      }}
      td.store %c[%zero, %zero], %sum : !td.desc<{c}>
      return
    }}"""


@pytest.mark.parametrize(
    ("element", "result", "dtypes", "block"),
    [
        ("i8", "i32", (np.int8, np.int32), (24, 40, 33)),
        ("f16", "f32", (np.float16, np.float32), (128, 272, 256)),
        ("f32", "f32", (np.float32, np.float32), (256, 128, 256)),
    ],
    ids=["odd sizes", "all of L0C", "beyond L0C"],
)
def test_a_carried_sum_of_any_size_and_trip_count(element, result, dtypes, block):
    m, k, n = block
    kernel = ASCEND.load(matmul(element, result, *block))
    a = small_integers((m - 1, 2 * k + 3), dtypes[0])
    b = small_integers((2 * k + 3, n - 2), dtypes[0])
    for depth in (0, a.shape[1]):
        c = small_integers((m - 1, n - 2), dtypes[1])
        want = c + a[:, :depth].astype(np.float64) @ b[:depth].astype(np.float64)
        kernel.launch(1, *map(tdkit.Descriptor, (a, b, c)), depth)
        np.testing.assert_array_equal(c, want)


def test_a_batched_sum_takes_the_trips_left_over():
    kernel = ASCEND.load(matmul("f16", "f32", 16, 16, 16), "batch=3")
    a, b = small_integers((16, 115), np.float16), small_integers((115, 16), np.float16)
    for depth in (0, 32, 48, 80, 115):
        c = np.zeros((16, 16), np.float32)
        kernel.launch(1, *map(tdkit.Descriptor, (a, b, c)), depth)
        np.testing.assert_array_equal(c, a[:, :depth].astype(np.float64) @ b[:depth])


def test_strides_that_one_load_to_l1_cannot_take():
    source = matmul("f16", "f32", 16, 16, 16)
    kernel = ASCEND.load(source)
    wide = small_integers((16, 70000), np.float16)
    b = small_integers((16, 16), np.float16)

    def product(kernel, strides):
        c = np.zeros((16, 16), np.float32)
        a = tdkit.Descriptor(wide, (16, 16), strides)
        kernel.launch(1, a, tdkit.Descriptor(b), tdkit.Descriptor(c), 16)
        return c

    np.testing.assert_array_equal(product(kernel, (70000, 1)), wide[:, :16] @ b)
    np.testing.assert_array_equal(product(kernel, (0, 1)), wide[[0] * 16, :16] @ b)
    with pytest.raises(tdkit.Error, match="disable=td-ascend-assume-rows"):
        product(kernel, (70000, 2))
    general = ASCEND.load(source, "disable=td-ascend-assume-rows")
    np.testing.assert_array_equal(product(general, (70000, 2)), wide[:, :32:2] @ b)


def test_nan_padding_reaches_a_product_or_is_refused():
    kernel = ASCEND.load(matmul("f32", "f32", 16, 16, 16))
    b, c = np.ones((16, 16), np.float32), np.zeros((16, 16), np.float32)

    def launch(shape):
        a = tdkit.Descriptor(np.ones(shape, np.float32), padding="nan")
        kernel.launch(1, a, tdkit.Descriptor(b), tdkit.Descriptor(c), 16)

    launch((5, 16))
    assert (c[:5] == 16).all()
    assert np.isnan(c[5:]).all()
    with pytest.raises(tdkit.Error, match=r":7: .*multiple of 32 bytes"):
        launch((16, 13))


def test_a_reduction_may_steer_the_cube_which_may_read_what_was_stored():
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
    ASCEND.run(source, 1, tdkit.Descriptor(x))
    np.testing.assert_array_equal(x, want)


def test_more_independent_dots_than_the_rings_have_slots():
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
    ASCEND.run(source, 1, tdkit.Descriptor(x))
    np.testing.assert_array_equal(x, want)


def test_row_maxima_drop_nan_although_the_instruction_does_not():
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
    ASCEND.run(source, 1, tdkit.Descriptor(x), tdkit.Descriptor(y))
    np.testing.assert_array_equal(y, [15, 31, 46, np.nan])


@pytest.mark.parametrize("name", ["tanh", "erf"])
def test_functions_built_from_exp(name):
    source = f"""
    func.func @apply(%d: !td.desc<1024xf32>) {{
      %zero = arith.constant 0 : i32
      %x = td.load %d[%zero] : !td.desc<1024xf32>
      %y = math.{name} %x : tensor<1024xf32>
      td.store %d[%zero], %y : !td.desc<1024xf32>
      return
    }}"""
    sizes = np.concatenate(
        [np.geomspace(1e-20, 1e30, 100), np.linspace(0, 6, 400), [np.inf, np.nan]]
    )
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    want = [getattr(math, name)(each) for each in x.tolist()]
    ASCEND.run(source, 1, tdkit.Descriptor(x))
    np.testing.assert_allclose(x, want, rtol=2e-6)


def test_a_short_row_is_padded_up_to_its_last_32_bytes():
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
    ASCEND.run(source, 1, np.ones(64, np.int8), tdkit.Descriptor(out))
    assert out.tolist() == [1] * 5 + [0] * 59


def test_row_counts_that_the_vendors_library_would_overrun():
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
    ASCEND.run(source, 1, tdkit.Descriptor(x), tdkit.Descriptor(factors))
    np.testing.assert_array_equal(x, want)


@pytest.mark.parametrize("through_a_dot", [False, True], ids=["UB", "L1"])
def test_padding_on_every_side_survives_the_load(through_a_dot):
    product = (
        "td.dot %x, %y, %none : !t, !t -> !t" if through_a_dot else "arith.addf %x, %none : !t"
    )
    kernel = ASCEND.load(f"""
    !t = tensor<32x32xf32>
    !d = !td.desc<32x32xf32>
    func.func @copy(%from: !d, %identity: !d, %to: !d, %row: i32) {{
      %zero = arith.constant 0 : i32
      %none = arith.constant dense<0.0> : !t
      %x = td.load %from[%row, %zero] : !d
      %y = td.load %identity[%zero, %zero] : !d
      %z = {product}
      td.store %to[%zero, %zero], %z : !d
      return
    }}""")
    data, identity = small_integers((20, 70000), np.float32), np.eye(32, dtype=np.float32)
    for padding, row, columns, stride in itertools.product(
        ("zero", "nan"), (-19, -3, 0, 20), (11, 16, 32), (40, 70000, 0)
    ):
        if through_a_dot and padding == "nan" and columns == 11:
            continue  # Refused, as the test of NaN padding shows.
        want = np.full((84, 32), np.nan if padding == "nan" else 0, np.float32)
        want[32:52, :columns] = data.ravel()[np.arange(20)[:, None] * stride + np.arange(columns)]
        want = want[32 + row : 64 + row]
        out = np.ones((32, 32), np.float32)
        source = tdkit.Descriptor(data, (20, columns), (stride, 1), padding)
        kernel.launch(1, source, tdkit.Descriptor(identity), tdkit.Descriptor(out), row)
        np.testing.assert_array_equal(out, want @ identity if through_a_dot else want)


def test_every_program_runs_however_many_vector_cores_a_block_has(monkeypatch):
    kernel = ASCEND.load("""
    func.func @number(%p: !td.ptr<i32>) {
      %program = td.program_id 0
      %own = td.add_ptr %p, %program : !td.ptr<i32>, i32
      td.scatter %own, %program : !td.ptr<i32>
      return
    }""")
    for cores in "12":
        monkeypatch.setenv("TDKIT_SIM_VECTOR_CORES", cores)
        out = np.zeros(101, np.int32)
        kernel.launch(101, out)
        assert out.tolist() == list(range(101))
    monkeypatch.setenv("TDKIT_SIM_VECTOR_CORES", "3")
    with pytest.raises(tdkit.Error, match="TDKIT_SIM_VECTOR_CORES must be 1 or 2"):
        kernel.launch(101, out)


def test_a_transpose_onto_its_source():
    """Each strip of the result covers a part of every strip of the source."""
    source = """
    !t = tensor<128x128xf32>
    !d = !td.desc<128x128xf32>
    func.func @turn(%p: !td.ptr<f32>, %q: !td.ptr<f32>) {
      %zero = arith.constant 0 : i32
      %side = arith.constant 128 : i32
      %pitch = arith.constant 128 : i64
      %one = arith.constant 1 : i64
      %from = td.make_desc %p, [%side, %side], [%pitch, %one] : !d
      %to = td.make_desc %q, [%side, %side], [%pitch, %one] : !d
      %x = td.load %from[%zero, %zero] : !d
      %y = td.transpose %x order [1, 0] : !t -> !t
      td.store %to[%zero, %zero], %y : !d
      return
    }"""
    x = small_integers((128, 128), np.float32)
    want = x.T.copy()
    ASCEND.run(source, 1, x, x)
    np.testing.assert_array_equal(x, want)
