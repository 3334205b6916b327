"""The functions of libdevice that C lacks, written in Triton. Operands have one type and shape."""

# Triton acts on annotations, so its functions have none for mypy.
# mypy: disable-error-code="no-untyped-def, untyped-decorator"

import math

import triton
import triton.language as tl
from triton.language.extra import libdevice

_PI = tl.constexpr(math.pi)
_ROOT_PI = tl.constexpr(math.sqrt(math.pi))
_ROOT_HALF = tl.constexpr(math.sqrt(0.5))
_ROOT_HALF_ERROR = tl.constexpr(-4.833646656726457e-17)  # What rounding it to f64 loses.


@triton.jit
def _unsigned(x):
    return x.to(tl.uint64 if x.dtype.primitive_bitwidth == 64 else tl.uint32)


@triton.jit
def brev(x):
    bits = _unsigned(x)
    ones = ~tl.zeros_like(bits)
    # Swap neighbouring bits, then pairs, and so on: the masks are 0x55..., 0x33..., 0x0f...
    for level in tl.static_range(6 if x.dtype.primitive_bitwidth == 64 else 5):
        mask = ones // ((1 << (1 << level)) + 1)
        bits = ((bits & mask) << (1 << level)) | ((bits >> (1 << level)) & mask)
    return bits.to(x.dtype)


@triton.jit
def byte_perm(low, high, selectors):
    result = tl.zeros_like(_unsigned(low))
    for place in tl.static_range(4):
        chosen = _unsigned(selectors) >> (4 * place)
        word = _unsigned(tl.where((chosen & 4) != 0, high, low))
        result |= ((word >> (8 * (chosen & 3))) & 0xFF) << (8 * place)
    return result.to(low.dtype)


@triton.jit
def hadd(x, y):
    return (x & y) + ((x ^ y) >> 1)


@triton.jit
def rhadd(x, y):
    return (x | y) - ((x ^ y) >> 1)


@triton.jit
def mul24(x, y):
    return ((x << 8) >> 8) * ((y << 8) >> 8)


@triton.jit
def mulhi(x, y):
    high = tl.umulhi(_unsigned(x), _unsigned(y)).to(x.dtype)
    return high - tl.where(x < 0, y, 0) - tl.where(y < 0, x, 0)


@triton.jit
def sad(x, y, total):
    return tl.maximum(x, y) - tl.minimum(x, y) + total.to(x.dtype)


@triton.jit
def double2hiint(x):
    return (x.to(tl.int64, bitcast=True) >> 32).to(tl.int32)


@triton.jit
def double2loint(x):
    return x.to(tl.int64, bitcast=True).to(tl.int32)


@triton.jit
def hiloint2double(high, low):
    return ((high.to(tl.int64) << 32) | _unsigned(low).to(tl.int64)).to(tl.float64, bitcast=True)


@triton.jit
def rcp64h(x):
    """The reciprocal, from and to the upper 32 bits alone."""
    zero = tl.zeros_like(double2hiint(x))
    return hiloint2double(double2hiint(1 / hiloint2double(double2hiint(x), zero)), zero)


@triton.jit
def _within_a_turn(x):
    """The distance from `x` to the nearest even integer, with its sign. It is exact."""
    return x - 2 * libdevice.rint(x * 0.5)


@triton.jit
def sinpi(x):
    turned = _within_a_turn(x)
    size = tl.minimum(tl.abs(turned), 1 - tl.abs(turned))
    return libdevice.copysign(libdevice.sin(size * _PI), tl.where(size == 0, x, turned))


@triton.jit
def cospi(x):
    return libdevice.sin((0.5 - tl.abs(_within_a_turn(x))) * _PI)


@triton.jit
def norm3d(x, y, z):
    return libdevice.hypot(libdevice.hypot(x, y), z)


@triton.jit
def norm4d(x, y, z, w):
    return libdevice.hypot(libdevice.hypot(x, y), libdevice.hypot(z, w))


@triton.jit
def rnorm3d(x, y, z):
    return 1 / norm3d(x, y, z)


@triton.jit
def rnorm4d(x, y, z, w):
    return 1 / norm4d(x, y, z, w)


@triton.jit
def normcdf(x):
    factor = tl.full(x.shape, _ROOT_HALF * -1, x.dtype)
    t = x * factor
    # In the tail, erfc magnifies what the product lost by 2 * t * t, so that is put back.
    lost = tl.fma(x, factor, t * -1)
    lost -= x * ((factor.to(tl.float64) + _ROOT_HALF) + _ROOT_HALF_ERROR).to(x.dtype)
    return 0.5 * libdevice.erfc(t) * tl.where((t > 1) & (t < 30), 1 - 2 * t * lost, 1)


@triton.jit
def erfcinv(given):
    y = given.to(tl.float64)
    plain = libdevice.erfinv(1 - y)
    # Below a half, 1 - y loses digits. Newton's method on log(erfc(x)) finds them again.
    logarithm = libdevice.log(y)
    far = libdevice.sqrt(-logarithm - libdevice.log(_ROOT_PI * libdevice.sqrt(-logarithm)))
    x = tl.where(y < 1e-10, far, plain)
    for _ in range(3):
        scaled = libdevice.erfcx(x)
        x += (libdevice.log(scaled) - x * x - logarithm) * scaled * (_ROOT_PI / 2)
    return tl.where((y > 0) & (y < 0.5), x, plain).to(given.dtype)


@triton.jit
def normcdfinv(p):
    return (0 - erfcinv(2 * p.to(tl.float64)) / _ROOT_HALF).to(p.dtype)


@triton.jit
def _highest(order):
    return (order if len(order.shape) == 0 else tl.max(order)).to(tl.int32)


@triton.jit
def _raise_order(order, x, zeroth, first):
    """The recurrence that Bessel functions of both kinds obey. An infinity stays as it is."""
    lower, current = zeroth, first
    for k in range(1, _highest(order)):
        rises = (k < order) & (tl.abs(current) < float("inf"))
        lower, current = current, tl.where(rises, 2 * k / x * current - lower, current)
    return tl.where(order == 0, zeroth, tl.where(order < 0, float("nan"), current))


@triton.jit
def yn(order, given):
    x = given.to(tl.float64)
    return _raise_order(order, x, libdevice.y0(x), libdevice.y1(x)).to(given.dtype)


@triton.jit
def jn(order, given):
    x = given.to(tl.float64)
    zeroth, first = libdevice.j0(x), libdevice.j1(x)
    # The recurrence is stable upwards only below the order |x|. Beyond, each ratio of an order to
    # the one before comes from the next ratio, and a start far enough up is forgotten.
    ratio, product = tl.zeros_like(x), tl.zeros_like(x) + 1
    for k in range(2 * _highest(order) + 30, 1, -1):
        ratio = x / (2 * k - x * ratio)
        product = tl.where(k <= order, product * ratio, product)
    # Start from whichever of the first two orders is further from its zeros.
    start = tl.where(tl.abs(first) > tl.abs(zeroth), first, zeroth * x / (2 - x * ratio))
    upwards = _raise_order(order, x, zeroth, first)
    return tl.where((order > 1) & (order > tl.abs(x)), start * product, upwards).to(given.dtype)
