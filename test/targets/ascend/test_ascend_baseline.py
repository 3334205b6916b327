"""The benchmark's handwritten schedule, and the cycle model against its published timing."""

import runpy
import types

import numpy as np
import pytest
from ascend_snippets import load, wrap

import tdkit
from harness.paths import BUILD, ROOT

FOLDER = ROOT / "bench" / "ascend"
SOURCE = (FOLDER / "four_stages.cpp").read_text()
bench = types.SimpleNamespace(**runpy.run_path(str(FOLDER / "attention.py")))


def build(old="", new="", source=SOURCE):
    assert old in source
    source = source.replace(old, new, 1)
    return load(wrap("four_stages", source, bench.BASELINE_WORKSPACE, bench.BASELINE_SIGNATURE))


def check(kernel, programs, steps):
    q, k, v = bench.make_inputs(128 * programs, 256 * steps)
    out = np.zeros_like(q)
    kernel[programs](q, k, v, out, bench.SCALE, len(k))
    np.testing.assert_allclose(out, bench.reference(q, k, v), **bench.tolerance(len(k)))


@pytest.mark.parametrize(("step", "interleaves"), [(256, False), (512, True)])
def test_baseline_is_right_for_any_trip_count(step, interleaves):
    kernel = build(source=bench.ByHand(step, interleaves).source())
    for steps in (1, 3, 4, 5, 8, 9, 13):
        check(kernel, 1, steps * step // 256)
    check(kernel, 25, 2)  # One core runs two programs, and its rings carry on between them.


def test_model_is_within_a_quarter_of_the_measured_cycles(tmp_path):
    measured = bench.PUBLISHED_MICROSECONDS[32768] * bench.CLOCK_MHZ / bench.waves(32768)
    assert round(measured, -3) == 536_000
    estimate = bench.Bench(BUILD / "bin", tmp_path).cycles(bench.ByHand(512), 32768)
    assert 0.75 <= estimate / measured <= 1.25


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("COPIES = LOOKAHEAD + 1", "COPIES = LOOKAHEAD", "overlap: TSUB .* needs more copies"),
        ("LOOKAHEAD = 4", "LOOKAHEAD = 16", "deadlock: wait_flag_dev"),
        ("turn % RING_SLOTS * ROWS", "turn % 2 * ROWS", "race: .* global memory, .* on FIX"),
        ("    k_buffers.hand_over();\n", "", "race: TEXTRACT on MTE1 reads L1"),
    ],
    ids=["lookahead past its copies", "past its rings", "slot reused early", "missing wait"],
)
def test_a_wrong_schedule_is_reported(old, new, finding):
    with pytest.raises(tdkit.Error, match=finding):
        check(build(old, new), 1, 20)
