"""vLLM's kernels, unchanged, against the fastest plain PyTorch that has the same inputs."""

import vllm_attention
import vllm_moe
from suite import Suite

SUITE = Suite(
    "vLLM against eager PyTorch", vllm_attention.GROUPS | vllm_moe.GROUPS, mean_goal=1.0, floor=1.0
)
