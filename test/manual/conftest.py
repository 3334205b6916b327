import subprocess

import pytest

from harness.paths import BUILD, ROOT


@pytest.fixture
def run(tmp_path):
    """Runs a command in a folder that looks like the checkout."""
    for source in ROOT / "test", ROOT / "examples":
        (tmp_path / source.name).symlink_to(source)
    (tmp_path / "build").symlink_to(BUILD)

    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
