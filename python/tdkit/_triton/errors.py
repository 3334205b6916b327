"""Our errors in the forms that Triton looks for."""

from typing import Any

from triton.runtime.errors import OutOfResources

from tdkit._error import Error


class UnsupportedKernel(Error, OutOfResources):  # type: ignore[misc]
    """A kernel beyond the target. `triton.autotune` skips the configuration that made it."""

    def __init__(self, message: str) -> None:
        Error.__init__(self, message, "unsupported")

    def __str__(self) -> str:
        return str(self.args[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args
