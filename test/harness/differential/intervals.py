"""The reference's floats: each is the interval of all results that the dialect allows.

Rounding never changes the order of two numbers, so an op that leaves the compiler no freedom maps
the ends of an interval to the ends of the next, and a single number to a single number. Only the
freedoms in docs/dialect.md widen an interval: fusing, reassociation, `exp` and `log`.

A product or a sum may be fused with a sum that uses it, so its interval also holds its value before
rounding. Every other use starts with `settled`, which rounds it.
"""

import functools

import ml_dtypes
import numpy as np

FLOATS = {
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}
# NumPy moves such records about as it does numbers, so ops that only rearrange need no rule here.
# A sum that uses this value may be reassociated with the sum that made it. That one had `terms`
# terms, whose absolute values add up to `magnitude`.
INTERVAL = np.dtype([(name, float) for name in ("low", "high", "terms", "magnitude")])
FUNCTION_EPSILONS = 4


class UnsuitableError(Exception):
    """The kernel has no answer that can be checked, or touches memory too far apart to allocate."""


def between(low, high, terms=1, magnitude=None):
    x = np.empty(np.shape(low), INTERVAL)
    x["low"], x["high"], x["terms"] = low, high, terms
    x["magnitude"] = np.maximum(np.abs(low), np.abs(high)) if magnitude is None else magnitude
    return x


def enclose(data):
    """Intervals as they are, and numbers as intervals of no width."""
    data = np.asarray(data)
    return data if data.dtype == INTERVAL else between(data.astype(float), data.astype(float))


@functools.cache
def format_of(dtype):
    return ml_dtypes.finfo(FLOATS[dtype])


def nearest(numbers, dtype):
    """Rounds once, with ties to even. NumPy's casts to the narrow types may round twice."""
    if dtype != "f64":
        form = format_of(dtype)
        last_place = np.maximum(np.frexp(numbers)[1] - 1, form.minexp) - form.nmant
        numbers = np.ldexp(np.rint(np.ldexp(numbers, -last_place)), last_place)
    if (np.abs(numbers) > min(float(format_of(dtype).max), 2.0**100)).any():
        raise UnsuitableError("a float may overflow")
    return numbers


def settled(x, dtype):
    return between(nearest(x["low"], dtype), nearest(x["high"], dtype))


def rounded_or_not(low, high, dtype, terms=1, magnitude=None):
    low, high = np.minimum(low, nearest(low, dtype)), np.maximum(high, nearest(high, dtype))
    return between(low, high, terms, magnitude)


def outward(low, high, where):
    """Allows for the rounding of the reference's own arithmetic."""
    return (
        np.where(where, np.nextafter(low, -np.inf), low),
        np.where(where, np.nextafter(high, np.inf), high),
    )


def is_wide(x):
    return x["low"] < x["high"]


def are_whole(*operands):
    return all(((x["low"] == x["high"]) & (x["low"] % 1 == 0)).all() for x in operands)


def any_order(low, high, terms, magnitude, dtype, of_whole_numbers):
    """A sum whose exact value is from `low` to `high`. Narrow floats are added up in f32.

    In any order, a term is rounded at most `terms - 1` times. Small whole numbers never are.
    """
    form = format_of("f64" if dtype == "f64" else "f32")
    roundoff = (terms - 1) * (float(form.eps) / 2 + np.finfo(float).eps)
    if (roundoff > 0.01).any():
        raise UnsuitableError("a sum is too long to say much about")
    flushed = (terms - 1) * 2 * float(form.tiny)  # Some matrix instructions drop subnormals.
    error = roundoff / (1 - roundoff) * magnitude + flushed * (magnitude > 0)
    if of_whole_numbers:
        error = np.where(magnitude <= 2 << form.nmant, 0, error)
    return rounded_or_not(low - error, high + error, dtype, terms, magnitude)


def total(x, dtype, add_up):
    """A reduction or a scan. `add_up` does the same to an array of numbers."""
    return any_order(*(add_up(x[name]) for name in INTERVAL.names), dtype, are_whole(x))


def add(x, y, dtype):
    low, high, terms, magnitude = (x[name] + y[name] for name in INTERVAL.names)
    plain = settled(between(*outward(low, high, is_wide(x) | is_wide(y))), dtype)
    if (terms == 2).all():
        return plain
    joined = any_order(low, high, terms, magnitude, dtype, are_whole(x, y))
    return np.where(terms == 2, plain, joined)


def negative(x):
    return between(-x["high"], -x["low"], x["terms"], x["magnitude"])


def subtract(x, y, dtype):
    return add(x, negative(y), dtype)


def absolute(x):
    low = np.maximum(np.maximum(x["low"], -x["high"]), 0)
    return between(low, np.maximum(-x["low"], x["high"]), x["terms"], x["magnitude"])


def corners(function, x, y):
    results = [function(x[a], y[b]) for a in ("low", "high") for b in ("low", "high")]
    return np.min(results, 0), np.max(results, 0)


def multiply(x, y, dtype):
    x, y = settled(x, dtype), settled(y, dtype)
    low, high = corners(np.multiply, x, y)
    if dtype == "f64":  # Only a product of narrower floats is exact in the reference.
        low, high = outward(low, high, (np.abs(low) >= 2.0**53) | (not are_whole(x, y)))
    return rounded_or_not(low, high, dtype)


def divide(x, y, dtype):
    x, y = settled(x, dtype), settled(y, dtype)
    if ((y["low"] <= 0) & (y["high"] >= 0)).any():
        raise UnsuitableError("a divisor may be zero")
    return settled(between(*corners(np.divide, x, y)), dtype)


def extreme(function, apply, *operands):
    """Maxima or minima, by `apply(function, *arrays)`. Nothing is rounded, as max(x, x) is x."""
    functions = function, function, np.maximum, np.maximum
    return between(
        *(apply(f, *(x[name] for x in operands)) for f, name in zip(functions, INTERVAL.names))
    )


def minimum(x, y, _):
    return extreme(np.minimum, np.ufunc.__call__, x, y)


def maximum(x, y, _):
    return extreme(np.maximum, np.ufunc.__call__, x, y)


def dot(a, b, acc, factor_type, dtype):
    a, b = settled(a, factor_type), settled(b, factor_type)
    middle = ((a["low"] + a["high"]) / 2) @ ((b["low"] + b["high"]) / 2)
    radius = (a["high"] - a["low"]) @ b["magnitude"] + a["magnitude"] @ (b["high"] - b["low"])
    low, high = acc["low"] + middle - radius / 2, acc["high"] + middle + radius / 2
    terms = acc["terms"] + a.shape[-1] + 1  # One more allows for the rounding of the products.
    magnitude = acc["magnitude"] + a["magnitude"] @ b["magnitude"]
    return any_order(low, high, terms, magnitude, dtype, are_whole(a, b, acc))


def elementary(name, x, dtype):
    """`exp`, `exp2`, `log` or `sqrt`, all of which rise."""
    x = settled(x, dtype)
    if (x["magnitude"] > 64).any() or (name in ("log", "sqrt") and (x["low"] <= 0).any()):
        raise UnsuitableError("an argument may be out of range")
    low, high = (getattr(np, name)(x[end]) for end in ("low", "high"))
    # Ascend's exp2 is exp of a rounded product, whose error grows with the argument.
    epsilons = {"sqrt": 0, "exp2": FUNCTION_EPSILONS + x["magnitude"]}.get(name, FUNCTION_EPSILONS)
    error = epsilons * (2 * np.finfo(float).eps if dtype == "f64" else np.finfo(np.float32).eps)
    return settled(between(low - error * np.abs(low), high + error * np.abs(high)), dtype)


# What follows gives booleans or integers, which have no width: the intervals must decide them.


def compare(holds, x, y, dtype):
    x, y = settled(x, dtype), settled(y, dtype)
    overlap = (x["low"] <= y["high"]) & (y["low"] <= x["high"])
    if (overlap & (is_wide(x) | is_wide(y))).any():
        raise UnsuitableError("a comparison depends on rounding")
    return holds(x["low"], y["low"])


def is_greatest(x, dtype, axis):
    x = settled(x, dtype)
    may_be = x["high"] >= x["low"].max(axis, keepdims=True)
    if ((may_be.sum(axis) > 1) & (may_be & is_wide(x)).any(axis)).any():
        raise UnsuitableError("the place of a maximum depends on rounding")
    return may_be


def truncated(x, dtype, largest):
    x = settled(x, dtype)
    if (x["magnitude"] > min(largest, 2**53)).any():
        raise UnsuitableError("a float does not fit an integer")
    if (np.trunc(x["low"]) != np.trunc(x["high"])).any():
        raise UnsuitableError("an integer depends on rounding")
    return np.trunc(x["low"])
