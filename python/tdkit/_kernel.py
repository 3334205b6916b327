"""Loading and launching a compiled kernel."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tdkit import _buffers, _graph, _runtime
from tdkit._buffers import Descriptor
from tdkit._device import Device, shared_device
from tdkit._error import Error

Grid = int | Sequence[int]

_KINDS = ("scalar", "pointer", "descriptor")
_ACCESSES = ("none", "read", "write", "read_write")


class Parameter(NamedTuple):
    """A td_param_t, with each enum as its name in lower case."""

    name: str
    kind: str
    dtype: str
    access: str


class Kernel:
    """An artifact on a device, by default the CPU. `kernel[grid](*args)` launches it."""

    def __init__(self, artifact: bytes, device: Device | None = None) -> None:
        self.device = device or shared_device()
        loaded = _runtime.load_kernel(self.device._native, bytes(artifact))
        self._native, self.name, self._is_checked = loaded
        rows, stray = _runtime.signature(self._native)
        self.parameters = tuple(
            Parameter(name, _KINDS[kind], dtype, _ACCESSES[access])
            for name, kind, dtype, access in rows
        )
        self.stray_access = _ACCESSES[stray]
        self.device._children.add(self)

    def __getitem__(self, grid: Grid) -> Callable[..., None]:
        return functools.partial(self.launch, grid)

    def launch(
        self, grid: Grid, *args: Any, stream: int | None = None, together: bool = False
    ) -> None:
        """Runs one program for each point of `grid`, with the GIL released.

        A scalar parameter takes a number, a descriptor parameter a `Descriptor`, and a pointer a
        NumPy array, a PyTorch tensor or an address. Buffers in host memory work on any device.
        The call waits for the kernel, unless `stream` is a hipStream_t or an aclrtStream and all
        buffers are on the device. With `together`, all programs start at once, or it is refused.
        """
        axes = tuple(grid) if isinstance(grid, Sequence) else (grid,)
        if not 1 <= len(axes) <= 3:
            raise Error(f"a grid has 1 to 3 axes, not {len(axes)}")
        x, y, z = (*axes, 1, 1)[:3]
        if (graph := _graph.current()) or together:
            if stream is not None:
                raise Error("a launch in a graph, or with `together`, takes no stream")
            destination = graph or _graph.Graph()
            destination._record(self, (x, y, z), args, checks_dtypes=True, together=together)
            if not graph:
                destination.run()
            return
        bases = [arg.base if isinstance(arg, Descriptor) else arg for arg in args]
        on_host = [base for base in bases if self._needs_mapping(base)]
        if not on_host:
            natives = self._convert(args, _buffers.address_of)
            _runtime.launch(self._native, self.device._stream(stream), x, y, z, *natives)
            return
        if queue := self.device._stream(stream):  # The launch must follow the stream's work.
            _runtime.synchronize(queue)
        written = filter(self._needs_mapping, self._written(bases))
        with _buffers.mapped(self.device, on_host, written) as device_address:
            _runtime.launch(self._native, None, x, y, z, *self._convert(args, device_address))

    def _written(self, args: Sequence[Any]) -> list[Any]:
        """Those of `args` whose memory a launch may change."""
        strays = "write" in self.stray_access
        pairs = zip(args, self.parameters, strict=False)
        return [arg for arg, parameter in pairs if strays or "write" in parameter.access]

    def _needs_mapping(self, value: object) -> bool:
        is_buffer = self.device.target != "cpu" and _buffers.is_buffer(value)
        return is_buffer and _buffers.is_on_host(value)

    def _check_place(self, buffer: Any) -> None:
        takes_host_memory_only = self.device.target == "cpu" or self.device.simulate
        if takes_host_memory_only and not _buffers.is_on_host(buffer):
            raise Error(f"expected a tensor on the CPU, got one on {buffer.device}")

    def _convert(self, args: Sequence[Any], address_of: Callable[[Any], int]) -> list[object]:
        """The arguments in the forms that python/native/arguments.h lists."""

        def convert(buffer: Any) -> object:
            self._check_place(buffer)
            if not _buffers.is_on_host(buffer):
                return _buffers.address_of(buffer), _buffers.dtype_of(buffer)
            extent = _buffers.extent_of(buffer) if self._is_checked else ()
            return address_of(buffer), _buffers.dtype_of(buffer), *extent

        return self._convert_each(args, convert)

    def _convert_each(self, args: Sequence[Any], convert: Callable[[Any], object]) -> list[Any]:
        """`args` with each buffer converted, and each `Descriptor` as a tuple."""
        natives: list[object] = []
        try:
            for arg in args:
                natives.append(_convert_one(arg, convert))
        except Error as error:
            raise Error(f"argument {len(natives)} of kernel '{self.name}': {error}") from None
        return natives


def _convert_one(arg: Any, convert: Callable[[Any], object]) -> object:
    if not isinstance(arg, Descriptor):
        return convert(arg) if _buffers.is_buffer(arg) else arg
    shape = arg.base.shape if arg.shape is None else arg.shape
    strides = _buffers.strides_of(arg.base) if arg.strides is None else arg.strides
    return _convert_one(arg.base, convert), *map(copy.copy, (shape, strides)), arg.padding == "nan"
