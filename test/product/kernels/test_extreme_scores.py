"""Scores that try to break a softmax which rescales lazily, as gfx942's does."""

import math

import pytest
import torch

import tdkit

QUERIES, KEYS, SIZE = 130, 330, 16
SLOT = torch.arange(KEYS, dtype=torch.float64)
LARGEST_HALF = 65504


@pytest.fixture(params=["cpu", "gfx942"], autouse=True)
def _target(request):
    with tdkit.simulated(request.param):
        yield


def check(per_query, per_key, dtype, scale, causal=False):
    """A score is `scale` times its query's number times its key's, which f32 holds exactly."""
    q, k = (torch.zeros(1, len(x), 1, SIZE, dtype=dtype) for x in (per_query, per_key))
    q[0, :, 0, 0], k[0, :, 0, 0] = per_query, per_key
    v = torch.randn(1, len(per_key), 1, SIZE).to(dtype)
    out, lse, _ = tdkit.flash_attn_func(
        q, k, v, softmax_scale=scale, causal=causal, return_attn_probs=True
    )
    scores = q[0, :, 0, :1].double() * k[0, :, 0, 0].double() * scale
    if causal:
        visible = torch.ones_like(scores, dtype=torch.bool).tril(len(per_key) - len(per_query))
        scores = scores.where(visible, -math.inf)
    want = scores.softmax(1).nan_to_num() @ v[0, :, 0].double()
    epsilon = torch.finfo(dtype).eps
    torch.testing.assert_close(out[0, :, 0].double(), want, rtol=epsilon, atol=epsilon)
    torch.testing.assert_close(lse[0, 0].double(), scores.logsumexp(1), rtol=1e-6, atol=1e-5)


SHAPES = {
    "a ramp": SLOT / 16,
    "a step at each block": SLOT // 64 * 4,
    "a spike at the end": (SLOT == KEYS - 1) * 4.0,
    "a plateau after the first block": (SLOT >= 64) * 4.0,
}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("shape", SHAPES)
def test_maxima_rise_and_fall_at_every_rate(shape, dtype):
    """By up to 23 powers of two from one block to the next. A weight of 2^16 overflows f16."""
    check(torch.linspace(-2, 4, QUERIES), SHAPES[shape], dtype, 1.0)


@pytest.mark.parametrize(
    ("dtype", "largest"), [(torch.float16, LARGEST_HALF), (torch.bfloat16, 1e18)]
)
@pytest.mark.parametrize("scale", [0.3, 11.0])
@pytest.mark.parametrize("ties", [slice(None), slice(100, None, 50), slice(-1, None)], ids=str)
def test_large_scores_that_are_equal_weigh_the_same(dtype, largest, scale, ties):
    """Rounding one of these scores, once it is scaled, changes it by far more than 16."""
    per_key = torch.full((KEYS,), largest / 2)
    per_key[ties] = largest
    sizes = torch.logspace(0, math.log10(largest), QUERIES // 2, dtype=torch.float64)
    check(torch.cat([sizes, -sizes]), per_key, dtype, scale)


@pytest.mark.parametrize("scale", [1.0, -1.0, 0.0, 1e-40])
def test_any_scale_with_rows_that_see_nothing(scale):
    check(torch.linspace(-2, 4, KEYS + QUERIES), SLOT / 16, torch.float16, scale, causal=True)


@pytest.mark.parametrize("first_finite", [70, KEYS])
def test_whole_blocks_of_minus_infinity(first_finite):
    per_key = (SLOT / 16 - 30).where(first_finite <= SLOT, -math.inf)
    check(torch.linspace(1, 4, QUERIES), per_key, torch.float16, 1.0)
