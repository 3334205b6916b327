"""Counts simulated cycles for tdkit's code and for stock Triton's, on the same launches.

Cycles are VALU, MFMA and LDS work, summed over all waves: no time is simulated. Both results must
agree. Triton's side is kept in the build folder, so only the first run needs Triton, PyTorch and
the packages of bench/cpu/kernel-libraries.txt. The exit status is 1 if a goal is missed.
"""

import argparse
import hashlib
import importlib.metadata
import pickle
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import geometric_mean

from hip_library import BUILD, Simulator
from recording import (
    HostDescriptor,
    Locate,
    Outcome,
    Parameter,
    Pointer,
    Recording,
    check_same_results,
    on_simulator,
)

SUITES = ["corpus", "liger", "vllm", "more"]
MEAN_GOAL, WORST_GOAL = 0.9, 1.15
HERE = Path(__file__).parent


def recordings_of(suite: str) -> dict[str, Recording]:
    digest = hashlib.sha256(importlib.metadata.version("triton").encode())
    for name in ("launches.py", "recorder.py", "recording.py", "../cpu/kernel-libraries.txt"):
        digest.update((HERE / name).read_bytes())
    path = BUILD / "recordings" / f"{suite}-{digest.hexdigest()[:12]}.pickle"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(dict(record_suite(suite))))
    recordings: dict[str, Recording] = pickle.loads(path.read_bytes())
    return recordings


def record_suite(suite: str) -> Iterator[tuple[str, Recording]]:
    import launches
    import recorder

    for name, workload in launches.SUITES[suite].items():
        for index, recording in enumerate(recorder.record(workload)):
            yield f"{name}/{index + 1}" if index else name, recording


def run_ours(recording: Recording, settings: list[str]) -> Outcome:
    import tdkit

    def argument(parameter: Parameter, locate: Locate) -> object:
        if isinstance(parameter, HostDescriptor):
            base, shape, strides = locate(parameter.base), parameter.shape, parameter.strides
            return tdkit.Descriptor(
                base, shape, strides, "nan" if parameter.pads_with_nan else "zero"
            )
        return locate(parameter) if isinstance(parameter, Pointer) else parameter.item()

    settings = [*recording.settings, *settings]
    compilation = tdkit.compile(recording.ir, target="gfx942", settings=settings)
    buffers = [buffer.copy() for buffer in recording.buffers]
    with tdkit.Device("gfx942", simulate=True) as device, on_simulator(buffers) as locate:
        kernel = tdkit.Kernel(compilation.output, device)
        kernel.launch(recording.grid, *(argument(x, locate) for x in recording.parameters))
        profile = Simulator().profile()
    return Outcome(
        profile, buffers, int(re.findall(r"(\d+) bytes of scratch", compilation.report)[0])
    )


def print_listing(title: str, outcome: Outcome) -> None:
    waves = outcome.profile.counters["waves"]
    print(f"{title}: executions and cycles for each wave")
    for i in outcome.profile.instructions:
        print(f"{i.address:6x} {i.executions / waves:6.1f}x {i.cycles / waves:7.1f}  {i.text}")


def compare(name: str, recording: Recording, options: argparse.Namespace) -> tuple[float, bool]:
    """The ratio of cycles, and whether only our code spills."""
    ours, theirs = run_ours(recording, options.set), recording.triton
    check_same_results(recording, ours)

    def both(counter: str) -> str:
        return " / ".join(str(x.profile.counters[counter]) for x in (ours, theirs))

    ratio = ours.cycles / theirs.cycles
    cells = [f"{name:32}", f"{ours.cycles:8}", f"{theirs.cycles:8}", f"{ratio:5.2f}"]
    cells += [
        f"{both(key):>15}" for key in ("salu_instructions", "memory_instructions", "barriers")
    ]
    print(f"| {' | '.join(cells)} | {ours.scratch_bytes} / {theirs.scratch_bytes} |", flush=True)
    if options.listing:
        print_listing("tdkit", ours)
        print_listing("Triton", theirs)
    return ratio, ours.scratch_bytes > 0 and theirs.scratch_bytes == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="SUITE[:PATTERN]", help=", ".join(SUITES))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for tdkit")
    parser.add_argument("--listing", action="store_true", help="print the cost of each instruction")
    options = parser.parse_args()
    choices = [row.partition(":")[::2] for row in options.rows or SUITES]
    if unknown := {suite for suite, _ in choices} - set(SUITES):
        parser.error(f"no suite is called {unknown.pop()!r}")

    print(f"Simulated, never run on a GPU. Triton {importlib.metadata.version('triton')}.")
    print("| Launch | tdkit | Triton | Ratio | Scalar | Memory | Barriers | Scratch bytes |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    summaries, goals_met = [], True
    for suite, pattern in choices:
        results = [
            compare(f"{suite}:{name}", recording, options)
            for name, recording in recordings_of(suite).items()
            if fnmatchcase(name, pattern or "*")
        ]
        if not results:
            parser.error(f"no launch of {suite} matches {pattern!r}")
        ratios, spills = zip(*results, strict=True)
        summaries.append(
            f"{suite}: geometric mean {geometric_mean(ratios):.2f} (goal {MEAN_GOAL}), worst "
            f"{max(ratios):.2f} (goal {WORST_GOAL}), {sum(spills)} spill where Triton does not"
        )
        # A few rows say nothing about the mean.
        goals_met &= bool(pattern) or geometric_mean(ratios) <= MEAN_GOAL
        goals_met &= max(ratios) <= WORST_GOAL and not any(spills)
    print(*summaries, sep="\n")
    sys.exit(not goals_met)


if __name__ == "__main__":
    sys.path.insert(0, str(BUILD / "python"))
    main()
