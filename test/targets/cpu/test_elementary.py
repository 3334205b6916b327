"""The inline functions and float conversions, against NumPy, on each instruction set."""

import functions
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
def test_every_function_is_within_its_bound(settings):
    for name in functions.FUNCTIONS:
        functions.check_function(name, settings=settings)


@pytest.mark.parametrize("level", ["avx2", "avx512", "neon"])
def test_only_huge_arguments_go_to_libm(level):
    def code(op):
        source = functions.KERNEL.format(op=op, real="f32", block=256)
        return Machine().compile(source, f"cpu={level}", stage="llvm").text

    calling = {name for name, op in functions.FUNCTIONS.items() if "call double %" in code(op)}
    assert calling == {"sin", "cos", "tan", "j0", "j1", "y0", "y1", "fmod", "remainder"}


def test_every_function_of_a_single_number():
    for name in functions.FUNCTIONS:
        functions.check_function(name, block=1)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_a_result_does_not_depend_on_a_neighbour_that_needs_libm(name):
    x = np.linspace(-9, 9, 4096, dtype=np.float32)
    alone = functions.apply(name, x, x)
    x[::2] = 1e30
    np.testing.assert_array_equal(functions.apply(name, x, x)[1::2], alone[1::2])


@pytest.mark.parametrize(("name", "peak"), [("sin", np.pi / 2), ("cos", 0), ("erf", 4)])
def test_a_function_reaches_1_and_stays_within_it(name, peak):
    x = (peak + np.linspace(-0.002, 0.002, 65537)).astype(np.float32)
    y = functions.apply(name, x, x)
    assert y[len(y) // 2] == y.max() == 1


@each_instruction_set
class TestConversions:
    """The conformance suite runs these with the host's best instruction set only."""

    test_widening = staticmethod(conversions.test_every_narrow_float_widens_exactly)
    test_narrowing = staticmethod(conversions.test_narrowing_rounds_once_to_nearest_even)
    test_saturation = staticmethod(conversions.test_only_8_bit_floats_saturate)
