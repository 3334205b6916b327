"""Our code beside stock Triton's: the form of the code object, and the benchmark's kernels."""

import functools
import re
import shutil

import pytest
from amd_assembly import inspect
from amd_directed import untested_in
from amd_triton_code import WITH_OLDEST_TRITON, triton_binary
from compilers import compile_with_tdkit
from count import count
from workloads import comparisons

pytestmark = WITH_OLDEST_TRITON

ROWS = comparisons()


@functools.cache
def our_binary(row):
    return compile_with_tdkit(ROWS[row][0])


def both(*command):
    binaries = our_binary("attention f16"), triton_binary("full-tuned-4")
    return [inspect(binary.hsaco, *command) for binary in binaries]


def differing(ours, theirs):
    return {key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key)}


def test_elf_header():
    ours, theirs = (
        dict(re.findall(r"^  (.+?): +(.*)", text, re.M)) for text in both("llvm-readelf", "-h")
    )
    assert "gfx942" in ours["Flags"]
    # Triton adds sections of debug information.
    assert differing(ours, theirs) <= {
        "Start of section headers",
        "Number of section headers",
        "Section header string table index",
    }


def test_segments():
    pattern = r"^  (\w+) +(?:0x\w+ ){5}(.*)"
    ours, theirs = (re.findall(pattern, text, re.M) for text in both("llvm-readelf", "-l"))
    assert ("LOAD", "R E 0x1000") in ours
    assert ours == theirs


def test_exported_symbols():
    pattern = r"(\w+) +GLOBAL +(\w+) +\d+ (\S+)"
    ours, theirs = (
        sorted(re.findall(pattern, text)) for text in both("llvm-readelf", "--dyn-syms")
    )
    assert [name for *_, name in ours] == ["attention", "attention.kd"]
    assert ours == theirs


def test_kernel_descriptor():
    listings = both("llvm-objdump", "--disassemble-all", "--section=.rodata")
    ours, theirs = (dict(re.findall(r"\.amdhsa_(\w+) (\d+)", text)) for text in listings)
    assert ours["ieee_mode"] == "1"
    sizes = {"next_free_vgpr", "next_free_sgpr", "accum_offset", "kernarg_size"}
    sizes |= {"group_segment_fixed_size", "private_segment_fixed_size", "enable_private_segment"}
    # Which values a kernel asks to find in its registers is its own choice.
    assert not {
        key for key in differing(ours, theirs) - sizes if not re.match("(user|system)_.gpr", key)
    }


def test_metadata_note():
    notes = both("llvm-readelf", "--notes")
    ours, theirs = (
        dict(re.findall(r"^(?:  [ -] )?([a-z]*\.[\w.]+): *(.*)", text, re.M)) for text in notes
    )
    assert ours.keys() == theirs.keys()
    target = ours.pop("amdhsa.target")
    assert target == "amdgcn-amd-amdhsa--gfx942"
    # The second is how the LLVM in Triton 3.9 spells the same target.
    assert theirs.pop("amdhsa.target") in (target, "amdgpu9.42-amd-amdhsa-unknown-gfx942")
    assert not {
        key
        for key in differing(ours, theirs)
        if not key.endswith(("_count", "segment_size", "fixed_size"))
    }
    for pattern in (r"amdhsa.version:\s+- (\d)\s+- (\d)", r"\.value_kind: +(\w+)"):
        assert set(re.findall(pattern, notes[0])) <= set(re.findall(pattern, notes[1]))


@pytest.mark.parametrize("row", ROWS)
def test_benchmark_kernel_is_right_and_free_of_conflicts(row):
    assert count(ROWS[row][0], our_binary(row), 333).cycles("bank_conflict") == 0
    assert not untested_in(our_binary(row).hsaco)


def test_device_owner_is_told_which_corpus_case_fails(hip_stand_in, tmp_path, monkeypatch, capsys):
    import on_device

    for name in "intact", "wrong":
        shutil.copytree(on_device.CORPUS / "splitk_matmul", tmp_path / name)
    kernel = tmp_path / "wrong" / "kernel.ttir"
    kernel.write_text(kernel.read_text().replace("dense<0.000000e+00>", "dense<1.000000e+00>"))
    monkeypatch.setenv("LD_LIBRARY_PATH", hip_stand_in["LD_LIBRARY_PATH"])
    monkeypatch.setattr(on_device, "CORPUS", tmp_path)
    assert not on_device.run_corpus()
    assert re.match(r"intact +passed\nwrong +FAILED\n.", capsys.readouterr().out)
