"""Files as each version of a format was written. They must keep loading: never regenerate them.

A new version of a format gets a new folder under formats/.
"""

import platform
import subprocess
from pathlib import Path

import pytest

VERSIONS = sorted(Path(__file__).with_name("formats").iterdir())
OTHER_MACHINE = {"x86_64": "aarch64", "aarch64": "x86_64"}[platform.machine()]


def td_run(folder, kernel, *flags):
    command = ["td-run", folder / "case.json", "--kernel", folder / kernel, *flags]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
@pytest.mark.parametrize(
    "kernel", ["kernel.mlir", f"{platform.machine()}.tdk", "gfx942.tdk --simulate"]
)
def test_stored_files_still_run(folder, kernel):
    result = td_run(folder, *kernel.split())
    assert "passed" in result.stdout, result.stderr


def test_an_artifact_for_another_cpu_is_refused():
    result = td_run(VERSIONS[0], f"{OTHER_MACHINE}.tdk")
    assert result.returncode == 1
    assert f"features that this CPU lacks: {OTHER_MACHINE}" in result.stderr


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_stored_bundle_still_runs(folder):
    command = ["stored-bundle-test", folder / "bundle"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.split() == list("142536"), result.stderr
