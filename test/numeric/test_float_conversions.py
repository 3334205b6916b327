"""Conversions between float types, on every value of the narrow type and on every tie."""

import ml_dtypes
import numpy as np
import pytest

BLOCK = 1024
UNARY = """
func.func @unary(%in: !td.ptr<{source}>, %out: !td.ptr<{result}>, %n: i32) {{
  %one = arith.constant 1 : i64
  %block = arith.constant {block} : i32
  %program = td.program_id 0
  %at = arith.muli %program, %block : i32
  %from = td.make_desc %in, [%n], [%one] : !td.desc<{block}x{source}>
  %to = td.make_desc %out, [%n], [%one] : !td.desc<{block}x{result}>
  %x = td.load %from[%at] : !td.desc<{block}x{source}>
  %y = {op} : tensor<{block}x{source}> {cast}
  td.store %to[%at], %y : !td.desc<{block}x{result}>
  return
}}"""
TYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
}
NOT_ON_ASCEND = pytest.mark.refused(ascend910b="has no f64")
NARROW = ["f16", "bf16", *(n for n in TYPES if n.startswith("f8"))]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def apply(machine, op, x, source="f32", result="f32", block=BLOCK):
    cast = f"to tensor<{block}x{result}>" if source != result else ""
    text = UNARY.format(op=op, source=source, result=result, cast=cast, block=block)
    y = np.empty(len(x), TYPES[result])
    machine.run(text, -(-len(x) // block), x, y, len(x))
    return y


def every_value_of(name):
    size = np.dtype(TYPES[name]).itemsize
    return np.arange(256**size, dtype=f"u{size}").view(TYPES[name])


def assert_same_floats(got, want):
    got, want = got.astype(np.float64), want.astype(np.float64)
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("name", NARROW)
def test_every_narrow_float_widens_exactly(machine, name):
    x = every_value_of(name)
    assert_same_floats(apply(machine, "arith.extf %x", x, source=name), x)


def neighbours(name):
    """Each finite value from zero up, and the one after it, as float64."""
    values = every_value_of(name).astype(np.float64)
    ladder = np.unique(values[np.isfinite(values) & (values >= 0)]) + 0.0
    return np.abs(ladder[:-1]), ladder[1:]


@pytest.mark.parametrize("source", ["f32", pytest.param("f64", marks=NOT_ON_ASCEND)])
@pytest.mark.parametrize("name", NARROW)
def test_narrowing_rounds_once_to_nearest_even(machine, name, source):
    low, high = neighbours(name)
    ties = ((low + high) / 2).astype(TYPES[source])
    even = np.where(np.arange(len(low)) % 2 == 0, low, high)
    x = np.concatenate([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)])
    want = np.concatenate([low, even, high])
    got = apply(machine, "arith.truncf %x", np.concatenate([x, -x]), source, name)
    assert_same_floats(got, np.concatenate([want, -want]).astype(TYPES[name]))


@pytest.mark.parametrize("name", NARROW)
def test_narrowing_toward_zero(machine, name):
    low, high = neighbours(name)
    x = np.nextafter(high.astype(np.float32), 0)
    got = apply(machine, "arith.truncf %x toward_zero", np.concatenate([x, -x]), result=name)
    assert_same_floats(got, np.concatenate([low, -low]).astype(TYPES[name]))


@pytest.mark.parametrize("name", NARROW)
def test_only_8_bit_floats_saturate(machine, name):
    largest = neighbours(name)[1][-1] if name.startswith("f8") else np.inf
    infinity = np.nan if name.endswith("FNUZ") else largest
    x = np.array([np.finfo(np.float32).max, -3.4e38, np.inf, -np.inf, np.nan], np.float32)
    got = apply(machine, "arith.truncf %x", x, result=name)
    assert_same_floats(got, np.array([largest, -largest, infinity, -infinity, np.nan]))


@pytest.mark.parametrize("source", ["f16", "bf16"])
@pytest.mark.parametrize("name", [n for n in TYPES if "UZ" in n])
def test_every_16_bit_float_narrows_to_the_code_of_ml_dtypes(machine, name, source):
    x = every_value_of(source)
    wide, largest = x.astype(np.float32), float(ml_dtypes.finfo(TYPES[name]).max)
    want = np.where(np.isinf(wide), wide, wide.clip(-largest, largest)).astype(TYPES[name])
    got = apply(machine, "arith.truncf %x", x, source, name)
    np.testing.assert_array_equal(got.view("u1"), want.view("u1"))


def test_a_lone_nan_of_any_bits_stays_one_in_bf16(machine):
    """Rounding by adding to the bits would turn these into zeros and infinities.

    With one wave, gfx942 looks for a NaN in many registers at once. Each block has it elsewhere.
    """
    nans = np.array([0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001, 0xFFFF8000], "u4").view("f4")
    x = np.random.default_rng(0).standard_normal((65, BLOCK), np.float32)
    rows = np.arange(64)
    x[rows, rows * 17 % BLOCK] = np.resize(nans, 64)
    got = apply(machine.tuned(gfx942="waves=1"), "arith.truncf %x", x.ravel(), result="bf16")
    assert_same_floats(got, x.ravel().astype(TYPES["bf16"]))


@pytest.mark.parametrize("name", ["bf16", "f8E4M3FNUZ"])
@pytest.mark.parametrize("block", [1, 3 * 64, 9 * 64])
def test_a_lane_may_hold_an_odd_number_of_elements(machine, name, block):
    """gfx942 converts them in pairs."""
    machine, x = machine.tuned(gfx942="waves=1"), np.linspace(-200, 200, 2 * block, dtype="f4")
    x[-1] = np.nan
    narrow = apply(machine, "arith.truncf %x", x, result=name, block=block)
    assert_same_floats(narrow, x.astype(TYPES[name]))
    assert_same_floats(apply(machine, "arith.extf %x", narrow, name, block=block), narrow)
