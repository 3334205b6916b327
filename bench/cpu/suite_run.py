"""Runs the chosen cases of a suite, and keeps the IR of their kernels."""

import re
from collections.abc import Iterator
from pathlib import Path

import torch
from compile_log import Compiled, compile_log
from one_thread import Timing, measure, one_thread
from suite import Suite

import tdkit


def record_kernels(timing: Timing, kernels: list[Compiled], folder: Path) -> None:
    """Keeps their compile times and IR. A kernel that cases share is listed under the first."""
    folder.mkdir(parents=True, exist_ok=True)
    words = dict.fromkeys([timing.group, re.sub(r"\W+", "_", timing.name).strip("_")])
    for number, kernel in enumerate(kernels):
        label = f"{number}.{kernel.name}"
        timing.compile_seconds[label] = kernel.seconds
        (folder / f"{'.'.join(words)}.{label}.ttir").write_text(kernel.ir)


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
                    record_kernels(timing, log, ir_folder)
                    log.clear()
                    yield timing
