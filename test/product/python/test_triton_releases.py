"""A sample of the tests that use Triton, with each supported release. CI has only the two ends."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tdkit._activate import NEWEST_TRITON, OLDEST_TRITON

RELEASES = [f"3.{minor}" for minor in range(OLDEST_TRITON[1], NEWEST_TRITON[1] + 1)]
SAMPLE = [
    "test_triton_backend.py",
    "test_triton_cache.py",
    "test_triton_corpus.py",
    "test_torch_compile.py::test_host_descriptors",
    "test_torch_compile.py::test_a_launch_an_op_and_a_generated_kernel_follow_each_activation",
]


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_release(tmp_path, release):
    def python(*args):
        path = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
        result = subprocess.run(
            [sys.executable, *args],
            cwd=Path(__file__).parent,
            env={**os.environ, "PYTHONPATH": path},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    install = ["-m", "uv", "pip", "install", "--python", sys.executable, "--no-deps"]
    python(*install, "--target", tmp_path, f"triton=={release}.*")
    assert python("-c", "import triton; print(triton.__version__)").startswith(f"{release}.")
    # What differs between releases is their IR and their interfaces, which the CPU shows as well as
    # Ascend does, without a C++ compile for each kernel.
    print(python("-m", "pytest", "-k", "not ascend910b", *SAMPLE))
