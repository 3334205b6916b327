"""Powers that td-fold-powers multiplies out still give what pow gives."""

import math

import numpy as np

import tdkit

EXPONENTS = [0.0, 1.0, 2.0, 3.0, 4.0, -1.0, -2.0, 0.5, -0.5]
SPECIAL = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 2e19, -3e-20, 1e-30, 1e30]


def c_pow(x, exponent):
    """NumPy's own power takes a square root for 0.5, which differs at -0 and -inf."""
    if x == 0 and exponent < 0:
        return math.copysign(math.inf, x) if exponent % 2 == 1 else math.inf
    return math.nan if -math.inf < x < 0 and exponent % 1 else math.pow(x, exponent)


def test_constant_powers(machine):
    steps = "".join(
        f"""
        %at{i} = arith.constant {64 * i} : i32
        %exponent{i} = arith.constant dense<{exponent}> : tensor<64xf32>
        %y{i} = math.powf %x, %exponent{i} : tensor<64xf32>
        td.store %to[%at{i}], %y{i} : !td.desc<64xf32>"""
        for i, exponent in enumerate(EXPONENTS)
    )
    source = f"""
    func.func @powers(%from: !td.desc<64xf32>, %to: !td.desc<64xf32>) {{
      %zero = arith.constant 0 : i32
      %x = td.load %from[%zero] : !td.desc<64xf32>
      {steps}
      return
    }}"""
    x = np.random.default_rng(0).standard_normal(64).astype(np.float32) * 10
    x[: len(SPECIAL)] = SPECIAL
    got = np.zeros(64 * len(EXPONENTS), np.float32)
    machine.run(source, 1, tdkit.Descriptor(x), tdkit.Descriptor(got))
    with np.errstate(over="ignore"):
        want = np.array([c_pow(float(a), n) for n in EXPONENTS for a in x]).astype(np.float32)
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    got, want = got[~np.isnan(want)], want[~np.isnan(want)]
    np.testing.assert_array_equal(np.signbit(got), np.signbit(want))
    np.testing.assert_array_max_ulp(got, want, 3)
