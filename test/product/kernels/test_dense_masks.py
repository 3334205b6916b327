"""A dense mask is surveyed once, and then only its live blocks are computed."""

import math

import pytest
import torch

import tdkit

LOWEST = torch.finfo(torch.float32).min


def window(queries, keys, reach):
    distance = torch.arange(keys - queries, keys)[:, None] - torch.arange(keys)
    return (distance >= 0) & (distance < reach)


def additive(seen, hidden=-math.inf):
    return torch.where(seen, 0.0, hidden)


def eager(q, k, v, mask):
    k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    bias = additive(mask) if mask.dtype == torch.bool else mask
    return (q @ k.mT / math.sqrt(q.shape[-1]) + bias).softmax(-1) @ v


def with_gradients(attend, tensors, mask):
    leaves = [x.detach().requires_grad_() for x in tensors]
    out = attend(*leaves, mask)
    upstream = torch.randn(out.shape, generator=torch.Generator().manual_seed(1)).to(out.dtype)
    return out, *torch.autograd.grad(out, leaves, upstream)


def ours(q, k, v, mask):
    return tdkit.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True)


def inputs(queries, keys, batch=2):
    return [torch.randn(batch, *shape, 16) for shape in ((4, queries), (2, keys), (2, keys))]


def check(tensors, mask, clean=None):
    expected = with_gradients(eager, [x.double() for x in clean or tensors], mask)
    for actual, wanted in zip(with_gradients(ours, tensors, mask), expected, strict=True):
        torch.testing.assert_close(actual, wanted.float(), rtol=2e-5, atol=2e-5)


def padding(keys, *lengths):
    return (torch.arange(keys) < torch.tensor(lengths)[:, None])[:, None, None]


SEEN = {
    "window": window(400, 530, 290),
    "padding": padding(530, 140, 385),
    "heads": torch.stack([window(400, 530, reach) for reach in (1, 130, 300, 530)]),
}


@pytest.mark.parametrize("name", SEEN)
def test_each_kind_of_mask(name):
    seen, tensors = SEEN[name], inputs(400, 530)
    for mask in seen, additive(seen), additive(seen, LOWEST):
        check(tensors, mask)
    check(tensors, additive(seen, LOWEST) + torch.randn(seen.shape))


@pytest.mark.slow
@pytest.mark.parametrize("queries", [1, 3])
def test_decode_in_a_static_cache(queries):
    tensors = inputs(queries, 2100, batch=1)
    for length in 1, 300, 2100:
        check(tensors, additive(padding(2100, length), LOWEST))


def test_a_query_with_only_the_lowest_float_averages_all_values():
    """So it is in `eager`, for the padding on the left of a sequence."""
    seen = window(400, 400, 400) & ~padding(400, 0, 135)
    check(inputs(400, 400), additive(seen, LOWEST))


def test_a_nan_in_the_mask_reaches_its_query():
    mask = additive(window(300, 300, 10))
    mask[5, 290] = math.nan
    is_nan = ours(*inputs(300, 300), mask).isnan()
    assert is_nan[:, :, 5].all()
    assert is_nan.sum() == is_nan[:, :, 5].sum()


def test_dead_blocks_are_not_read():
    """The lowest float would not cancel a NaN, if its key were read."""
    clean = inputs(20, 300, batch=1)
    q, k, v = (x.clone() for x in clean)
    k[:, :, :128] = v[:, :, :128] = math.nan
    check([q, k, v], additive(window(20, 300, 100), LOWEST), clean)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gfx942", "ascend910b"])
def test_a_sparse_mask_costs_few_cycles(name):
    q, k, v = (torch.randn(1, 1, length, 16).half() for length in (32, 1024, 1024))
    cycles = []
    with tdkit.simulated(name) as device:
        for length in 100, 1000:
            mask = padding(1024, length)
            out = ours(q, k, v, additive(mask).half())
            cycles.append(device.counters()["cycles"])
            expected = eager(q.double(), k.double(), v.double(), mask)
            torch.testing.assert_close(out.double(), expected, rtol=2e-3, atol=2e-3)
    assert cycles[0] < cycles[1] / 2
