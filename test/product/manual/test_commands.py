"""Every block of shell commands, run from its page."""

import re
from dataclasses import dataclass

import pytest
from pages import BLOCKS, case

from harness import stand_ins
from harness.paths import BUILD, ROOT

SLOW, TRITON = pytest.mark.slow, pytest.mark.triton
ONE_TEST, SMALL = "test/numeric/test_corpus.py::test_case_passes", stand_ins.SMALL_BENCHMARK


@dataclass(frozen=True)
class Rule:
    """How the commands that start with the pattern `start` are run."""

    start: str
    prints: str = ""  # A pattern, if success alone says too little.
    marks: tuple = ()
    needs: str = ""  # A fixture that stands in for what this machine lacks.
    smaller: str = ""  # Flags that cut a device's work down to what a simulator can do.
    left_out: str = ""  # Why it is not run.


# The first that fits counts.
RULES = [
    Rule(r"td-(compile|opt) "),
    Rule(r"td-run ", r"(passed|ran, unchecked,) on "),
    Rule(r"td-tune ", "stored in ", (SLOW,)),
    Rule(r"cmake "),
    Rule(r"examples-build/", "99 squared is 9801"),
    Rule(r"build/bin/launch-cost", r"\d\.\d"),
    Rule(r"build/bin/graph-speed", r"full ring \| \d", (SLOW,)),
    Rule(r"scripts/demo", "passed", (SLOW,)),
    Rule(r"scripts/bench", "The results are in ", (SLOW,)),
    Rule(r"scripts/test *(#|$)", left_out="it is what runs this test"),
    Rule(r"scripts/", marks=(SLOW,)),
    Rule(r"\S*/lit ", "Passed"),
    Rule(r"TDKIT_BUILD_DIR=build/address ", "Passed", (SLOW,), needs="sanitized_build"),
    Rule(r".venv/bin/pytest ", " passed", (SLOW,)),
    Rule(r".*python -m harness.differential .*--count \d\b", " 0 failed"),
    Rule(r".*python -m harness.differential ", " 0 failed", (SLOW,)),
    Rule(
        r'cd "\$TRITON',
        r"1 skipped tdkit: expects a limit on warps",
        (SLOW,),
        needs="triton_checkout",
    ),
    Rule(r"source /usr/local/Ascend/", left_out="it is part of the vendor's toolkit"),
    Rule(
        r"python test/device_report.py gfx942",
        r"(?s)matmul f16 .*x \(.*\) Triton's pointers, .* descriptors\n.*1 passed. Benchmark: ok",
        (TRITON,),
        needs="gpu",
        smaller=f"--tests '{ONE_TEST}[gfx942-vector_add]' --benchmark={SMALL['gfx942']!r}",
    ),
    Rule(
        r"python test/device_report.py ascend910b",
        r"(?s)measured.*\| 256 \|  \| 256 \| \d+\.\d.*1 passed. Benchmark: ok",
        needs="npu",
        smaller=f"--tests '{ONE_TEST}[ascend910b-vector_add]' --benchmark={SMALL['ascend910b']!r}",
    ),
    Rule(r"(PYTHONPATH=\S+ )?python bench/", r"\d", (SLOW,)),
]


def commands_in(text):
    """Each with its rule, or with None."""
    for command in text.replace("\\\n", " ").splitlines():
        yield command, next((rule for rule in RULES if re.match(rule.start, command)), None)


def cases():
    for block in BLOCKS:
        rules = [rule for _, rule in commands_in(block.text)]
        if block.language == "sh" and all(rules):
            yield case(block, marks=[mark for rule in rules for mark in rule.marks])


@pytest.fixture
def gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(stand_ins.hip(tmp_path / "hip")))


@pytest.fixture
def npu(tmp_path, monkeypatch):
    if stand_ins.has_real_cann():
        pytest.skip("the real AscendCL would be loaded")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(stand_ins.cann(tmp_path / "cann")))


@pytest.fixture
def sanitized_build():
    if not (BUILD / "address/bin/td-run").exists():
        pytest.skip("run scripts/sanitize first")


TRITON_CONFTEST = """
def pytest_addoption(parser):
    parser.addoption("--device")
"""
TRITON_TEST = """
import torch, triton, triton.language as tl

@triton.jit
def seven(out):
    tl.store(out, 7)

def test_launch(request):
    out = torch.zeros(1, device=request.config.getoption("--device"))
    seven[(1,)](out)
    assert out == 7 and triton.__version__.startswith("3.6")

def test_num_warps_pow2():
    assert False
"""


@pytest.fixture
def triton_checkout(tmp_path, monkeypatch):
    """Triton's tests are not ours to keep, so two of their kind stand in."""
    tests = tmp_path / "triton/python/test"
    (tests / "unit/language").mkdir(parents=True)
    (tests / "pytest.ini").touch()
    (tests / "conftest.py").write_text(TRITON_CONFTEST)
    for name in "test_core.py", "test_tensor_descriptor.py":
        (tests / "unit/language" / name).write_text(TRITON_TEST)
    monkeypatch.setenv("TRITON", str(tmp_path / "triton"))
    monkeypatch.setenv("TDKIT", str(tmp_path))


@pytest.mark.parametrize("text", list(cases()))
def test_block(text, run, request):
    commands = [(command, rule) for command, rule in commands_in(text) if not rule.left_out]
    for _, rule in commands:
        if rule.needs:
            request.getfixturevalue(rule.needs)
    script = "\n".join(f"{command} {rule.smaller}" for command, rule in commands)
    if script.startswith("scripts/"):  # They build the real checkout, so one at a time.
        output = run("flock", BUILD, "bash", "-ec", script, cwd=ROOT)
    else:
        output = run("bash", "-ec", script)
    assert [command for command, rule in commands if not re.search(rule.prints, output)] == []
