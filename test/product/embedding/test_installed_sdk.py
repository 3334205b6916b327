"""The tree that `cmake --install` makes, used as a host program would use it."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from harness.paths import BUILD, CORPUS, ROOT

EXAMPLES = ROOT / "examples" / "embedding"


def run(*command, **variables):
    result = subprocess.run(
        [*map(str, command)], env={**os.environ, **variables}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after installing, as a packaged tree is."""
    folder = tmp_path_factory.mktemp("sdk")
    run("cmake", "--install", BUILD, "--prefix", folder / "staged", "--strip")
    return (folder / "staged").rename(folder / "moved here")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libtdkit.so")).parent


@pytest.fixture(scope="module")
def examples(prefix):
    folder = prefix.parent / "examples"
    run("cmake", "-S", EXAMPLES, "-B", folder, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)
    return folder


def test_compile_and_launch(examples):
    assert run(examples / "compile_and_launch") == "99 squared is 9801\n"


def test_attention_from_a_bundle_loads_no_llvm(examples, tmp_path):
    program, bundle = examples / "ahead_of_time_attention", tmp_path / "bundle"
    assert b"missing" in subprocess.run([program, bundle], capture_output=True).stderr
    run(examples / "make_attention_bundle", bundle)
    answer = run(program, bundle, LD_DEBUG="files", LD_DEBUG_OUTPUT=tmp_path / "loaded")
    assert answer == "the mean of 0 to 99 is 49.5\n"
    loaded = next(tmp_path.glob("loaded.*")).read_text()
    assert "libtdkit_runtime.so" in loaded
    assert not any(name in loaded for name in ("libLLVM", "libMLIR", "libtdkit.so"))


def test_passes_in_the_host_s_pass_manager(examples):
    assert "td.gather" in run(examples / "host_pass_manager")

    assert "@td_kernel_main" in run(examples / "host_pass_manager", "vector")
    refusal = subprocess.run([examples / "host_pass_manager", "pto"], capture_output=True)
    assert b"'pto' is not a stage of IR on target cpu" in refusal.stderr


def test_pkg_config(libraries, tmp_path):
    flags = run(
        "pkg-config", "--cflags", "--libs", "tdkit", PKG_CONFIG_PATH=libraries / "pkgconfig"
    )
    run("cc", EXAMPLES / "compile_and_launch.c", "-o", tmp_path / "program", *shlex.split(flags))
    assert "9801" in run(tmp_path / "program", LD_LIBRARY_PATH=libraries)


@pytest.mark.parametrize("language", ["c17", "c++17"])
def test_each_header_stands_alone(prefix, language):
    # mlir.h needs MLIR's headers, and the builder rests on C's _Generic.
    left_out = ["mlir.h"] if language == "c17" else ["mlir.h", "builder.h"]
    headers = [path for path in prefix.glob("include/tdkit/*.h") if path.name not in left_out]
    strict = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-std={language}"]
    run("cc", *strict, "-I", prefix / "include", "-x", language[:-2], *headers)


def test_the_builder_s_macros_are_standard_c(prefix):
    strict = ["-fsyntax-only", "-std=c11", "-pedantic-errors"]
    run("cc", *strict, "-I", prefix / "include", ROOT / "examples/softmax_builder.c")


@pytest.mark.parametrize("target", ["cpu", "gfx942", "ascend910b"])
def test_the_tools_find_their_libraries_and_simulators(prefix, target):
    flags = [] if target == "cpu" else ["--target", target, "--simulate"]
    assert "passed" in run(prefix / "bin/td-run", CORPUS / "vector_add/case.json", *flags)


def test_exported_symbols_are_the_listed_ones(libraries):
    """A difference is a change to the public interface: make it on purpose, in the list too."""
    exported = [
        f"{path.name} {symbol}"
        for path in sorted(libraries.glob("*.so"))
        if path.is_symlink()  # The simulators stand in for vendors, and are not linked against.
        for symbol in sorted(
            run("nm", "-D", "--defined-only", "--format=just-symbols", path).split()
        )
    ]
    assert exported == Path(__file__).with_name("exported-symbols.txt").read_text().splitlines()
    assert all(" td_" in line for line in exported)


def test_the_runtime_is_small_and_needs_only_the_c_library(libraries):
    runtime = libraries / "libtdkit_runtime.so"
    assert runtime.stat().st_size < 128_000
    needed = [
        line.split()[1] for line in run("objdump", "-p", runtime).splitlines() if "NEEDED" in line
    ]
    assert {name.split(".")[0].split("-")[0] for name in needed} <= {"libc", "libm", "ld"}
