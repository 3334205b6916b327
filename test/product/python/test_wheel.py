"""The wheel of scripts/build-wheel, on a system with glibc 2.28 and neither LLVM nor a compiler."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import zipfile

import pytest

from harness.paths import CORPUS, ROOT

GLIBC = {"ld-linux-x86-64", "libc", "libdl", "libm", "libpthread", "librt"}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if not shutil.which("micromamba"):
        pytest.skip("the wheel's toolchain is installed by micromamba")
    folder = tmp_path_factory.mktemp("dist")
    run(ROOT / "scripts" / "build-wheel", folder)
    (path,) = folder.glob("tdkit-*-abi3-manylinux_2_28_x86_64.whl")
    return path


@pytest.fixture(scope="module")
def unpacked(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def old_system(wheel, tmp_path_factory):
    """Runs a command that sees only glibc 2.28, a Python with the wheel and our other packages, and
    the kernels to try. Returns what it printed."""
    folder = tmp_path_factory.mktemp("system")
    prefix, home = folder / "python", folder / "home"
    home.mkdir()
    version = "{}.{}".format(*sys.version_info)
    create = ["micromamba", "create", "--yes", "--override-channels", "--channel", "conda-forge"]
    # The C++ library is for PyTorch and Triton.
    packages = [f"python={version}", "pip", "libstdcxx", "sysroot_linux-64=2.28", "bubblewrap"]
    run(*create, "--prefix", prefix, *packages)
    run(prefix / "bin" / "pip", "install", "--no-index", wheel, env={})
    outer = site.getsitepackages()[0]
    (prefix / f"lib/python{version}/site-packages/outer.pth").write_text(outer)

    sandbox = [prefix / "bin" / "bwrap", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    sandbox += ["--ro-bind", prefix / "x86_64-conda-linux-gnu/sysroot/lib64", "/lib64"]
    for path in "/sys", prefix, outer, CORPUS, ROOT / "examples":
        sandbox += ["--ro-bind", path, path]
    sandbox += ["--bind", home, "/home", "--chdir", "/home"]
    variables = {"HOME": "/home", "PATH": str(prefix / "bin"), "USER": "someone"}
    if bytecode := os.environ.get("PYTHONPYCACHEPREFIX"):
        sandbox += ["--ro-bind-try", bytecode, bytecode]
        variables["PYTHONPYCACHEPREFIX"] = bytecode
    return lambda *command: run(*sandbox, *command, env=variables)


@pytest.mark.slow
def test_it_needs_no_library_but_glibc_and_searches_only_itself(unpacked):
    binaries = [*unpacked.rglob("*.so*"), *unpacked.glob("tdkit/bin/*")]
    dynamic = run("readelf", "--dynamic", *binaries)
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)) - {path.name for path in binaries}
    assert {name.partition(".so")[0] for name in needed} == GLIBC
    searched = ":".join(re.findall(r"PATH\).*\[(.*)\]", dynamic)).split(":")
    assert all(folder.startswith("$ORIGIN") for folder in searched)
    assert [path.name.partition("-")[0] for path in unpacked.glob("*.libs/*")] == ["libjansson"]


@pytest.mark.slow
@pytest.mark.parametrize("library", ["libtdkit.so.1", "libtdkit_sim_gfx942.so"])
def test_its_llvm_cannot_be_mistaken_for_another(unpacked, library):
    exported = run("nm", "--dynamic", "--defined-only", "-j", unpacked / "tdkit/lib" / library)
    assert exported
    assert [name for name in exported.split() if not name.startswith(("td_", "hip"))] == []


@pytest.mark.slow
def test_it_carries_the_licences_of_what_it_holds(unpacked):
    holders = {text.parent.name for text in unpacked.glob("*.dist-info/licenses/bundled/*/*")}
    assert holders == {
        *("jansson", "libstdcxx", "lld", "llvmdev", "mlir", "xxhash", "zlib", "zstd-static")
    }


@pytest.mark.slow
def test_the_system_is_old_and_has_no_compiler(old_system):
    script = """
import os, shutil
print(os.confstr("CS_GNU_LIBC_VERSION"), os.path.exists("/usr"))
print(list(filter(shutil.which, ["c++", "cc", "clang", "gcc", "ld", "ld.lld", "llc"])))
"""
    assert old_system("python", "-c", script) == "glibc 2.28 False\n[]\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "imports", ["tdkit._compiler, torch, triton", "torch, triton, tdkit._compiler"]
)
def test_it_works_before_and_after_pytorch(old_system, imports):
    script = f"""
import {imports}
import os, runpy, tempfile

os.environ["TDKIT_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()
runpy.run_path({str(ROOT / "examples" / "triton_softmax.py")!r}, run_name="__main__")

q, k, v = torch.randn(3, 1, 2, 100, 64)
expected = torch.nn.functional.scaled_dot_product_attention(q, k, v)
torch.testing.assert_close(tdkit.scaled_dot_product_attention(q, k, v), expected)
print(tdkit.__file__)
"""
    assert "/site-packages/tdkit/" in old_system("python", "-c", script)


@pytest.mark.slow
@pytest.mark.parametrize("case", sorted(path.parent.name for path in CORPUS.glob("*/case.json")))
def test_td_run_gets_the_corpus_s_answers(old_system, case):
    old_system("td-run", CORPUS / case / "case.json")


@pytest.mark.slow
def test_td_compile_serves_every_target(old_system):
    kernel, case = CORPUS / "splitk_matmul/kernel.ttir", CORPUS / "splitk_matmul/case.json"
    old_system("td-compile", kernel, "--target", "gfx942", "-o", "matmul.tdk")
    old_system("td-run", case, "--kernel", "matmul.tdk", "--simulate")
    assert "TMATMUL" in old_system("td-compile", kernel, "--target=ascend910b", "--emit=pto")
    assert "fmla" in old_system("td-compile", kernel, "--set=cpu=neon", "--emit=asm")


@pytest.mark.slow
def test_td_tune_stores_a_result(old_system):
    old_system("td-tune", "gemm", "--m=64", "--n=64", "--k=64", "--trials=2")
    found = "import glob; print(len(glob.glob('.cache/tdkit/tuned/*')))"
    assert old_system("python", "-c", found) == "1\n"


def test_bundled_libraries_bring_their_licences(tmp_path):
    wheel, environment = tmp_path / "wheel", tmp_path / "environment"
    for folder in wheel / "tdkit.libs", wheel / "tdkit-0.dist-info", environment / "conda-meta":
        folder.mkdir(parents=True)
    for name, place in ("bundled", "info"), ("linked", "share"), ("unused", "info"), ("bare", None):
        record = {
            "name": name,
            "files": [f"lib/lib{name}.so.1"],
            "extracted_package_dir": str(tmp_path / name),
        }
        (environment / "conda-meta" / f"{name}.json").write_text(json.dumps(record))
        if place:
            (tmp_path / name / place / "licenses").mkdir(parents=True)
            (tmp_path / name / place / "licenses/LICENSE").write_text(f"terms of {name}")
    command = [ROOT / "scripts" / "add-licences", wheel, environment]

    (wheel / "tdkit.libs/libbundled-0123abcd.so.1").touch()
    run(*command, "linked")
    texts = {path.read_text() for path in wheel.glob("*/licenses/bundled/*/*")}
    assert texts == {"terms of bundled", "terms of linked"}

    result = subprocess.run([*command, "bare"], capture_output=True, text=True)
    assert result.returncode == 1
    assert "no licence of bare" in result.stderr

    (wheel / "tdkit.libs/libstray-0123abcd.so.1").touch()
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "holds libstray.so.1" in result.stderr
