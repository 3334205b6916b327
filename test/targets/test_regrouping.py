"""Regrouping a running softmax into longer steps changes nothing but its rounding."""

import dataclasses
import string

import numpy as np
import pytest

from harness.machine import Machine

ROWS, STEP, WIDTH = 32, 16, 16
KERNEL = string.Template("""
!rows = tensor<32xf32>
!tile = tensor<32x16xf32>
!keys = tensor<16x16x$T>
!own = !td.desc<32x16xf32>
func.func @attend(%q: !td.ptr<$T>, %k: !td.ptr<$T>, %v: !td.ptr<$T>, %bias: !td.ptr<f32>,
                  %out: !td.ptr<f32>, %stats: !td.ptr<f32>, %n: i32, %skip: i32, %scale: f32,
                  %fill: f32) {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %c32 = arith.constant 32 : i32
  %c64 = arith.constant 64 : i32
  %most = arith.constant 2048 : i32
  %one = arith.constant 1 : i64
  %width = arith.constant 16 : i64
  %pitch = arith.constant 2048 : i64
  %zeros = arith.constant dense<0.0> : !tile
  %hidden = arith.constant dense<0xFF800000> : !tile
  %none = arith.constant dense<0.0> : !rows
  %lowest = arith.constant dense<0xFF800000> : !rows
  %dq = td.make_desc %q, [%c32, %c16], [%width, %one] : !td.desc<32x16x$T>
  %dk = td.make_desc %k, [%most, %c16], [%width, %one] : !td.desc<16x16x$T>
  %dv = td.make_desc %v, [%n, %c16], [%width, %one] : !td.desc<16x16x$T>
  %db = td.make_desc %bias, [%c64, %most], [%pitch, %one] : !own
  %queries = td.load %dq[%c0, %c0] : !td.desc<32x16x$T>
  %scales = td.splat %scale : !tile
  %row_scales = td.splat %scale : !rows
  %r:3 = scf.for %i = %c0 to %n step %c16 iter_args(%m = %lowest, %l = %none, %acc = %zeros)
      -> (!rows, !rows, !tile) : i32 {
    %at = arith.muli %i, %skip : i32
    %keys = td.load %dk[%at, %c0] : !td.desc<16x16x$T>
    %values = td.load %dv[%i, %c0] : !td.desc<16x16x$T>
    %turned = td.transpose %keys order [1, 0] : !keys -> !keys
    %products = td.dot %queries, %turned, %zeros : tensor<32x16x$T>, !keys -> !tile
    %scaled = arith.mulf %products, %scales : !tile
    %extra = td.load %db[%c0, %i] : !own
    $BIASED
    %best = td.reduce $REDUCED axis 1 : !tile -> !rows {
    ^bb0(%a: f32, %b: f32):
      %c = arith.$MAX %a, %b : f32
      td.yield %c : f32
    }
    %scaled_best = arith.mulf %best, %row_scales : !rows
    %peak = arith.$MAX %m, $BEST : !rows
    %empty = arith.cmpf oeq, %peak, %lowest : !rows
    %safe = arith.select %empty, %none, %peak : tensor<32xi1>, !rows
    %column = td.reshape $SHIFT : !rows -> tensor<32x1xf32>
    %shifts = td.broadcast %column : tensor<32x1xf32> -> !tile
    %gap = arith.subf $SCORES, %shifts : !tile
    %weights = math.$EXP %gap : !tile
    %drop = arith.subf %m, $SHIFT : !rows
    %fade = math.$EXP %drop : !rows
    %added = td.reduce %weights axis 1 : !tile -> !rows {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      td.yield %c : f32
    }
    %faded = arith.mulf %l, %fade : !rows
    %total = arith.addf %faded, %added : !rows
    %coins = td.load %db[%c32, %i] : !own
    %keeps = arith.cmpf ogt, %coins, %zeros : !tile
    %kept = arith.select %keeps, %weights, %zeros : tensor<32x16xi1>, !tile
    $NARROW
    %fade_column = td.reshape %fade : !rows -> tensor<32x1xf32>
    %fades = td.broadcast %fade_column : tensor<32x1xf32> -> !tile
    %old = arith.mulf %acc, %fades : !tile
    %sum = td.dot %narrow, %values, %old : tensor<32x16x$T>, !keys -> !tile
    scf.yield $CARRIED, %total, %sum : !rows, !rows, !tile
  }
  %do = td.make_desc %out, [%c32, %c16], [%width, %one] : !own
  %ds = td.make_desc %stats, [%c64], [%one] : !td.desc<32xf32>
  td.store %do[%c0, %c0], %r#2 : !own
  td.store %ds[%c32], %r#1 : !td.desc<32xf32>
  %log = math.$LOG %r#1 : !rows
  %lse = arith.addf %r#0, %log : !rows
  td.store %ds[%c0], $STATISTIC : !td.desc<32xf32>
  return
}""")
BIAS = "%biased = arith.addf %scaled, %extra : !tile"
MASK = """%fills = {} : !tile
    %seen = arith.cmpf ogt, %extra, %hidden : !tile
    %masked = arith.select %seen, %products, %fills : tensor<32x16xi1>, !tile
    %biased = arith.mulf %masked, %scales : !tile"""


@dataclasses.dataclass(frozen=True)
class Softmax:
    """One of the ways in which people write the recurrence."""

    dtype: str = "f16"
    exp: str = "exp"
    maximum: str = "maxnumf"
    guard: str = "shift"  # Against a peak of minus infinity: "shift", "carried" or "none".
    dropout: bool = False
    scales_late: bool = False  # It has no bias, and scales the maximum of the bare products.
    stores_peak: bool = False  # In place of the log-sum-exp.
    fill: str = ""  # An op whose result replaces the products where the bias is minus infinity.

    def source(self):
        weights = "%kept" if self.dropout else "%weights"
        narrow = f"arith.truncf {weights} : !tile to tensor<32x16xf16>"
        text = KERNEL.substitute(
            T=self.dtype,
            EXP=self.exp,
            LOG=self.exp.replace("exp", "log"),
            MAX=self.maximum,
            BIASED=MASK.format(self.fill) if self.fill else BIAS,
            REDUCED="%products" if self.scales_late else "%biased",
            BEST="%scaled_best" if self.scales_late else "%best",
            SCORES="%scaled" if self.scales_late else "%biased",
            SHIFT="%peak" if self.guard == "none" else "%safe",
            CARRIED="%safe" if self.guard == "carried" else "%peak",
            NARROW=f"%narrow = {narrow}" if self.dtype == "f16" else "",
            STATISTIC="%r#0" if self.stores_peak else "%lse",
        )
        return text if self.dtype == "f16" else text.replace("%narrow", weights)

    def inputs(self, seed, spread=1.0):
        """q, k, v, and the bias above the coins that dropout tosses."""
        normal = np.random.default_rng(seed).standard_normal
        dtype = self.dtype.replace("f", "float")
        q, k, v = (normal((rows, WIDTH)).astype(dtype) for rows in (ROWS, 2048, 2048))
        return q, k, v, (normal((2 * ROWS, 2048)) * spread).astype(np.float32)

    def run(self, machine, inputs, keys, skip=1, scale=0.25):
        """The sum of values, the statistic and the sum of weights."""
        out, stats = np.zeros((ROWS, WIDTH), np.float32), np.zeros(2 * ROWS, np.float32)
        machine.run(self.source(), 1, *inputs, out, stats, keys, skip, scale, -np.inf)
        return out, stats[:ROWS], stats[ROWS:]

    def exact(self, inputs, keys, scale):
        """The mean of the values, and the log-sum-exp."""
        q, k, v, extra = (each.astype(np.float64) for each in inputs)
        scores = q @ k[:keys].T * scale + (0 if self.scales_late else extra[:ROWS, :keys])
        unit = np.log(2) if self.exp == "exp2" else 1
        peak = scores.max(axis=1)
        weights = np.exp((scores - peak[:, None]) * unit)
        total = weights.sum(axis=1)
        kept = weights * (extra[ROWS:, :keys] > 0) if self.dropout else weights
        return kept @ v[:keys] / total[:, None], peak + np.log(total) / unit


FORMS = {
    "guarded": Softmax(),
    "bare": Softmax(exp="exp2", guard="none"),
    "guard carried": Softmax("f32", guard="carried", stores_peak=True),
    "dropout": Softmax(maximum="maximumf", dropout=True),
    "scaled late": Softmax(exp="exp2", guard="none", scales_late=True),
    "peak stored": Softmax("f32", stores_peak=True),
}

# Ascend regroups by itself. Its machine as written also does without the other short cuts.
AS_WRITTEN = {
    Machine("cpu", settings=("batch=4",)): Machine("cpu"),
    Machine("gfx942", settings=("batch=3",)): Machine("gfx942"),
    Machine("ascend910b"): Machine("ascend910b", optimize=False),
}


def cases(forms):
    """CI gives Ascend all the forms, and the other targets the first."""
    return [
        pytest.param(
            FORMS[name],
            machine,
            id=f"{name}-{machine}",
            marks=[] if name == forms[0] or machine.target == "ascend910b" else pytest.mark.slow,
        )
        for name in forms
        for machine in AS_WRITTEN
    ]


def with_special_rows(inputs):
    q, _, _, bias = inputs
    bias[0] = -np.inf
    for row, keys in enumerate((3, STEP, 3 * STEP, 9 * STEP), 1):
        bias[row, :keys] = -np.inf  # The row stays empty for a while.
    bias[4, 9 * STEP :] -= 30
    bias[5, STEP : 12 * STEP] = -np.inf
    bias[6, 2], bias[7, 2 * STEP + 1], bias[8, 5 * STEP] = np.nan, np.nan, np.inf
    bias[9, :STEP] = np.nan
    bias[10] = -1e30
    q[11, 0] = np.nan
    return inputs


@pytest.mark.parametrize(("form", "regrouped"), cases(list(FORMS)))
def test_results_are_those_of_the_loop_as_written(form, regrouped):
    assert "trips run as one" in regrouped.compile(form.source(), "explain=1").report
    inputs = with_special_rows(form.inputs(1))
    # No trip, fewer than a batch, trips left over, a last one that is not full, and then keys that
    # do not lie side by side, and a scale that turns the greatest product into the least score.
    cases = [(keys, 1, 0.25) for keys in (0, 40, 16 * 12, 16 * 25, 16 * 59 + 5)]
    for case in [*cases, (800, 2, 0.25), (800, 0, 0.25), (800, 1, -0.25)]:
        got, want = (form.run(each, inputs, *case) for each in (regrouped, AS_WRITTEN[regrouped]))
        slack = 4e-3 if form.dtype == "f16" else 1e-5  # Each weight is rounded once.
        size = np.maximum(np.nan_to_num(want[2]), 1)[:, None]
        np.testing.assert_allclose(got[0] / size, want[0] / size, atol=slack, err_msg=str(case))
        np.testing.assert_allclose(got[1], want[1], rtol=1e-5, atol=1e-5, err_msg=str(case))
        np.testing.assert_allclose(got[2], want[2], rtol=1e-5, err_msg=str(case))
        if form.stores_peak:
            np.testing.assert_array_equal(np.isnan(got[1]), np.isnan(want[1]))


FILLS = {
    "run-time scalar": "td.splat %fill",
    "-1e30": "arith.constant dense<-1.0e30>",
    "least f32": "arith.constant dense<0xFF7FFFFF>",
}


@pytest.mark.parametrize("regrouped", AS_WRITTEN, ids=str)
@pytest.mark.parametrize("fill", FILLS)
def test_a_mask_need_not_say_minus_infinity_to_empty_a_row(fill, regrouped):
    """Without a guard, a row that sees no key in the first trip is NaN, whatever it sees later."""
    form = Softmax("f32", guard="none", fill=FILLS[fill])
    assert "trips run as one" in regrouped.compile(form.source(), "explain=1").report
    q, _, _, bias = inputs = form.inputs(1)
    bias[0, :STEP] = bias[1, : STEP - 1] = bias[2, STEP : 3 * STEP] = -np.inf
    q *= 2.0**-32  # Against the scale, which makes the constants overflow.
    got, want = (
        form.run(each, inputs, 400, scale=2.0**30) for each in (regrouped, AS_WRITTEN[regrouped])
    )
    assert list(np.flatnonzero(np.isnan(want[2]))) == [0]
    for result, expected in zip(got, want, strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-4)


def errors(form, machine, keys, spread, slope):
    """The root mean squares of the errors of the output and of the log-sum-exp."""
    found = []
    for seed in range(24):
        inputs = form.inputs(seed, spread)
        inputs[3][:ROWS] += slope * np.arange(2048)
        out, lse, total = form.run(machine, inputs, keys)
        want = form.exact(inputs, keys, 0.25)
        found.append(
            [np.mean((out / total[:, None] - want[0]) ** 2), np.mean((lse - want[1]) ** 2)]
        )
    return np.sqrt(np.mean(found, axis=0))


@pytest.mark.parametrize("regrouped", AS_WRITTEN, ids=str)
@pytest.mark.parametrize(
    "form", [Softmax(), pytest.param(Softmax("f32"), marks=pytest.mark.slow)], ids=["f16", "f32"]
)
def test_the_error_against_float64_grows_by_at_most_a_fifth(form, regrouped):
    """With even weights, with a few that dominate, and with a peak that rises in every step.

    The fewer long steps, the more it grows. One step of 256 keys would add over a quarter.
    """
    for scores in ((768, 1, 0), (768, 6, 0), (256, 6, 0), (64, 6, 0), (768, 1, 0.05)):
        growth = errors(form, regrouped, *scores) / errors(form, AS_WRITTEN[regrouped], *scores)
        assert max(growth) <= 1.2, scores


@pytest.mark.parametrize(
    "machine",
    [
        Machine("cpu"),
        Machine("gfx942"),
        Machine("cpu", optimize=False, settings=("batch=4",)),
        Machine("cpu", settings=("batch=4", "disable=td-batch-trips")),
        Machine("ascend910b", optimize=False),
        Machine("ascend910b", settings=("batch=1",)),
        Machine("ascend910b", settings=("disable=td-ascend-batch-trips",)),
    ],
    ids=lambda machine: " ".join([str(machine), *machine.settings]),
)
def test_it_is_off(machine):
    assert "trips run as one" not in machine.compile(Softmax().source(), "explain=1").report
