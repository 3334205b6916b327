"""Recording launches, to run them together and again."""

from __future__ import annotations

import contextvars
import operator
import os
import sys
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tdkit import _buffers, _runtime, _temporary
from tdkit._device import Device
from tdkit._error import Error
from tdkit._temporary import Temporary

if TYPE_CHECKING:
    from tdkit._kernel import Kernel

_recording: contextvars.ContextVar[Graph | None] = contextvars.ContextVar("graph", default=None)


class _Memory(NamedTuple):
    """An array or a tensor, as it was when a launch was recorded."""

    address: int
    dtype: int
    span: _buffers.Span | None
    """None if unknown, which the runtime takes for all memory."""


class _InRing(NamedTuple):
    """A Temporary without its reference to the graph. That would make a cycle, and the graph's
    tensors and ring would last until the next garbage collection."""

    number: int
    offset: int
    dtype: int


class _Launch(NamedTuple):
    kernel: Kernel
    grid: tuple[int, int, int]
    args: list[Any]
    """As python/native/arguments.h lists them, but with a _Memory or an _InRing for a tensor."""
    label: bytes
    together: bool


class Graph:
    """Within `with Graph() as graph:`, this thread's Triton and `Kernel` launches are recorded.

    `run` gives the results of running them in order, and runs them at the same time where they
    share no memory that one of them writes. A descriptor covers its shape and strides, a tensor its
    whole storage, and an address all memory. Temporaries take at most `ring_bytes`, or 64 MiB.
    """

    def __init__(self, *, ring_bytes: int | None = None) -> None:
        if ring_bytes is not None and operator.index(ring_bytes) < 1:
            raise Error(f"a ring cannot have {ring_bytes} bytes")
        self._ring_bytes = ring_bytes or 0
        self._launches: list[_Launch] = []
        self._temporary_bytes: list[int] = []
        self._owners: dict[int, tuple[Any, _buffers.Span | None]] = {}
        self._to_map: set[_buffers.Span] = set()  # Host memory, where the device is not the CPU.
        self._to_copy_back: set[_buffers.Span] = set()
        self._torch_device: Any = None
        self._built: _Built | None = None
        self._turn = threading.RLock()  # Reentrant, as a signal handler may run during `run`.
        self._token: contextvars.Token[Graph | None] | None = None

    def __enter__(self) -> Graph:
        if self._token or current():
            raise Error("a graph is being recorded already")
        self._token = _recording.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._token:
            _recording.reset(self._token)
        self._token = None

    def temporary(self, shape: int | Sequence[int], dtype: Any) -> Temporary:
        """An uninitialised tensor, which has memory from the first launch given it to the last."""
        temporary = _temporary.declare(self, len(self._temporary_bytes), shape, dtype)
        self._temporary_bytes.append(temporary.numel() * temporary.dtype.itemsize)
        return temporary

    def run(self) -> None:
        """Runs the launches, on what their tensors hold now, and returns when they are done.

        Calls from several threads take turns.
        """
        with self._turn:
            self._run()

    def _run(self) -> None:
        if not self._built:
            return
        for owner, span in self._owners.values():
            if span and _buffers.known_span_of(owner)[:2] != (span.start, span.end):
                raise Error("a tensor of the graph has been resized or moved since it was recorded")
        device = self._built.device
        if self._torch_device:  # The graph has streams of its own, which do not follow PyTorch's.
            getattr(sys.modules["torch"], self._torch_device.type).synchronize(self._torch_device)
        device.synchronize()
        if not self._to_map:
            self._built.run()
            return
        # Host memory may lie elsewhere on the device each time that it is lent.
        with _buffers.mapped_spans(device, self._to_map, self._to_copy_back) as shift_of:
            built = _Built(self, device, shift_of)
            for launch in self._launches:
                built.add(launch)
            built.run()

    def _require_recording(self) -> None:
        if current() is not self:
            raise Error("a temporary can be used only while its graph is recording")

    def _record(
        self,
        kernel: Kernel,
        grid: tuple[int, int, int],
        args: Sequence[Any],
        *,
        checks_dtypes: bool,
        together: bool,
    ) -> None:
        kept = kernel._convert_each(args, lambda tensor: self._keep(kernel, tensor, checks_dtypes))
        launch = _Launch(kernel, grid, kept, _place_of_caller(), together)
        with self._turn:
            built = self._built or _Built(self, kernel.device, lambda span: 0)
            built.add(launch)
            self._built = built
            self._launches.append(launch)
            self._hold_memory(kernel, args)

    def _hold_memory(self, kernel: Kernel, args: Sequence[Any]) -> None:
        tensors = [arg.base if isinstance(arg, _buffers.Descriptor) else arg for arg in args]
        for tensor in filter(_has_memory, tensors):
            owner = _buffers.owner_of(tensor)
            self._owners.setdefault(id(owner), (owner, _buffers.span_of(owner)))
            if not _buffers.is_on_host(tensor):
                self._torch_device = tensor.device
            elif kernel._needs_mapping(tensor):
                self._to_map.add(_buffers.known_span_of(tensor))
        for tensor in filter(_has_memory, kernel._written(tensors)):
            if kernel._needs_mapping(tensor):
                self._to_copy_back.add(_buffers.known_span_of(tensor))

    def _keep(self, kernel: Kernel, tensor: Any, checks_dtype: bool) -> object:
        dtype = _buffers.dtype_of(tensor) if checks_dtype else _buffers.ANY_DTYPE
        if isinstance(tensor, Temporary):
            if tensor._graph is not self:
                raise Error("the temporary is another graph's")
            return _InRing(tensor._number, tensor._offset, dtype)
        kernel._check_place(tensor)
        span_of = _buffers.known_span_of if kernel._needs_mapping(tensor) else _buffers.span_of
        return _Memory(_buffers.address_of(tensor), dtype, span_of(tensor))


class _Built:
    """A td_graph_t, and the addresses that it gave the temporaries."""

    def __init__(
        self, graph: Graph, device: Device, shift_of: Callable[[_buffers.Span], int]
    ) -> None:
        self.device = device
        self._native = _runtime.create_graph(device._native, graph._ring_bytes)
        self._temporary_bytes = graph._temporary_bytes
        self._stand_ins: dict[int, int] = {}
        self._shift_of = shift_of
        device._children.add(self)

    def add(self, launch: _Launch) -> None:
        natives = map(self._native_of, launch.args)
        destination = self._native, launch.label, launch.together
        _runtime.launch(launch.kernel._native, destination, *launch.grid, *natives)

    def run(self) -> None:
        _runtime.run_graph(self._native)

    def _native_of(self, arg: Any) -> object:
        if isinstance(arg, _InRing):
            if arg.number not in self._stand_ins:
                size = self._temporary_bytes[arg.number]
                self._stand_ins[arg.number] = _runtime.add_temporary(self._native, size)
            return self._stand_ins[arg.number] + arg.offset, arg.dtype
        if not isinstance(arg, _Memory):
            return (self._native_of(arg[0]), *arg[1:]) if type(arg) is tuple else arg
        if not arg.span:
            return arg.address, arg.dtype
        shift, (start, end, _) = self._shift_of(arg.span), arg.span
        return arg.address + shift, arg.dtype, start + shift, end - start


def current() -> Graph | None:
    """The graph that is recording. An asyncio task may have inherited one that no longer is."""
    graph = _recording.get()
    return graph if graph and graph._token else None


def _has_memory(value: object) -> bool:
    return _buffers.is_buffer(value) and not isinstance(value, Temporary)


def _place_of_caller() -> bytes:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in ("tdkit", "triton"):
        frame = frame.f_back
    return os.fsencode(f"{frame.f_code.co_filename}:{frame.f_lineno}")
