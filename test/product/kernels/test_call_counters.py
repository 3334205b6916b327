"""A simulator's counters and timeline cover every launch of a library call."""

import json

import pytest
import torch

import tdkit
from tdkit._device import shared_device


@pytest.mark.parametrize("target", ["gfx942", "ascend910b"])
def test_split_attention_counts_its_merge_too(target, tmp_path):
    q, k, v = (torch.randn(1, length, 1, 16, dtype=torch.float16) for length in (1, 64, 64))
    with tdkit.simulated(target), tdkit.Device(target, simulate=True, trace=tmp_path / "trace"):
        for _ in range(2):
            tdkit.flash_attn_with_kvcache(q, k, v, num_splits=2)
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    cycles = [each["args"]["cycles"] for each in events if each["ph"] == "X" and each["pid"] == 0]
    assert len(cycles) == 4
    assert min(cycles) > 0
    assert shared_device(target, simulate=True).counters()["cycles"] == sum(cycles[2:])
