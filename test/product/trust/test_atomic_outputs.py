"""When a write fails half way, the old file stays whole and no draft is left behind."""

import subprocess

import pytest

from harness.paths import CORPUS

CASE = CORPUS / "softmax_nan_padding"
# Its timeline is larger than any file of the kernel's build, so that is the write that fails.
LONG_CASE = CORPUS / "prefill_descriptor/case.json"
WRITERS = {
    "artifact": ["td-compile", CASE / "kernel.ttir", "-o", "kernel.tdk"],
    "stage": ["td-compile", CASE / "kernel.ttir", "--emit", "asm", "-o", "kernel.s"],
    "tensors": ["td-run", CASE / "case.json", "--target", "gfx942", "--simulate", "--out", "."],
    "timeline": [
        "td-run",
        LONG_CASE,
        "--target",
        "ascend910b",
        "--simulate",
        "--trace",
        "trace.json",
    ],
}


def run_with_room(command, folder, room):
    """As on a disk that is nearly full."""
    limited = ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh", "prlimit", f"--fsize={room}", *command]
    return subprocess.run(limited, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_old_output(name, tmp_path):
    assert run_with_room(WRITERS[name], tmp_path, "unlimited").returncode == 0
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run_with_room(WRITERS[name], tmp_path, max(map(len, before.values())) - 1)
    assert done.returncode == 1
    assert "cannot write" in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_no_room_for_the_linker_is_an_error_and_no_exit(tmp_path):
    done = run_with_room(["td-compile", CASE / "kernel.ttir", "-o", "/dev/null"], tmp_path, 100)
    assert done.returncode == 1
    assert "cannot write the code for the linker" in done.stderr
