"""Each folder includes only what the Folders table of architecture.md allows it."""

import os
import re
from pathlib import PurePosixPath

import pytest

from harness.paths import ROOT

PAGE = (ROOT / "docs/internals/architecture.md").read_text()
SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".def", ".td", ".in"}
INCLUDE = re.compile(r'(?m)^\s*#?\s*include\s*[<"](.*?)[>"]')
LIBRARIES = {"MLIR": r"mlir(-c)?/|llvm/(ADT|Support)/", "LLVM": r"llvm(-c)?/|lld/"}


def read_table(page):
    """For each folder, all that it may use, directly or through another folder."""
    allowed = {}
    section = page.split("\n## Folders\n")[1].split("\n## ")[0]
    for folders, uses in re.findall(r"(?m)^\| (`.*?) \|.*\|(.*)\|$", section):
        reach = set()
        for name in filter(None, (name.strip(" `") for name in uses.split(","))):
            is_leaf = name in LIBRARIES or (ROOT / name).is_file()
            assert is_leaf or name in allowed, f"{folders} uses {name}, which is not above it"
            reach |= {name, *allowed.get(name, ())}
        for folder in re.findall(r"`(.*?)`", folders):
            assert folder not in allowed
            assert (ROOT / folder).is_dir(), folder
            allowed[folder] = {folder, *reach}
    return allowed


ALLOWED = read_table(PAGE)
TOPS = {folder.split("/")[0] for folder in ALLOWED}


def folder_of(path):
    return f"{PurePosixPath(path).parent}/"


def names_for(source, header):
    """The entries of the table that would allow `header`; none for system and public headers."""
    for library, pattern in LIBRARIES.items():
        if re.match(pattern, header):
            return {library}
    for base in (folder_of(source), ""):
        path = os.path.normpath(base + header)
        is_generated = not base and path.endswith(".inc")
        if is_generated or (ROOT / path).is_file():
            return {path, folder_of(path)}
    return set()


def faults_in(source, text):
    if folder_of(source) not in ALLOWED:
        return [f"{folder_of(source)} has no row"]
    return [
        f"{source} includes {header}"
        for header in INCLUDE.findall(text)
        if (names := names_for(source, header)) and not names & ALLOWED[folder_of(source)]
    ]


def test_every_include_is_allowed():
    sources = [path for top in TOPS for path in (ROOT / top).rglob("*") if path.suffix in SUFFIXES]
    assert {folder_of(path.relative_to(ROOT)) for path in sources} >= set(ALLOWED)
    faults = [faults_in(str(path.relative_to(ROOT)), path.read_text()) for path in sources]
    assert list(filter(None, faults)) == []


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("lowering/cpu/x.c", '#include "runtime/device.h"'),
        ("lowering/cpu/x.c", '#include "../../runtime/device.h"'),
        ("lowering/cpu/x.c", "#include <lowering/amd/passes.h>"),
        ("lowering/cpu/emit/x.c", '#include "lowering/cpu/plan/schedule.h"'),
        ("lowering/analysis/x.c", '#include "lowering/pass.h"'),
        ("lowering/ascend/x.c", '#include "lowering/ascend/emit/emit.h"'),
        ("lowering/transforms/x.c", "#include <llvm-c/Core.h>"),
        ("dialect/td/X.cpp", '#include "dialect/tile/TileOps.h.inc"'),
        ("runtime/x.c", "#include <llvm-c/Core.h>"),
        ("td_kernels/host/x.c", "#include <mlir-c/IR.h>"),
        ("sim/amd/x.c", '#include "lowering/amd/chip.h"'),
        ("sim/amd/x.c", '#include "runtime/hip/grid.h"'),
        ("lowering/new/x.c", ""),
    ],
)
def test_a_forbidden_include_is_found(source, line):
    assert len(faults_in(source, line)) == 1


def test_the_table_cannot_allow_a_cycle():
    with pytest.raises(AssertionError, match="not above it"):
        read_table(PAGE.replace("| `base/` |\n", "| `tools/` |\n", 1))
