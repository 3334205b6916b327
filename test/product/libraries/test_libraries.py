"""Libraries of Triton kernels, unchanged from PyPI, against PyTorch.

Each has a file of samples, which runs in a process of its own: Transformers, for one, behaves
differently once it can import them.
"""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.paths import BUILD, ROOT

HERE = Path(__file__).parent
BENCH = ROOT / "bench/cpu"
BENCHMARKED = dict(
    line.split("==") for line in (BENCH / "kernel-libraries.txt").read_text().split()
)

# Their own lists of dependencies would bring another PyTorch, and all of a server.
PACKAGES = {
    "liger": {"liger-kernel": BENCHMARKED["liger-kernel"]},
    "vllm": {"vllm": BENCHMARKED["vllm"]},
    "fla": {"fla-core": "0.6.2", "einops": "0.8.2"},
    "helion": {"helion": "1.5.2", "psutil": "7.2.2", "rich": "15.0.0"},
}
ON_ASCEND = {name: PACKAGES[name] for name in ("liger", "vllm", "fla")}
ON_ASCEND["flag_gems"] = {"flag-gems": "5.0.2", "sqlalchemy": "2.0.48", "PyYAML": "6.0.5"}


def install(name, version):
    """The folder to import it from. It is kept for later runs."""
    for found in importlib.metadata.distributions(name=name):
        if found.version == version:
            return found.locate_file("")
    folder = BUILD / "libraries" / f"{name}-{version}"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder]
        subprocess.run([*pip, f"{name}=={version}"], check=True)
    return folder


def run_samples(name, packages, **variables):
    folders = [install(*package) for package in packages.items()]
    path = os.pathsep.join(map(str, [os.environ["PYTHONPATH"], BENCH, *folders]))
    command = [sys.executable, "-m", "pytest", HERE / f"{name}_samples.py"]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path} | variables, check=True)


@pytest.mark.slow
@pytest.mark.parametrize("library", PACKAGES)
def test_samples(library):
    run_samples(library, PACKAGES[library])


@pytest.mark.slow
@pytest.mark.parametrize("library", ON_ASCEND)
def test_kernels_on_ascend(library, tmp_path):
    run_samples("ascend", ON_ASCEND[library], LIBRARY=library, FLAGGEMS_CACHE_DIR=str(tmp_path))


@pytest.mark.parametrize("library", PACKAGES)
def test_the_manual_names_the_tested_version(library):
    name, version = next(iter(PACKAGES[library].items()))
    assert f"| `{name}` {version} |" in (ROOT / "docs/python.md").read_text()
