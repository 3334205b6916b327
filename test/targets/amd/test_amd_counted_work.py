"""Counted work stays within its limits, and below that of the installed Triton."""

import dataclasses

import pytest
from compilers import compile_with_tdkit, compile_with_triton
from count import Counts
from hip_library import Simulator
from library import from_library
from workloads import comparisons

ROWS = comparisons()


def counts_of(workload, binary):
    """At the benchmark's length. Its 16 workgroups do much the same work, so one is enough."""
    problem = workload.make_problem(2048, 1)
    profile = Simulator().run(dataclasses.replace(binary.launch(problem), grid=(1, 1, 1)))
    return Counts(profile, problem.flops // problem.grid[0], workload.trip_mfma_cycles)


def as_written(workload):
    return workload, compile_with_tdkit(workload)


@pytest.mark.parametrize(
    ("row", "source", "limit"),
    [
        ("attention f16", as_written, 1600),
        ("attention f16", from_library, 1500),
        ("attention bf16", as_written, 1900),
    ],
)
def test_overhead(row, source, limit):
    workload, binary = source(ROWS[row][0])
    counts = counts_of(workload, binary)
    assert counts.overhead <= limit
    assert counts.cycles("bank_conflict") == 0
    assert counts.barriers_per_trip <= 2
    assert (binary.scratch_bytes, binary.occupancy) == (0, 2)


def test_an_8_bit_operand_is_transposed_by_byte_permutes():
    """Masks and shifts would cost over 600."""
    workload, binary = as_written(ROWS["matmul fp8"][0])
    assert counts_of(workload, binary).overhead <= 450


def test_less_work_than_tuned_triton_even_where_no_rescaling_is_skipped():
    descriptors, pointers = ROWS["attention f16 rising"]
    ours = counts_of(*as_written(descriptors))
    theirs = counts_of(pointers, compile_with_triton(pointers))
    assert ours.overhead <= theirs.overhead
