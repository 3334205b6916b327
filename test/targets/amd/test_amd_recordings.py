"""The benchmark against Triton: its comparison of results can fail, and its goals hold."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest
import triton
from hip_library import Profile
from recording import Outcome, Recording, check_same_results

from harness.paths import ROOT


def outcome(*buffers):
    return Outcome(Profile({}, []), list(buffers), 0)


@pytest.mark.parametrize(
    ("dtype", "place", "error"), [("i4", 5, 1), ("f4", 5, 0.1), ("f4", 0, 0.1), ("f4", 5, np.nan)]
)
def test_a_different_result_is_noticed(dtype, place, error):
    before, right = np.zeros(100, dtype), np.arange(100).astype(dtype)
    recording = Recording("k", (1, 1, 1), [], [before], "", (), outcome(right))
    check_same_results(recording, outcome(right.copy()))
    wrong = right.copy()
    wrong[place] += error
    with pytest.raises(AssertionError, match="differ from Triton's"):
        check_same_results(recording, dataclasses.replace(recording.triton, buffers=[wrong]))


@pytest.mark.slow
@pytest.mark.skipif(not triton.__version__.startswith("3.9"), reason="the goals are for Triton 3.9")
def test_the_corpus_meets_its_goals():
    command = [sys.executable, ROOT / "bench/amd/against_triton.py", "corpus"]
    subprocess.run(command, check=True)
