"""What the manual shows of the tools' output and of errors is what they print."""

import re
import runpy

import pytest
from pages import BLOCKS, case, on_page

import tdkit
from harness.paths import CORPUS, ROOT


def as_pattern(line):
    """Names of values and `...` match anything; constants such as %c0_i64 must be as shown."""
    pieces = re.split(r"(\.\.\.|%(?!c\d|true)\w+| )", line.strip())
    wild = {"...": ".*", " ": r"\s+"}
    return "".join(
        wild.get(piece)
        or (r"%\w+" if re.fullmatch(r"%(?!c\d|true)\w+", piece) else re.escape(piece))
        for piece in pieces
    )


def without_numbers(message):
    return re.sub(r"0x\w+|\d+", "N", " ".join(message.split()))


@pytest.mark.parametrize("text", [case(block) for block in BLOCKS if block.language == "console"])
def test_listing(run, text):
    command, *lines = text.splitlines()
    output = run("bash", "-ec", command.removeprefix("$ "))
    assert [line for line in lines if not re.search(as_pattern(line), output)] == []


@on_page("walkthrough.md", python=0)
def test_the_quoted_kernel(python):
    assert python in (CORPUS / "splitk_matmul/kernel.py").read_text()


# In a block of excerpts, each starts with a comment that names its file.
SOURCE = re.compile(r"(?m)^(?://|#) ([\w/]+\.\w+)\n")


@pytest.mark.parametrize("text", [case(block) for block in BLOCKS if SOURCE.match(block.text)])
def test_excerpts(text):
    _, *parts = SOURCE.split(text)
    for path, excerpt in zip(parts[::2], parts[1::2], strict=True):
        assert " ".join(excerpt.split()) in " ".join((ROOT / path).read_text().split()), path


@on_page("amd.md", text=0)
def test_the_gfx942_finding(text, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "test/targets/amd")
    from amd_assembly import Snippets, random_registers
    from hip_library import HipError

    addresses = "v_lshlrev_b32 v2, 2, v0; v_xor_b32 v3, 256, v2;"
    race = "ds_write_b32 v2, v4; s_barrier; ds_read_b32 v10, v3"
    snippets = Snippets()
    with pytest.raises(HipError) as raised:
        snippets.run(snippets.add(addresses + race), random_registers(128))
    finding = text.removeprefix("gfx942 simulator: ")  # The runtime adds that.
    before, after = without_numbers(finding).split("my_kernel")
    assert re.search(
        rf"{re.escape(before)}\w+{re.escape(after)}", without_numbers(str(raised.value))
    )


@on_page("ascend.md", text=0)
def test_the_ascend_finding(text, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "test/targets/ascend")
    from test_ascend_baseline import build, check

    with pytest.raises(tdkit.Error) as raised:
        check(build("turn % RING_SLOTS * ROWS", "turn % 2 * ROWS"), 1, 20)
    assert without_numbers(text) in without_numbers(str(raised.value))


FILL = """
import triton, triton.language as tl

@triton.jit
def fill(out):
    tl.store(out + tl.program_id(0), 1.0)
"""


@pytest.mark.triton
@on_page("checked-mode.md", text=0)
def test_the_report_of_checked_mode(text, tmp_path):
    import torch

    (tmp_path / "model").mkdir()
    (tmp_path / "model/kernels.py").write_text(FILL)
    fill = runpy.run_path(str(tmp_path / "model/kernels.py"))["fill"]
    tdkit.activate()
    with pytest.raises(tdkit.Error) as raised:
        fill[(3,)](torch.zeros(2), tdkit_settings="check=1")
    assert without_numbers(text) in without_numbers(str(raised.value))
