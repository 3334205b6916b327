"""Dots of MI300's 8-bit floats, with each other and with other types."""

import itertools

import numpy as np
import pytest
from ml_dtypes import float8_e4m3fn, float8_e4m3fnuz, float8_e5m2fnuz

from harness.kernels import check, dot, small_integers

MIXES = list(itertools.product([float8_e4m3fnuz, float8_e5m2fnuz], repeat=2))


def check_dot(machine, a, b):
    c = np.zeros((len(a), b.shape[1]), "f4")
    want = (a.astype("f8") @ b.astype("f8")).astype("f4")
    check(machine, dot("d", "a", "b", "c", (a, b, c)), {"a": a, "b": b, "c": c}, {"d": want})


@pytest.mark.parametrize(("left", "right"), MIXES)
def test_every_code_times_every_code(machine, left, right):
    codes = np.arange(256, dtype="u1")
    check_dot(machine, codes.view(left)[:, None], codes.view(right)[None, :])


@pytest.mark.parametrize(
    ("left", "right", "m", "n", "k"),
    [
        (*MIXES[0], 128, 64, 64),
        (*MIXES[1], 33, 35, 19),
        (*MIXES[2], 64, 96, 48),
        (*MIXES[3], 16, 16, 160),
        (float8_e4m3fnuz, float8_e4m3fn, 32, 32, 32),
        (np.float16, float8_e5m2fnuz, 32, 48, 32),
    ],
)
def test_every_term_counts_once(machine, left, right, m, n, k):
    check_dot(machine, small_integers((m, k), left, 1), small_integers((k, n), right, 2))
