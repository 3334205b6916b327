"""The Triton backend.

Once tdkit is installed, every `import triton` imports `compiler` and `driver` from here, while
Triton itself is half imported. Those two must not fail on any version of Triton, so at their top
they import only its base classes.
"""

import os

from tdkit._error import Error
from tdkit._triton.imports import when_imported

NAME = "tdkit"
"""The backend's name: in `triton.backends`, in a target, and for TRITON_DEFAULT_BACKEND."""

ARTIFACT_STAGE = "tdk"

# If this package is imported first, let Triton find our modules before they are half imported.
import triton  # noqa: E402, F401


def _announce_default() -> None:
    """PyTorch looks for a backend before anything has made Triton create its default driver."""
    from tdkit._triton.driver import Driver

    try:
        default = Driver()
    except Error:
        return  # An unsupported Triton is reported at the first launch, not by `import triton`.
    from tdkit._triton import inductor

    inductor.announce(default)


if os.environ.get("TRITON_DEFAULT_BACKEND") == NAME:
    # Triton may still be finding its backends. It has finished when it imports this module.
    when_imported("triton.testing", _announce_default)
