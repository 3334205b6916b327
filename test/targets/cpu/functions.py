"""Every f32 function, with arguments of every size and the error that docs/cpu.md allows it."""

import functools

import numpy as np

import tdkit

KERNEL = """
!tile = tensor<{block}x{real}>
func.func @function(%xs: !td.ptr<{real}>, %ys: !td.ptr<{real}>, %out: !td.ptr<{real}>, %n: i32) {{
  %one = arith.constant 1 : i64
  %block = arith.constant {block} : i32
  %program = td.program_id 0
  %at = arith.muli %program, %block : i32
  %first = td.make_desc %xs, [%n], [%one] : !td.desc<{block}x{real}>
  %second = td.make_desc %ys, [%n], [%one] : !td.desc<{block}x{real}>
  %to = td.make_desc %out, [%n], [%one] : !td.desc<{block}x{real}>
  %x = td.load %first[%at] : !td.desc<{block}x{real}>
  %y = td.load %second[%at] : !td.desc<{block}x{real}>
  %z = {op}
  td.store %to[%at], %z : !td.desc<{block}x{real}>
  return
}}"""

IN_F32 = ["exp", "exp2", "expm1", "log", "log2", "log1p", "tanh", "erf", "sin", "cos"]
IN_F64 = ["log10", "cbrt", "sinh", "cosh", "asinh", "acosh", "atanh"]
IN_F64 += ["tan", "asin", "acos", "atan", "erfc"]
OF_LIBM = ["exp10", "erfinv", "lgamma", "tgamma"]
OF_LIBM += ["j0", "j1", "y0", "y1", "cyl_bessel_i0", "cyl_bessel_i1", "logb", "ilogb"]
OF_TWO = ["hypot", "fdim", "remainder", "ldexp", "nextafter"]
FUNCTIONS = {
    **{name: f"math.{name} %x : !tile" for name in IN_F32 + IN_F64},
    **{name: f'td.libm "{name}"(%x) : !tile -> !tile' for name in OF_LIBM},
    **{name: f'td.libm "{name}"(%x, %y) : !tile, !tile -> !tile' for name in OF_TWO},
    "pow": "math.powf %x, %y : !tile",
    "atan2": "math.atan2 %x, %y : !tile",
    "fmod": "arith.remf %x, %y : !tile",
}
EXACT = ["fmod", "remainder", "fdim", "ldexp", "logb", "ilogb", "nextafter"]
ULPS = dict.fromkeys(FUNCTIONS, 1) | dict.fromkeys(IN_F32, 3) | dict.fromkeys(EXACT, 0)
NEAR_ZEROS = dict.fromkeys(["lgamma", "j0", "j1", "y0", "y1"], 1e-9)

SPECIAL = [0, 1e-45, 1e-38, 0.5, 1 - 2**-24, 1, 1 + 2**-23, 2, 3, 12, 35.04, 88.7228, 89.4, 149]
SPECIAL += [2**20, 2**24 - 1, 2**26, 2**47, 2**48, np.finfo(np.float32).max, np.inf, np.nan]


def run_natively(source, grid, *args, settings=()):
    tdkit.compile(source, settings=settings).load().launch(grid, *args)


def apply(name, x, y, run=run_natively, settings=(), block=256):
    source = KERNEL.format(op=FUNCTIONS[name], real=f"f{8 * x.itemsize}", block=block)
    z = np.empty_like(x)
    run(source, (-(-len(x) // block), 1, 1), x, y, z, len(x), settings=settings)
    return z


@functools.cache
def arguments(count=8192):
    """Every pair of special values, then floats of every size, of usual sizes and near zeros."""
    rng = np.random.default_rng(0)
    special = np.array([*SPECIAL, *(-x for x in SPECIAL)])
    parts = [
        np.reshape(np.meshgrid(special, special), (2, -1)),
        rng.integers(0, 2**32, (2, 2 * count), np.uint32).view(np.float32),
        rng.standard_normal((2, 2 * count)) * 10 ** rng.uniform(-1, 2, (2, 2 * count)),
        rng.integers(-80, 80, (2, count // 4)) / 2,
        1 + rng.uniform(-1, 1, (2, count // 4)) ** 15,
        np.rint(2 ** rng.uniform(0, 21, (2, count // 2))) * np.pi / 2,
    ]
    x, y = np.concatenate([part.astype(np.float32) for part in parts], axis=1)
    return x, y


def exact(name, x, y):
    """In f64 the CPU calls libm, which shares nothing with the formulas."""
    if name == "nextafter":
        return np.nextafter(x, y).astype(np.float64)
    z = apply(name, x.astype(np.float64), y.astype(np.float64))
    if name == "ilogb":  # C leaves these two to the host.
        z[(x == 0) | np.isnan(x)] = -(2**31)
    return z


@functools.cache
def expected(name):
    return exact(name, *arguments())


def assert_within_bound(name, got, want):
    rounded = want.astype(np.float32)
    ordinary = np.isfinite(rounded) & (want != 0) & (ULPS[name] > 0)
    np.testing.assert_array_equal(got[~ordinary], rounded[~ordinary], err_msg=name)
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]), name)
    ulp = np.spacing(np.minimum(np.abs(rounded[ordinary]), np.float32(2**127)))
    allowed = np.maximum(ULPS[name] * ulp.astype(np.float64), NEAR_ZEROS.get(name, 0))
    np.testing.assert_array_less(np.abs(got - want)[ordinary], allowed, err_msg=name)


def check_function(name, **how):
    with np.errstate(all="ignore"):
        assert_within_bound(name, apply(name, *arguments(), **how), expected(name))
