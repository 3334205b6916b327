"""Prefill attention on descriptors against its twin on block pointers, and both against float64.

The descriptor side is both the kernel library's and the twin's own text with descriptors in it.
The twin is lowered to masked pointers and not raised again, so the two share no bounds logic.
"""

import itertools
import random

import numpy as np
import pytest

from harness.prefill import TOLERANCES, Prefill

AS_MASKED_POINTERS = ("block-pointers=masked", "disable=td-raise-pointers")


def variants():
    """Each head size with each dtype, and a seeded spread of masks and tiles over those."""
    generator = random.Random(1)
    masks = itertools.cycle([(True, 0), (False, 0), (True, 24), (True, 1), (False, 40)])
    for dim, dtype in itertools.product([16, 64, 80, 96, 128, 256], TOLERANCES):
        blocks = generator.choice([16, 32, 64]), generator.choice([16, 32, 64])
        yield Prefill(dim, dtype, *next(masks), *blocks)


VARIANTS = list(variants())


def inputs(prefill, group, is_short=False):
    """One batch with the lengths 0, 1, and all or a few of those around one and two tiles."""
    blocks = prefill.query_block, prefill.key_block
    edges = {n * block for n in (1, 2) for block in blocks}
    lengths = [0, 1, *sorted({edge + step for edge in edges for step in (-1, 0, 1)})]
    if is_short:
        lengths = [0, 1, min(blocks) - 1, min(blocks), max(blocks) + 1, 2 * max(blocks) + 1]
    generator = np.random.default_rng([prefill.dim, group])
    starts = np.cumsum([0, *generator.permutation(lengths)])
    kv_heads = 1 if group > 2 else 2
    shapes = [(starts[-1], heads, prefill.dim) for heads in (kv_heads * group, kv_heads, kv_heads)]
    return *map(generator.standard_normal, shapes), starts


def assert_close(prefill, got, want):
    tolerance = TOLERANCES[prefill.dtype]
    np.testing.assert_allclose(got[0], want[0], rtol=tolerance, atol=tolerance, equal_nan=False)
    np.testing.assert_allclose(got[1], want[1], rtol=1e-5, atol=1e-5, equal_nan=False)


@pytest.mark.sampled(4, "cpu-O0", "gfx942", "ascend910b")
@pytest.mark.parametrize("prefill", VARIANTS, ids=str)
def test_both_forms_agree_with_float64(machine, prefill):
    for group in [3] if machine.is_simulated else [1, 2, 3]:
        data = inputs(prefill, group, is_short=machine.is_simulated)
        want = prefill.reference(*data)
        pointers = prefill.run(machine, "block-pointer", *data, settings=AS_MASKED_POINTERS)
        assert_close(prefill, pointers, want)
        for form in ("library", "descriptor"):
            descriptors = prefill.run(machine, form, *data)
            assert_close(prefill, descriptors, want)
            assert_close(prefill, descriptors, pointers)


@pytest.mark.parametrize("form", ["descriptor", "block-pointer"])
@pytest.mark.parametrize("prefill", [Prefill(16, "f32"), Prefill(80, "f16", True, 24)], ids=str)
def test_each_form_on_each_machine(machine, prefill, form):
    data = inputs(prefill, group=3)
    assert_close(prefill, prefill.run(machine, form, *data), prefill.reference(*data))
