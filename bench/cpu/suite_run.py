"""Runs the chosen cases of a suite, and keeps the IR of their kernels."""

import re
from collections.abc import Iterator
from pathlib import Path

import torch
from compile_log import Compiled, compile_log
from one_thread import Timing, measure, one_thread
from suite import Suite

import tdkit


def keep_ir(timing: Timing, kernels: list[Compiled], folder: Path) -> None:
    """A kernel that several cases share is compiled once, so it is named for the first."""
    folder.mkdir(parents=True, exist_ok=True)
    words = dict.fromkeys([timing.group, re.sub(r"\W+", "_", timing.name).strip("_")])
    for number, kernel in enumerate(kernels):
        (folder / f"{'.'.join(words)}.{number}.{kernel.name}.ttir").write_text(kernel.ir)


def timings(
    suite: Suite, choices: list[str], rounds: int, alone: bool, ir_folder: Path
) -> Iterator[Timing]:
    tdkit.activate()
    with one_thread(), compile_log() as log:
        for group, texts in suite.choose(choices).items():
            torch.manual_seed(0)
            for case in suite.groups[group]():
                if any(text in case.name for text in texts):
                    timing = measure(group, case, rounds, alone)
                    timing.compile_seconds = [kernel.seconds for kernel in log]
                    keep_ir(timing, log, ir_folder)
                    log.clear()
                    yield timing
