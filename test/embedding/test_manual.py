"""The commands and snippets on the pages about the tools, C and Python."""

import re
import subprocess
import sys

import pytest

from harness.paths import BUILD, ROOT


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert found
    return found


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


def test_tools(run, tmp_path):
    assert "time: median" in run("bash", "-ec", "".join(blocks("tools.md", "sh")))
    (tmp_path / "case.json").write_text(*blocks("tools.md", "json"))
    assert "ran" in run("td-run", "case.json", "--kernel", "add.tdk")


def test_c(run):
    assert "9801" in run("bash", "-ec", *blocks("c-api.md", "sh"))


def test_python(run):
    run(sys.executable, "-c", *blocks("python.md", "python"))


@pytest.mark.triton
def test_the_triton_example(run, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    assert run(sys.executable, "examples/triton_softmax.py") == "matches PyTorch\n"
