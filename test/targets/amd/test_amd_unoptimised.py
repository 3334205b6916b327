"""The corpus at -O0. test/numeric runs it optimised."""

import subprocess

import pytest

from harness.paths import CORPUS


@pytest.mark.parametrize("case", sorted(CORPUS.glob("*/case.json")), ids=lambda c: c.parent.name)
def test_corpus_case(case):
    command = ["td-run", case, "--target", "gfx942", "--simulate", "-O0"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
