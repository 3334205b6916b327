"""Arithmetic that the gfx942 compiler spells in its own way, on values where that could fail."""

import itertools
import re

import ml_dtypes
import numpy as np
import pytest

from harness.kernels import evaluate, tensor
from harness.machine import Machine

GFX942 = Machine("gfx942")
TINY = 2.0**-149
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1, -1, 3, 6, 10, 49, TINY, -3 * TINY, 2.0**-126]
SPECIAL += [np.finfo("f4").max, 2 - 2.0**-23, 1 + 2.0**-23, 2.0**127]


def any_floats(count, seed):
    bits = np.random.default_rng(seed).integers(0, 2**32, count - len(SPECIAL), np.uint32)
    return np.concatenate([np.array(SPECIAL, "f4"), bits.view("f4")])


def assert_same_floats(got, want):
    np.testing.assert_array_equal(got, want)
    numbers = ~np.isnan(want)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(want[numbers]))


def divided_by_rows(op, x, divisors, is_shared):
    """Each row of `x` by one of `divisors`. The compiler sees that only if it `is_shared`."""
    column = divisors[:, None]
    y = column.copy() if is_shared else np.broadcast_to(column, x.shape).copy()
    body = f"""
        %d = td.broadcast %y : {tensor(y)} -> {tensor(x)}
        %z = arith.{op} %x, %d : {tensor(x)}"""
    return evaluate(GFX942, body, {"x": x, "y": y}, {"z": x})["z"]


@pytest.mark.parametrize("is_shared", [True, False])
def test_quotients_are_rounded_correctly(is_shared):
    divisors = any_floats(64, 0)
    divisors[32:] = np.arange(32) * 14 + 6
    x = np.stack([any_floats(256, seed) for seed in range(64)])
    # Quotients that lie exactly halfway between two denormals.
    x[32:, 128:] = divisors[32:, None].astype("f8") * (np.arange(128) + 0.5) * TINY
    with np.errstate(all="ignore"):
        want = x / divisors[:, None]
    assert_same_floats(divided_by_rows("divf", x, divisors, is_shared), want)


@pytest.mark.parametrize("divisor", ["98.0", "-0.1", "0.0", "0x7F800000", "1.0e-42"])
def test_quotients_by_a_constant(divisor):
    x = any_floats(1024, 0)
    x[512:] = 98 * (np.arange(512) + 0.5) * TINY
    body = f"""
        %d = arith.constant dense<{divisor}> : {tensor(x)}
        %z = arith.divf %x, %d : {tensor(x)}"""
    with np.errstate(all="ignore"):
        want = x / np.float32(np.inf if "x" in divisor else divisor)
    assert_same_floats(evaluate(GFX942, body, {"x": x}, {"z": x})["z"], want)


@pytest.mark.parametrize("op", ["divsi", "remsi", "divui", "remui"])
def test_integer_division_around_multiples(op):
    rng = np.random.default_rng(0)
    low, high = (-(2**31), 2**31) if op.endswith("si") else (0, 2**32)
    divisors = (rng.integers(low, high, 64) >> np.arange(64) % 29) | 2
    divisors[:5] = 1, 3, 49, high - 1, low or 2**31
    column = divisors[:, None]
    x = rng.integers(low, high, (64, 256)) // column * column + rng.integers(-1, 2, (64, 256))
    x[:, :3] = 0, high - 1, low + 1
    x = x.clip(low + 1, high - 1)
    remainders = np.fmod(x, column)
    want = remainders if op.startswith("rem") else (x - remainders) // column
    got = divided_by_rows(op, x.astype("i4"), divisors.astype("i4"), is_shared=True)
    np.testing.assert_array_equal(got, want.astype("i4"))


FUNCTIONS = {
    "exp": (np.exp, np.linspace(-105, 90, 4096)),
    "log": (np.log, np.geomspace(TINY, 3e38, 4096)),
    "log2": (np.log2, np.geomspace(TINY, 3e38, 4096)),
    "log10": (np.log10, np.linspace(0.9, 1.1, 4096)),
    "rsqrt": (lambda x: 1 / np.sqrt(x), np.geomspace(TINY, 3e38, 4096)),
    "tanh": (np.tanh, np.linspace(-10, 10, 4096)),
    "expm1": (np.expm1, np.linspace(-20, 89, 4096)),
    "log1p": (np.log1p, np.linspace(-1, 3, 4096)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_keep_denormals_and_the_ends_of_the_range(name):
    function, usual = FUNCTIONS[name]
    x = np.concatenate([usual.astype("f4"), any_floats(4096, 0)])
    got = evaluate(GFX942, f"%y = math.{name} %x : {tensor(x)}", {"x": x}, {"y": x})["y"]
    with np.errstate(all="ignore"):
        want = function(x.astype("f8")).astype("f4")
    np.testing.assert_allclose(got, want, rtol=3 * np.finfo("f4").eps, atol=TINY)


def test_square_roots_are_rounded_correctly():
    # The squares of points halfway between two floats have the roots that are hardest to round.
    halfway = 1 + (np.random.default_rng(0).integers(0, 2**23, 4096) + 0.5) * 2.0**-23
    x = np.concatenate([(halfway**2).astype("f4"), any_floats(4096, 0)])
    got = evaluate(GFX942, f"%y = math.sqrt %x : {tensor(x)}", {"x": x}, {"y": x})["y"]
    with np.errstate(all="ignore"):
        assert_same_floats(got, np.sqrt(x))


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sines_near_their_zeros_and_of_large_angles(name):
    quarter_turns = np.geomspace(1, 2**30, 4096).round() * (np.pi / 2)
    x = np.concatenate([quarter_turns.astype("f4"), any_floats(4096, 0)])
    got = evaluate(GFX942, f"%y = math.{name} %x : {tensor(x)}", {"x": x}, {"y": x})["y"]
    with np.errstate(all="ignore"):
        want = np.where(np.abs(x) < 2.0**48, getattr(np, name)(x.astype("f8")), np.nan)
    np.testing.assert_allclose(got, want, rtol=2 * np.finfo("f4").eps)


ARITHMETIC = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply}


@pytest.mark.parametrize("name", ARITHMETIC)
def test_bf16_arithmetic_on_every_number_and_nan(name):
    every = np.arange(2**16, dtype="u2")
    for x in np.split(every.view(ml_dtypes.bfloat16), 8):
        y = np.random.default_rng(0).choice(every, len(x)).view(x.dtype)
        y[::2] = x[::2]
        body = f"%z = arith.{name} %x, %y : {tensor(x)}"
        got = evaluate(GFX942, body, {"x": x, "y": y}, {"z": x})["z"]
        with np.errstate(all="ignore"):
            assert_same_floats(got.astype("f4"), ARITHMETIC[name](x, y).astype("f4"))


def test_running_sums_keep_negative_zero():
    x = np.where(np.arange(1024) < 700, -0.0, 1).astype("f4")
    body = f"""
        %y = td.scan %x axis 0 : {tensor(x)} -> {tensor(x)} {{
        ^bb0(%a: f32, %b: f32):
          %c = arith.addf %a, %b : f32
          td.yield %c : f32
        }}"""
    assert_same_floats(evaluate(GFX942, body, {"x": x}, {"y": x})["y"], np.cumsum(x))


EXTREMES = {"maxnumf": np.fmax, "minnumf": np.fmin, "maximumf": np.maximum, "minimumf": np.minimum}


@pytest.mark.parametrize("op", EXTREMES)
@pytest.mark.parametrize("columns", [1024, 300])
def test_extremes_across_lanes_and_waves(op, columns):
    x = np.random.default_rng(0).standard_normal((8, columns)).astype("f4")
    x[0], x[1], x[2], x[3] = np.nan, -np.abs(x[1]), -np.inf, np.abs(x[3])
    x[4, 77], x[5, 200], x[6, :290] = np.nan, -np.nan, np.nan
    x[7], x[7, 123] = 0.0, -0.0
    body = f"""
        %y = td.reduce %x axis 1 : {tensor(x)} -> tensor<8xf32> {{
        ^bb0(%a: f32, %b: f32):
          %c = arith.{op} %a, %b : f32
          td.yield %c : f32
        }}"""
    want = EXTREMES[op].reduce(x, axis=1)
    want[7] = 0.0 if "max" in op else -0.0
    assert_same_floats(evaluate(GFX942, body, {"x": x}, {"y": want})["y"], want)


ORDERINGS = """
func.func @order(%out: !td.ptr<i64>, %x: i64, %y: i64) {
  %narrow = arith.trunci %x : i64 to i32
  %short = arith.extsi %narrow : i32 to i64
  %c3 = arith.constant 3 : i64
  %small = arith.muli %short, %c3 : i64
  RESULTS
  return
}"""


def test_scalars_of_64_bits_are_ordered_in_halves():
    def unsigned(x):
        return x % 2**64

    def short(x):
        return (x + 2**31) % 2**32 - 2**31

    results = {
        "arith.minsi %x, %y : i64": min,
        "arith.maxui %x, %y : i64": lambda x, y: max(x, y, key=unsigned),
        "arith.maxsi %small, %short : i64": lambda x, y: max(3 * short(x), short(x)),
        "arith.minui %short, %c3 : i64": lambda x, y: min(short(x), 3, key=unsigned),
        "math.absi %y : i64": lambda x, y: abs(y),
    }
    lines = [f"%r{i} = {op}" for i, op in enumerate(results)]
    flags = {"sle": lambda x, y: x <= y, "ugt": lambda x, y: unsigned(x) > unsigned(y)}
    for i, predicate in enumerate(flags, len(results)):
        lines += [f"%f{i} = arith.cmpi {predicate}, %x, %y : i64"]
        lines += [f"%r{i} = arith.extui %f{i} : i1 to i64"]
    answers = [*results.values(), *flags.values()]
    for i in range(len(answers)):
        lines += [f"%i{i} = arith.constant {i} : i32"]
        lines += [f"%p{i} = td.add_ptr %out, %i{i} : !td.ptr<i64>, i32"]
        lines += [f"td.scatter %p{i}, %r{i} : !td.ptr<i64>"]
    source = ORDERINGS.replace("RESULTS", "\n".join(lines))
    assert not re.search(r"v_cmp_[lg]._.64", GFX942.compile(source, stage="asm").text)
    values = [0, -1, 5, 2**31, -(2**31), 2**32 + 1, 2**32 + 2**31, 2**63 - 1, 1 - 2**63]
    for x, y in itertools.product(values, repeat=2):
        out = np.zeros(len(answers), np.int64)
        GFX942.run(source, 1, out, x, y)
        assert out.tolist() == [answer(x, y) for answer in answers], (x, y)
