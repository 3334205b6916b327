"""Watches tdkit compile kernels, with nothing in Triton's cache."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest import mock

import tdkit


@dataclass
class Compiled:
    """`seconds` is processor time from Triton's IR to the artifact, without Triton's front end."""

    name: str
    ir: str
    seconds: float


@contextmanager
def compile_log() -> Iterator[list[Compiled]]:
    log: list[Compiled] = []
    compile_ir = tdkit.compile

    def compile_and_log(ir: str, **options: Any) -> tdkit.Compilation:
        began = time.process_time()
        try:
            return compile_ir(ir, **options)
        finally:  # The IR of a kernel that is refused is the most wanted.
            name = re.findall(r"tt\.func public @(\w+)", ir)[0]
            log.append(Compiled(name, ir, time.process_time() - began))

    with (
        tempfile.TemporaryDirectory() as cache,
        mock.patch.dict(os.environ, TRITON_CACHE_DIR=cache),
        mock.patch.object(tdkit, "compile", compile_and_log),
    ):
        yield log
