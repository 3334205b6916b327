"""Work without an instruction of its own stays on the vector unit. The benchmark checks results."""

import runpy
import types

import pytest

import tdkit
from harness.paths import ROOT

pytestmark = pytest.mark.triton
bench = types.SimpleNamespace(**runpy.run_path(str(ROOT / "bench/ascend/vector_work.py")))
BY_ELEMENT = 2  # The scalar unit takes a cycle to read an element, and one to write it.


@pytest.fixture(autouse=True)
def back_to_the_cpu():
    yield
    tdkit.activate()


@pytest.mark.parametrize("work", ["cumsum along rows", "argmax", "4-bit fields", "swap neighbours"])
def test_it_beats_the_scalar_unit(work):
    assert bench.work_cycles(work, 8, 1024) < BY_ELEMENT * 8 * 1024


@pytest.mark.slow
def test_dropout_at_most_doubles_short_attention():
    plain, dropped = (bench.attention_cycles("library", rate, 256, 128) for rate in (0.0, 0.1))
    assert dropped <= 2 * plain
