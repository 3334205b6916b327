"""Attention inputs with answers that can be worked out by hand."""

import numpy as np
import pytest

from harness.prefill import Prefill

FORMS = ["descriptor", "block-pointer", "library"]


@pytest.mark.parametrize("form", FORMS)
def test_padded_keys_take_no_weight(machine, form):
    ones = np.ones((65, 1, 16))
    out, lse = Prefill(key_block=64).run(machine, form, 0 * ones, ones, ones)
    np.testing.assert_allclose(out, 1, rtol=1e-6)
    np.testing.assert_allclose(lse, np.log(65), rtol=1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_a_row_whose_first_tiles_are_all_masked_stays_finite(machine, form):
    places = np.arange(640.0)
    v = np.broadcast_to(places[:, None, None], (640, 1, 16)).copy()
    prefill = Prefill(causal=True, window=10, query_block=64, key_block=16)
    out, _ = prefill.run(machine, form, 0 * v, v, v)
    np.testing.assert_allclose(out[639], 634.5, rtol=1e-6)
    np.testing.assert_allclose(out[:, 0, 0], (np.maximum(places - 9, 0) + places) / 2, rtol=1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_a_nan_in_a_query_spoils_its_row_alone(machine, form):
    q, k, v = np.random.default_rng(9).standard_normal((3, 70, 1, 16))
    clean, _ = Prefill().run(machine, form, q, k, v)
    q[1, 0, 3] = np.nan
    out, _ = Prefill().run(machine, form, q, k, v)
    assert np.isnan(out[1]).all()
    assert np.isfinite(clean).all()
    np.testing.assert_array_equal(np.delete(out, 1, axis=0), np.delete(clean, 1, axis=0))
