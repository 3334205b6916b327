"""The two sides of the prefill sweep are independent, as its comparison assumes."""

import pytest

from harness.machine import Machine
from numeric.test_prefill_sweep import AS_MASKED_POINTERS, VARIANTS


@pytest.mark.parametrize("prefill", VARIANTS, ids=str)
def test_the_twin_holds_no_descriptor(prefill):
    cpu = Machine("cpu")
    source = prefill.source("block-pointer")
    assert "td.make_desc" in cpu.compile(source, stage="td").text
    for stage in ("td", "tile"):
        text = cpu.compile(source, *AS_MASKED_POINTERS, stage=stage).text
        assert "td.gather" in text
        assert not [word for word in ("desc", "tile.read", "tile.write") if word in text]
