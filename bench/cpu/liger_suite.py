"""Liger's kernels, unchanged, against the faster of eager PyTorch and torch.compile."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from liger_ops import OPS, Op
from suite import Call, Case, Suite, worst_element

TYPES = {"f32": (torch.float32, 1e-4), "bf16": (torch.bfloat16, 2e-2)}


def distance(got: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """The sum sees the many small gradients of a loss, which its few large ones would hide."""
    return worst_element(got, wanted).maximum((got - wanted).abs().sum() / wanted.abs().sum())


def caller(function: Callable[..., Any], inputs: list[torch.Tensor], upstream: list[Any]) -> Call:
    """The call gives the outputs, then the gradients of the inputs that require one."""
    leaves = [x for x in inputs if x.requires_grad]

    def call() -> list[torch.Tensor]:
        result = function(*inputs)
        outputs = [result] if torch.is_tensor(result) else list(result)
        return [*outputs, *torch.autograd.grad(outputs, leaves, upstream)] if leaves else outputs

    return call


def case(op: Op, type_name: str, backward: bool) -> Case:
    dtype, tolerance = TYPES[type_name]
    module, _, name = op.function.partition(".")
    function = getattr(importlib.import_module(f"liger_kernel.ops.{module}"), name)

    def in_type(dtype: torch.dtype, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        return [x.detach().to(dtype) if x.is_floating_point() else x for x in tensors]

    def with_leaves(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        return [x.requires_grad_(backward and i < op.trained) for i, x in enumerate(tensors)]

    inputs = with_leaves(in_type(dtype, op.inputs()))
    upstream = []
    if backward:  # A loss is the end of the graph, so its gradient is 1.
        outputs = caller(op.plain, in_type(dtype, inputs), [])()
        upstream = [torch.randn_like(x) if x.ndim else torch.ones_like(x) for x in outputs]
    originals = [(x.data, x.detach().clone()) for x in inputs + upstream]

    def restore() -> None:
        for tensor, original in originals:
            tensor.copy_(original)

    def exact() -> Any:
        wide_inputs = with_leaves(in_type(torch.float64, inputs))
        return caller(op.plain, wide_inputs, in_type(torch.float64, upstream))()

    def liger(*tensors: torch.Tensor) -> Any:
        result = function.apply(*tensors, *op.constants)
        return result if torch.is_tensor(result) else [x for x in result if x is not None]

    torch.compiler.reset()
    peers = {"eager": op.plain, "compiled": torch.compile(op.plain, dynamic=False)}
    return Case(
        f"{type_name} {'with backward' if backward else 'forward'}",
        caller(liger, inputs, upstream),
        {name: caller(peer, inputs, upstream) for name, peer in peers.items()},
        tolerance,
        distance=distance,
        expected=exact,
        restore=restore,
    )


def cases(op: Op) -> Iterator[Case]:
    for type_name in TYPES:
        yield case(op, type_name, backward=False)
        yield case(op, type_name, backward=True)


SUITE = Suite(
    "Liger against the faster of eager PyTorch and torch.compile",
    {name: partial(cases, op) for name, op in OPS.items()},
    mean_goal=1.1,
    floor=0.7,
)
