"""Every instruction set gives the right answers, keeps its inner loops in registers, and is
refused by a CPU that lacks it."""

import re
import subprocess

import pytest
from dots import check_dot, dot_kernel
from instruction_sets import EMPTY_KERNEL, LEVELS, each_instruction_set, host_runs

import tdkit
from harness.machine import Machine
from harness.paths import CORPUS
from harness.prefill import Prefill

# Between them: dots, masks, each float type, reductions, exp, log and fma.
CASES = ["prefill_descriptor", "paged_decode", "causal_conv", "merge_states", "sampling_scan"]


@each_instruction_set
@pytest.mark.parametrize("case", CASES)
def test_corpus_case(case, settings):
    flags = [word for setting in settings for word in ("--set", setting)]
    run = subprocess.run(["td-run", CORPUS / case / "case.json", *flags], capture_output=True)
    assert run.returncode == 0, run.stdout + run.stderr


X86_DOTS = [
    ("sse2", "i8", "pmaddwd"),
    ("avx2", "i8", "vpmaddwd"),
    ("avx512", "i16", "vpmaddwd"),
    ("avx512vnni", "i8", "vpdpbusd"),
    ("avx512vnni", "i16", "vpdpwssd"),
    ("avx512bf16", "bf16", "vdpbf16ps"),
]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("level", "factor", "instruction"), X86_DOTS)
def test_dot_instruction(level, factor, instruction, transposed):
    settings = [f"cpu={level}"]
    if host_runs(level):
        check_dot(Machine(), settings, factor, instruction, transposed)
    else:
        source = dot_kernel(factor, transposed)
        assert instruction in tdkit.compile(source, stage="asm", settings=settings).text


def test_code_for_another_cpu_is_refused():
    foreign = "sse2" if host_runs("neon") else "neon"
    compiled = tdkit.compile(EMPTY_KERNEL, settings=[f"cpu={foreign}"])
    with pytest.raises(tdkit.Error, match=r"x86_64|aarch64"):
        compiled.load()


def dot_loops(assembly):
    """The basic blocks that hold the unrolled steps of a dot."""
    for block in re.split(r"(?m)^(?:\.LBB\w+:|\s+(?:j\w+|b\.\w+|cbn?z|tbn?z)\s.*)$", assembly):
        if len(re.findall(r"vfmadd231|vdpbf16|fmla|bfdot", block)) >= 16:
            yield block


def spills(body):
    return re.findall(r"[xyz]mm.*\(%rsp\)|\(%rsp\).*[xyz]mm|\b[qv]\d+.*\[sp", body)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("dim", [64, 128])
@pytest.mark.parametrize("level", [level for level in LEVELS if not level.startswith("sse")])
def test_dots_spill_no_vector(level, dim, dtype):
    source = Prefill(dim, dtype, causal=True, query_block=128, key_block=64).source("descriptor")
    assembly = tdkit.compile(source, stage="asm", settings=[f"cpu={level}"]).text
    loops = list(dot_loops(assembly))
    assert len(loops) >= 4
    assert [spill for body in loops for spill in spills(body)] == []


def test_spills_would_be_seen():
    source = Prefill(128, query_block=128, key_block=64).source("descriptor")
    assembly = tdkit.compile(source, stage="asm", settings=["cpu=avx2", "registers=32"]).text
    assert any(spills(body) for body in dot_loops(assembly))
