"""The package's one exception."""


class Error(RuntimeError):
    """A failure to compile, load or launch a kernel.

    `status` is the C status in lower case without its prefix, such as "invalid_argument",
    "unsupported", "unavailable", "bad_artifact" or "kernel_failed".
    """

    __module__ = "tdkit"

    def __init__(self, message: str, status: str = "invalid_argument") -> None:
        RuntimeError.__init__(self, message)
        self.status = status
