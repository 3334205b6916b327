"""Calls of the kernel library from a compiled graph, whose tensors need no checks in Python.

In decoding, the weights push the interpreter out of the caches between any two calls, so each
step that it takes here is slow.
"""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor
from torch._inductor import ir
from torch._inductor.select_algorithm import extern_kernels

from tdkit import _buffers, _kernels
from tdkit._attention.library import _library_on
from tdkit._device import shared_device

_DTYPES = {
    getattr(torch, name): _buffers._DTYPES[name]
    for name in ("float32", "float16", "bfloat16", "bool")
}


@functools.cache
def on_cpu() -> _kernels.LibraryHandle:
    return _library_on(shared_device().handle)


def described(x: Tensor, rank: int = 0) -> tuple[Any, ...]:
    """As `_kernels` reads a tensor, with leading axes of size 1 up to `rank`."""
    shape, strides = x.shape, x.stride()
    if (lacking := rank - len(shape)) > 0:
        shape, strides = (1,) * lacking + shape, (0,) * lacking + strides
    return x.data_ptr(), _DTYPES[x.dtype], False, shape, strides


def extern(function: Any) -> str:
    """Lets compiled graphs call `function`, and returns the name that they know it by."""
    name = f"tdkit{function.__name__}"
    setattr(extern_kernels, name, function)
    return f"extern_kernels.{name}"


def lowered_call(name: str, tensors: list[Any], constants: tuple[Any, ...], layout: Any) -> Any:
    """Inductor's IR for `name(*tensors, *constants, out=buffer)`.

    Unlike an op, this skips PyTorch's dispatcher, and fills a buffer that Inductor can use again.
    """
    inputs = [ir.ExternKernel.realize_input(x) for x in tensors]
    call = ir.ExternKernelOut(layout, inputs, constants, python_kernel_name=name)
    return ir.TensorBox.create(call)
