"""Some cases of the benchmark `vllm`, against eager PyTorch in f32."""

import pytest
import vllm_suite

import tdkit

tdkit.activate()


@pytest.mark.parametrize("group", ["prefill", "chunked_prefill", "decode_4", "moe_decode_16"])
def test_group(group):
    for case in vllm_suite.SUITE.groups[group]():
        wanted = case.answer(case.peers["eager f32"])
        assert case.error(case.answer(case.ours), wanted) <= case.tolerance, case.name
