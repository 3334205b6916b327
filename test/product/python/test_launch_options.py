"""Options that were chosen for a GPU stop no launch, and cost nothing where they mean nothing."""

import dataclasses

import pytest
import torch
import triton
import triton.language as tl

from tdkit._triton import compiler

pytestmark = [pytest.mark.triton, pytest.mark.usefixtures("activate")]


@triton.jit
def reverse(out, x, BLOCK: tl.constexpr):
    index = tl.arange(0, BLOCK)
    tl.store(out + BLOCK - 1 - index, tl.load(x + index))


def check_reverse(size, **options):
    x, out = torch.randn(size), torch.zeros(size)
    compiled = reverse[(1,)](out, x, size, **options)
    assert torch.equal(out, x.flip(0))
    return compiled


@pytest.mark.parametrize("target", ["cpu", "gfx942", "ascend910b"])
def test_values_beyond_the_target(activate, target):
    activate(target, simulate=target != "cpu")
    options = {"num_warps": 32, "num_stages": 20, "kpack": 8, "waves_per_eu": 10, "num_ctas": 2}
    assert check_reverse(64, **options).metadata.num_warps == (16 if target == "gfx942" else 4)


def test_too_few_warps_for_a_tile(activate):
    @triton.jit
    def total(out, x):
        tl.store(out, tl.sum(tl.load(x + tl.arange(0, 65536))))

    activate("gfx942", simulate=True)
    out = torch.zeros(1)
    total[(1,)](out, torch.ones(65536), num_warps=1)
    assert out == 65536


def test_every_option_of_triton_s_own_backends_is_known():
    from triton.backends.amd.compiler import HIPOptions
    from triton.backends.nvidia.compiler import CUDAOptions

    backend = compiler.Backend(triton.runtime.driver.active.get_current_target())
    theirs = {
        field.name for kind in (CUDAOptions, HIPOptions) for field in dataclasses.fields(kind)
    }
    assert theirs - vars(backend.parse_options({})).keys() == set()


def test_ignored_options_share_a_compilation():
    choices = {}, {"num_warps": 8}, {"num_stages": 5, "maxnreg": 64}
    assert len({check_reverse(32, **options).hash for options in choices}) == 1


def tried(kernel, configs, *args):
    """The configurations that the autotuner times."""
    tuned = triton.autotune(configs, key=[], do_bench=lambda call, quantiles: [1.0] * 3)(kernel)
    tuned[(1,)](*args)
    return list(tuned.configs_timings)


@pytest.mark.parametrize(("target", "warps"), [("cpu", [4]), ("gfx942", [4, 16])])
def test_autotune_times_equal_configurations_once(activate, target, warps):
    activate(target, simulate=target != "cpu")
    configs = [triton.Config({"BLOCK": b}, num_warps=w) for b in (16, 32) for w in (4, 16, 32)]
    timed = tried(reverse, configs, torch.zeros(32), torch.zeros(32))
    assert timed == [config for config in configs if config.num_warps in warps]


def test_an_option_that_the_kernel_takes_keeps_configurations_apart():
    @triton.jit
    def kernel(out, num_stages: tl.constexpr):
        tl.store(out, num_stages)

    configs = [triton.Config({}, num_stages=stages) for stages in (1, 2)]
    assert tried(kernel, configs, torch.zeros(1)) == configs
