"""The limit of the gfx942 compiler's own sine."""

import math

import numpy as np

from harness.kernels import evaluate, tensor
from harness.machine import Machine


def test_an_angle_too_large_to_reduce_gives_nan():
    x = np.array([2.0**47, 2.0**48], "f4")
    got = evaluate(Machine("gfx942"), f"%y = math.sin %x : {tensor(x)}", {"x": x}, {"y": x})["y"]
    assert got[0] == np.float32(math.sin(2.0**47))
    assert np.isnan(got[1])
