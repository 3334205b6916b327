"""Links lead somewhere, and no fenced block goes untested."""

import importlib
import re
from pathlib import Path

import pytest
from pages import BLOCKS, PAGES, TAKEN, find

from harness.paths import ROOT

NOT_CODE = {
    find("architecture.md", "text", 0): "the diagram",
    find("kernels.md", "text", 0): "mathematics, which test/harness/attention.py repeats in NumPy",
}
NOT_OURS = {"test_core.py", "test_tensor_descriptor.py"}


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_every_page_is_linked():
    text = "".join(page.read_text() for page in PAGES)
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in text] == []


def test_every_block_has_a_test():
    """A command needs a rule in test_commands.py, and other code a test that is `on_page`."""
    for module in Path(__file__).parent.glob("test_*.py"):
        importlib.import_module(module.stem)
    assert [block.place for block in BLOCKS if block not in TAKEN | NOT_CODE.keys()] == []


def names_on(page, pattern):
    return set(re.findall(pattern, " ".join(re.findall(r"`+([^`]+)`+", page.read_text()))))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_named_exist(page):
    folders = [path for path in ROOT.iterdir() if path.is_dir() and path.name != "build"]
    folders = [folder for folder in folders if not folder.name.startswith(".")]
    starts = "|".join(folder.name for folder in folders)
    paths = names_on(page, rf"(?<![\w/.-])(?:{starts})/[\w/.*-]*") - {"include/pto"}  # CANN's.
    assert [path for path in paths if not any(ROOT.glob(path))] == []
    sources = names_on(page, r"(?<!\S)\w+\.(?:c|h|py)(?!\S)") - NOT_OURS
    assert [name for name in sources if not any(any(f.rglob(name)) for f in folders)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_passes_named_exist(page, run):
    known = set(re.findall(r"--(td-[\w-]+)", run("td-opt", "--help")))
    named = names_on(page, r"(?<![\w/])td-[\w-]*\w(?![\w.-])")
    assert named - known - {"td-compile", "td-opt", "td-run", "td-tune"} == set()
