"""Gathers and scatters that are contiguous in runs take less work than an element at a time."""

import numpy as np
import pytest

import tdkit
from harness import lookups
from harness.machine import Machine

ROWS = lookups.move_rows_source("f16")
# The kernel, its run, and the most cycles and memory instructions as parts of those by element.
CASES = {
    "rows": (ROWS, lambda launch: lookups.move_rows(launch, np.float16, 0, 128), 0.6, 0.2),
    "ragged rows": (ROWS, lambda launch: lookups.move_rows(launch, np.float16, 0, 91), 0.7, 1.02),
    "paged": (lookups.PAGED_KEYS, lambda launch: lookups.score_paged_keys(launch, 512), 0.6, 0.3),
    "divided": (lookups.PACK_ROWS, lambda launch: lookups.pack_rows(launch, 0, 100), 0.4, 0.4),
    "always cut": (lookups.PACK_ROWS, lambda launch: lookups.pack_rows(launch, 0, 101), 1.03, 1),
}


def count(source, run, *settings):
    device = tdkit.Device("gfx942", simulate=True)
    loaded = tdkit.Kernel(Machine("gfx942").compile(source, *settings).output, device)
    run(loaded[1])
    return device.counters()


@pytest.mark.parametrize("case", CASES)
def test_work_against_single_elements(case):
    source, run, cycles, instructions = CASES[case]
    wide, narrow = count(source, run), count(source, run, "disable=td-amd-widen-gathers")
    assert wide["cycles"] <= cycles * narrow["cycles"]
    assert wide["memory_instructions"] <= instructions * narrow["memory_instructions"]
