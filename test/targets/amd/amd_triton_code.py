"""Stock Triton's binaries, which qualify the simulator. Each is compiled on first use."""

import functools

import pytest
import triton
from compilers import compile_with_triton
from workloads import TUNED, attention, matmul

# CI reruns the tests marked `triton` with the oldest Triton. Once is enough there.
WITH_OLDEST_TRITON = [pytest.mark.triton] + [pytest.mark.slow] * (triton.__version__ != "3.6.0")

WORKLOADS = {}
for form, descriptors in (("pointers", False), ("descriptors", True)):
    WORKLOADS[f"matmul-{form}"] = matmul(descriptors=descriptors)
    for mask, causal in (("full", False), ("causal", True)):
        shape = {"descriptors": descriptors, "causal": causal}
        for stages in (1, 2):
            WORKLOADS[f"{mask}-{form}-{stages}"] = attention(**shape, num_stages=stages)
        for waves in () if descriptors else (4, 8):
            WORKLOADS[f"{mask}-tuned-{waves}"] = attention(**shape, waves=waves, **TUNED)


@functools.cache
def triton_binary(name):
    return compile_with_triton(WORKLOADS[name])
