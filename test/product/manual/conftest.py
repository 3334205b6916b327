import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.paths import BUILD, ROOT


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in a folder that looks like a built checkout, with its environment active."""
    for name in "bench", "examples", "pytest.ini", "test":
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / ".venv").symlink_to(sys.prefix)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("TDKIT_CACHE_DIR", str(tmp_path / "cache"))  # Tuning stays in here.

    def run(*command, cwd=tmp_path):
        result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run
