"""Choosing tdkit as Triton's backend."""

import importlib.util
import re

from tdkit._device import defer_shared_asserts
from tdkit._error import Error

OLDEST_TRITON, NEWEST_TRITON = (3, 6), (3, 9)
_SUPPORTED = "tdkit works with Triton {}.{} to {}.{}".format(*OLDEST_TRITON, *NEWEST_TRITON)


def activate(
    target: str = "cpu",
    *,
    simulate: bool = False,
    check: bool = False,
    name: str = "tdkit",
    defer_asserts: bool = False,
) -> None:
    """Makes tdkit Triton's active backend, so that `kernel[grid](...)` runs on `target`.

    The CPU and the simulators take CPU tensors. A device target without its device raises `Error`.
    With `check`, on the CPU, an access outside the tensors passed in raises `Error` with its line.
    With `name="cpu"`, Triton reports that as the target's backend, for libraries that take it for
    a PyTorch device. With `defer_asserts`, a launch on an accelerator does not wait for its
    asserts, and `synchronize` raises a failure. Call it again to change targets.
    """
    require_supported_triton()
    from tdkit._triton import driver

    driver.activate(target, simulate, check, name)
    defer_shared_asserts(target, defer_asserts)


def require_supported_triton() -> None:
    if importlib.util.find_spec("triton") is None:
        raise Error(f"{_SUPPORTED}, which is not installed: pip install triton", "unavailable")
    import triton

    version = tuple(int(number) for number in re.findall(r"\d+", triton.__version__)[:2])
    if not OLDEST_TRITON <= version <= NEWEST_TRITON:
        raise Error(f"{_SUPPORTED}, but this is Triton {triton.__version__}", "unsupported")
