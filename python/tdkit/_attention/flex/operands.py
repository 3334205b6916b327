"""Brings what a rule computes with to td values, by PyTorch's rules of promotion.

An operand is a `Value`, a Python number or a tensor of one element. All floats are computed in
f32, and integers in at least i32.
"""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tdkit._attention.flex.text import RuleText, Value
from tdkit._error import Error

_WIDTHS = ("i1", "i32", "i64", "f32")


def untranslatable(rule: RuleText, what: str) -> Error:
    return Error(f"{rule.name} uses {what}, which tdkit cannot translate", "unsupported")


def type_of(rule: RuleText, x: Any) -> str:
    if isinstance(x, Value):
        return x.type
    if isinstance(x, Tensor):
        return type_for(x.dtype)
    if isinstance(x, bool):
        return "i1"
    if isinstance(x, numbers.Integral):
        return "i32" if -(2**31) <= int(x) < 2**31 else "i64"
    if isinstance(x, numbers.Real):
        return "f32"
    raise untranslatable(rule, f"a {type(x).__name__} as a number")


def type_for(dtype: torch.dtype) -> str:
    return (
        "f32"
        if dtype.is_floating_point
        else {torch.bool: "i1", torch.int64: "i64"}.get(dtype, "i32")
    )


def common_type(rule: RuleText, operands: Sequence[Any], least: str = "i1") -> str:
    return max((least, *(type_of(rule, x) for x in operands)), key=_WIDTHS.index)


def convert(rule: RuleText, x: Value, type: str) -> Value:
    if x.type == type:
        return x
    if type == "i1":
        return rule.compare("une" if x.type == "f32" else "ne", x, rule.constant(0, x.type))
    if x.type == "f32":
        return rule.cast("fptosi", x, type)
    if type == "f32":
        return rule.cast("uitofp" if x.type == "i1" else "sitofp", x, type)
    if x.type == "i64":
        return rule.cast("trunci", x, type)
    return rule.cast("extui" if x.type == "i1" else "extsi", x, type)


def as_value(rule: RuleText, x: Any, type: str, is_fixed: bool = False) -> Value:
    """With `is_fixed`, a number is part of the text, because knowing it makes much faster code."""
    own = type_of(rule, x)
    if isinstance(x, Tensor):
        x = element(rule, x, [])
    if isinstance(x, Value):
        return convert(rule, x, type)
    if type == "i1":
        return rule.constant(bool(x), type)
    if is_fixed or not math.isfinite(x) or (own == "i64" and type != "f32"):
        return rule.constant(x, type)
    return rule.real(float(x)) if type == "f32" else convert(rule, rule.integer(int(x)), type)


def promote(rule: RuleText, *operands: Any, least: str = "i1") -> list[Value]:
    type = common_type(rule, operands, least)
    return [as_value(rule, x, type) for x in operands]


def _offset(rule: RuleText, index: Any, size: int) -> Value:
    type = type_of(rule, index)
    if type not in ("i32", "i64"):
        raise untranslatable(rule, "an index that is not an integer")
    if type == "i64":  # Or its low half could lie within the tensor.
        index = as_value(rule, index, type)
        for op, limit in ("minsi", 2**31 - 1), ("maxsi", -(2**31)):
            index = rule.op(f"arith.{op}", index, rule.constant(limit, type))
    offset = as_value(rule, index, "i32")
    if not offset.name[1].isdigit():  # A parameter, which is never negative.
        return offset
    is_negative = rule.compare("slt", offset, rule.constant(0, "i32"))
    from_end = rule.op("arith.addi", offset, rule.integer(size))
    return rule.op("arith.select", is_negative, from_end, offset)


def element(rule: RuleText, tensor: Tensor, indices: Sequence[Any]) -> Value:
    """`tensor[indices]`, which must be one element."""
    if len(indices) > tensor.dim() or any(size != 1 for size in tensor.shape[len(indices) :]):
        shape = list(tensor.shape)
        raise untranslatable(rule, f"a tensor of shape {shape} with {len(indices)} indices")
    capture = rule.captures.index_of(tensor, rule.name)
    offsets = [_offset(rule, index, size) for index, size in zip(indices, tensor.shape)]
    offsets += [rule.constant(0, "i32") for _ in range(len(indices), max(tensor.dim(), 1))]
    x = rule.load(capture, offsets)
    if x.type in ("f16", "bf16"):
        return rule.cast("extf", x, "f32")
    if tensor.dtype == torch.bool:
        return convert(rule, x, "i1")
    if x.type in ("i8", "i16"):
        return _widened(rule, x, tensor.dtype)
    return x


def _widened(rule: RuleText, x: Value, dtype: torch.dtype) -> Value:
    wide = rule.cast("extsi" if dtype.is_signed else "extui", x, "i32")
    return wide._replace(narrow=dtype)


def wrapped(rule: RuleText, result: Value, operands: Sequence[Any]) -> Value:
    """`result`, wrapped around as in PyTorch if its `operands` are all narrow integers."""
    dtypes = [
        x.dtype if isinstance(x, Tensor) else x.narrow or torch.int32
        for x in operands
        if isinstance(x, (Value, Tensor)) and type_of(rule, x) != "i1"
    ]
    dtype = functools.reduce(torch.promote_types, dtypes) if dtypes else torch.int32
    if result.type != "i32" or dtype.itemsize >= 4:
        return result._replace(narrow=None)
    return _widened(rule, rule.cast("trunci", result, f"i{8 * dtype.itemsize}"), dtype)
