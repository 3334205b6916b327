"""Loading and launching a compiled kernel."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tdkit import _buffers, _runtime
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
        self.device._kernels.add(self)

    def __getitem__(self, grid: Grid) -> Callable[..., None]:
        return functools.partial(self.launch, grid)

    def launch(self, grid: Grid, *args: Any, stream: int | None = None) -> None:
        """Runs one program for each point of `grid`, with the GIL released.

        A scalar parameter takes a number, a descriptor parameter a `Descriptor`, and a pointer a
        NumPy array, a PyTorch tensor or an address. Buffers in host memory work on any device.
        The call waits for the kernel, unless `stream` is a hipStream_t or an aclrtStream and all
        buffers are on the device.
        """
        axes = tuple(grid) if isinstance(grid, Sequence) else (grid,)
        if not 1 <= len(axes) <= 3:
            raise Error(f"a grid has 1 to 3 axes, not {len(axes)}")
        x, y, z = (*axes, 1, 1)[:3]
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
        return self.device.target != "cpu" and _buffers.is_buffer(value) and _is_on_host(value)

    def _convert(self, args: Sequence[Any], address_of: Callable[[Any], int]) -> list[object]:
        """The arguments in the forms that python/native/arguments.h lists."""
        natives: list[object] = []
        try:
            for arg in args:
                natives.append(self._convert_one(arg, address_of))
        except Error as error:
            raise Error(f"argument {len(natives)} of kernel '{self.name}': {error}") from None
        return natives

    def _convert_one(self, arg: Any, address_of: Callable[[Any], int]) -> object:
        if isinstance(arg, Descriptor):
            shape = arg.base.shape if arg.shape is None else arg.shape
            strides = _buffers.strides_of(arg.base) if arg.strides is None else arg.strides
            return self._convert_one(arg.base, address_of), shape, strides, arg.padding == "nan"
        if not _buffers.is_buffer(arg):
            return arg
        if _is_on_host(arg) and self._is_checked:
            return address_of(arg), _buffers.dtype_of(arg), *_buffers.extent_of(arg)
        if _is_on_host(arg):
            return address_of(arg), _buffers.dtype_of(arg)
        if self.device.target == "cpu" or self.device.simulate:
            raise Error(f"expected a tensor on the CPU, got one on {arg.device}")
        return _buffers.address_of(arg), _buffers.dtype_of(arg)


def _is_on_host(buffer: object) -> bool:
    return bool(getattr(buffer, "is_cpu", True))
