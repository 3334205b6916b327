"""The manual's pages, the fenced blocks on them, and which of those a test has taken."""

import re
from typing import NamedTuple

import pytest

from harness.paths import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    @property
    def place(self):
        return f"{self.page}:{self.line}"


def blocks_on(page):
    text = page.read_text()
    for match in re.finditer(r"(?ms)^ *(```+|~~~+)(\w*)\n(.*?)^ *\1$", text):
        yield Block(page.name, text.count("\n", 0, match.start()) + 1, match[2], match[3])


BLOCKS = [block for page in PAGES for block in blocks_on(page)]
TAKEN = set()


def find(page, language, index):
    return [block for block in BLOCKS if (block.page, block.language) == (page, language)][index]


def case(*blocks, marks=()):
    """The texts of `blocks`, as the arguments of one run of a test."""
    TAKEN.update(blocks)
    return pytest.param(*(block.text for block in blocks), id=blocks[0].place, marks=marks)


def on_page(page, **indices):
    """Gives a test blocks of `page`. With `c=1`, its argument `c` is the second block of C."""
    blocks = [find(page, language, index) for language, index in indices.items()]
    return pytest.mark.parametrize(list(indices), [case(*blocks)])
