"""Random kernels against NumPy. `python -m harness.differential` runs any other seeds."""

import pytest

from harness.differential.generator import generate
from harness.differential.trial import run

SEEDS = {"cpu": range(200), "cpu-O0": range(200, 240)}
SIMULATED_SEEDS = range(30)


def test_seeds(machine, tmp_path):
    seeds = SIMULATED_SEEDS if machine.is_simulated else SEEDS[str(machine)]
    reports = {"passed": {}, "refused": {}, "failed": {}}
    for seed in seeds:
        outcome = run(tmp_path / str(seed), generate(seed), machine.target, machine.flags)
        reports[outcome.verdict][seed] = outcome.report
    assert reports["failed"] == {}
    # The generator uses ops and types that a device may lack, but the CPU has them all.
    assert len(reports["refused"]) <= (len(seeds) // 10 if machine.is_simulated else 0)


# Each of these once failed on Ascend. A change to the generator calls for new seeds.
FAULTS = {
    "an update in place races": 21,
    "a narrow scan rounds at each step": 75,
    "a sum of one row is illegal": 82,
    "a tile's type has an extent of 0": 14,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_stays_fixed(machine, fault, tmp_path):
    outcome = run(tmp_path, generate(FAULTS[fault]), machine.target, machine.flags)
    assert outcome.verdict == "passed", outcome.report
