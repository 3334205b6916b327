"""Which ways of writing an online softmax are regrouped, and that their results stay the same."""

import pytest
import torch
import triton
import triton.language as tl

pytestmark = [pytest.mark.triton, pytest.mark.usefixtures("activate")]

ROWS, STEP, KEYS = 16, 16, 16 * 13


@triton.jit
def attend(q, k, v, bias, out, scale, keys, FORM: tl.constexpr, BIASED: tl.constexpr):
    i = tl.arange(0, 16)
    tile = i[:, None] * 16 + i[None, :]
    queries = tl.load(q + tile)
    m = tl.full([16], float("-inf"), tl.float32)
    total = tl.zeros([16], tl.float32)
    acc = tl.zeros([16, 16], tl.float32)
    for at in range(0, keys, 16):
        x = tl.dot(queries, tl.load(k + at * 16 + tile).T)
        values = tl.load(v + at * 16 + tile)
        if BIASED:
            x += tl.load(bias + at + i[:, None] * keys + i[None, :])
        if FORM == "two late factors":
            peak = tl.maximum(m, tl.max(x, 1) * scale * 1.442695)
            fade, p = tl.exp2(m - peak), tl.exp2(x * 1.442695 * scale - peak[:, None])
        elif FORM == "factors multiplied out":
            peak = tl.maximum(m, tl.max(x, 1))
            shift = tl.where(peak == float("-inf"), 0.0, peak * scale)
            fade, p = tl.exp(m * scale - shift), tl.exp(x * scale - shift[:, None])
        elif FORM == "a factor missing":
            peak = tl.maximum(m, tl.max(x, 1))
            fade, p = tl.exp(m - peak), tl.exp(x * scale - peak[:, None] * scale)
        else:
            x *= scale
            best = tl.max(x, 1)
            if FORM == "select and fma":
                peak = tl.where(best > m, best, m)
            elif FORM == "a select that takes NaN":
                peak = tl.where(m > best, m, best)
            else:
                peak = tl.maximum(m, best)
            fade, p = tl.exp(m - peak), tl.exp(x - peak[:, None])
        if FORM == "own peak" or FORM == "rounded against its own peak" or FORM == "no catching up":
            p, catch_up = tl.exp(x - best[:, None]), tl.exp(best - peak)
            new_total = fade * total + catch_up * tl.sum(p, 1)
            if FORM == "own peak":
                term = tl.dot((p * catch_up[:, None]).to(tl.float16), values)
            else:
                term = tl.dot(p.to(tl.float16), values)
            if FORM == "rounded against its own peak":
                term *= catch_up[:, None]
            acc = acc * fade[:, None] + term
        elif FORM == "mean" or FORM == "a mean by the old total":
            new_total = tl.sum(p, 1) + total * fade
            acc *= (total / new_total * fade)[:, None]
            share = 1.0 / (new_total if FORM == "mean" else total)
            acc = tl.dot((p * share[:, None]).to(tl.float16), values, acc)
        else:
            if FORM == "select and fma":
                new_total = tl.fma(total, fade, tl.sum(p, 1))
            else:
                new_total = total * fade + tl.sum(p, 1)
            acc = tl.dot(p.to(tl.float16), values, acc * fade[:, None])
        m, total = peak, new_total
    tl.store(out + tile, acc if FORM == "mean" else acc / total[:, None])


def run(form, batch, q, k, v, bias=None, scale=1.0):
    """The output, and whether the loop was regrouped."""
    out = torch.empty(ROWS, 16)
    settings = ("explain=1", f"batch={batch}")
    kernel = attend[1,](
        q, k, v, bias, out, scale, KEYS, form, bias is not None, tdkit_settings=settings
    )
    return out, "trips run as one" in kernel.metadata.tdkit_report


def inputs(seed):
    random = torch.Generator().manual_seed(seed)
    return [torch.randn(rows, 16, generator=random).half() for rows in (ROWS, KEYS, KEYS)]


SAME = ["two late factors", "factors multiplied out", "select and fma", "own peak", "mean"]
SLOW = [pytest.param(form, marks=pytest.mark.slow) for form in ("select and fma", "mean")]


@pytest.mark.parametrize("form", SAME)
def test_the_error_grows_by_at_most_a_fifth(form):
    for scale in (0.25, 1.5):
        squares = {1: 0.0, 4: 0.0}
        for seed in range(24):
            q, k, v = inputs(seed)
            exact = (q.double() @ k.double().T * scale).softmax(1) @ v.double()
            for batch in squares:
                out, is_regrouped = run(form, batch, q, k, v, scale=scale)
                assert is_regrouped == (batch > 1)
                torch.testing.assert_close(out.double(), exact, rtol=0, atol=3e-3)
                squares[batch] += float((out - exact).square().sum())
        assert squares[4] <= 1.2**2 * squares[1]


@pytest.mark.parametrize("form", ["factors multiplied out", "own peak", *SLOW])
def test_masked_rows_keep_their_results(form):
    """Against its own peak, any trip that is all masked makes a row NaN."""
    bias = torch.zeros(ROWS, KEYS)
    bias[0] = bias[1, :STEP] = bias[2, : 3 * STEP] = bias[3, 2 * STEP : 3 * STEP] = -torch.inf
    bias[4, 2 * STEP : 3 * STEP] = bias[5, 70] = torch.nan
    (want, _), (got, is_regrouped) = (run(form, batch, *inputs(0), bias) for batch in (1, 4))
    assert is_regrouped == (form not in ("own peak", "mean"))
    torch.testing.assert_close(got, want, rtol=0, atol=3e-3, equal_nan=True)


@pytest.mark.parametrize(
    "form",
    [
        "a factor missing",
        "a select that takes NaN",
        "no catching up",
        "rounded against its own peak",
        "a mean by the old total",
    ],
)
def test_what_would_differ_is_left_alone(form):
    assert not run(form, 4, *inputs(0))[1]
