"""Runs move by transfers. By element, the model takes 4 cycles for a load and 18 for a store."""

import numpy as np
import pytest

import tdkit
from harness import lookups
from harness.machine import Machine

ROWS = lookups.move_rows_source("f16")
# The kernel, its run, how many elements that gathers, and the most cycles for each.
CASES = {
    "rows": (ROWS, lambda launch: lookups.move_rows(launch, np.float16, 0, 128), 32 * 128, 0.2),
    "paged": (lookups.PAGED_KEYS, lambda launch: lookups.score_paged_keys(launch, 512), 65536, 0.2),
    "divided": (lookups.PACK_ROWS, lambda launch: lookups.pack_rows(launch, 0, 101), 2048, 0.3),
    "short runs": (lookups.PACK_ROWS, lambda launch: lookups.pack_rows(launch, 0, 3), 2048, 4.1),
}


@pytest.mark.parametrize("case", CASES)
def test_cycles_for_each_element(case):
    source, run, elements, cycles = CASES[case]
    device = tdkit.Device("ascend910b", simulate=True)
    loaded = tdkit.Kernel(Machine("ascend910b").compile(source).output, device)
    run(loaded[1])
    assert device.counters()["cycles"] <= cycles * elements
