"""Puts tdkit's code and stock Triton's through the simulator's counters. Needs no GPU.

Cycles are those of one wave for 2^20 FLOP: a 32x64 tile of scores, or 2048 cycles of f16 MFMA.
Overhead is VALU plus LDS cycles. It is work, not time: what overlaps with what is not simulated.
Packed is the part of VALU that works on pairs of f32, which cannot overlap with MFMA.
"""

import argparse
import itertools
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import triton
from compilers import Binary, compile_with_tdkit, compile_with_triton
from hip_library import BUILD, Profile, Simulator
from library import from_library
from workloads import Workload, comparisons

UNIT_FLOPS = 2**20
# Those of Triton's options that change its code for one tile size and number of waves.
SEARCHED = {"num_stages": (1, 2), "kpack": (1, 2), "matrix_instr_nonkdim": (32, 16)}
COLUMNS = ["Overhead", "VALU", "Packed", " LDS", "Conflicts", "Barriers a trip"]
COLUMNS += ["Registers", "Spilled B", "LDS KiB", "Occupancy", "Compile s"]


@dataclass(frozen=True)
class Counts:
    profile: Profile
    flops: int
    trip_mfma_cycles: int

    def cycles(self, counter: str) -> float:
        return self.profile.counters[f"{counter}_cycles"] * UNIT_FLOPS / self.flops

    @property
    def overhead(self) -> float:
        return self.cycles("valu") + self.cycles("lds")

    @property
    def packed(self) -> float:
        pairs = (i for i in self.profile.instructions if re.match(r"v_pk_\w+_f32", i.text))
        return sum(i.cycles for i in pairs) * UNIT_FLOPS / self.flops

    @property
    def barriers_per_trip(self) -> float:
        """Of the barriers that a wave passes more than once."""
        counters, instructions = self.profile.counters, self.profile.instructions
        passed = [i.executions for i in instructions if i.text == "s_barrier"]
        trips = counters["mfma_cycles"] / self.trip_mfma_cycles
        return sum(count for count in passed if count > counters["waves"]) / trips


def count(workload: Workload, binary: Binary, length: int) -> Counts:
    """Runs one head, and checks its answer."""
    problem = workload.make_problem(length, 1)
    profile = Simulator().run(binary.launch(problem))
    problem.check()
    return Counts(profile, problem.flops, workload.trip_mfma_cycles)


def print_row(name: str, compiler: str, cells: list[str]) -> None:
    padded = (cell.rjust(len(title)) for cell, title in zip(cells, COLUMNS, strict=True))
    print(f"| {name:20} | {compiler:27} | {' | '.join(padded)} |", flush=True)


def cells_of(counts: Counts, binary: Binary) -> list[str]:
    cycles = [counts.overhead, counts.cycles("valu"), counts.packed]
    cycles += map(counts.cycles, ("lds", "bank_conflict"))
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


def contenders(
    descriptors: Workload, pointers: Workload, arguments: argparse.Namespace
) -> Iterator[tuple[str, Workload, Binary]]:
    for form, workload in ("pointers", pointers), ("descriptors", descriptors):
        for values in itertools.product(*SEARCHED.values()) if arguments.search else ():
            tuning = dict(zip(SEARCHED, values, strict=True))
            label = f"Triton, {form} {'/'.join(map(str, values))}"
            yield label, workload, compile_with_triton(replace(workload, tuning=tuning))
        if not arguments.search and arguments.only != "tdkit":
            yield f"Triton, {form}", workload, compile_with_triton(workload)
    if arguments.search or arguments.only == "triton":
        return
    settings = tuple(arguments.set)
    yield "tdkit, descriptors", descriptors, compile_with_tdkit(descriptors, settings)
    if descriptors.kernel.__name__ == "attention":
        yield "tdkit, library", *from_library(descriptors, settings)


def main() -> None:
    rows = comparisons()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(rows)}")
    parser.add_argument("--length", type=int, default=2048, help="keys, or matmul's depth")
    parser.add_argument("--only", choices=["tdkit", "triton"], help="leave the other compiler out")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="for tdkit")
    parser.add_argument("--listing", action="store_true", help="print the cost of each instruction")
    parser.add_argument(
        "--search", action="store_true", help=f"try Triton with each {'/'.join(SEARCHED)}"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - rows.keys():
        parser.error(f"no row is called {unknown.pop()!r}")

    print(f"Simulated, never run on a GPU. Triton {triton.__version__}, length {arguments.length}.")
    print_row("Kernel", "Compiler, source", COLUMNS)
    print_row("-" * 20, "-" * 27, [":".rjust(len(title), "-") for title in COLUMNS])
    for name in arguments.rows or rows:
        for compiler, workload, binary in contenders(*rows[name], arguments):
            counts = count(workload, binary, arguments.length)
            print_row(name, compiler, cells_of(counts, binary))
            if arguments.listing:
                print_listing(counts)


if __name__ == "__main__":
    sys.path.insert(0, str(BUILD / "python"))
    main()
