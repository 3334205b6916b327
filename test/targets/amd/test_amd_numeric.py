"""The corpus and the prefill sweep in the simulator. Edge cases are in test/numeric."""

import subprocess

import numpy as np
import pytest

from harness.machine import Machine
from harness.paths import CORPUS
from harness.prefill import TOLERANCES, Prefill

AS_MASKED_POINTERS = ("block-pointers=masked", "disable=td-raise-pointers")


@pytest.mark.parametrize("flags", [[], ["-O0"]], ids=["optimised", "O0"])
@pytest.mark.parametrize("case", sorted(CORPUS.glob("*/case.json")), ids=lambda c: c.parent.name)
def test_corpus_case(case, flags):
    command = ["td-run", case, "--target", "gfx942", "--simulate", *flags]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def sweep():
    """Every head size with every dtype. A diagonal of that, with each mask and tile, runs in CI."""
    masks = [(True, 0), (False, 0), (True, 24), (True, 1), (False, 40)]
    blocks = [(64, 32), (32, 64), (16, 16), (32, 32)]
    for row, dim in enumerate([16, 64, 80, 96, 128, 256]):
        for column, dtype in enumerate(TOLERANCES):
            turn = row + 2 * (column - row % len(TOLERANCES))
            prefill = Prefill(dim, dtype, *masks[turn % 5], *blocks[turn % 4 if dim < 256 else 2])
            yield pytest.param(prefill, id=str(prefill), marks=[pytest.mark.slow] * (turn != row))


@pytest.mark.parametrize("prefill", list(sweep()))
def test_descriptors_against_block_pointers(prefill):
    blocks = prefill.query_block, prefill.key_block
    starts = np.cumsum([0, max(blocks) + 1, 0, 1, min(blocks) - 1, 2 * max(blocks)])
    generator = np.random.default_rng(prefill.dim)
    data = *(generator.standard_normal((starts[-1], n, prefill.dim)) for n in (2, 1, 1)), starts
    descriptors = prefill.run(Machine("gfx942"), "descriptor", *data)
    pointers = prefill.run(Machine("gfx942"), "block-pointer", *data, settings=AS_MASKED_POINTERS)
    answer = prefill.reference(*data)
    for got, want in [(descriptors, answer), (pointers, answer), (descriptors, pointers)]:
        for index, tolerance in enumerate([TOLERANCES[prefill.dtype], 1e-5]):
            np.testing.assert_allclose(
                got[index], want[index], tolerance, tolerance, equal_nan=False
            )
