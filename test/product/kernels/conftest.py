"""Runs the kernel library with a cache of its own, and on each target."""

import os

import pytest
import torch

import tdkit

TARGETS = ["cpu", "gfx942", "ascend910b"]


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        cache = os.environ.get("TDKIT_TEST_CACHE_DIR") or tmp_path_factory.mktemp("cache")
        patch.setenv("TDKIT_CACHE_DIR", str(cache))
        yield


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(params=TARGETS)
def target(request):
    with tdkit.simulated(request.param):
        yield request.param
