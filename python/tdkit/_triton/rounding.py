"""libdevice's arithmetic that rounds down ("rd"), up ("ru") or towards zero ("rz").

Our targets round only to nearest. So each function takes that result, finds on which side of it the
exact one lies, and steps to the neighbouring float if the mode wants it. An "excess" is a number
with the sign of the exact result less the rounded one; zero and NaN both mean that there is none.
"""

# Triton acts on annotations, so its functions have none for mypy.
# mypy: disable-error-code="no-untyped-def, untyped-decorator"

import triton
import triton.language as tl
from triton.language.extra import libdevice

# A term this many binades below the other cannot change a sum's rounding, except by its sign.
_NEGLIGIBLE = tl.constexpr(200)


@triton.jit
def _step(nearest, excess, MODE: tl.constexpr):
    bits = nearest.to(tl.int64 if nearest.dtype == tl.float64 else tl.int32, bitcast=True)
    if MODE == "ru":
        moves = excess > 0
    elif MODE == "rd":
        moves = excess < 0
    else:
        moves = tl.where(bits < 0, excess > 0, excess < 0)
    is_outwards = (excess < 0) == (bits < 0)
    bits = tl.where(moves, tl.where(is_outwards, bits + 1, bits - 1), bits)
    return bits.to(nearest.dtype, bitcast=True)


@triton.jit
def _is_finite(x):
    return tl.abs(x) < float("inf")


@triton.jit
def _round(nearest, excess, is_exact, MODE: tl.constexpr):
    """Unless `is_exact`, an infinity is an overflow, and so lies beyond the exact result."""
    excess = tl.where(_is_finite(nearest), excess, nearest.to(tl.float64) * -1)
    return _step(nearest, tl.where(is_exact, 0, excess), MODE)


@triton.jit
def _sum_and_error(a, b):
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@triton.jit
def _excess(a, b, c, rounded):
    """The sign of a * b + c - rounded, in f64."""
    if a.dtype == tl.float64:
        excess = _wide_excess(a, b, c, rounded)
    else:  # The product of two f32 is exact in f64.
        total, error = _sum_and_error(a.to(tl.float64) * b.to(tl.float64), c.to(tl.float64))
        excess = (total - rounded.to(tl.float64)) + error
    return excess


@triton.jit
def _exponent(x):
    """As ilogb, which not every target has. It is some moderate number for 0, infinity and NaN."""
    is_small = tl.abs(x) < 1  # It may be subnormal.
    bits = tl.where(is_small, x * 2.0**64, x).to(tl.int64, bitcast=True)
    return ((bits >> 52) & 0x7FF) - tl.where(is_small, 1023 + 64, 1023)


@triton.jit
def _scaled(x, exponent):
    """As ldexp, in three steps, so that each factor is a normal number."""
    third = exponent // 3
    factor = ((third + 1023) << 52).to(tl.float64, bitcast=True)
    rest = ((exponent - 2 * third + 1023) << 52).to(tl.float64, bitcast=True)
    return x * factor * factor * rest


@triton.jit
def _wide_excess(a, b, c, rounded):
    # Scale the product to about 1, so that none of its error terms overflows or underflows.
    scale = _exponent(a) + _exponent(b)
    a, b = _scaled(a, -_exponent(a)), _scaled(b, -_exponent(b))
    gap = _exponent(c) - scale
    scaled_c = _scaled(c, tl.maximum(gap, -_NEGLIGIBLE) - _exponent(c))

    # The error of an FMA, as Boldo and Muller find it. Adding zero keeps the product from fusing.
    product = tl.fma(a, b, tl.zeros_like(a))
    low, lowest = _sum_and_error(scaled_c, tl.fma(a, b, product * -1))
    high, middle = _sum_and_error(product, low)
    nearest = tl.fma(a, b, scaled_c)
    error = ((high - nearest) + middle) + lowest
    difference = nearest - _scaled(rounded, -scale)

    c_decides = (product == 0) | ((c != 0) & (gap > _NEGLIGIBLE))
    difference = tl.where(c_decides, c - rounded, difference)
    return tl.where(difference != 0, difference, tl.where(c_decides, product, error))


@triton.jit
def fma(a, b, c, MODE: tl.constexpr):
    nearest = tl.fma(a, b, c)
    if MODE == "rd":  # In this mode alone, terms that cancel give -0.
        nearest = tl.fma(a * -1, b, c * -1) * -1
    is_exact = ~(_is_finite(a) & _is_finite(b) & _is_finite(c))
    return _round(nearest, _excess(a, b, c, nearest), is_exact, MODE)


@triton.jit
def add(a, b, MODE: tl.constexpr):
    return fma(a, tl.zeros_like(a) + 1, b, MODE)


@triton.jit
def sub(a, b, MODE: tl.constexpr):
    return add(a, b * -1, MODE)


@triton.jit
def mul(a, b, MODE: tl.constexpr):
    nearest, is_exact = a * b, ~(_is_finite(a) & _is_finite(b))
    return _round(nearest, _excess(a, b, tl.zeros_like(a), nearest), is_exact, MODE)


@triton.jit
def div(a, b, MODE: tl.constexpr):
    nearest, is_exact = libdevice.div_rn(a, b), ~(_is_finite(a) & _is_finite(b)) | (b == 0)
    remainder = _excess(nearest * -1, b, a, tl.zeros_like(a))
    return _round(nearest, tl.where(b < 0, remainder * -1, remainder), is_exact, MODE)


@triton.jit
def rcp(x, MODE: tl.constexpr):
    return div(tl.zeros_like(x) + 1, x, MODE)


@triton.jit
def sqrt(x, MODE: tl.constexpr):
    nearest = libdevice.sqrt_rn(x)
    excess = _excess(nearest * -1, nearest, x, tl.zeros_like(x))
    return _round(nearest, excess, ~_is_finite(nearest), MODE)


@triton.jit
def convert(x, TO: tl.constexpr, MODE: tl.constexpr):
    """From f64 or from an integer."""
    nearest = x.to(TO)
    if x.dtype == tl.float64:
        excess = x - nearest.to(tl.float64)
    else:  # In two parts, each of which is exact in f64.
        low = x & 0xFFFF
        excess = ((x - low).to(tl.float64) - nearest.to(tl.float64)) + low.to(tl.float64)
    return _step(nearest, excess, MODE)
