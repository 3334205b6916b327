"""The math functions and conversions that the gfx942 compiler spells out itself."""

import math

import numpy as np
import pytest
from amd_kernels import BF16, evaluate, tensor

SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 0.5, np.inf, -np.inf, np.nan, 1e-30, -1e-40, 3e9, -1e12]
NAMES = ["exp", "expm1", "log", "log2", "log10", "log1p", "cbrt", "sinh", "cosh", "tanh"]
NAMES += ["asinh", "acosh", "atanh", "sin", "cos", "tan", "asin", "acos", "atan"]
UNARY = {name: getattr(np, "arc" + name[1:] if name[0] == "a" else name) for name in NAMES}
UNARY |= {"erf": np.vectorize(math.erf), "exp2": np.exp2}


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


@pytest.mark.parametrize(("dtype", "ulps"), [("f4", 3), ("f8", 8)])
def test_functions_of_one_number(dtype, ulps):
    x = samples(dtype, 0)
    body = "\n".join(f"%{name} = math.{name} %x : {tensor(x)}" for name in UNARY)
    for name, got in evaluate(body, {"x": x}, dict.fromkeys(UNARY, x)).items():
        with np.errstate(all="ignore"):
            exact = UNARY[name](x.astype("f8"))
        assert_within(32 if (name, dtype) == ("erf", "f8") else ulps, got, exact, name)


@pytest.mark.parametrize(("dtype", "ulps", "power_ulps"), [("f4", 1, 1), ("f8", 4, 512)])
def test_functions_of_two_numbers(dtype, ulps, power_ulps):
    special = np.array(np.meshgrid(SPECIAL, SPECIAL), dtype).reshape(2, -1)
    x, y = (np.concatenate([special[i], samples(dtype, i)]) for i in range(2))
    body = f"%power = math.powf %x, %y : {tensor(x)}\n%angle = math.atan2 %x, %y : {tensor(x)}"
    got = evaluate(body, {"x": x, "y": y}, {"power": x, "angle": x})
    with np.errstate(all="ignore"):
        assert_within(power_ulps, got["power"], np.power(x.astype("f8"), y.astype("f8")))
    assert_within(ulps, got["angle"], np.arctan2(x.astype("f8"), y.astype("f8")))


def test_an_angle_too_large_to_reduce_gives_nan():
    x = np.array([2.0**47, 2.0**48], "f4")
    got = evaluate(f"%y = math.sin %x : {tensor(x)}", {"x": x}, {"y": x})["y"]
    assert got[0] == np.float32(math.sin(2.0**47))
    assert np.isnan(got[1])


@pytest.mark.parametrize("dtype", ["f2", BF16])
def test_narrowing_rounds_to_even_and_keeps_signs_and_nans(dtype):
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
    for got in evaluate(body, inputs, {"plain": want, "fused": want}).values():
        assert_within(0, got.astype("f4"), want.astype("f4"))
