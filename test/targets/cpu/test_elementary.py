"""The inline functions and float conversions, against NumPy, on each instruction set."""

import numpy as np
import pytest
from instruction_sets import each_instruction_set

from harness.machine import Machine
from numeric import test_float_conversions as conversions

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture
def machine(settings):
    return Machine(settings=tuple(settings))


def floats_of_every_size():
    bits = np.arange(0, 2**32, 4099, dtype=np.uint64).astype(np.uint32)
    special = [0, -0.0, 1, np.inf, -np.inf, np.nan, 128, -149, -150, 88.7228, -103.9]
    return np.concatenate([bits.view(np.float32), np.array(special, np.float32)])


@each_instruction_set
@pytest.mark.parametrize("name", ["exp", "exp2", "log", "log2", "tanh"])
def test_function_is_within_3_ulp(machine, name):
    x = floats_of_every_size()
    got = conversions.apply(machine, f"math.{name} %x", x)
    exact = getattr(np, name)(x.astype(np.float64))
    rounded = exact.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    ulps = np.abs(got - exact)[finite] / np.spacing(np.abs(rounded[finite]))
    assert ulps.max() <= 3


@each_instruction_set
class TestConversions:
    """The conformance suite runs these with the host's best instruction set only."""

    test_widening = staticmethod(conversions.test_every_narrow_float_widens_exactly)
    test_narrowing = staticmethod(conversions.test_narrowing_rounds_once_to_nearest_even)
    test_saturation = staticmethod(conversions.test_only_8_bit_floats_saturate)
