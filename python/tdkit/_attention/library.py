"""Calls of <tdkit/kernels.h> on PyTorch tensors, on their device and its current stream."""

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

Function = Callable[..., None]
"""One of `_kernels`."""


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
    return shared_device(names[0], ordinal=place.index)


def _current_stream(place: torch.device) -> int | None:
    if place.type == "cpu":
        return None
    stream = getattr(torch, place.type).current_stream(place)
    return int(getattr(stream, f"{place.type}_stream"))


def _is_captured(place: torch.device) -> bool:
    is_possible = place.type == "cuda" and torch.cuda.is_initialized()
    return bool(is_possible and torch.cuda.is_current_stream_capturing())


def _is_output(name: str, views: Mapping[str, View]) -> bool:
    """Gradients and results, and a cache that is appended to."""
    if name in ("k", "v"):
        return "new_k" in views
    return name in ("out", "lse", "row_max", "row_sum", "d_q", "d_k", "d_v", "d_bias", "c")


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
    if numbers.get("dropout") and "dropout_mask" not in views and _is_captured(place):
        message = "dropout cannot be captured in a graph: every replay would drop the same weights"
        raise Error(message, "unsupported")
    if not device.simulate:
        stream = device._stream(_current_stream(place))
        function(library, numbers | _describe(views, Tensor.data_ptr), stream)
        return
    outputs = [view.tensor for name, view in views.items() if _is_output(name, views)]
    with _buffers.mapped(device, [view.tensor for view in views.values()], outputs) as address:
        function(library, numbers | _describe(views, address))
