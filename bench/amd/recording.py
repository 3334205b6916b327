"""One launch of a Triton kernel, kept so that it can be run again without Triton or PyTorch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from hip_library import Array, Profile, Simulator


@dataclass(frozen=True)
class Pointer:
    buffer: int
    offset: int  # In bytes.


@dataclass(frozen=True)
class HostDescriptor:
    base: Pointer
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    pads_with_nan: bool


Parameter = Pointer | HostDescriptor | np.generic
Locate = Callable[[Pointer], int]


@dataclass(frozen=True)
class Outcome:
    """What one compiler's code did."""

    profile: Profile
    buffers: list[Array]
    scratch_bytes: int

    @property
    def cycles(self) -> int:
        """Of all waves together."""
        return sum(self.profile.counters[f"{unit}_cycles"] for unit in ("valu", "mfma", "lds"))


@dataclass(frozen=True)
class Recording:
    kernel: str
    grid: tuple[int, int, int]
    parameters: list[Parameter]
    buffers: list[Array]  # Before the launch.
    ir: str  # As tdkit's Triton backend gets it,
    settings: tuple[str, ...]  # with the launch's options.
    triton: Outcome


@contextmanager
def on_simulator(buffers: Sequence[Array]) -> Iterator[Locate]:
    """Copies `buffers` to the simulated device, and back at the end."""
    with ExitStack() as stack:
        addresses = [int(Simulator().upload(buffer, stack)) for buffer in buffers]
        yield lambda pointer: addresses[pointer.buffer] + pointer.offset


def is_float(dtype: Any) -> bool:
    return "float" in dtype.name


def check_same_results(recording: Recording, ours: Outcome) -> None:
    """Integers must be equal. Floats may differ by two roundings in the launch's coarsest type,
    against the largest result and also on average, so that large results hide no small ones."""
    steps = [float(ml_dtypes.finfo(x.dtype).eps) for x in recording.buffers if is_float(x.dtype)]
    tolerance = max([1e-5, *(2 * step for step in steps)])
    all_buffers = zip(recording.buffers, recording.triton.buffers, ours.buffers, strict=True)
    for index, (before, wanted, got) in enumerate(all_buffers):
        bits = f"u{before.itemsize}"
        differs = got.view(bits) != wanted.view(bits)
        if not differs.any():
            continue
        problem = f"{recording.kernel}: the results in buffer {index} differ from Triton's"
        results = wanted[wanted.view(bits) != before.view(bits)].astype("f8")
        sizes = np.abs(results[np.isfinite(results)])
        if not is_float(before.dtype) or sizes.size == 0:
            raise AssertionError(problem)
        x, y = got[differs].astype("f8"), wanted[differs].astype("f8")
        errors = np.abs(x - y)[~(np.isnan(x) & np.isnan(y))]
        worst, mean = errors.max(initial=0) / sizes.max(), errors.sum() / sizes.sum()
        if not (worst <= tolerance and mean <= tolerance):
            raise AssertionError(f"{problem} by {worst:.2g} at worst and {mean:.2g} on average")
