"""Runs a `score_mod` or a `mask_mod` on stand-ins for its arguments, which write its td text.

That is cheap enough to do on every call, and so it always finds the tensors that are captured now.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tdkit._attention.flex.operands import as_value, element, type_of, untranslatable
from tdkit._attention.flex.operations import OPERATIONS
from tdkit._attention.flex.text import Captures, RuleText, Value
from tdkit._error import Error

_DTYPES = {"i1": torch.bool, "i32": torch.int32, "i64": torch.int64, "f32": torch.float32}

# Python's operators, and the operations that they stand for.
_BINARY = {
    **{name: name for name in ("add", "sub", "mul", "pow", "eq", "ne", "lt", "le", "gt", "ge")},
    **{name: f"bitwise_{name}" for name in ("and", "or", "xor")},
    **{"truediv": "div", "floordiv": "floor_divide", "mod": "remainder", "matmul": "matmul"},
    **{"lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift"},
}
_UNARY = {"neg": "neg", "abs": "abs", "invert": "bitwise_not"}


def _unwrap(x: Any) -> Any:
    if isinstance(x, _Indexed):
        x = x.scalar()
    return x.value if isinstance(x, _Scalar) else x


def _apply(rule: RuleText, name: str, *arguments: Any, **options: Any) -> _Scalar:
    if name not in OPERATIONS:
        raise untranslatable(rule, f"the operation '{name}'")
    options = {key: _unwrap(x) for key, x in options.items()}
    try:
        return _Scalar(rule, OPERATIONS[name](rule, *map(_unwrap, arguments), **options))
    except TypeError as error:
        raise untranslatable(rule, f"the operation '{name}' with these arguments") from error


class _StandIn:
    rule: RuleText
    __array_ufunc__ = None  # So that NumPy's numbers leave operators to this class.

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        rule = _rule_among((*args, *kwargs.values()))
        assert rule is not None  # PyTorch comes here only if it has met a stand-in.
        name = function.__name__.removeprefix("special_")
        if name == "__getitem__":
            return _Indexed(rule, args[0], ())[args[1]]
        if function is Tensor.where:
            args = (args[1], args[0], *args[2:])
        if name == "relu" and not kwargs.get("inplace"):
            kwargs = {}
        return _apply(rule, _BINARY.get(name.strip("_"), name), *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in OPERATIONS:
            raise untranslatable(self.rule, f"the operation '{name}'")
        return partial(_apply, self.rule, name, self)

    def where(self, condition: Any, other: Any) -> _Scalar:
        return _apply(self.rule, "where", condition, self, other)

    @property
    def dtype(self) -> torch.dtype:
        return _DTYPES[_unwrap(self).type]

    @property
    def device(self) -> torch.device:
        return torch.device("cpu")  # A scalar that is made there may meet any device.

    def __pos__(self) -> _StandIn:
        return self

    def __bool__(self) -> bool:
        what = "an argument as a Python bool (in `if`, `and`, `or`, `not`, `min` or `max`)"
        raise untranslatable(self.rule, what)

    def __float__(self) -> float:
        raise untranslatable(self.rule, "an argument as a Python number")

    def __int__(self) -> int:
        raise untranslatable(self.rule, "an argument as a Python number")


def _rule_among(arguments: Any) -> RuleText | None:
    for x in arguments:
        if isinstance(x, _StandIn):
            return x.rule
        if isinstance(x, (tuple, list)) and (rule := _rule_among(x)):
            return rule
    return None


def _define_operator(operator: str, name: str) -> None:
    setattr(_StandIn, f"__{operator}__", lambda x, *y: _apply(x.rule, name, x, *y))
    setattr(_StandIn, f"__r{operator}__", lambda x, y: _apply(x.rule, name, y, x))


for _operator, _name in (_BINARY | _UNARY).items():
    _define_operator(_operator, _name)


class _Scalar(_StandIn):
    def __init__(self, rule: RuleText, value: Value) -> None:
        self.rule, self.value = rule, value


class _Indexed(_StandIn):
    """A captured tensor with some of its indices, as after the first step of `bias[h][q]`."""

    def __init__(self, rule: RuleText, tensor: Tensor, indices: tuple[Any, ...]) -> None:
        self.rule, self.tensor, self.indices = rule, tensor, indices

    def __getitem__(self, index: Any) -> _StandIn:
        more = index if isinstance(index, tuple) else (index,)
        indexed = _Indexed(self.rule, self.tensor, (*self.indices, *map(_unwrap, more)))
        return indexed if len(indexed.indices) < self.tensor.dim() else indexed.scalar()

    def scalar(self) -> _Scalar:
        return _Scalar(self.rule, element(self.rule, self.tensor, self.indices))


def _indices(rule: RuleText) -> list[_Scalar]:
    names = ("sequence", "head", "query", "key")
    return [_Scalar(rule, rule.parameter(name, "i32")) for name in names]


def score_rule(score_mod: Callable[..., Any], captures: Captures) -> str:
    rule = RuleText("score_mod", captures)
    score = _Scalar(rule, rule.parameter("score", "f32"))
    return rule.finish(as_value(rule, _unwrap(score_mod(score, *_indices(rule))), "f32"))


def mask_rule(mask_mod: Callable[..., Any], captures: Captures) -> str:
    rule = RuleText("mask_mod", captures)
    result = _unwrap(mask_mod(*_indices(rule)))
    if type_of(rule, result) != "i1":
        raise Error(f"mask_mod must return a bool, not {_DTYPES[type_of(rule, result)]}")
    return rule.finish(as_value(rule, result, "i1"))
