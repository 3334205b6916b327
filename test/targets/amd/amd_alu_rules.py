"""The arithmetic in which amd_alu_cases.py states its rules."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np

FP8 = {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz}


def signed(value, bits):
    value %= 1 << bits
    return value - (1 << bits) if bits and value >> (bits - 1) else value


def clip(value, low, high):
    return min(max(value, low), high)


def carry(value):
    return value, not 0 <= value < 2**32


def overflow(value):
    return value, not -(2**31) <= value < 2**31


def nonzero(value, bits=32):
    return value, value % 2**bits != 0


def digits(value, bits):
    return format(value % 2**bits, f"0{bits}b")


def pack(low, high):
    return low % 2**16 + high % 2**16 * 2**16


def dot(a, b, bits, read):
    return sum(read(a >> at, bits) * read(b >> at, bits) for at in range(0, 32, bits))


def unsigned(value, bits):
    return value % 2**bits


def permute(a, b, c):
    data = (a << 32 | b).to_bytes(8, "little")
    signs = [255 * (data[i] >> 7) for i in (1, 3, 5, 7)]
    choices = [*data, *signs, 0]
    return int.from_bytes(
        [choices[s] if s < 13 else 255 for s in c.to_bytes(4, "little")], "little"
    )


def fma(a, b, c, narrow=True):
    """For a narrow type it rounds to odd, so that rounding again gives what rounding once would."""
    if not np.isfinite([a, b, c]).all() or a == 0 or b == 0:
        return c if np.isinf(c) and np.isfinite([a, b]).all() else a * b + c
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    if abs(exact) >= 2**1024 - 2**970:
        return math.inf if exact > 0 else -math.inf
    nearest = float(exact)
    if narrow and nearest != exact and np.float64(nearest).view("u8") % 2 == 0:
        return math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
    return nearest


def order(x):
    return x, math.copysign(1, x)


def fmin(*values):
    return min((x for x in values if not np.isnan(x)), key=order, default=math.nan)


def fmax(*values):
    return max((x for x in values if not np.isnan(x)), key=order, default=math.nan)


def fmedian(a, b, c):
    return fmin(a, b, c) if np.isnan([a, b, c]).any() else sorted([a, b, c], key=order)[1]


def flushed(x):
    return np.float32(x) * (not abs(np.float32(x)) < 2.0**-126)


def to_integer(x, low, high):
    return 0 if np.isnan(x) else int(clip(x, low, high))


def half_toward_zero(x):
    nearest = np.float16(x)
    return int(nearest.view("u2")) - int(abs(float(nearest)) > abs(x))


def halves(word):
    return np.array([word], "u4").view("f2").astype("f8")


def quarters(word, dtype):
    return np.array([word], "u4").view(dtype).astype("f8")


def saturated(x, dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    return clip(x, -largest, largest) if np.isfinite(x) else x


def pair_bits(low, high, dtype):
    return int(np.array([low, high], "f4").astype(dtype).view("u2")[0])


def half_dot(a, b, c):
    """Denormals count as 0 on the way in and out, whatever the mode."""
    a, b = (x * ~(abs(x) < np.finfo("f2").tiny) for x in (halves(a), halves(b)))
    return flushed((a * b).sum() + flushed(c))


def float_class(x, dtype):
    if np.isnan(x):
        return 1
    size = 3 if np.isinf(x) else 2 if abs(x) >= np.finfo(dtype).tiny else int(x != 0)
    return 5 - size if np.signbit(x) else 6 + size


def fraction(x, dtype):
    return np.minimum(x - np.floor(x), np.nextafter(dtype(1), dtype(0)))
