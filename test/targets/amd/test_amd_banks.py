"""The layouts that the compiler chooses in LDS are free of bank conflicts."""

import numpy as np
import pytest

import tdkit
from harness.kernels import dot, kernel
from harness.machine import Machine


@pytest.mark.parametrize("dtype", ["f2", "f4", "i1"])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("m", "n", "k"), [(128, 128, 64), (64, 32, 64)])
def test_dot_operands_meet_in_no_bank(m, n, k, transposed, dtype):
    total = "i4" if dtype == "i1" else "f4"
    a, b, c = np.ones((m, k), dtype), np.ones((k, n), dtype), np.zeros((m, n), total)
    if transposed:
        a, b = np.asfortranarray(a), np.asfortranarray(b)
    out = c.copy()
    source = kernel(dot("d", "a", "b", "c", (a, b, c)), {"a": a, "b": b, "c": c}, {"d": out})
    device = tdkit.Device("gfx942", simulate=True)
    loaded = tdkit.Kernel(Machine("gfx942").compile(source).output, device)
    loaded[(1,)](a, b, c, out)
    assert (out == k).all()
    assert device.counters()["lds_cycles"] > 0
    assert device.counters()["bank_conflict_cycles"] == 0
