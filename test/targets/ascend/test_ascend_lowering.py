"""Kernels that reach the Ascend compiler's less travelled paths, on the simulator."""

import itertools

import numpy as np
import pytest

import tdkit
from harness.kernels import matmul
from harness.machine import Machine

ASCEND = Machine("ascend910b")


def small_integers(shape, dtype):
    """Sums of their products are exact."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def test_a_batched_sum_takes_the_trips_left_over():
    kernel = ASCEND.load(matmul("f16", "f32", 16, 16, 16), "batch=3")
    a, b = small_integers((16, 115), np.float16), small_integers((115, 16), np.float16)
    for depth in (0, 32, 48, 80, 115):
        c = np.zeros((16, 16), np.float32)
        kernel.launch(1, *map(tdkit.Descriptor, (a, b, c)), depth)
        np.testing.assert_array_equal(c, a[:, :depth].astype(np.float64) @ b[:depth])


def product_of(m, k, n, turned):
    """One dot. If `turned`, its right operand lies transposed in memory."""
    right = f"{n}x{k}xf16" if turned else f"{k}x{n}xf16"
    turn = f"%t = td.transpose %y order [1, 0] : tensor<{right}> -> tensor<{k}x{n}xf16>"
    return f"""
    func.func @product(%a: !td.desc<{m}x{k}xf16>, %b: !td.desc<{right}>,
                       %c: !td.desc<{m}x{n}xf32>) {{
      %c0 = arith.constant 0 : i32
      %none = arith.constant dense<0.0> : tensor<{m}x{n}xf32>
      %x = td.load %a[%c0, %c0] : !td.desc<{m}x{k}xf16>
      %y = td.load %b[%c0, %c0] : !td.desc<{right}>
      {turn if turned else ""}
      %z = td.dot %x, {"%t" if turned else "%y"}, %none
          : tensor<{m}x{k}xf16>, tensor<{k}x{n}xf16> -> tensor<{m}x{n}xf32>
      td.store %c[%c0, %c0], %z : !td.desc<{m}x{n}xf32>
      return
    }}"""


@pytest.mark.parametrize(
    ("shape", "turned", "machine"),
    [
        ((256, 512, 256), False, ASCEND),
        ((128, 512, 128), True, Machine("ascend910b", settings=("copies=1",))),
        ((128, 512, 128), False, Machine("ascend910b", optimize=False)),
        ((256, 128, 512), True, ASCEND),
        ((32, 64, 1024), False, ASCEND),
    ],
    ids=["deep", "deep, one copy", "deep, -O0", "wide", "wide and small"],
)
def test_products_from_panels_may_end_anywhere(shape, turned, machine):
    """Tensors end in the first and the second tile of a panel, and in either part of a product."""
    kernel = machine.load(product_of(*shape, turned))
    for short in ((0, 0, 0), (3, 5, 7), (20, shape[1] // 2 + 9, 48), (0, shape[1] - 1, 100)):
        m, k, n = np.subtract(shape, short)
        a, b = small_integers((m, k), np.float16), small_integers((k, n), np.float16)
        c = np.full(shape[::2], np.nan, np.float32)
        want = c.copy()
        want[:m, :n] = a.astype(np.float64) @ b
        kernel.launch(1, *map(tdkit.Descriptor, (a, b.T.copy() if turned else b, c[:m, :n])))
        np.testing.assert_array_equal(c, want)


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
