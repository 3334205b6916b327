"""A simulator's counters and timeline cover every launch of a library call."""

import contextlib
import json

import pytest
import torch

import tdkit

WORK = {"gfx942": "mfma_cycles", "ascend910b": "cube_m_cycles"}
# Each Ascend kernel costs a run of the C++ compiler.
SLOW_ON_ASCEND = ["gfx942", pytest.param("ascend910b", marks=pytest.mark.slow)]


def heads(*lengths, **options):
    return (torch.randn(1, length, 1, 16, dtype=torch.float16, **options) for length in lengths)


@contextlib.contextmanager
def traced(target, path):
    """Gives a list, which afterwards holds the cycles of each launch in the timeline."""
    cycles = []
    with tdkit.Device(target, simulate=True, trace=path):
        yield cycles
    events = json.loads(path.read_text())["traceEvents"]
    cycles += [each["args"]["cycles"] for each in events if each["ph"] == "X" and each["pid"] == 0]
    assert min(cycles) > 0


@pytest.mark.parametrize("target", list(WORK))
def test_split_attention_counts_its_merge_too(target, tmp_path):
    q, k, v = heads(1, 64, 64)
    with tdkit.simulated(target) as device, traced(target, tmp_path / "trace") as cycles:
        for _ in range(2):
            tdkit.flash_attn_with_kvcache(q, k, v, num_splits=2)
    assert len(cycles) == 4
    assert device.counters()["cycles"] == sum(cycles[2:])
    assert device.counters()[WORK[target]] > 0  # The merge, which comes last, has no dot.


@pytest.mark.parametrize(("programs", "launches"), [(12, 2), (16, 1), (30, 2)])
def test_keys_are_split_only_if_the_busiest_core_gains(programs, launches, tmp_path):
    """2,048 keys allow two splits. On 24 cores, the halves of 16 programs would take two rounds."""
    q, k, v = (each.repeat(programs, 1, 1, 1) for each in heads(1, 2048, 2048))
    with tdkit.simulated("ascend910b"), traced("ascend910b", tmp_path / "trace") as cycles:
        tdkit.flash_attn_with_kvcache(q, k, v)
    assert len(cycles) == launches


@pytest.mark.parametrize("target", SLOW_ON_ASCEND)
def test_backward_counts_all_its_kernels_and_not_the_forward_pass(target, tmp_path):
    with tdkit.simulated(target) as device:
        out = tdkit.flash_attn_func(*heads(16, 16, 16, requires_grad=True))
        with traced(target, tmp_path / "trace") as cycles:
            out.backward(torch.ones_like(out))
    assert len(cycles) > 1
    assert device.counters()["cycles"] == sum(cycles)
