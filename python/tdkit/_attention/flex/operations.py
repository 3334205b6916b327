"""The PyTorch operations that a rule may use, each as a function that writes it in td."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from tdkit._attention.flex.operands import (
    as_value,
    common_type,
    promote,
    type_for,
    type_of,
    untranslatable,
    wrapped,
)
from tdkit._attention.flex.text import RuleText, Value

_LARGE_FACTOR = 2**15


def _arithmetic(on_integers: str, on_floats: str, rule: RuleText, *operands: Any) -> Value:
    values = promote(rule, *operands, least="i32")
    return rule.op(on_floats if values[0].type == "f32" else on_integers, *values)


def _or_on_booleans(on_booleans: str, on_integers: str, on_floats: str) -> Callable[..., Value]:
    def operation(rule: RuleText, input: Any, other: Any) -> Value:
        if common_type(rule, (input, other)) == "i1":
            return rule.op(on_booleans, *promote(rule, input, other))
        return _arithmetic(on_integers, on_floats, rule, input, other)

    return operation


_add = _or_on_booleans("arith.ori", "arith.addi", "arith.addf")
_plain_mul = _or_on_booleans("arith.andi", "arith.muli", "arith.mulf")
_maximum = _or_on_booleans("arith.ori", "arith.maxsi", "arith.maximumf")
_minimum = _or_on_booleans("arith.andi", "arith.minsi", "arith.minimumf")


def _mul(rule: RuleText, input: Any, other: Any) -> Value:
    """PyTorch's indices have 64 bits. A large factor, as in a hash, needs them."""
    has_large_factor = any(isinstance(x, int) and abs(x) > _LARGE_FACTOR for x in (input, other))
    if has_large_factor and common_type(rule, (input, other)) == "i32":
        input, other = promote(rule, input, other, least="i64")
    return _plain_mul(rule, input, other)


def _sub(rule: RuleText, input: Any, other: Any) -> Value:
    return _arithmetic("arith.subi", "arith.subf", rule, input, other)


def _neg(rule: RuleText, input: Any) -> Value:
    (x,) = promote(rule, input, least="i32")
    if x.type == "f32":
        return rule.op("arith.negf", x)
    return rule.op("arith.subi", rule.constant(0, x.type), x)


def _function(op: str, rule: RuleText, input: Any) -> Value:
    return rule.op(f"math.{op}", as_value(rule, input, "f32"))


def _rounding(op: str, rule: RuleText, input: Value) -> Value:
    return _function(op, rule, input) if input.type == "f32" else input


def _bitwise(op: str, least: str, rule: RuleText, input: Any, other: Any) -> Value:
    if common_type(rule, (input, other)) == "f32":
        raise untranslatable(rule, "a bitwise operation on floats")
    return rule.op(f"arith.{op}", *promote(rule, input, other, least=least))


def _invert(rule: RuleText, input: Value) -> Value:
    return _bitwise("xori", "i1", rule, input, True if input.type == "i1" else -1)


def _logical(op: str, rule: RuleText, input: Any, other: Any) -> Value:
    return rule.op(f"arith.{op}", as_value(rule, input, "i1"), as_value(rule, other, "i1"))


def _compare(on_integers: str, on_floats: str, rule: RuleText, input: Any, other: Any) -> Value:
    x, y = promote(rule, input, other, least="i32")
    return rule.compare(on_floats if x.type == "f32" else on_integers, x, y)


_less = partial(_compare, "slt", "olt")


def _where(rule: RuleText, condition: Any, input: Any, other: Any) -> Value:
    return rule.op("arith.select", as_value(rule, condition, "i1"), *promote(rule, input, other))


def _clamp(rule: RuleText, input: Any, min: Any = None, max: Any = None) -> Value:
    """By selects, so that the derivative at a bound is 1, as PyTorch's is."""
    (x,) = promote(rule, input)
    if min is not None:
        x = _where(rule, _less(rule, x, min), min, x)
    if max is not None:
        x = _where(rule, _less(rule, max, x), max, x)
    return x


def _division_operands(rule: RuleText, input: Any, other: Any) -> tuple[Value, Value]:
    type = common_type(rule, (input, other), "i32")
    return as_value(rule, input, type), as_value(rule, other, type, is_fixed=type != "f32")


def _is_power_of_two(x: Any) -> bool:
    return isinstance(x, int) and x > 0 and x & (x - 1) == 0


def _fmod(rule: RuleText, input: Any, other: Any) -> Value:
    return _arithmetic("arith.remsi", "arith.remf", rule, *_division_operands(rule, input, other))


def _remainder(rule: RuleText, input: Any, other: Any) -> Value:
    """It has the sign of the divisor."""
    x, y = _division_operands(rule, input, other)
    if x.type != "f32" and _is_power_of_two(other):
        return rule.op("arith.andi", x, rule.constant(other - 1, x.type))
    rest, zero = _fmod(rule, x, y), rule.constant(0, x.type)
    is_opposite = _where(
        rule, _less(rule, y, zero), _less(rule, zero, rest), _less(rule, rest, zero)
    )
    return _where(rule, is_opposite, _add(rule, rest, y), rest)


def _div(rule: RuleText, input: Any, other: Any, *, rounding_mode: str | None = None) -> Value:
    if rounding_mode is None:
        return rule.op("arith.divf", *promote(rule, input, other, least="f32"))
    if rounding_mode not in ("floor", "trunc"):
        raise untranslatable(rule, f"the rounding mode {rounding_mode!r}")
    x, y = _division_operands(rule, input, other)
    if x.type == "f32" and rounding_mode == "trunc":
        return _function("trunc", rule, _div(rule, x, y))
    if rounding_mode == "trunc":
        return rule.op("arith.divsi", x, y)
    if x.type != "f32" and _is_power_of_two(other):
        return rule.op("arith.shrsi", x, rule.constant(other.bit_length() - 1, x.type))
    multiple = _sub(rule, x, _remainder(rule, x, y))
    quotient = _arithmetic("arith.divsi", "arith.divf", rule, multiple, y)
    return _rounding("roundeven", rule, quotient)


def _pow(rule: RuleText, input: Any, exponent: Any) -> Value:
    type = common_type(rule, (input, exponent), "i32")
    if isinstance(exponent, int) and 0 <= exponent <= 8:
        x, power = as_value(rule, input, type), rule.constant(1, type)
        for _ in range(exponent):
            power = _mul(rule, power, x)
        return power
    y = as_value(rule, exponent, "f32", is_fixed=True)
    if isinstance(input, (int, float)) and input == 2:
        power = rule.op("math.exp2", y)
    elif type == "f32":
        power = rule.op("math.powf", as_value(rule, input, "f32"), y)
    else:
        raise untranslatable(rule, "pow of integers, with an exponent that is not a small number")
    return power if type == "f32" else as_value(rule, rule.op("math.roundeven", power), type)


def _sigmoid(rule: RuleText, input: Any) -> Value:
    """By exp(-|x|), which cannot overflow, and so has a finite derivative."""
    x, one = as_value(rule, input, "f32"), rule.constant(1, "f32")
    is_negative = _less(rule, x, rule.constant(0, "f32"))
    small = _function("exp", rule, _where(rule, is_negative, x, _neg(rule, x)))
    return _div(rule, _where(rule, is_negative, small, one), _add(rule, one, small))


def _sign(rule: RuleText, input: Value) -> Value:
    zero = rule.constant(0, input.type)
    return as_value(
        rule, _sub(rule, _less(rule, zero, input), _less(rule, input, zero)), input.type
    )


def _to(rule: RuleText, input: Any, *places: Any, dtype: Any = None, device: Any = None) -> Value:
    for place in places:
        if isinstance(place, Value):
            return as_value(rule, input, place.type)
        dtype = place if isinstance(place, torch.dtype) else getattr(place, "dtype", dtype)
    if dtype is None:
        return as_value(rule, input, type_of(rule, input))
    narrow = {torch.float16: "f16", torch.bfloat16: "bf16"}.get(dtype)
    if not narrow and dtype not in _COMPUTED:
        raise untranslatable(rule, f"a cast to {dtype}")
    x = as_value(rule, input, type_for(dtype))
    return rule.cast("extf", rule.cast("truncf", x, narrow), "f32") if narrow else x


def _full_like(
    rule: RuleText, input: Value, fill_value: Any, *, dtype: Any = None, device: Any = None
) -> Value:
    return _to(rule, fill_value, dtype or input)


def _new_full(rule: RuleText, input: Value, size: Any, fill_value: Any, **options: Any) -> Value:
    if tuple(size):
        raise untranslatable(rule, f"a new tensor of shape {list(size)}")
    return _full_like(rule, input, fill_value, **options)


_COMPUTED = (torch.bool, torch.int32, torch.int64, torch.float32, torch.float64)
_CASTS = {
    **{"bool": torch.bool, "int": torch.int32, "long": torch.int64, "half": torch.float16},
    **{"bfloat16": torch.bfloat16, "float": torch.float32, "double": torch.float64},
}
_FUNCTIONS = "exp exp2 expm1 log log2 log10 log1p sqrt rsqrt tanh erf sin cos tan atan sinh cosh"

# By the name of the function in `torch`, or of the tensor's method.
_UNWRAPPED: dict[str, Callable[..., Value]] = {
    **{name: partial(_function, name) for name in _FUNCTIONS.split()},
    **{name: partial(_rounding, name) for name in ("floor", "ceil", "trunc")},
    **{name: partial(_to, dtype=dtype) for name, dtype in _CASTS.items()},
    **{name: partial(_compare, f"s{name}", f"o{name}") for name in ("lt", "le", "gt", "ge")},
    **{f"bitwise_{name}": partial(_bitwise, f"{name}i", "i1") for name in ("and", "or", "xor")},
    **{f"logical_{name}": partial(_logical, f"{name}i") for name in ("and", "or", "xor")},
    **dict.fromkeys(("maximum", "max"), _maximum),
    **dict.fromkeys(("minimum", "min"), _minimum),
    **dict.fromkeys(("clamp", "clip"), _clamp),
    **dict.fromkeys(("div", "true_divide"), _div),
    **dict.fromkeys(("to", "type_as"), _to),
    "abs": partial(_arithmetic, "math.absi", "math.absf"),
    "add": _add,
    "bitwise_left_shift": partial(_bitwise, "shli", "i32"),
    "bitwise_not": _invert,
    "bitwise_right_shift": partial(_bitwise, "shrsi", "i32"),
    "clamp_max": lambda rule, input, max: _clamp(rule, input, max=max),
    "clamp_min": lambda rule, input, min: _clamp(rule, input, min=min),
    "eq": partial(_compare, "eq", "oeq"),
    "floor_divide": partial(_div, rounding_mode="floor"),
    "fmod": _fmod,
    "full_like": _full_like,
    "logical_not": lambda rule, input: _logical("xori", rule, input, True),
    "masked_fill": lambda rule, input, mask, value: _to(
        rule, _where(rule, mask, value, input), input
    ),
    "mul": _mul,
    "ne": partial(_compare, "ne", "une"),
    "neg": _neg,
    "new_full": _new_full,
    "new_ones": partial(_new_full, fill_value=1),
    "new_zeros": partial(_new_full, fill_value=0),
    "ones_like": partial(_full_like, fill_value=1),
    "pow": _pow,
    "reciprocal": lambda rule, input: _div(rule, 1, input),
    "relu": lambda rule, input: _where(rule, _compare("sle", "ole", rule, input, 0), 0, input),
    "remainder": _remainder,
    "round": partial(_rounding, "roundeven"),
    "sigmoid": _sigmoid,
    "sign": _sign,
    "square": lambda rule, input: _mul(rule, input, input),
    "sub": _sub,
    "where": _where,
    "zeros_like": partial(_full_like, fill_value=0),
}


def _apply(name: str, rule: RuleText, *operands: Any, **options: Any) -> Value:
    result = _UNWRAPPED[name](rule, *operands, **options)
    is_cast = name in (*_CASTS, "to", "type_as") or options.get("dtype")
    return wrapped(rule, result, [] if is_cast else [*operands, *options.values()])


OPERATIONS = {name: partial(_apply, name) for name in _UNWRAPPED}
