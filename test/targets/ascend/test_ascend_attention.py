"""What makes attention fast: dealing out programs, cheap masks, and the benchmark's figures."""

import itertools
import re
import runpy
import types

import numpy as np
import pytest

import tdkit
from harness.machine import Machine
from harness.paths import BUILD, ROOT
from harness.prefill import TOLERANCES, Prefill

ASCEND = Machine("ascend910b")
bench = types.SimpleNamespace(**runpy.run_path(str(ROOT / "bench/ascend/attention.py")))

# Each program adds 1 to its own element once for each of its trips, which are 1 more than its id.
UNEVEN = """
func.func @uneven(%out: !td.ptr<i32>, %fails: i32) {{
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %x = td.program_id 0
  %y = td.program_id 1
  %z = td.program_id 2
  %width = td.num_programs 0
  %height = td.num_programs 1
  %plane = arith.muli %z, %height : i32
  %line = arith.addi %plane, %y : i32
  %first = arith.muli %line, %width : i32
  %number = arith.addi %first, %x : i32
  %ok = arith.cmpi ne, %number, %fails : i32
  td.assert %ok, "chosen" : i1
  %own = td.add_ptr %out, %number : !td.ptr<i32>, i32
  %trips = arith.addi %{axis}, %c1 : i32
  scf.for %i = %c0 to %trips step %c1 : i32 {{
    %old = td.atomic add relaxed %own, %c1 : !td.ptr<i32>
  }}
  return
}}"""


@pytest.mark.parametrize("axis", range(3))
def test_each_dealt_program_runs_once(axis):
    kernel = ASCEND.load(UNEVEN.format(axis="xyz"[axis]))
    shapes = [(size, 1, 1) for size in (1, 7, 48, 49, 96, 101, 144, 191)]
    for shape in [*shapes, (5, 3, 7), (16, 6, 3), (33, 2, 4), (2, 61, 2)]:
        grid = tuple(map(int, np.roll(shape, axis)))
        counts = np.zeros(grid[::-1], np.int32)
        kernel[grid](counts, -1)
        np.testing.assert_array_equal(counts, np.indices(counts.shape)[2 - axis] + 1)


@pytest.mark.parametrize("grid", [(144,), (192,), (48, 3), (48, 4), (24, 10), (64, 5)])
def test_dealing_evens_out_the_work(grid):
    """The mean program is half as long as the longest. In order, the ratios are 0.6 to 1."""
    kernel = ASCEND.load(UNEVEN.format(axis="x"))

    def cycles(*shape):
        kernel[shape](np.zeros(np.prod(shape), np.int32), -1)
        return kernel.device.counters()["cycles"]

    longest = cycles(48) + (grid[0] - 48) * (cycles(48) - cycles(47))
    assert cycles(*grid) <= 0.56 * longest * -(-np.prod(grid) // 48)


def test_a_dealt_program_that_fails_is_named():
    with pytest.raises(tdkit.Error, match=r"chosen.*\b37, 2, 0|37, 2, 0\b.*chosen"):
        ASCEND.run(UNEVEN.format(axis="x"), (50, 3), np.zeros(150, np.int32), 137)


MASKED = """
!places = tensor<16x32xi32>
!mask = tensor<16x32xi1>
func.func @masked(%out: !td.ptr<f32>, %row0: i32, %column0: i32, %n: i32, %window: i32) {{
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %c32 = arith.constant 32 : i32
  %one = arith.constant 1 : i64
  %pitch = arith.constant 32 : i64
  %down = td.range : tensor<16xi32>
  %across = td.range : tensor<32xi32>
  %column = td.reshape %down : tensor<16xi32> -> tensor<16x1xi32>
  %row = td.reshape %across : tensor<32xi32> -> tensor<1x32xi32>
  %i = td.broadcast %column : tensor<16x1xi32> -> !places
  %j = td.broadcast %row : tensor<1x32xi32> -> !places
  %row0s = td.splat %row0 : !places
  %column0s = td.splat %column0 : !places
  %ns = td.splat %n : !places
  %windows = td.splat %window : !places
  %rows = arith.addi %i, %row0s : !places
  %columns = arith.addi %j, %column0s : !places
  %distance = arith.subi %rows, %columns : !places
  %causal = arith.cmpi sle, %columns, %rows : !places
  %later = arith.cmpi sgt, %columns, %rows : !places
  %near = arith.cmpi slt, %distance, %windows : !places
  %is_key = arith.cmpi slt, %columns, %ns : !places
  %is_query = arith.cmpi slt, %rows, %ns : !places
  %both = arith.{} : !mask
  %ones = arith.constant dense<1.0> : tensor<16x32xf32>
  %zeros = arith.constant dense<0.0> : tensor<16x32xf32>
  %chosen = arith.select %both, %ones, %zeros : !mask, tensor<16x32xf32>
  %desc = td.make_desc %out, [%c16, %c32], [%pitch, %one] : !td.desc<16x32xf32>
  td.store %desc[%c0, %c0], %chosen : !td.desc<16x32xf32>
  return
}}"""


@pytest.mark.parametrize(
    "mask",
    [
        "andi %causal, %is_key",
        "andi %causal, %near",
        "andi %near, %is_query",
        "ori %later, %is_key",
    ],
)
def test_flattened_masks_are_exact(mask):
    source = MASKED.format(mask)
    assert b"arith.cmpf" in ASCEND.compile(source, stage="td-ascend-flatten-masks").output
    most = 2**31 - 1
    for row0, column0, n, window in [
        (5, 0, 14, 4),
        (0, 3, 99, 1),
        (0, 0, 0, 0),
        (2060, 10, 2070, 2049),
        (70000, 0, 20, 69990),
        (0, 70000, 70020, -69990),
        (2**24 + 9, 2**24, 2**24 + 15, 7),
        (most - 20, most - 31, most - 9, 6),
        (most - 7, most - 20, most, 6),  # Rows and columns wrap around.
        (most - 20, -most, 0, -30),  # Their distance does.
    ]:
        rows, columns = (np.indices((16, 32)) + np.array([[[row0]], [[column0]]])).astype(np.int32)
        parts = {
            "causal": columns <= rows,
            "later": columns > rows,
            "near": rows - columns < window,
            "is_key": columns < n,
            "is_query": rows < n,
        }
        op, x, y = mask.replace("%", "").replace(",", "").split()
        out = np.full((16, 32), np.nan, np.float32)
        ASCEND.run(source, 1, out, row0, column0, n, window)
        np.testing.assert_array_equal(
            out, parts[x] & parts[y] if op == "andi" else parts[x] | parts[y]
        )


@pytest.mark.parametrize("form", ["descriptor", "block-pointer"])
def test_one_pipeline_runs_through_head_interior_and_tail(form):
    """Among these programs, each of the joined loops has no trip, one, and several."""
    prefill = Prefill(16, "f16", causal=True, window=900, query_block=64, key_block=32)
    report = ASCEND.compile(prefill.source(form), "explain=1").report
    assert "7 loops share one pipeline" in report
    starts = np.cumsum([0, 1, 70, 1100])
    q, k, v = np.random.default_rng(0).standard_normal((3, starts[-1], 1, prefill.dim))
    got = prefill.run(ASCEND, form, q, k, v, starts)
    want = prefill.reference(q, k, v, starts)
    np.testing.assert_allclose(got[0], want[0], atol=TOLERANCES["f16"], equal_nan=False)
    np.testing.assert_allclose(got[1], want[1], rtol=1e-5, atol=1e-5, equal_nan=False)


def test_trips_keep_their_order_when_a_guard_fails():
    kernel = ASCEND.load((ROOT / "test/lit/transforms/Inputs/two-guarded-loops.mlir").read_text())
    x = np.random.default_rng(0).integers(-9, 9, (7, 16, 16)).astype(np.float32)
    want = np.broadcast_to(2.0 ** np.arange(7)[::-1] @ x.sum(axis=1), (16, 16))
    # The kernel doubles a stride, so both give the same offsets. One wraps around on the way.
    for strides in itertools.product((8, 8 - 2**31), repeat=2):
        for middle in (0, 48, 112):
            out = np.zeros((16, 16), np.float32)
            kernel[1](x, tdkit.Descriptor(out), middle, 112, *strides)
            np.testing.assert_array_equal(out, want)


@pytest.fixture
def cycles(tmp_path):
    return bench.Bench(BUILD / "bin", tmp_path).cycles


def test_a_short_key_block_costs_little_and_beats_the_baseline(cycles):
    short, usual = (cycles(bench.Derived(step), 8192) for step in (64, 256))
    assert short <= 1.15 * usual
    assert usual <= 0.95 * cycles(bench.ByHand(256), 8192)


@pytest.mark.parametrize(("bandwidth", "pipe"), [("flat", "fix"), ("fitted", "mte2")])
def test_long_steps_keep_the_slowest_pipe_busy(bandwidth, pipe, tmp_path):
    output = bench.Bench(BUILD / "bin", tmp_path, bandwidth=bandwidth).time(
        bench.Derived(256), 1, 8192
    )
    counters = dict(re.findall(r"simulated (\w+): (\d+)", output))
    least = {"flat": 0.935, "fitted": 0.965}[bandwidth]
    assert int(counters[f"cube_{pipe}_cycles"]) >= least * int(counters["cycles"])


@pytest.mark.parametrize("step", [64, 256])
def test_the_longest_causal_program_costs_little_more_than_a_full_one(step, cycles):
    causal = cycles(bench.Derived(step, causal=True), 1024, programs=8)
    assert causal <= 1.1 * cycles(bench.Derived(step), 1024)


@pytest.mark.slow
def test_a_long_causal_grid_costs_at_most_three_fifths(cycles):
    full, causal = (cycles(bench.Derived(64, each), 8192, programs=64) for each in (False, True))
    assert causal <= 0.6 * full
