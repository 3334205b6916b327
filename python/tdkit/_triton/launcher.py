"""Turns the arguments of a Triton call into those of our kernel."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from tdkit import _buffers, _graph, _runtime
from tdkit._error import Error
from tdkit._kernel import Kernel


class Launcher:
    """Triton makes one for each compiled kernel, and calls it for each launch."""

    _is_recordable = True

    def __init__(self, source: Any, metadata: Any) -> None:
        self._together = bool(getattr(metadata, "launch_cooperative_grid", False))
        self._types = tuple(source.signature.values())
        self._is_passed = [kind != "constexpr" for kind in self._types]
        self._is_flat = not any(_is_compound(kind) for kind in self._types)

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        kernel: Kernel,
        packed_metadata: object,
        launch_metadata: object,
        enter_hook: Any,
        exit_hook: Any,
        *args: Any,
    ) -> None:
        if enter_hook is not None:
            enter_hook(launch_metadata)
        if self._is_flat:
            natives: Iterable[Any] = itertools.compress(args, self._is_passed)
        else:
            natives = _flatten(self._types, args)
        if (graph := _graph.current()) and self._is_recordable:
            recorded = [_as_descriptor(each) if type(each) is tuple else each for each in natives]
            graph._record(kernel, (x, y, z), recorded, checks_dtypes=False, together=self._together)
        else:
            if kernel._is_checked:
                natives = map(_with_extent, natives)
            device = kernel.device
            if device.simulate:
                _launch_simulated(kernel, x, y, z, list(natives))
            else:
                queue = None if device.target == "cpu" else device._stream(stream)
                _runtime.launch(kernel._native, queue, x, y, z, *natives)
        if exit_hook is not None:
            exit_hook(launch_metadata)


def _is_compound(kind: Any) -> bool:
    return isinstance(kind, tuple) or kind.startswith("tensordesc")


def _flatten(types: Iterable[Any], args: Iterable[Any]) -> Iterator[Any]:
    """Yields the forms that python/native/arguments.h lists."""
    for kind, arg in zip(types, args, strict=False):
        if isinstance(kind, tuple):
            yield from _flatten(kind, arg)
        elif kind.startswith("tensordesc"):
            if getattr(arg, "round_f32_to_tf32", False):
                raise Error("a descriptor's round_f32_to_tf32 is not supported", "unsupported")
            yield arg.base, arg.shape, arg.strides, arg.padding == "nan"
            yield from arg.shape  # Triton also gives these parameters of their own.
            yield from arg.strides
        elif kind != "constexpr":
            yield arg


def _as_descriptor(native: tuple[Any, ...]) -> _buffers.Descriptor:
    base, shape, strides, pads_with_nan = native
    return _buffers.Descriptor(base, shape, strides, "nan" if pads_with_nan else "zero")


def _with_extent(native: Any) -> Any:
    if isinstance(native, tuple):
        return _with_extent(native[0]), *native[1:]
    if not _buffers.is_buffer(native):
        return native
    return native, _buffers.ANY_DTYPE, *_buffers.extent_of(native)


def _launch_simulated(kernel: Kernel, x: int, y: int, z: int, natives: list[Any]) -> None:
    bases = [native[0] if isinstance(native, tuple) else native for native in natives]
    tensors = [base for base in bases if _buffers.is_buffer(base)]
    if not all(getattr(tensor, "is_cpu", True) for tensor in tensors):
        raise Error(f"kernel '{kernel.name}' is simulated, so its tensors must be on the CPU")
    written = filter(_buffers.is_buffer, kernel._written(bases))
    with _buffers.mapped(kernel.device, tensors, written) as device_address:

        def on_device(native: Any) -> Any:
            if isinstance(native, tuple):
                return on_device(native[0]), *native[1:]
            return device_address(native) if _buffers.is_buffer(native) else native

        _runtime.launch(kernel._native, None, x, y, z, *map(on_device, natives))
