"""The settings that select each code path of the CPU target, and which of them this host runs."""

import functools

import pytest

import tdkit

LEVELS = ["avx512bf16", "avx512vnni", "avx512", "avx2", "sse4", "sse2"]
LEVELS += ["neon-bf16", "neon-dotprod", "neon"]
EMPTY_KERNEL = "func.func @empty() { return }"


@functools.cache
def host_runs(level):
    try:
        tdkit.compile(EMPTY_KERNEL, settings=[f"cpu={level}"]).load()
    except tdkit.Error:
        return False
    return True


def native(level):
    lacking = pytest.mark.skipif(not host_runs(level), reason=f"this CPU lacks {level}")
    return pytest.param([f"cpu={level}"], id=level, marks=lacking)


# Any host runs AVX-512's blocking, because LLVM splits the vectors.
WIDE_ON_ANY_HOST = pytest.param(["lanes=16", "registers=32", "panel=32"], id="16-lanes")
each_instruction_set = pytest.mark.parametrize("settings", [*map(native, LEVELS), WIDE_ON_ANY_HOST])
