"""The Triton backend.

Once tdkit is installed, every `import triton` imports `compiler` and `driver` from here, while
Triton itself is half imported. Those two must not fail on any version of Triton, so at their top
they import only its base classes.
"""

NAME = "tdkit"
"""The backend's name: in `triton.backends`, in a target, and for TRITON_DEFAULT_BACKEND."""

ARTIFACT_STAGE = "tdk"

# If this package is imported first, let Triton find our modules before they are half imported.
import triton  # noqa: E402, F401
