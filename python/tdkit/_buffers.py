"""NumPy arrays and PyTorch tensors as device memory. Neither library is imported."""

from __future__ import annotations

import bisect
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


def is_on_host(buffer: object) -> bool:
    if (is_cpu := getattr(buffer, "is_cpu", None)) is not None:
        return bool(is_cpu)
    # A wrapper of a tensor, such as `triton.reinterpret` gives, has only its device.
    return getattr(getattr(buffer, "device", None), "type", "cpu") == "cpu"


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


class Span(NamedTuple):
    start: int
    end: int
    writable: bool


def owner_of(buffer: Any) -> Any:
    """The PyTorch storage, or else the array, that `buffer` is a view of."""
    while not hasattr(buffer, "untyped_storage") and is_buffer(getattr(buffer, "base", None)):
        buffer = buffer.base
    return buffer.untyped_storage() if hasattr(buffer, "untyped_storage") else buffer


def span_of(buffer: Any) -> Span | None:
    """All the memory of its owner, since a kernel may reach beyond the view. None if unknown."""
    buffer = owner_of(buffer)
    if callable(getattr(buffer, "nbytes", None)):
        return Span(buffer.data_ptr(), buffer.data_ptr() + buffer.nbytes(), True)
    if not hasattr(buffer, "__array_interface__"):
        return None
    first = address_of(buffer)
    if buffer.size == 0:
        return Span(first, first, False)
    reaches = [(n - 1) * stride for n, stride in zip(buffer.shape, buffer.strides, strict=True)]
    return Span(
        first + sum(reach for reach in reaches if reach < 0),
        first + sum(reach for reach in reaches if reach > 0) + buffer.itemsize,
        buffer.flags.writeable,
    )


def known_span_of(buffer: Any) -> Span:
    if not (span := span_of(buffer)):
        raise Error(f"a {type(buffer).__name__} at {address_of(buffer):#x} has no known extent")
    return span


def extent_of(buffer: Any) -> tuple[int, int]:
    """The address and the bytes of the memory that a checked kernel may reach through `buffer`."""
    span = known_span_of(buffer)
    return span.start, span.end - span.start


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start < merged[-1].end:
            last = merged.pop()
            span = last._replace(end=max(last.end, span.end))
        merged.append(span)
    return merged


@contextlib.contextmanager
def mapped_spans(
    device: Device, spans: Iterable[Span], written: Iterable[Span]
) -> Iterator[Callable[[Span], int]]:
    """Maps host memory for `device`, and yields a function from a span to how far it has moved.

    Spans that overlap on the host do so on the device. Only those in `written` are copied back.
    """
    merged = _merged(span for span in spans if span.start < span.end)
    shifts: dict[int | None, int] = {}

    def index_of(span: Span) -> int | None:
        index = bisect.bisect_right(merged, span.start, key=lambda each: each.start) - 1
        return index if index >= 0 and span.start < merged[index].end else None

    outputs = {index_of(span) for span in written if span.writable}
    with contextlib.ExitStack() as mappings:
        for index, span in enumerate(merged):
            host = (device._native, span.start, span.end - span.start)
            address = _runtime.map_memory(*host)
            mappings.callback(_runtime.unmap_memory, *host, address, index in outputs)
            shifts[index] = address - span.start
        yield lambda span: shifts.get(index_of(span), 0)


@contextlib.contextmanager
def mapped(
    device: Device, buffers: Iterable[Any], written: Iterable[Any]
) -> Iterator[Callable[[Any], int]]:
    """Likewise for the owners of buffers. It yields a function to a buffer's device address."""
    with mapped_spans(device, map(known_span_of, buffers), map(known_span_of, written)) as shift_of:
        yield lambda buffer: address_of(buffer) + shift_of(known_span_of(buffer))
