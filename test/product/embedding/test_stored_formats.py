"""Files as each version of a format was written. They must keep loading: never regenerate them.

A new version of a format gets a new folder under formats/.
"""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.paths import ROOT

FORMATS = Path(__file__).with_name("formats")
VERSIONS = sorted(FORMATS.iterdir())
OTHER_MACHINE = {"x86_64": "aarch64", "aarch64": "x86_64"}[platform.machine()]
BUNDLED = "bundle/gfx942/convert-fe1d645005dd6587"
TILES = "gemm-f16.tiles"
SAMPLES = {
    "Artifact": [f"{machine}.tdk" for machine in ("x86_64", "aarch64", "gfx942", "ascend910b")],
    "`td` IR": ["kernel.mlir"],
    "Case file": ["case.json"],
    "Tuning result": [TILES],
    "Bundle": [BUNDLED],
}


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def td_run(folder, kernel="kernel.mlir", *flags):
    return run("td-run", folder / "case.json", "--kernel", folder / kernel, *flags)


def run_bundle(folder):
    return run("stored-bundle-test", folder / "bundle")


def print_tuned_ir(folder):
    tuned = folder / "cache/tuned/gfx942/gemm-f16"
    tuned.parent.mkdir(parents=True)
    shutil.copy(folder / TILES, tuned)
    gemm = ["gemm", "--target=gfx942", "--simulate", "--m=32", "--n=32", "--k=64"]
    return run("env", f"TDKIT_CACHE_DIR={folder}/cache", "td-tune", *gemm, "--print-ir")


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def folder(request, tmp_path):
    """The latest sample of each format up to that version."""
    for version in VERSIONS[: VERSIONS.index(request.param) + 1]:
        copy = shutil.copytree(version, tmp_path / "données d'été", dirs_exist_ok=True)
    return copy


@pytest.fixture
def v1(tmp_path):
    return shutil.copytree(FORMATS / "v1", tmp_path / "v1")


def edit(path, change):
    before = path.read_bytes()
    assert change(before) != before
    path.write_bytes(change(before))


def test_each_version_in_the_manual_has_its_samples():
    section = (ROOT / "docs/compatibility.md").read_text().split("## Stored files")[1]
    latest = dict(re.findall(r"(?m)^\| (.+?) \| (\d+) \|", section))
    assert latest.keys() == SAMPLES.keys()
    for name, files in SAMPLES.items():
        for version in range(1, int(latest[name]) + 1):
            assert [file for file in files if not (FORMATS / f"v{version}" / file).exists()] == []


@pytest.mark.parametrize(
    "kernel",
    [
        "kernel.mlir",
        f"{platform.machine()}.tdk",
        "gfx942.tdk --simulate",
        "ascend910b.tdk --simulate",
    ],
)
def test_stored_kernels_still_run(folder, kernel):
    result = td_run(folder, *kernel.split())
    assert "passed" in result.stdout, result.stderr


def test_an_artifact_for_another_cpu_is_refused(v1):
    result = td_run(v1, f"{OTHER_MACHINE}.tdk")
    assert result.returncode == 1
    assert f"features that this CPU lacks: {OTHER_MACHINE}" in result.stderr


def test_a_stored_bundle_still_runs(folder):
    result = run_bundle(folder)
    assert result.stdout.split() == [*"142536", "8", "8"], result.stderr


def test_stored_tiles_are_still_used(folder):
    assert "tensor<64x128xf32>" in print_tuned_ir(folder).stdout


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r").rstrip(),
        lambda text: text.replace(b"\n", b"  \n\n"),
    ],
    ids=["windows", "trimmed", "padded"],
)
def test_tiles_as_editors_save_them(v1, save):
    edit(v1 / TILES, save)
    result = print_tuned_ir(v1)
    assert ("tensor<64x128xf32>" in result.stdout, result.stderr) == (True, "")


@pytest.mark.parametrize("damage", [lambda text: text.replace(b"\n64", b"\n32"), lambda _: b""])
def test_damaged_tiles_give_way_to_the_default_ones(v1, damage):
    edit(v1 / TILES, damage)
    result = print_tuned_ir(v1)
    assert "tensor<128x128xf32>" in result.stdout
    assert "gemm-f16 is damaged" in result.stderr


def run_artifact(folder):
    return td_run(folder, "gfx942.tdk", "--simulate")


# Where the version stands, what a later release might put there, and the refusal.
@pytest.mark.parametrize(
    ("name", "old", "new", "read", "message"),
    [
        ("gfx942.tdk", b"art\1\0\0\0\1", b"art\x63\0\0\0\1", run_artifact, "has format 99"),
        ("gfx942.tdk", b"art\1\0\0\0\1", b"art\1\0\0\0\x63", run_artifact, "kernel ABI 99"),
        ("kernel.mlir", b"= 1 : i32} {", b"= 99 : i32} { td.novel", td_run, "99 is newer"),
        ("case.json", b'"version": 1', b'"version": 99', td_run, "has version 99"),
        (TILES, b"tiles 1 ", b"tiles 99 novel ", print_tuned_ir, "has format 99"),
        (BUNDLED, b"kernel 1 ", b"kernel 99 novel ", run_bundle, "has format 99"),
    ],
    ids=["artifact", "abi", "td", "case", "tiles", "bundle"],
)
def test_a_newer_version_is_refused_as_such(v1, name, old, new, read, message):
    edit(v1 / name, lambda data: data.replace(old, new, 1))
    result = read(v1)
    assert result.returncode == 1
    assert message in result.stderr
