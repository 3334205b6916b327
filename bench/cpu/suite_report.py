"""A suite's timings as a Markdown table, and what they come to."""

import statistics

from method import OURS
from one_thread import Timing
from report import table_row
from suite import Suite

COLUMNS = ["Group", "Case", "tdkit, ms", "Peers, ms", "Speed-up", "Error", "Compile, s"]


def timing_row(timing: Timing) -> str:
    if timing.failure:
        return table_row([timing.group, timing.name, f"FAILED: {timing.failure}", *[""] * 4])
    others = {name: f"{1e3 * seconds:.3f}" for name, seconds in timing.seconds.items()}
    ours = others.pop(OURS)
    return table_row(
        [
            timing.group,
            timing.name,
            ours,
            ", ".join(f"{name} {time}" for name, time in others.items()),
            f"{timing.speedup:.2f}x" if timing.peers else "",
            f"{timing.error:.0e}",
            ", ".join(f"{seconds:.2f}" for seconds in timing.compile_seconds.values()),
        ]
    )


def counted(timings: list[Timing]) -> list[Timing]:
    raced = [timing for timing in timings if timing.peers]
    return [timing for timing in raced if timing.counted] or raced


def mean_speedup(timings: list[Timing]) -> float:
    return statistics.geometric_mean(timing.speedup for timing in timings)


def shortfalls(suite: Suite, timings: list[Timing]) -> list[str]:
    """The goals that were missed."""
    raced, missed = counted(timings), []
    if raced and mean_speedup(raced) < suite.mean_goal:
        missed.append(f"the mean is under {suite.mean_goal}x")
    if slow := sum(timing.speedup < suite.floor for timing in raced):
        missed.append(f"{slow} of {len(raced)} under {suite.floor}x")
    return missed + [f"{x.name} is under {x.goal}x" for x in raced if x.speedup < x.goal]


def summary(suite: Suite, timings: list[Timing]) -> list[str]:
    lines = []
    if raced := counted(timings):
        least = min(raced, key=lambda timing: timing.speedup)
        lines.append(
            f"Geometric mean of {len(raced)}: {mean_speedup(raced):.2f}x. "
            f"Least: {least.speedup:.2f}x ({least.group}, {least.name})."
        )
    if seconds := [each for timing in timings for each in timing.compile_seconds.values()]:
        lines.append(
            f"Cold compile of {len(seconds)} kernels: median {statistics.median(seconds):.2f} s, "
            f"most {max(seconds):.2f} s, {sum(seconds):.1f} s in all."
        )
    if missed := shortfalls(suite, timings):
        lines.append(f"Short of the goal: {'; '.join(missed)}.")
    if failed := sum(bool(timing.failure) for timing in timings):
        lines.append(f"FAILED: {failed} of {len(timings)}.")
    return lines
