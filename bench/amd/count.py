"""Puts tdkit's code and stock Triton's through the simulator's counters. Needs no GPU.

Cycles are those of one wave for 2^20 FLOP: a 32x64 tile of scores, or 2048 cycles of f16 MFMA.
Overhead is VALU plus LDS cycles. It is work, not time: what overlaps with what is not simulated.
"""

import argparse
import sys
from dataclasses import dataclass

import triton
from compilers import Binary, compile_with_tdkit, compile_with_triton
from hip_library import BUILD, Profile, Simulator
from workloads import Workload, comparisons

UNIT_FLOPS = 2**20
MFMA_FLOPS_PER_CYCLE = 512
# A wave skips scaling its accumulator when every factor is 1, which depends on the data.
DATA_INDEPENDENT = ("disable=td-amd-skip-unit-scales",)
COLUMNS = ["Overhead", "VALU", " LDS", "Conflicts", "Barriers a trip"]
COLUMNS += ["Registers", "Spilled B", "LDS KiB", "Occupancy", "Compile s"]


@dataclass(frozen=True)
class Counts:
    profile: Profile
    flops: int
    trip_flops: int

    def cycles(self, counter: str) -> float:
        return self.profile.counters[f"{counter}_cycles"] * UNIT_FLOPS / self.flops

    @property
    def overhead(self) -> float:
        return self.cycles("valu") + self.cycles("lds")

    @property
    def barriers_per_trip(self) -> float:
        """Of the barriers that a wave passes more than once."""
        counters, instructions = self.profile.counters, self.profile.instructions
        passed = [i.executions for i in instructions if i.text == "s_barrier"]
        trips = counters["mfma_cycles"] * MFMA_FLOPS_PER_CYCLE / self.trip_flops
        return sum(count for count in passed if count > counters["waves"]) / trips


def count(workload: Workload, binary: Binary, length: int) -> Counts:
    """Runs one head, and checks its answer."""
    problem = workload.make_problem(length, 1)
    profile = Simulator().run(binary.launch(problem))
    problem.check()
    return Counts(profile, problem.flops, workload.trip_flops)


def print_row(name: str, compiler: str, cells: list[str]) -> None:
    padded = (cell.rjust(len(title)) for cell, title in zip(cells, COLUMNS, strict=True))
    print(f"| {name:20} | {compiler:19} | {' | '.join(padded)} |", flush=True)


def cells_of(counts: Counts, binary: Binary) -> list[str]:
    cycles = [counts.overhead, *map(counts.cycles, ("valu", "lds", "bank_conflict"))]
    resources = [binary.registers, binary.scratch_bytes, binary.lds_bytes / 1024, binary.occupancy]
    return [
        *(f"{value:.0f}" for value in cycles),
        f"{counts.barriers_per_trip:.1f}",
        *(f"{value:g}" for value in resources),
        f"{binary.compile_seconds:.2f}",
    ]


def print_listing(counts: Counts) -> None:
    """Each instruction with its executions for one wave, and its share of the figures."""
    share, waves = UNIT_FLOPS / counts.flops, counts.profile.counters["waves"]
    for i in counts.profile.instructions:
        conflicts = f"  ({i.conflict_cycles * share:.1f} in conflicts)" * bool(i.conflict_cycles)
        figures = f"{i.executions / waves:6.1f}x {i.cycles * share:6.1f}"
        print(f"{i.address:6x} {figures}  {i.text}{conflicts}")


def main() -> None:
    rows = comparisons()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(rows)}")
    parser.add_argument("--length", type=int, default=2048, help="keys, or matmul's depth")
    parser.add_argument("--only", choices=["tdkit", "triton"], help="leave the other compiler out")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for tdkit")
    parser.add_argument("--listing", action="store_true", help="print the cost of each instruction")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - rows.keys():
        parser.error(f"no row is called {unknown.pop()!r}")

    print(f"Simulated, never run on a GPU. Triton {triton.__version__}, length {arguments.length}.")
    print_row("Kernel", "Compiler, source", COLUMNS)
    print_row("-" * 20, "-" * 19, [":".rjust(len(title), "-") for title in COLUMNS])
    for name in arguments.rows or rows:
        descriptors, pointers = rows[name]
        binaries = {}
        if arguments.only != "tdkit":
            binaries["Triton, pointers"] = compile_with_triton(pointers)
            binaries["Triton, descriptors"] = compile_with_triton(descriptors)
        if arguments.only != "triton":
            ours = compile_with_tdkit(descriptors, tuple(arguments.set))
            unskipped = compile_with_tdkit(descriptors, (*arguments.set, *DATA_INDEPENDENT))
            if unskipped.hsaco != ours.hsaco and not arguments.listing:
                binaries["tdkit, no skipping"] = unskipped
            binaries["tdkit, descriptors"] = ours
        for compiler, binary in binaries.items():
            counts = count(descriptors, binary, arguments.length)
            print_row(name, compiler, cells_of(counts, binary))
            if arguments.listing:
                print_listing(counts)


if __name__ == "__main__":
    sys.path.insert(0, str(BUILD / "python"))
    main()
