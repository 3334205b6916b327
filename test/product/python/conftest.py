import os
import subprocess
import sys

import pytest


@pytest.fixture
def python(tmp_path):
    """Runs a script in a new interpreter, and returns what it printed."""

    def run(script, *args, **environment):
        path = tmp_path / "script.py"
        path.write_text(script)
        environment = {**os.environ, "TRITON_CACHE_DIR": str(tmp_path / "cache"), **environment}
        result = subprocess.run(
            [sys.executable, path, *args], env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def activate(tmp_path, monkeypatch):
    """Makes the CPU Triton's device, with an empty cache. Returns tdkit.activate."""
    import tdkit

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    tdkit.activate()
    yield tdkit.activate
    tdkit.activate()


@pytest.fixture
def inductor(activate, tmp_path, monkeypatch):
    """Has torch.compile write Triton kernels for the CPU, and compile them in this process.

    Returns a list that gains each tdkit kernel as Triton launches it.
    """
    import torch
    from torch._inductor import config

    from tdkit._triton.launcher import Launcher

    launched, launch = [], Launcher.__call__

    def recorded(self, x, y, z, stream, kernel, *rest):
        launched.append(kernel)
        launch(self, x, y, z, stream, kernel, *rest)

    monkeypatch.setattr(Launcher, "__call__", recorded)
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "inductor"))
    torch.compiler.reset()
    torch.manual_seed(0)
    # Without a choice of vector instructions, Inductor tries each with the C++ compiler.
    settings = {"cpu_backend": "triton", "compile_threads": 1, "cpp.vec_isa_ok": False}
    with config.patch(settings | {"triton.autotune_pointwise": False}):
        yield launched
    torch.compiler.reset()
