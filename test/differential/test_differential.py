import re

import pytest

from differential.generator import generate
from differential.trial import run


@pytest.mark.parametrize("seed", range(200))
def test_optimised_cpu(seed, tmp_path):
    outcome = run(tmp_path, generate(seed))
    assert outcome.verdict == "passed", outcome.report


@pytest.mark.parametrize("seed", range(200, 240))
def test_unoptimised_cpu(seed, tmp_path):
    outcome = run(tmp_path, generate(seed), flags=["-O0"])
    assert outcome.verdict == "passed", outcome.report


@pytest.mark.parametrize("seed", range(240, 260))
def test_cpu_in_pieces(seed, tmp_path):
    outcome = run(tmp_path, generate(seed), flags=["--set", f"piece={1 + seed % 10}"])
    assert outcome.verdict == "passed", outcome.report


@pytest.mark.parametrize("target", ["gfx942", "ascend910b"])
def test_simulated_device(target, tmp_path):
    outcomes = [run(tmp_path / str(seed), generate(seed), target) for seed in range(30)]
    assert [outcome.report for outcome in outcomes if outcome.verdict == "failed"] == []
    refusals = [outcome.report for outcome in outcomes if outcome.verdict == "refused"]
    assert len(refusals) <= len(outcomes) // 10, refusals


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
}


@pytest.mark.parametrize("fault", MISCOMPILES)
def test_planted_miscompile_is_caught(fault, tmp_path):
    for seed in range(200):
        kernel = generate(seed)
        text, edits = re.subn(*MISCOMPILES[fault], kernel.text())
        if edits and (outcome := run(tmp_path / str(seed), kernel, text=text)).verdict == "failed":
            assert f"td-run {tmp_path / str(seed)}" in outcome.report
            return
    pytest.fail("no seed noticed")


def test_a_seed_names_one_kernel():
    assert generate(7).text() == generate(7).text() != generate(8).text()
