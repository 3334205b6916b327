"""The runtime and NEON code, built for AArch64 and run under qemu-user."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from dots import check_dot
from functions import FUNCTIONS, check_function

import tdkit
from harness.paths import ROOT
from harness.prefill import TOLERANCES, Prefill

SYSROOT = Path("/usr/aarch64-linux-gnu")
pytestmark = pytest.mark.skipif(
    not (shutil.which("qemu-aarch64") and SYSROOT.exists()),
    reason="needs qemu-user and libc6-dev-arm64-cross",
)


class Emulated:
    """Stands in for a Machine."""

    def __init__(self, folder):
        self.folder, self.runner = folder, folder / "run_mapped"
        sources = [Path(__file__).with_name("run_mapped.c"), *(ROOT / "runtime").rglob("*.c")]
        sources += (ROOT / "base").glob("*.c")
        flags = ["--target=aarch64-linux-gnu", "-fuse-ld=lld", "-D_GNU_SOURCE", "-DXXH_VECTOR=0"]
        flags += ['-DTDKIT_VERSION="0"', f"-I{ROOT}", f"-I{ROOT}/include"]
        subprocess.run(["clang-22", *flags, *sources, "-lm", "-o", self.runner], check=True)

    def run(self, source, grid, *args, settings=()):
        artifact = self.folder / "artifact"
        artifact.write_bytes(tdkit.compile(source, settings=["cpu=neon", *settings]).output)
        files = {i: self.folder / str(i) for i, x in enumerate(args) if isinstance(x, np.ndarray)}
        for i, file in files.items():
            file.write_bytes(args[i].tobytes())
        words = [files.get(i, arg) for i, arg in enumerate(args)]
        command = ["qemu-aarch64", "-L", SYSROOT, self.runner, artifact, *grid, *words]
        subprocess.run(list(map(str, command)), check=True)
        for i, file in files.items():
            args[i][...] = np.fromfile(file, args[i].dtype).reshape(args[i].shape)


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    return Emulated(tmp_path_factory.mktemp("neon"))


def test_prefill(emulated):
    for dtype, tolerance in TOLERANCES.items():
        prefill = Prefill(80, dtype, causal=True, window=70, query_block=64)
        q, k, v = np.random.default_rng(0).standard_normal((3, 150, 2, 80))
        starts = [0, 131, 150]
        got = prefill.run(emulated, "descriptor", q, k, v, starts)
        for ours, exact in zip(got, prefill.reference(q, k, v, starts)):
            np.testing.assert_allclose(ours, exact, rtol=tolerance, atol=tolerance)


def test_every_function_is_within_its_bound(emulated):
    for name in FUNCTIONS:
        check_function(name, run=emulated.run)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(
    ("level", "factor", "instruction"),
    [("neon-dotprod", "i8", "sdot"), ("neon-bf16", "bf16", "bfdot")],
)
def test_dot_instruction(emulated, level, factor, instruction, transposed):
    check_dot(emulated, [f"cpu={level}"], factor, instruction, transposed)
