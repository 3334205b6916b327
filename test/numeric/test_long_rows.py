"""Reductions and scans of rows as long as a vocabulary, and of tiles with any region."""

import pytest
import torch
import triton
import triton.language as tl

pytestmark = pytest.mark.triton


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + i
    v = tl.load(x + at, i < n, other=-float("inf"))
    e = tl.exp(v - tl.max(v))
    tl.store(out + at, e / tl.sum(e), i < n)


@triton.jit
def normalise_rows(x, gain, gain_sum, rows, n, BLOCK: tl.constexpr):
    """Layer norm in place. A long sum lives through the loop, as that of a gradient does."""
    i = tl.arange(0, BLOCK)
    scale = tl.load(gain + i, i < n)
    total = tl.zeros([BLOCK], tl.float32)
    for row in range(rows):
        v = tl.load(x + row * n + i, i < n, other=0.0)
        centred = tl.where(i < n, v - tl.sum(v) / n, 0.0)
        y = centred * tl.rsqrt(tl.sum(centred * centred) / n)
        tl.store(x + row * n + i, y * scale, i < n)
        total += y
    tl.store(gain_sum + i, total, i < n)


@triton.jit
def survey(x, best, running, n, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    row, i = tl.arange(0, ROWS), tl.arange(0, BLOCK)
    at = row[:, None] * n + i[None, :]
    v = tl.load(x + at, i[None, :] < n, other=0.0)
    tl.store(best + row, tl.argmax(v, 1))
    tl.store(running + at, tl.cumsum(v, 1), i[None, :] < n)


@triton.jit
def compose(first_gain, first_shift, gain, shift):
    return first_gain * gain, first_shift * gain + shift


@triton.jit
def recur(
    gains,
    shifts,
    sums,
    SHAPE: tl.constexpr,
    COUNT: tl.constexpr,
    AXIS: tl.constexpr,
    REVERSE: tl.constexpr,
):
    at = tl.arange(0, COUNT)
    gain, shift = tl.load(gains + at).reshape(SHAPE), tl.load(shifts + at).reshape(SHAPE)
    states = tl.associative_scan((gain, shift), AXIS, compose, reverse=REVERSE)[1]
    tl.store(shifts + at, states.reshape(COUNT))
    totals = tl.sum(shift, AXIS, keep_dims=True).broadcast_to(SHAPE)
    tl.store(sums + at, totals.reshape(COUNT))


@triton.jit
def scale_product(a, b, out, N: tl.constexpr):
    """Both axes of the product are reduced, and it replaces what it is added to."""
    i, k = tl.arange(0, N), tl.arange(0, 16)
    at = i[:, None] * N + i[None, :]
    y = tl.dot(tl.load(a + i[:, None] * 16 + k), tl.load(b + k[:, None] * N + i)) + tl.load(
        out + at
    )
    tl.store(out + at, y - tl.max(y, 0)[None, :] - tl.sum(y, 1)[:, None])


@pytest.mark.sampled(2, "gfx942")
@pytest.mark.parametrize("n", [3000, 50257])
def test_softmax(run, n):
    x, out = torch.randn(3, n), torch.empty(3, n)
    run(softmax, x, out, n, triton.next_power_of_2(n), grid=(3,))
    torch.testing.assert_close(out, x.double().softmax(1).float(), rtol=1e-5, atol=0)


def test_dependent_reductions_in_a_loop(run):
    x, gain, total = torch.randn(3, 30000) + 1, torch.randn(30000), torch.empty(30000)
    y = torch.nn.functional.layer_norm(x.double(), [30000], eps=0)
    run(normalise_rows, x, gain, total, 3, 30000, 32768)
    torch.testing.assert_close(x, (y * gain).float())
    torch.testing.assert_close(total, y.sum(0).float())


@pytest.mark.sampled(2, "gfx942")
@pytest.mark.parametrize(("rows", "n"), [(32, 60), (2, 30000)])
def test_argmax_and_cumsum(run, rows, n):
    x = torch.randint(-50, 50, (rows, n)).float()  # Sums are exact, and the maximum is tied.
    best, running = torch.empty(rows, dtype=torch.int32), torch.empty(rows, n)
    run(survey, x, best, running, n, rows, triton.next_power_of_2(n))
    assert best.tolist() == x.argmax(1).tolist()
    assert torch.equal(running, x.cumsum(1))


@pytest.mark.parametrize(
    ("shape", "axis", "reverse"), [((2, 512), 1, True), ((2, 8, 32), 1, False), ((16, 32), 0, True)]
)
def test_a_scan_that_does_not_commute(run, shape, axis, reverse):
    gains, shifts, sums = torch.randint(-9, 9, (3, *shape), dtype=torch.int32) | 1
    want, state = shifts.clone(), 0
    want_sums = shifts.sum(axis, keepdim=True).expand(shape)
    for i in range(shape[axis])[:: -1 if reverse else 1]:
        state = state * gains.select(axis, i) + shifts.select(axis, i)
        want.select(axis, i).copy_(state)
    run(recur, gains, shifts, sums, shape, gains.numel(), axis, reverse)
    assert torch.equal(shifts, want)
    assert torch.equal(sums.long(), want_sums)


def test_a_large_product_reduced_both_ways(run):
    a, b, out = (
        torch.randint(-3, 4, shape).float() for shape in [(256, 16), (16, 256), (256, 256)]
    )
    y = a @ b + out
    run(scale_product, a, b, out, 256)
    assert torch.equal(out, y - y.amax(0) - y.sum(1, keepdim=True))
