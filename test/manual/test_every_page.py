"""Links lead somewhere, commands run, and listings show what the tools print."""

import re

import pytest
from pages import PAGES, blocks

from harness.paths import CORPUS, ROOT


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


# The commands of tools.md build on each other, and have a test of their own.
TOOL_COMMANDS = [
    line
    for page in PAGES
    if page.name != "tools.md"
    for block in blocks(page, "sh")
    for line in block.splitlines()
    if re.match(r"td-(compile|run|opt) ", line)
]


@pytest.mark.parametrize("command", TOOL_COMMANDS)
def test_tool_command(run, command):
    run("bash", "-ec", command)


def as_pattern(line):
    """Names of values and `...` match anything; constants such as %c0_i64 must be as shown."""
    pieces = re.split(r"(\.\.\.|%(?!c\d|true)\w+| )", line.strip())
    wild = {"...": ".*", " ": r"\s+"}
    return "".join(
        wild.get(piece)
        or (r"%\w+" if re.fullmatch(r"%(?!c\d|true)\w+", piece) else re.escape(piece))
        for piece in pieces
    )


@pytest.mark.parametrize(
    "listing", blocks("walkthrough.md", "console"), ids=lambda x: x.split("\n")[0]
)
def test_listing(run, listing):
    command, *lines = listing.splitlines()
    output = run("bash", "-ec", command.removeprefix("$ "))
    assert [line for line in lines if not re.search(as_pattern(line), output)] == []


def test_quoted_python_is_the_real_thing():
    (kernel,) = blocks("walkthrough.md", "python")
    assert kernel in (CORPUS / "splitk_matmul/kernel.py").read_text()
    (example,) = blocks(ROOT / "README.md", "python")
    assert example in (ROOT / "examples/triton_softmax.py").read_text()
