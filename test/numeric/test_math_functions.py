"""The math functions against float64, on special values and on numbers of many sizes."""

import math

import numpy as np
import pytest

import tdkit
from harness.kernels import BF16, evaluate, tensor

SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, np.inf, -np.inf, np.nan, 1e-30, -1e-40, 3e9, -1e12]
NAMES = ["exp", "expm1", "log", "log2", "log10", "log1p", "cbrt", "sinh", "cosh", "tanh"]
NAMES += ["asinh", "acosh", "atanh", "sin", "cos", "tan", "asin", "acos", "atan"]
UNARY = {name: getattr(np, "arc" + name[1:] if name[0] == "a" else name) for name in NAMES}
UNARY |= {"erf": np.vectorize(math.erf), "exp2": np.exp2}
NO_F64 = pytest.mark.refused(ascend910b="has no f64")


def samples(dtype, seed):
    rng = np.random.default_rng(seed)
    spread = rng.standard_normal(256 - len(SPECIAL)) * 10.0 ** rng.uniform(
        -2, 1.5, 256 - len(SPECIAL)
    )
    return np.concatenate([SPECIAL, spread]).astype(dtype)


def assert_within(ulps, got, exact, name=""):
    with np.errstate(all="ignore"):
        want = exact.astype(got.dtype)
    info = np.finfo(got.dtype)
    np.testing.assert_allclose(got, want, rtol=ulps * info.eps, atol=info.tiny, err_msg=name)
    zeros = (want == 0) & (got == 0)
    np.testing.assert_array_equal(np.signbit(got[zeros]), np.signbit(want[zeros]))


@pytest.mark.parametrize(("dtype", "ulps"), [("f4", 3), pytest.param("f8", 8, marks=NO_F64)])
def test_functions_of_one_number(machine, dtype, ulps):
    x = samples(dtype, 0)
    body = "\n".join(f"%{name} = math.{name} %x : {tensor(x)}" for name in UNARY)
    for name, got in evaluate(machine, body, {"x": x}, dict.fromkeys(UNARY, x)).items():
        with np.errstate(all="ignore"):
            exact = UNARY[name](x.astype("f8"))
        if (name, machine.target) == ("exp2", "ascend910b"):  # It is exp of a rounded product.
            with np.errstate(all="ignore"):
                exact = np.exp((x * np.float32(np.log(2))).astype("f8"))
        assert_within(32 if (name, dtype) == ("erf", "f8") else ulps, got, exact, name)


@pytest.mark.parametrize(
    ("dtype", "ulps", "power_ulps"), [("f4", 1, 1), pytest.param("f8", 4, 512, marks=NO_F64)]
)
def test_functions_of_two_numbers(machine, dtype, ulps, power_ulps):
    special = np.array(np.meshgrid(SPECIAL, SPECIAL), dtype).reshape(2, -1)
    x, y = (np.concatenate([special[i], samples(dtype, i)]) for i in range(2))
    body = f"%power = math.powf %x, %y : {tensor(x)}\n%angle = math.atan2 %x, %y : {tensor(x)}"
    got = evaluate(machine, body, {"x": x, "y": y}, {"power": x, "angle": x})
    with np.errstate(all="ignore"):
        assert_within(power_ulps, got["power"], np.power(x.astype("f8"), y.astype("f8")))
    assert_within(ulps, got["angle"], np.arctan2(x.astype("f8"), y.astype("f8")))


@np.errstate(over="ignore")
def test_powers_overflow_only_beyond_the_largest_float(machine):
    y = np.repeat(np.array([1, 2, 3, -1.5], "f4"), 64)
    results = 2.0**128 * (1 + np.tile(np.arange(-63, 64, 2), 4) * 2.0**-21)
    x = np.minimum(results ** (1 / y.astype("f8")), 2.0**128 - 2.0**106).astype("f4")
    body = f"%power = math.powf %x, %y : {tensor(x)}"
    got = evaluate(machine, body, {"x": x, "y": y}, {"power": x})
    assert_within(1, got["power"], np.power(x.astype("f8"), y.astype("f8")))


def of_every_size(seed):
    """Pairs of special values come first."""
    special = np.array(np.meshgrid(SPECIAL, SPECIAL), "f4")[seed].ravel()
    anything = np.random.default_rng(seed).integers(0, 2**32, 316, "u4").view("f4")
    return np.concatenate(
        [
            special,
            samples("f4", seed),
            anything,
            np.arange(256, dtype="f4")[:: -1 if seed else 1] / 2,
        ]
    )


@np.errstate(all="ignore")
def test_remainders_and_rounding_are_exact(machine):
    x, y = of_every_size(0), of_every_size(1)
    body = f"%rest = arith.remf %x, %y : {tensor(x)}\n%whole = math.round %x : {tensor(x)}"
    got = evaluate(machine, body, {"x": x, "y": y}, {"rest": x, "whole": x})
    assert_within(0, got["rest"], np.fmod(x, y))
    assert_within(0, got["whole"], np.trunc(x.astype("f8") + np.copysign(0.5, x)))


def remainder(x, y):
    return math.remainder(x, y) if y != 0 and not math.isinf(x) else math.nan


@pytest.mark.refused(gfx942="does not support the function")
@np.errstate(all="ignore")
def test_functions_of_the_c_library(machine):
    x, y = of_every_size(0), of_every_size(1)
    t, wide_x, wide_y = tensor(x), x.astype("f8"), y.astype("f8")
    n = np.arange(len(x), dtype="i4") - len(x) // 2
    exponents = np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log(np.abs(x)))
    binary = {
        "hypot": np.hypot(wide_x, wide_y),
        "remainder": np.vectorize(remainder)(wide_x, wide_y),
    }
    binary |= {"fdim": np.where(x <= y, 0, wide_x - wide_y), "nextafterf": np.nextafter(x, y)}
    unary = {"exp10": 10**wide_x, "logb": exponents}
    lines = [f'%{name} = td.libm "{name}"(%x, %y) : {t}, {t} -> {t}' for name in binary]
    lines += [f'%{name} = td.libm "{name}"(%x) : {t} -> {t}' for name in unary]
    lines += [
        f'%ldexp = td.libm "ldexp"(%x, %n) : {t}, {tensor(n)} -> {t}',
        f"%erfc = math.erfc %x : {t}",
    ]
    exact = unary | binary | {"ldexp": np.ldexp(wide_x, n), "erfc": np.vectorize(math.erfc)(wide_x)}
    results = evaluate(machine, "\n".join(lines), {"x": x, "y": y, "n": n}, dict.fromkeys(exact, x))
    for name, got in results.items():
        assert_within(3, got, exact[name], name)


@pytest.mark.parametrize("dtype", ["f2", BF16])
def test_narrowing_rounds_to_even_and_keeps_signs_and_nans(machine, dtype):
    ties = [1 + 2.0**-11, 1 + 3 * 2.0**-11, 1 + 2.0**-8, 1 + 3 * 2.0**-8, 65520, 3.4e38, 2.0**-25]
    nans = np.array([0x7F800001, 0x7FFFFFFF, 0xFFFFFFFF], "u4").view("f4")
    x = np.concatenate([np.array(SPECIAL + ties, "f4"), nans])
    with np.errstate(all="ignore"):
        want = x.astype(dtype)
    body = f"""
        %plain = arith.truncf %x : {tensor(x)} to {tensor(want)}
        %product = arith.mulf %x, %ones : {tensor(x)}
        %fused = arith.truncf %product : {tensor(x)} to {tensor(want)}"""
    inputs = {"x": x, "ones": np.ones_like(x)}
    for got in evaluate(machine, body, inputs, {"plain": want, "fused": want}).values():
        assert_within(0, got.astype("f4"), want.astype("f4"))


@pytest.mark.parametrize("name", ["tanh", "erf"])
def test_functions_that_level_off(machine, name):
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
    machine.run(source, 1, tdkit.Descriptor(x))
    np.testing.assert_allclose(x, want, rtol=2e-6)
