"""NumPy arrays and PyTorch tensors as device memory. Neither library is imported."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from tdkit import _runtime
from tdkit._device import Device
from tdkit._error import Error

_OUR_NAMES = {
    "bool": "i1",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8e4m3",
    "float8_e5m2": "f8e5m2",
    "float8_e4m3fnuz": "f8e4m3fnuz",
    "float8_e5m2fnuz": "f8e5m2fnuz",
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{f"{sign}int{bits}": f"i{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
_DTYPES = {theirs: _runtime.dtype_names().index(ours) for theirs, ours in _OUR_NAMES.items()}
ANY_DTYPE = 0


@dataclass(frozen=True)
class Descriptor:
    """The argument for a descriptor parameter. By default it covers the whole of `base`."""

    base: Any
    shape: Sequence[int] | None = None
    strides: Sequence[int] | None = None
    """In elements."""
    padding: Literal["zero", "nan"] = "zero"

    def __post_init__(self) -> None:
        if self.padding not in ("zero", "nan"):
            raise Error(f"padding must be 'zero' or 'nan', not {self.padding!r}")


def is_buffer(value: object) -> bool:
    is_array = hasattr(value, "__array_interface__") and hasattr(value, "__len__")
    return is_array or hasattr(value, "data_ptr")


def address_of(buffer: Any) -> int:
    if hasattr(buffer, "data_ptr"):
        return int(buffer.data_ptr())
    return int(buffer.__array_interface__["data"][0])


def dtype_of(buffer: Any) -> int:
    """The td_dtype_t of the elements."""
    name = str(buffer.dtype).removeprefix("torch.")
    if name not in _DTYPES:
        raise Error(f"kernels take no {name} elements")
    return _DTYPES[name]


def strides_of(buffer: Any) -> Sequence[int]:
    if hasattr(buffer, "stride"):
        return tuple(buffer.stride())
    if any(stride % buffer.itemsize for stride in buffer.strides):
        raise Error(f"the strides {buffer.strides} are not whole elements")
    return [stride // buffer.itemsize for stride in buffer.strides]


class _Span(NamedTuple):
    start: int
    end: int
    writable: bool


def _allocation(buffer: Any) -> _Span:
    """All the memory that `buffer` is a view of: a kernel may reach beyond the view."""
    while not hasattr(buffer, "untyped_storage") and is_buffer(getattr(buffer, "base", None)):
        buffer = buffer.base
    if hasattr(buffer, "untyped_storage"):
        storage = buffer.untyped_storage()
        return _Span(storage.data_ptr(), storage.data_ptr() + storage.nbytes(), True)
    first = address_of(buffer)
    if buffer.size == 0:
        return _Span(first, first, False)
    reaches = [(n - 1) * stride for n, stride in zip(buffer.shape, buffer.strides, strict=True)]
    return _Span(
        first + sum(reach for reach in reaches if reach < 0),
        first + sum(reach for reach in reaches if reach > 0) + buffer.itemsize,
        buffer.flags.writeable,
    )


def extent_of(buffer: Any) -> tuple[int, int]:
    """The address and the bytes of the memory that a checked kernel may reach through `buffer`."""
    span = _allocation(buffer)
    return span.start, span.end - span.start


def _merged(spans: Iterable[_Span]) -> list[_Span]:
    merged: list[_Span] = []
    for span in sorted(spans):
        if merged and span.start < merged[-1].end:
            last = merged.pop()
            span = last._replace(end=max(last.end, span.end))
        merged.append(span)
    return merged


@contextlib.contextmanager
def mapped(
    device: Device, buffers: Iterable[Any], written: Iterable[Any]
) -> Iterator[Callable[[Any], int]]:
    """Maps host buffers for `device`, and yields a function from each to its address there.

    Buffers that share memory on the host share it on the device. Only the memory behind those in
    `written` is copied back.
    """
    shifts: dict[_Span, int] = {}

    def device_address(buffer: Any) -> int:
        host, start = address_of(buffer), _allocation(buffer).start
        return host + next((by for span, by in shifts.items() if span.start <= start < span.end), 0)

    outputs = [span.start for span in map(_allocation, written) if span.writable]
    with contextlib.ExitStack() as mappings:
        for span in _merged(map(_allocation, buffers)):
            host = (device._native, span.start, span.end - span.start)
            address = _runtime.map_memory(*host)
            was_written = any(span.start <= start < span.end for start in outputs)
            mappings.callback(_runtime.unmap_memory, *host, address, was_written)
            shifts[span] = address - span.start
        yield device_address
