"""The cache, bundles, td-tune and the examples, as programs that a user runs."""

import re
import subprocess
import sys

import pytest

from harness.paths import BUILD, ROOT

TUNE_GEMM = ["td-tune", "gemm", "--target=gfx942", "--simulate", "--m=32", "--n=32", "--k=64"]
SMALL_PREFILL = ["--causal", "--heads", "1", "--keys", "96"]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TDKIT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def run(*command, status=0):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_eight_processes_share_a_cache_and_damage_is_repaired(cache):
    processes = [subprocess.Popen(["example-prefill", "20"]) for _ in range(8)]
    assert [process.wait() for process in processes] == [0] * 8
    (entry,) = files_in(cache)
    intact, first_inode = entry.read_bytes(), entry.stat().st_ino

    assert "passed" in run("example-prefill", "150")  # Another length, but the same kernel.
    assert [path.stat().st_ino for path in files_in(cache)] == [first_inode]

    header, variant, tiles, _, artifact = intact.split(b"\n", 4)
    other_tiles = b"\n".join([header, variant, tiles, b"999 64 0 ", artifact])
    for damaged in intact[: len(intact) // 2], other_tiles:
        entry.write_bytes(damaged)
        assert "passed" in run("example-prefill", "150")
        assert entry.read_bytes() == intact


def test_an_intact_entry_of_another_kernel_is_rebuilt(tmp_path, cache):
    run("example-prefill", "20")
    run("example-bundle-make", tmp_path / "bundle")
    (entry,), (foreign,) = files_in(cache), files_in(tmp_path / "bundle")
    intact = entry.read_bytes()
    assert foreign.read_bytes() != intact
    entry.write_bytes(foreign.read_bytes())
    assert "passed" in run("example-prefill", "20")
    assert entry.read_bytes() == intact


def test_cache_that_cannot_be_written(cache):
    cache.write_text("a file, where the folder would be")
    assert "passed" in run("example-prefill", "20")


def test_bundle_runs_without_the_compiler(tmp_path, cache):
    assert not re.search("LLVM|libtdkit.so", run("ldd", BUILD / "bin/example-bundle-run"))
    bundle = tmp_path / "bundle"
    assert "The kernel is: forward head_size=64" in run("example-bundle-run", bundle, status=1)
    run("example-bundle-make", bundle)
    moved = bundle.rename(tmp_path / "moved")
    assert run("example-bundle-run", moved) == "the mean is 10\n"
    assert not cache.exists()

    (entry,) = files_in(moved)
    entry.write_bytes(entry.read_bytes()[:-1])
    assert "is damaged or was edited" in run("example-bundle-run", moved, status=1)
    assert "cannot write" in run("example-bundle-make", entry / "below-a-file", status=1)


def test_tuned_tiles_reach_the_library(cache):
    before = run(*TUNE_GEMM, "--print-ir")
    output = run(*TUNE_GEMM, "--trials", "3")
    candidates = re.findall(r"rows (\d+), columns (\d+).* (\d+) cycles, estimated", output)
    assert len(candidates) == 3
    rows, columns, _ = min(candidates, key=lambda candidate: int(candidate[2]))
    accumulator = f"dense<0.000000e+00> : tensor<{rows}x{columns}xf32>"
    assert f"best: rows {rows}, columns {columns}" in output
    assert accumulator not in before
    assert accumulator in run(*TUNE_GEMM, "--print-ir")


def test_tuning_by_time(cache):
    output = run("td-tune", "backward", *SMALL_PREFILL, "--head-size=16", "--trials=2", "--dry-run")
    assert len(re.findall(r" ms; ", output)) == 4
    assert not (cache / "tuned").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "name what to tune"),
        (["gemm", "--dtype", "i8"], 2, "--dtype is f32, f16 or bf16"),
        (["gemm", "--set", "waves"], 2, "--set needs KEY=VALUE"),
        (["gemm", "--set", "waves="], 2, "--set needs KEY=VALUE"),
        (["gemm", "--causal"], 2, "gemm's shape is"),
        (["attention", "--m=16"], 2, "gemm's shape is"),
        (["gemm", "--m=1", "--n=1", "--k=1", "--set", "lane=4"], 1, "td-tune: unknown setting"),
        (["attention", *SMALL_PREFILL, "--kv-heads", "2"], 1, "not a multiple of the 2 heads"),
    ],
)
def test_bad_tuning_requests(arguments, status, message):
    assert message in run("td-tune", *arguments, status=status)


def test_builder_example():
    assert run("example-softmax-builder") == "3000 of 3000 elements are right\n"


def test_llama_example():
    assert run(sys.executable, ROOT / "examples/llama.py").count("the same greedy tokens") == 2


def test_context_parallel_example():
    output = run(sys.executable, ROOT / "examples/context_parallel.py")
    assert output.count("of 2 differs from a single process") == 2
