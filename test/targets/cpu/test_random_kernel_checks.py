"""Random kernels compiled in pieces, and proof that the checks on random kernels can fail."""

import re
import shlex
import subprocess

import pytest

import tdkit
from harness.differential.generator import generate
from harness.differential.trial import run


@pytest.mark.parametrize("seed", range(240, 260))
def test_cpu_in_pieces(seed, tmp_path):
    outcome = run(tmp_path, generate(seed), flags=["--set", f"piece={1 + seed % 10}"])
    assert outcome.verdict == "passed", outcome.report


# What --explain, or the storage level, shows of each fast form.
FORMS = [
    "in runs along",
    r"in chunks of \d+\n",
    r"in chunks of \d+, read in place",
    "cpu.aligned",
    "cpu.segments",
    "with its edge in scratch",
    "whole if",
    "only the live part",
    "tile.live",
    "skips the padding",
    "streaming a factor",
    "along the terms",
    "cpu.prefetch_along",
]


def test_the_seeds_that_ci_runs_reach_every_fast_form():
    missing = FORMS
    for seed in range(200):
        if not missing:
            break
        made = tdkit.compile(generate(seed).text(), stage="storage", settings=["explain=1"])
        missing = [form for form in missing if not re.search(form, made.report + made.text)]
    assert missing == []


def replay(outcome):
    return subprocess.run(shlex.split(outcome.report.splitlines()[-1]), capture_output=True)


# Each edit makes the compiler produce what a faulty pass would have made of the real kernel.
MISCOMPILES = {
    "a mask is off by one": (r"cmpi slt(.*tensor)", r"cmpi sle\1"),
    "a lower bound is dropped": (
        r"(td\.load \S+\[[^]]*\]) :",
        r"\1 {unchecked_lower = array<i32: 0>} :",
    ),
    "an upper bound is dropped": (
        r"(td\.store \S+\[[^]]*\], \S+) :",
        r"\1 {unchecked_upper = array<i32: 0>} :",
    ),
    "the padding is lost": (r" pad %\w+", ""),
    "a signed comparison is unsigned": (r"cmpi s(lt.*tensor)", r"cmpi u\1"),
    "a scan runs the wrong way": (r" reverse", ""),
    "a remainder is unsigned": (r"remsi", "remui"),
    "a cast rounds toward zero": (r"(truncf %\w+)(.* to \S*f16)", r"\1 toward_zero\2"),
    "an f32 dot rounds a factor to f16": (
        r"(%\w+) = td.dot (%\w+)(.* : (tensor<\w*x)f32>,)",
        r"\1_short = arith.truncf \2 : \4f32> to \4f16>\n"
        r"\1_long = arith.extf \1_short : \4f16> to \4f32>\n"
        r"\1 = td.dot \1_long\3",
    ),
}


@pytest.mark.parametrize("fault", MISCOMPILES)
def test_planted_miscompile_is_caught(fault, tmp_path):
    for seed in range(200):
        kernel = generate(seed)
        text, edits = re.subn(*MISCOMPILES[fault], kernel.text())
        if edits and (outcome := run(tmp_path / str(seed), kernel, text=text)).verdict == "failed":
            assert "<string>" not in outcome.report, "the edit must leave a valid kernel"
            assert replay(outcome).returncode == 1
            return
    pytest.fail("no seed noticed")


def test_a_crash_costs_one_seed(tmp_path):
    kernel = generate(0)
    text = re.sub(r"(%shift\d+ = arith.constant) \S+", rf"\1 {2**45}", kernel.text())
    outcome = run(tmp_path, kernel, text=text)
    assert (outcome.verdict, outcome.report.splitlines()[0]) == ("failed", "Segmentation fault")
    assert run(tmp_path, kernel).verdict == "passed"


def test_a_failure_leaves_a_case_that_the_real_kernel_passes(tmp_path):
    kernel = generate(0)
    outcome = run(tmp_path, kernel, text="not a kernel")
    assert outcome.verdict == "failed"
    (tmp_path / "kernel.mlir").write_text(kernel.text())
    assert replay(outcome).returncode == 0


def test_a_seed_names_one_kernel():
    assert generate(7).text() == generate(7).text() != generate(8).text()
