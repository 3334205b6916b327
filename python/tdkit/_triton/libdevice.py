"""Our `triton.language.extra.libdevice`.

Most functions become a call of the C function of their name, which the compiler knows. Those
that C lacks are in `formulas` and `rounding`.
"""

import functools
import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import triton.language as tl
from triton.language import core

from tdkit._error import Error
from tdkit._triton import formulas, rounding

REPLACES = tuple(f"triton.language.extra{vendor}.libdevice" for vendor in ("", ".cuda", ".hip"))

Builtin = Callable[..., Any]


@functools.cache
def fingerprint() -> str:
    files = (__file__, formulas.__file__, rounding.__file__)
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()


def _call(symbol: str, args: list[Any], result: Any, semantic: Any) -> Any:
    overloads = {tuple(arg.dtype for arg in args): (symbol, result)}
    return core.extern_elementwise("", "", args, overloads, is_pure=True, _semantic=semantic)


def _real(symbol: str, result: Any = None) -> Builtin:
    """A function of floats, computed in f64 if any operand is f64 and otherwise in f32."""

    def function(*operands: Any, _semantic: Any) -> Any:
        args = [_semantic.to_tensor(operand) for operand in operands]
        floats = [arg.dtype for arg in args if arg.dtype.is_floating()] or [tl.float32]
        working = tl.float64 if tl.float64 in floats else tl.float32
        # Cast the operands as given: a Python number would otherwise be rounded to f32 first.
        args = [_as(operand, working, _semantic) for operand in operands]
        value = _call(symbol, args, result or working, _semantic)
        return value if result or len(set(floats)) > 1 else _semantic.cast(value, floats[0])

    return function


def _as(operand: Any, dtype: Any, semantic: Any) -> Any:
    operand = core._unwrap_if_constexpr(operand)
    if isinstance(operand, tl.tensor):
        return semantic.cast(operand, dtype)
    return semantic.scalar_constant(operand, dtype)


def _bit_count(symbol: str) -> Builtin:
    def function(operand: Any, _semantic: Any) -> Any:
        return _call(symbol, [_semantic.to_tensor(operand)], tl.int32, _semantic)

    return function


def _bitcast(dtype: Any) -> Builtin:
    return lambda x, _semantic: _semantic.bitcast(_semantic.to_tensor(x), dtype)


def _to_integer(symbol: str, dtype: Any) -> Builtin:
    return lambda x, _semantic: _semantic.cast(_real(symbol)(x, _semantic=_semantic), dtype)


def _to_float(dtype: Any) -> Builtin:
    return lambda x, _semantic: _semantic.cast(_semantic.to_tensor(x), dtype)


def _reciprocal_of(symbol: str) -> Builtin:
    return lambda *args, _semantic: _real("frcp")(
        _real(symbol)(*args, _semantic=_semantic), _semantic=_semantic
    )


def _written(formula: Any, *constants: Any, takes: Any = None) -> Builtin:
    """Calls a Triton function on operands of one shape, and of the type `takes`.

    By default that is f64 if any operand is f64, f32 for other floats, and else the first's type.
    """

    def function(*operands: Any, _semantic: Any, _generator: Any) -> Any:
        types = [_semantic.to_tensor(operand).dtype for operand in operands]
        floats = {dtype for dtype in types if dtype.is_floating()}
        working = tl.float64 if tl.float64 in floats else tl.float32
        args = [_as(x, takes or (working if floats else types[0]), _semantic) for x in operands]
        for other in args[1:]:
            args[0], _ = _semantic.broadcast_impl_value(args[0], other)
        args = [_semantic.broadcast_impl_value(arg, args[0])[0] for arg in args]
        value = _generator.call_JitFunction(formula, [*args, *map(tl.constexpr, constants)], {})
        return _semantic.cast(value, *floats) if not takes and len(floats) == 1 else value

    return function


def _erfcx(operand: Any, _semantic: Any) -> Any:
    """exp(x * x) * erfc(x), which C lacks. Where erfc nears underflow, its asymptotic series."""

    def call(symbol: str, *args: Any) -> Any:
        return _real(symbol)(*args, _semantic=_semantic)

    given = _semantic.to_tensor(operand)
    # exp and erfc of f32 are vector code, so only the arithmetic around them is widened.
    working, far = (tl.float64, 25.0) if given.dtype == tl.float64 else (tl.float32, 9.0)
    x = _semantic.cast(given, tl.float64)
    overflowed = _as(-27.0, tl.float64, _semantic)
    x = _semantic.where(_semantic.less_than(x, overflowed), overflowed, x)
    square = call("fmul", x, x)
    rounded = _semantic.cast(square, working)
    product = call("fadd", call("fsub", square, rounded), 1.0)  # exp of what the rounding lost.
    product = call("fmul", product, call("exp", rounded))
    product = call("fmul", product, call("erfc", _semantic.cast(given, working)))
    ratio, series = call("fdiv", -0.5, square), 1.0
    for odd in range(13, 0, -2):  # Enough terms from `far` on.
        series = call("fma", call("fmul", ratio, odd), series, 1.0)
    series = call("fdiv", call("fdiv", series, math.sqrt(math.pi)), x)
    is_large = _semantic.greater_than(x, _as(far, tl.float64, _semantic))
    return _semantic.cast(_semantic.where(is_large, series, product), given.dtype)


_SAME_NAMES = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cyl_bessel_i0 cyl_bessel_i1
    erf erfc erfinv exp exp10 exp2 expm1 fdim floor fma fmod hypot j0 j1 ldexp lgamma log log10
    log1p log2 logb nearbyint nextafter pow remainder rint round rsqrt sin sinh sqrt tan tanh tgamma
    trunc y0 y1
"""
_FORMULAS = """
    brev byte_perm cospi erfcinv hadd jn mul24 mulhi norm3d norm4d normcdf normcdfinv rhadd rnorm3d
    rnorm4d sad sinpi yn
"""
_DIRECTIONS = ("rd", "ru", "rz")
_FAST = ("cos", "exp", "exp10", "log", "log10", "log2", "pow", "sin", "tan", "tanh")
_ROUNDINGS = {"rn": "rint", "rz": "trunc", "rd": "floor", "ru": "ceil"}
_INTEGERS = {"int": tl.int32, "uint": tl.uint32, "ll": tl.int64, "ull": tl.uint64}
_FLOATS = {"float": tl.float32, "double": tl.float64}

_FUNCTIONS: dict[str, Builtin] = {
    **{name: _real(name) for name in _SAME_NAMES.split()},
    **{f"fast_{name}f": _real(name) for name in _FAST},
    **{f"{name}_rn": _real(f"f{name}") for name in ("add", "sub", "mul", "div", "rcp", "sqrt")},
    **{name: _real(name, tl.int1) for name in ("isnan", "isinf", "finitef", "isfinited")},
    **{name: _real(name, tl.int32) for name in ("signbit", "ilogb")},
    **{name: _real(name, tl.int64) for name in ("llrint", "llround")},
    **{name: _bit_count(name) for name in ("clz", "ffs", "popc")},
    **{
        f"{real}2{integer}_{mode}": _to_integer(symbol, dtype)
        for real in _FLOATS
        for integer, dtype in _INTEGERS.items()
        for mode, symbol in _ROUNDINGS.items()
    },
    **{
        f"{source}2{real}_rn": _to_float(dtype)
        for source in (*_INTEGERS, "double")
        for real, dtype in _FLOATS.items()
    },
    **{name: _written(getattr(formulas, name)) for name in _FORMULAS.split()},
    **{
        f"{name}_{mode}": _written(getattr(rounding, name), mode)
        for name in ("add", "sub", "mul", "div", "rcp", "sqrt", "fma")
        for mode in _DIRECTIONS
    },
    **{
        f"{source}2{real}_{mode}": _written(rounding.convert, dtype, mode, takes=source_type)
        for source, source_type in (_INTEGERS | {"double": tl.float64}).items()
        for real, dtype in _FLOATS.items()
        for mode in _DIRECTIONS
    },
    "double2hiint": _written(formulas.double2hiint, takes=tl.float64),
    "double2loint": _written(formulas.double2loint, takes=tl.float64),
    "hiloint2double": _written(formulas.hiloint2double, takes=tl.int32),
    "rcp64h": _written(formulas.rcp64h, takes=tl.float64),
    "abs": lambda x, _semantic: tl.abs(x, _semantic=_semantic),
    "erfcx": _erfcx,
    "fast_dividef": _real("fdiv"),
    "fma_rn": _real("fma"),
    "rcbrt": _reciprocal_of("cbrt"),
    "rhypot": _reciprocal_of("hypot"),
    "rsqrt_rn": _real("rsqrt"),
    "saturatef": _real("saturate"),
    "scalbn": _real("ldexp"),
    "float_as_int": _bitcast(tl.int32),
    "float_as_uint": _bitcast(tl.uint32),
    "double_as_longlong": _bitcast(tl.int64),
    "int_as_float": _bitcast(tl.float32),
    "uint_as_float": _bitcast(tl.float32),
    "longlong_as_double": _bitcast(tl.float64),
}


def _missing(name: str) -> Builtin:
    def function(*operands: Any, _semantic: Any) -> Any:
        raise Error(f"libdevice.{name} is not supported by tdkit", "unsupported")

    return function


@functools.cache
def __getattr__(name: str) -> Builtin:
    """Triton looks up every name that a module imports, so one we lack fails only when called."""
    if name.startswith("_"):
        raise AttributeError(name)
    return core.extern(_FUNCTIONS.get(name) or _missing(name))  # type: ignore[no-any-return]
