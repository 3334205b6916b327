"""Gathers and scatters that are contiguous in runs take less work than an element at a time."""

import numpy as np
import pytest

import tdkit
from harness import lookups
from harness.machine import Machine

ROWS = lookups.move_rows_source("f16")
# The kernel, its run, the most cycles, and the most memory instructions against single elements.
CASES = {
    "rows": (ROWS, lambda launch: lookups.move_rows(launch, np.float16, 0, 128), 370, 0.2),
    "ragged rows": (ROWS, lambda launch: lookups.move_rows(launch, np.float16, 0, 91), 435, 1.02),
    "paged": (lookups.PAGED_KEYS, lambda launch: lookups.score_paged_keys(launch, 512), 2400, 0.3),
    "divided": (lookups.PACK_ROWS, lambda launch: lookups.pack_rows(launch, 0, 100), 230, 0.4),
    "always cut": (lookups.PACK_ROWS, lambda launch: lookups.pack_rows(launch, 0, 101), 480, 1),
}
TEST_CYCLES = 48  # What it costs to find that vectors are cut.


def count(source, run, *settings):
    device = tdkit.Device("gfx942", simulate=True)
    loaded = tdkit.Kernel(Machine("gfx942").compile(source, *settings).output, device)
    run(loaded[1])
    return device.counters()


@pytest.mark.parametrize("case", CASES)
def test_work_against_single_elements(case):
    source, run, cycles, instructions = CASES[case]
    wide, narrow = count(source, run), count(source, run, "disable=td-amd-widen-gathers")
    assert wide["cycles"] <= cycles
    assert wide["cycles"] <= (
        narrow["cycles"] + TEST_CYCLES if case == "always cut" else 0.7 * narrow["cycles"]
    )
    assert wide["memory_instructions"] <= instructions * narrow["memory_instructions"]
