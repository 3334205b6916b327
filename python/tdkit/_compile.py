"""From the text of a kernel to an artifact."""

import functools
import hashlib
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tdkit._device import shared_device
from tdkit._error import Error
from tdkit._kernel import Kernel


@dataclass(frozen=True, kw_only=True)
class Compilation:
    """What `compile` made."""

    target: str
    output: bytes = field(repr=False)
    """The artifact, or the stage that was asked for."""
    report: str
    """The resources that the kernel needs and, with "explain=1", what the optimiser did."""

    @property
    def text(self) -> str:
        """`output` as a string, for a stage that is text."""
        return self.output.decode()

    def load(self, *, simulate: bool = False) -> Kernel:
        """Loads the artifact on the first device of its target, or on its simulator."""
        return Kernel(self.output, shared_device(self.target, simulate))


def compile(
    source: str | bytes | os.PathLike[str],
    *,
    target: str = "cpu",
    optimize: bool = True,
    entry: str | None = None,
    stage: str | None = None,
    settings: Iterable[str] = (),
) -> Compilation:
    """Compiles Triton IR or td IR. A string or bytes is the IR itself; a path names its file.

    `stage` stops early, as td-compile's --emit does. `settings` are "key=value" strings, as for
    its --set. The GIL is released meanwhile.
    """
    import tdkit._compiler as compiler

    if isinstance(source, str) and source.endswith((".ttir", ".mlir")) and "\n" not in source:
        raise Error(f"a string is the IR itself; to compile the file {source}, pass a pathlib.Path")
    name = b"<string>"
    if isinstance(source, os.PathLike):
        name, source = os.fsencode(source), Path(source).read_bytes()
    text = source.encode() if isinstance(source, str) else source
    listed = (settings,) if isinstance(settings, str) else tuple(settings)
    output, report = compiler.compile(text, name, target, optimize, entry, stage, listed)
    for line in report.splitlines():
        if line.startswith("warning: "):
            warnings.warn(f"tdkit: {line.removeprefix('warning: ')}", RuntimeWarning, stacklevel=2)
    return Compilation(target=target, output=output, report=report)


@functools.cache
def fingerprint() -> str:
    """Differs between builds of the compiler and between kinds of CPU: the basis of cache keys."""
    import tdkit._compiler as compiler

    digest = hashlib.sha256(Path(compiler.library_path()).read_bytes())
    digest.update(compiler.host_features().encode())
    return digest.hexdigest()
