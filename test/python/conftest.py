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
