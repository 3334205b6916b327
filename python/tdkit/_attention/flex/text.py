"""Writes the td text of a rule, and collects what the rules of one call read at run time."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from tdkit._attention.arguments import require_tensor
from tdkit._error import Error

MAX_TENSORS = 14  # The library takes 16, and two are tables of numbers.
MAX_RANK = 5

# How each dtype lies in memory.
STORED = {
    **dict.fromkeys((torch.bool, torch.int8, torch.uint8), "i8"),
    **{torch.int16: "i16", torch.int32: "i32", torch.int64: "i64"},
    **{torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32"},
}


class Value(NamedTuple):
    name: str
    type: str  # i1, i32, i64 or f32, once it has been widened.
    narrow: torch.dtype | None = None  # The integer of under 32 bits that an i32 stands for.


class Captures:
    """The tensors that the rules read.

    The first two are tables of the rules' Python numbers. Kept out of the text, a number can change
    without a new kernel, and many depend on a length.
    """

    def __init__(self) -> None:
        self.integers: list[int] = []
        self.reals: list[float] = []
        self.types = ["!td.desc<1xi32>", "!td.desc<1xf32>"]
        self._originals: list[Tensor] = []
        self._tensors: list[Tensor] = []

    def index_of(self, tensor: Tensor, rule: str) -> int:
        for index, known in enumerate(self._originals):
            if known is tensor:
                return 2 + index
        name = f"a tensor that {rule} captures"
        require_tensor(name, tensor)
        # Whatever a mask reads, its result has no derivative.
        if tensor.requires_grad and torch.is_grad_enabled() and rule != "mask_mod":
            raise Error(
                f"{name}, of shape {list(tensor.shape)}, requires a gradient, which tdkit does not "
                "compute. Detach it, or give scaled_dot_product_attention the bias as attn_mask",
                "unsupported",
            )
        stored = tensor.float() if tensor.dtype == torch.float64 else tensor
        if stored.dtype not in STORED or stored.dim() > MAX_RANK:
            raise Error(f"{name} cannot be {tensor.dtype} of rank {tensor.dim()}", "unsupported")
        if len(self._tensors) == MAX_TENSORS:
            raise Error(f"the rules capture more than {MAX_TENSORS} tensors", "unsupported")
        self._originals.append(tensor)
        self._tensors.append(stored if stored.dim() else stored[None])
        self.types.append(f"!td.desc<{'1x' * max(stored.dim(), 1)}{STORED[stored.dtype]}>")
        return len(self.types) - 1

    def tensors(self, device: torch.device) -> list[Tensor]:
        return [
            torch.tensor(self.integers or [0], dtype=torch.int32, device=device),
            torch.tensor(self.reals or [0], dtype=torch.float32, device=device),
            *(each.to(device) if each.numel() == 1 else each for each in self._tensors),
        ]


class RuleText:
    """One scalar function, as <tdkit/kernels.h> describes it."""

    def __init__(self, name: str, captures: Captures) -> None:
        self.name, self.captures = name, captures
        self._parameters: list[str] = []
        self._lines: list[str] = []

    def parameter(self, name: str, type: str) -> Value:
        self._parameters.append(f"%{name}: {type}")
        return Value(f"%{name}", type)

    def emit(self, text: str, type: str) -> Value:
        name = f"%{len(self._lines)}"
        self._lines.append(f"  {name} = {text}\n")
        return Value(name, type)

    def op(self, op: str, *operands: Value) -> Value:
        """An op whose result has the type of its last operand."""
        type = operands[-1].type
        return self.emit(f"{op} {', '.join(each.name for each in operands)} : {type}", type)

    def compare(self, predicate: str, x: Value, y: Value) -> Value:
        op = "arith.cmpf" if x.type == "f32" else "arith.cmpi"
        return self.emit(f"{op} {predicate}, {x.name}, {y.name} : {x.type}", "i1")

    def cast(self, op: str, x: Value, type: str) -> Value:
        return self.emit(f"arith.{op} {x.name} : {x.type} to {type}", type)

    def constant(self, number: float, type: str) -> Value:
        if type == "f32":
            bits = int(torch.tensor(number, dtype=torch.float32, device="cpu").view(torch.int32))
            return self.emit(f"arith.constant 0x{bits & 0xFFFFFFFF:08X} : f32", type)
        return self.emit(f"arith.constant {int(number)} : {type}", type)

    def load(self, capture: int, indices: list[Value]) -> Value:
        descriptor = self.captures.types[capture]
        block = descriptor.removeprefix("!td.desc")
        offsets = ", ".join(index.name for index in indices)
        tile = self.emit(f"td.load %capture{capture}[{offsets}] : {descriptor}", f"tensor{block}")
        return self.emit(f"td.item {tile.name} : {tile.type}", block[:-1].rpartition("x")[2])

    def integer(self, number: int) -> Value:
        self.captures.integers.append(number)
        return self.load(0, [self.constant(len(self.captures.integers) - 1, "i32")])

    def real(self, number: float) -> Value:
        self.captures.reals.append(number)
        return self.load(1, [self.constant(len(self.captures.reals) - 1, "i32")])

    def finish(self, result: Value) -> str:
        captures = [f"%capture{index}: {type}" for index, type in enumerate(self.captures.types)]
        head = f"func.func @{self.name}({', '.join(self._parameters + captures)}) -> {result.type}"
        return f"{head} {{\n{''.join(self._lines)}  return {result.name} : {result.type}\n}}\n"
