"""Devices, and the ones that the whole process shares."""

from __future__ import annotations

import atexit
import os
import weakref
from typing import Any, NamedTuple

from tdkit import _runtime


class Target(NamedTuple):
    """A row of base/targets.def. base/targets.h explains the fields."""

    torch_device: str
    warp_size: int
    shared_bytes: int
    contracts: bool
    launch_options: str | None


TARGETS = {row[0]: Target(*row[1:]) for row in _runtime.targets()}


class Device:
    """A CPU, an accelerator, or with `simulate` an accelerator's simulator.

    Without `threads` or TDKIT_NUM_THREADS, the CPU runs on PyTorch's threads once PyTorch is
    loaded, and until then on all the CPUs that the process may use. `trace` names a file for a
    timeline that Perfetto opens; it appears when the device is closed.
    """

    def __init__(
        self,
        target: str = "cpu",
        *,
        simulate: bool = False,
        ordinal: int = 0,
        threads: int | None = None,
        trace: str | os.PathLike[str] | None = None,
    ) -> None:
        self.target = target
        self.simulate = simulate
        trace_path = os.fsencode(os.path.abspath(trace)) if trace else None
        self._native = _runtime.open_device(target, simulate, ordinal, threads or 0, trace_path)
        self._streams: dict[int, _runtime.StreamHandle] = {}
        self._defers_asserts = False
        self._children: weakref.WeakSet[Any] = weakref.WeakSet()  # Kernels and graphs.

    @property
    def concurrency(self) -> int:
        """How many programs run at once: threads on the CPU, cores or compute units elsewhere."""
        return _runtime.concurrency(self._native)

    @property
    def handle(self) -> int:
        """The address of the td_device_t, for C code."""
        return _runtime.device_handle(self._native)

    def counters(self) -> dict[str, int]:
        """What a simulator counted in the latest launch or library call. "cycles" is its time.

        "host_waits" is a running total: the calls that would have blocked the host so far.
        """
        return _runtime.counters(self._native)

    def defer_asserts(self, defers: bool = True) -> None:
        """Lets launches on a stream return before their asserts are known to hold.

        `synchronize` then raises the first failure. On the CPU the launch itself still does.
        """
        self._defers_asserts = defers
        for stream in list(self._streams.values()):
            _runtime.defer_asserts(stream, defers)

    def synchronize(self, stream: int | None = None) -> None:
        """Waits for `stream`, or else for every stream that tdkit has used on this device."""
        for native in list(self._streams) if stream is None else [stream]:
            if queue := self._stream(native):
                _runtime.synchronize(queue)

    def close(self) -> None:
        """Finishes the trace, and raises a deferred failure that nobody has collected.

        The device's kernels cannot be launched afterwards.
        """
        try:
            if self._defers_asserts:
                self.synchronize()
        finally:
            self._streams.clear()
            for child in self._children:  # The C runtime needs them unloaded first.
                child._native = None
            _runtime.close_device(self._native)

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _stream(self, native: int | None) -> _runtime.StreamHandle | None:
        """Our stream for a hipStream_t or aclrtStream. It is kept, since it owns a workspace."""
        if native is None:
            return None
        if native not in self._streams:
            stream = self._streams.setdefault(native, _runtime.wrap_stream(self._native, native))
            _runtime.defer_asserts(stream, self._defers_asserts)
        return self._streams[native]


_shared: dict[tuple[str, bool, int], Device] = {}
_deferred_targets: set[str] = set()


def shared_device(target: str = "cpu", simulate: bool = False, ordinal: int = 0) -> Device:
    """The device that the Triton backend and the PyTorch functions use.

    With TDKIT_TRACE=FILE, the first one opened writes its timeline there when the process ends.
    """
    key = (target, simulate, ordinal)
    if key not in _shared:
        trace = None if _shared else os.environ.get("TDKIT_TRACE")
        device = Device(target, simulate=simulate, ordinal=ordinal, trace=trace)
        device.defer_asserts(target in _deferred_targets)
        if _shared.setdefault(key, device) is device and trace:
            atexit.register(device.close)
    return _shared[key]


def defer_shared_asserts(target: str, defers: bool) -> None:
    """Makes the choice for all shared devices of `target`, also those that are opened later."""
    if defers == (target in _deferred_targets):
        return
    _deferred_targets.symmetric_difference_update({target})
    for device in list(_shared.values()):
        if device.target == target:
            device.defer_asserts(defers)


def synchronize() -> None:
    """Waits for what Triton launches and the PyTorch functions have queued on accelerators.

    Raises the first failure among deferred asserts. PyTorch's own waits do not collect those.
    """
    for device in list(_shared.values()):
        device.synchronize()
