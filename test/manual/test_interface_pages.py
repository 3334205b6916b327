"""The commands and snippets on the pages about the tools, C and Python."""

import sys

import pytest
from pages import blocks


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
