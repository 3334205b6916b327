"""Every option of the attention kernels, forward and backward, against float64.

Each case also runs with garbage in all that is hidden, which must change nothing.
"""

import dataclasses
import random

import pytest
import torch

import tdkit
from harness.attention import Case

# Between them they have every option. Compiling is what takes time, so each has several.
COVERING = {
    "prefill": Case(
        queries=(33, 0, 70), keys=(90, 5, 46), packed=True, storage="packed", heads=4,
        head_size=24, value_size=48, causal=True, bottom_right=True, window_left=19, backward=True,
    ),
    "scores": Case(
        dtype=torch.bfloat16, layouts=("bthd", "bhtd"), mask="bk", bias="hqk", alibi="h",
        gaps=True, soft_cap=3.0, dropout=0.25, row_statistics=True, backward=True,
    ),
    "blocks": Case(
        dtype=torch.float32, queries=(70,), keys=(50,), layouts=("bhtd", "bhdt"), window_left=2,
        window_right=1, window_block=8, dropout=0.5, given_dropout=True, backward=True,
    ),
    "nz": Case(layouts=("nz",), head_size=40, value_size=32, causal=True, backward=True),
    "decode": Case(
        queries=(2, 2), keys=(70, 9), storage="paged", heads=6, causal=True, bottom_right=True,
        alibi="bh", splits=3,
    ),
    "chunked": Case(
        queries=(20, 1), keys=(95, 60), packed=True, storage="paged", page_size=24, kv_heads=1,
        window_left=25, window_right=3, bottom_right=True,
    ),
    "masked pages": Case(
        queries=(1, 1), keys=(90, 70), storage="paged", page_size=4, bias="bk", gaps=True
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", COVERING)
def test_options(name, target):
    COVERING[name].check()


def _subset(rng, axes):
    return "".join(axis for axis in axes if rng.random() < 0.7)


def random_case(seed):
    rng = random.Random(seed)

    def sometimes(chance, value, otherwise=0):
        return value if rng.random() < chance else otherwise

    def lengths(choices, vary):
        return tuple(rng.choices(choices, k=batch)) if vary else (rng.choice(choices),) * batch

    batch, kv_heads = rng.randint(1, 3), rng.randint(1, 2)
    packed = rng.random() < 0.4
    storage = rng.choice(["dense", "dense", "packed", "cache", "paged"])
    edges = [0, 1, 15, 63, 64, 65, 127, 129, 200, 257, 300]
    block = sometimes(0.3, rng.choice([4, 24, 64]))
    head_size = rng.choice([8, 16, 40, 64, 80, 96, 128, 256])
    dropout = sometimes(0.3, rng.choice([0.1, 0.5]))
    queries = lengths(sometimes(0.3, [0, 1, 1, 3, 16], edges), packed)
    keys = lengths(edges, storage != "dense")
    appends = storage in ("cache", "paged") and rng.random() < 0.3
    return Case(
        queries=queries,
        keys=tuple(old + new * appends for old, new in zip(keys, queries)),
        appends=appends,
        heads=kv_heads * rng.choice([1, 1, 2, 3, 7]),
        kv_heads=kv_heads,
        head_size=head_size,
        value_size=sometimes(0.3, rng.choice([1, 24, 128]), head_size),
        dtype=rng.choice([torch.float32, torch.float16, torch.bfloat16]),
        packed=packed,
        storage=storage,
        page_size=rng.choice([1, 16, 24, 64, 100, 256]),
        layouts=tuple(rng.choices(["bhtd", "bthd", "bthd", "tbhd", "bhdt", "dthb", "nz"], k=3)),
        causal=rng.random() < 0.5,
        bottom_right=rng.random() < 0.5,
        window_left=sometimes(0.4, rng.choice([1, 2, 3] if block else [1, 10, 70, 2**31 - 1])),
        window_right=sometimes(0.4, rng.choice([1, 2] if block else [1, 10, 70, 2**31 - 1])),
        window_block=block,
        mask=sometimes(0.3, _subset(rng, "bhqk"), None),
        bias=sometimes(0.3, _subset(rng, "bhqk"), None),
        alibi=sometimes(0.3, _subset(rng, "bh"), None),
        gaps=rng.random() < 0.7,
        soft_cap=sometimes(0.3, rng.choice([2.0, 50.0])),
        scale=sometimes(0.3, rng.choice([0.05, -0.1])),
        dropout=dropout,
        given_dropout=bool(dropout) and rng.random() < 0.5,
        row_statistics=rng.random() < 0.2,
        splits=sometimes(0.3, rng.choice([2, 5])),
        backward=storage != "paged" and not appends,
        seed=seed,
    )


def _seeds(target, quick, total):
    return [
        pytest.param(target, seed, marks=[pytest.mark.slow] * (seed >= quick))
        for seed in range(total)
    ]


@pytest.mark.parametrize(
    ("name", "seed"), _seeds("cpu", 16, 400) + _seeds("gfx942", 1, 60) + _seeds("ascend910b", 0, 60)
)
def test_random_combination(name, seed):
    with tdkit.simulated(name):
        random_case(seed).check()


@pytest.mark.parametrize(
    ("name", "seed"), _seeds("cpu", 1, 30) + _seeds("gfx942", 0, 3) + _seeds("ascend910b", 0, 3)
)
def test_random_combination_under_a_block_mask(name, seed):
    case, rng = random_case(1000 + seed), random.Random(seed)
    changes = {
        "storage": "cache" if case.storage == "paged" else case.storage,
        "blocks": _subset(rng, "bh"),
        "block_size": tuple(rng.choices([1, 10, 16, 64, 128, 200], k=2)),
    }
    with tdkit.simulated(name):
        dataclasses.replace(case, **changes).check()


@pytest.fixture(params=[1, 7], ids=["one pass", "two passes"])
def threads(request):
    """The CPU's backward pass is one kernel only if the KV heads keep every thread busy."""
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("name", ["prefill", "blocks", "nz"])
def test_either_backward(name, threads):
    COVERING[name].check()


def test_padded_keys_add_nothing_to_dq_where_all_scores_are_very_low(threads):
    q, k = torch.full((1, 1, 20, 16), 8.0), -8 + torch.randn(1, 1, 70, 16) / 8
    inputs = [x.requires_grad_() for x in (q, k, torch.randn(1, 1, 70, 16))]
    ours, theirs = (
        torch.autograd.grad(attend(*inputs).square().sum(), inputs)
        for attend in (
            tdkit.scaled_dot_product_attention,
            lambda *x: torch.nn.functional.scaled_dot_product_attention(*(y.double() for y in x)),
        )
    )
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_prefill_at_every_tile_edge(dtype):
    lengths = (0, 1, 63, 64, 65, 127, 128, 129, 255, 256, 257)
    for window in 1, 64, 100:
        Case(
            queries=lengths, keys=lengths, packed=True, storage="packed", heads=4, head_size=80,
            value_size=80, dtype=dtype, layouts=("bthd",), causal=True, window_left=window,
        ).check()  # fmt: skip
