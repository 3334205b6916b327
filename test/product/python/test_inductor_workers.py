"""Inductor's compile workers and disk caches, which outlive a choice of target."""

import pytest

PRELUDE = """
import os, sys, torch, triton, triton.language as tl
import tdkit

@triton.jit
def double(out, x, BLOCK: tl.constexpr):
    index = tl.arange(0, BLOCK)
    tl.store(out + index, tl.load(x + index) * 2)

def function(x):
    out = torch.empty_like(x)
    double[(1,)](out, x, 64)
    return out + 1

def start_workers():
    from torch._inductor import config
    from torch._inductor.async_compile import AsyncCompile

    config.compile_threads, config.cpu_backend, config.cpp.vec_isa_ok = 2, "triton", False
    AsyncCompile.wait_pool_ready(600)

def run():
    '''Prints where the kernels ran, and whether the graph came from Inductor's cache.'''
    from torch._dynamo.utils import counters
    from tdkit._triton.launcher import Launcher

    ran, launch, compile_here = set(), Launcher.__call__, tdkit.compile

    def recorded(self, x, y, z, stream, kernel, *rest):
        ran.add(kernel.device.target + ":checked" * kernel._is_checked)
        launch(self, x, y, z, stream, kernel, *rest)

    Launcher.__call__, tdkit.compile = recorded, None  # Only a worker can compile now.
    torch.compiler.reset()
    counters.clear()
    x = torch.randn(64)
    torch.testing.assert_close(torch.compile(function, fullgraph=True)(x), x * 2 + 1)
    print(*ran, "warm" if counters["inductor"]["fxgraph_cache_hit"] else "cold")
    Launcher.__call__, tdkit.compile = launch, compile_here
"""

CHOSEN_LATE = f"""{PRELUDE}
if __name__ == "__main__":
    from torch.utils._triton import has_triton

    assert not has_triton(include_cpu=True)
    start_workers()
    for choice in sys.argv[1:]:
        target, _, check = choice.partition(":")
        tdkit.activate(target, simulate=target != "cpu", check=bool(check))
        run()
"""


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "inductor"))


def test_workers_that_are_older_than_the_choice(python):
    assert python(CHOSEN_LATE, "cpu", TORCHINDUCTOR_WORKER_START="fork") == "cpu cold\n"


@pytest.mark.slow
@pytest.mark.triton
@pytest.mark.parametrize("start", ["subprocess", "fork", "spawn"])
def test_each_choice_gets_its_own_code_from_workers_and_warm_caches(python, tmp_path, start):
    choices = ["cpu:checked", "gfx942", "cpu"]
    for state in "cold", "warm":
        printed = python(CHOSEN_LATE, *choices, TORCHINDUCTOR_WORKER_START=start)
        assert printed.splitlines() == [f"{choice} {state}" for choice in choices]
        assert len(list(tmp_path.glob("cache/*/*.tdk"))) == 2 * len(choices)
        choices.reverse()


@pytest.mark.slow
@pytest.mark.triton
def test_chosen_before_pytorch_is_imported_with_only_binaries_stored(python):
    script = f"""
import sys, tdkit
tdkit.activate()
assert "torch" not in sys.modules
{PRELUDE}
start_workers()
run()
"""
    for state in "cold", "warm":
        assert python(script, TRITON_STORE_BINARY_ONLY="1") == f"cpu {state}\n"


@pytest.mark.triton
def test_another_backend_for_the_cpu_gets_its_place_back_when_it_is_activated(python):
    script = """
import tdkit, triton
from triton.backends import Backend, backends
from triton.backends.compiler import GPUTarget
from triton.compiler import make_backend

class Other:
    def __init__(self, target=None): ...
    is_active = staticmethod(lambda: True)
    supports_target = staticmethod(lambda target: target.backend == "cpu")

def show():
    '''What Inductor would use.'''
    found = backends["cpu"].driver(), make_backend(GPUTarget("cpu", "", 32))
    print(*(type(part).__module__.partition(".")[0] for part in found))

backends["cpu"] = Backend(Other, Other)
import tdkit._triton.inductor
show()
tdkit.activate()
show()
triton.runtime.driver.set_active(Other())
show()
"""
    assert python(script).splitlines() == ["__main__ __main__", "tdkit tdkit", "__main__ __main__"]
