"""The corpus is whole, each spelling of its IR passes, and td-run notices a wrong answer."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from harness.paths import CORPUS

# test/numeric runs the spelling kernel.ttir, on every target.
KERNELS = sorted(
    {*CORPUS.glob("*/*.ttir"), *CORPUS.glob("*/*.mlir")} - {*CORPUS.glob("*/kernel.ttir")}
)


def td_run(case, *flags):
    return subprocess.run(["td-run", case / "case.json", *flags], capture_output=True, text=True)


def test_the_corpus_is_whole():
    assert len(list(CORPUS.glob("*/case.json"))) == 16


@pytest.mark.parametrize("flags", [[], ["-O0"]], ids=["optimised", "O0"])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda path: str(path.relative_to(CORPUS)))
def test_case_passes(kernel, flags):
    run = td_run(kernel.parent, "--kernel", kernel, *flags)
    assert run.returncode == 0, run.stdout + run.stderr


def test_a_wrong_answer_fails(tmp_path):
    case = shutil.copytree(CORPUS / "vector_add", tmp_path / "case")
    tensors = json.loads((case / "case.json").read_text())["tensors"]
    name, output = next(item for item in tensors.items() if item[1]["output"])
    expected = np.load(case / output["expected"])
    expected.flat[0] += 1
    np.save(case / output["expected"], expected)
    run = td_run(case)
    assert run.returncode == 1
    assert name in run.stdout + run.stderr
