"""Calls of <tdkit/kernels.h> on PyTorch tensors, on the device that those are on."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tdkit import _buffers, _kernels
from tdkit._device import TARGETS, Device, shared_device
from tdkit._error import Error

Function = Callable[["_kernels.LibraryHandle", dict[str, object]], None]


class View(NamedTuple):
    """The memory of `tensor` under another shape. It costs far less than a view in PyTorch."""

    tensor: Tensor
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_nz: bool = False


_simulator: Device | None = None


@contextlib.contextmanager
def simulated(target: str) -> Iterator[Device]:
    """Runs attention on CPU tensors in the simulator of `target`, in all threads, for a while."""
    global _simulator
    previous, _simulator = _simulator, shared_device(target, simulate=target != "cpu")
    try:
        yield _simulator
    finally:
        _simulator = previous


def _device_for(place: torch.device) -> Device:
    if place.type == "cpu":
        return _simulator or shared_device()
    names = [name for name, target in TARGETS.items() if target.torch_device == place.type]
    is_amd = place.type == "cuda" and torch.version.hip  # NVIDIA's devices have that type too.
    if not names or (place.type == "cuda" and not is_amd):
        raise Error(f"tdkit has no target for tensors on {place}", "unsupported")
    if is_amd and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
        raise Error("tdkit's attention cannot be captured in a graph", "unsupported")
    torch.accelerator.synchronize(place)  # Our launches are not on PyTorch's stream.
    return shared_device(names[0], ordinal=place.index)


@functools.cache
def _library_on(device: int) -> _kernels.LibraryHandle:
    return _kernels.open_library(device)


_DTYPES: dict[torch.dtype, int] = {}


def _dtype(name: str, tensor: Tensor) -> int:
    if tensor.dtype not in _DTYPES:
        try:
            _DTYPES[tensor.dtype] = _buffers.dtype_of(tensor)
        except Error:
            raise Error(f"{name} cannot have dtype {tensor.dtype}") from None
    return _DTYPES[tensor.dtype]


def _describe(views: Mapping[str, View], address: Callable[[Tensor], int]) -> dict[str, object]:
    return {
        name: (
            address(view.tensor),
            _dtype(name, view.tensor),
            view.is_nz,
            view.shape,
            view.strides,
        )
        for name, view in views.items()
    }


def call(function: Function, **fields: Any) -> None:
    """Calls `function` with the fields of its C structs. None leaves a field at its default."""
    views: dict[str, View] = {}
    numbers: dict[str, object] = {}
    for name, value in fields.items():
        if value is None:
            continue
        if isinstance(value, (int, float, str)):
            numbers[name] = value
        elif isinstance(value, View):
            views[name] = value
        else:
            views[name] = View(value, value.shape, value.stride())

    first = next(iter(views))
    place = views[first].tensor.device
    for name, view in views.items():
        if view.tensor.device != place:
            raise Error(f"{name} is on {view.tensor.device}, but {first} is on {place}")
        if not view.shape:
            raise Error(f"{name} must have at least one axis")

    device = _device_for(place)
    library = _library_on(device.handle)
    if not device.simulate:
        function(library, numbers | _describe(views, Tensor.data_ptr))
        return
    with _buffers.mapped(device, [view.tensor for view in views.values()]) as address:
        function(library, numbers | _describe(views, address))
