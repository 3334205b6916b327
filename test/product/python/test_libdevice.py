"""The functions of libdevice that are written in Triton, against exact arithmetic."""

import itertools
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

from tdkit._triton import libdevice as ours

pytestmark = [pytest.mark.triton, pytest.mark.usefixtures("activate")]

MODES = ("rd", "ru", "rz")
BLOCK = tl.constexpr(16)


@triton.jit
def apply_each(outs, ins, NAMES: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    operands = [tl.load(pointer + at) for pointer in ins]
    for i in tl.static_range(len(outs)):
        tl.store(outs[i] + at, getattr(libdevice, NAMES[i])(*operands))


def run(names, *operands, dtype=None):
    """An array of results for each name."""
    count = len(operands[0])
    programs = triton.cdiv(count, BLOCK.value)
    ins = tuple(torch.from_numpy(np.resize(x, programs * BLOCK.value)) for x in operands)
    outs = tuple(
        torch.from_numpy(np.zeros(len(ins[0]), dtype or operands[-1].dtype)) for _ in names
    )
    apply_each[(programs,)](outs, ins, tuple(names))
    return [out.numpy()[:count] for out in outs]


def test_none_is_missing():
    assert {name for name in vars(libdevice) if name[0] != "_"} <= ours._FUNCTIONS.keys()


def rounded(exact, dtype):
    """A fraction in each of MODES. A negative one keeps its sign, even as zero."""
    info, size = np.finfo(dtype), abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    ulp = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    largest = Fraction(float(info.max))
    inner = float(min(math.floor(size / ulp) * ulp, largest))
    outer = float(math.ceil(size / ulp) * ulp) if size <= largest else math.inf
    return (-outer, -inner, -inner) if exact < 0 else (inner, outer, inner)


def root(x):
    """Exact, or else nearer to the root than to any float."""
    scaled = int(x * 4**1200)
    below = math.isqrt(scaled)
    return Fraction(2 * below + (below * below != scaled), 2**1201)


ARITHMETIC = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "rcp": lambda x: 1 / x,
    "sqrt": lambda x: root(x) if isinstance(x, Fraction) else np.sqrt(x),
    "fma": lambda a, b, c: a * b + c,
}


def operands_for(arity, dtype):
    """Each choice of edge values, then random bits, ordinary numbers, and terms that cancel."""
    info, random = np.finfo(dtype), np.random.default_rng(0)
    edges = [0, info.smallest_subnormal, info.tiny, 1, 1 + info.eps, 3, info.max, np.inf]
    edges = [*edges, *(-float(x) for x in edges), np.nan]
    wild = np.frombuffer(random.bytes(300 * arity * info.bits // 8), dtype).reshape(-1, arity)
    ordinary = random.normal(size=(600, arity)).astype(dtype)
    ordinary[300:, -1] = -ordinary[300:, :-1].prod(1)
    return np.concatenate(
        [np.array(list(itertools.product(edges, repeat=arity)), dtype), wild, ordinary]
    ).T


def expected(name, operands, dtype):
    function = ARITHMETIC[name]
    with np.errstate(all="ignore"):  # With a wider exponent, a product cannot overflow.
        plain = function(*map(np.longdouble, operands))
        if not np.isfinite([*operands, plain]).all():
            return (plain,) * 3
        if exact := function(*(Fraction(float(x)) for x in operands)):
            return rounded(exact, dtype)
        if name not in ("add", "sub", "fma"):
            return (plain,) * 3
        negated = [-x if name != "fma" or i != 1 else x for i, x in enumerate(operands)]
        return -function(*map(np.longdouble, negated)) * 0, plain * 0, plain * 0


def assert_same_numbers(got, want):
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got) & (got == 0), np.signbit(want) & (want == 0))


@pytest.mark.parametrize("target", ["cpu", pytest.param("gfx942", marks=pytest.mark.slow)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic_rounds_as_its_name_says(activate, name, dtype, target):
    activate(target, simulate=target != "cpu")
    operands = operands_for(ARITHMETIC[name].__code__.co_argcount, dtype)
    want = np.array([expected(name, each, dtype) for each in operands.T], dtype).T
    assert_same_numbers(np.array(run([f"{name}_{mode}" for mode in MODES], *operands)), want)


def integers(dtype, count=200, seed=0):
    info, random = np.iinfo(dtype), np.random.default_rng(seed)
    values = random.integers(info.min, info.max, count, dtype)
    values >>= random.integers(0, info.bits, count).astype(dtype) * (np.arange(count) % 2).astype(
        dtype
    )
    return np.concatenate([np.array([0, 1, info.min, info.max], dtype), values])


@pytest.mark.parametrize(
    ("name", "source", "dtype"),
    [
        ("int2float", np.int32, np.float32),
        ("uint2float", np.uint32, np.float32),
        ("ll2float", np.int64, np.float32),
        ("ull2double", np.uint64, np.float64),
        ("double2float", np.float64, np.float32),
    ],
)
def test_conversions_round_as_their_names_say(name, source, dtype):
    x = operands_for(1, source)[0] if source == np.float64 else integers(source)
    want = [rounded(Fraction(v), dtype) if v and math.isfinite(v) else [v] * 3 for v in x.tolist()]
    got = run([f"{name}_{mode}" for mode in MODES], x, dtype=dtype)
    assert_same_numbers(np.array(got), np.array(want, dtype).T)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64])
def test_integer_functions(dtype):
    bits, is_signed = np.iinfo(dtype).bits, np.iinfo(dtype).min < 0

    def low(x, width=bits):
        return x % 2**width - (2**width if is_signed and x >> (width - 1) & 1 else 0)

    def byte_perm(x, y, s):
        pool = (x % 2**32 + (y % 2**32 << 32)).to_bytes(8, "little")
        return int.from_bytes([pool[s >> 4 * i & 7] for i in range(4)], "little")

    functions = {
        "brev": lambda x: int(f"{x % 2**bits:0{bits}b}"[::-1], 2),
        "mulhi": lambda x, y: x * y >> bits,
    }
    if bits == 32:
        functions |= {
            "hadd": lambda x, y: (x + y) >> 1,
            "rhadd": lambda x, y: (x + y + 1) >> 1,
            "mul24": lambda x, y: low(x, 24) * low(y, 24),
            "sad": lambda x, y, z: abs(x - y) + z,
            "byte_perm": byte_perm,
        }
    for name, function in functions.items():
        operands = [integers(dtype, seed=seed) for seed in range(function.__code__.co_argcount)]
        want = [low(function(*each)) for each in zip(*(x.tolist() for x in operands))]
        assert run([name], *operands)[0].tolist() == want, name


def test_halves_of_a_double():
    x = np.random.default_rng(0).normal(size=16)
    high, low = run(["double2hiint", "double2loint"], x, dtype=np.int32)
    assert (np.stack([low, high], 1) == x.view(np.int32).reshape(-1, 2)).all()
    assert (run(["hiloint2double"], high, low, dtype=np.float64)[0] == x).all()
    np.testing.assert_allclose(run(["rcp64h"], x)[0], 1 / x, rtol=2**-19)


def erfcinv(y):
    with mpmath.workdps(60):
        return mpmath.erfinv(1 - mpmath.mpf(y))


LINE = np.concatenate(
    [np.linspace(-12, 12, 97), np.linspace(-3.1, 3.1, 50), [1e-20, 1e30, 1e6 + 0.25]]
)
SHARES = np.concatenate([np.logspace(-36, -1, 36), np.linspace(0.02, 0.98, 25), [0, 1]])
REAL_FUNCTIONS = {
    "sinpi": (mpmath.sinpi, LINE),
    "cospi": (mpmath.cospi, LINE),
    "normcdf": (mpmath.ncdf, LINE),
    "erfcinv": (erfcinv, 2 * SHARES),
    "normcdfinv": (lambda p: -mpmath.sqrt(2) * erfcinv(2 * p), SHARES),
    "norm3d": (lambda *x: mpmath.norm(x), LINE, LINE[::-1], 2 * LINE),
    "rnorm4d": (lambda *x: 1 / mpmath.norm(x), LINE, LINE[::-1], 2 * LINE, LINE + 1),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", REAL_FUNCTIONS)
def test_real_functions_are_within_six_epsilons(name, dtype):
    exact, *operands = REAL_FUNCTIONS[name]
    operands = [x.astype(dtype) for x in operands]
    with mpmath.workdps(40):
        want = [float(exact(*each)) for each in zip(*(x.tolist() for x in operands))]
    np.testing.assert_allclose(run([name], *operands)[0], want, rtol=6 * np.finfo(dtype).eps)


@pytest.mark.parametrize(("name", "exact"), [("jn", mpmath.besselj), ("yn", mpmath.bessely)])
def test_bessel_functions_of_any_order(name, exact):
    pairs = list(itertools.product([0, 1, 2, 5, 40], [0, 0.01, 1, 2.404825557695773, 4.9, 39, 70]))
    orders, x = zip(*pairs)
    (got,) = run([name], np.array(orders, np.int32), np.array(x))
    np.testing.assert_allclose(got, [float(exact(*pair)) for pair in pairs], rtol=1e-13, atol=1e-16)


def test_numbers_and_scalars_are_operands_too():
    @triton.jit
    def kernel(x):
        first = tl.load(x)
        tl.store(x + tl.arange(0, 2), libdevice.div_ru(first, tl.arange(2, 4).to(tl.float64)))
        tl.store(x + 2, libdevice.mul_rz(first, 0.1))
        tl.store(x + 3, libdevice.jn(2, first))

    x = torch.ones(4, dtype=torch.float64)
    kernel[(1,)](x)
    assert x[:3].tolist() == [0.5, math.nextafter(1 / 3, 1), 0.1]
    assert x[3].item() == pytest.approx(float(mpmath.besselj(2, 1)), rel=1e-14)
