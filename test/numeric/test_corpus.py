"""Every corpus case through td-run."""

import subprocess

import pytest

from harness.paths import CORPUS

CASES = sorted(path.parent for path in CORPUS.glob("*/case.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_passes(machine, case):
    command = ["td-run", case / "case.json", "--kernel", case / "kernel.ttir"]
    command += [*machine.device_flags, *machine.flags]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
