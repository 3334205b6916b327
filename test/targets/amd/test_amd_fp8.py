"""MI300's 8-bit floats use the chip's instructions, and give what stock Triton's code gives."""

import itertools

import numpy as np
import pytest
import triton
import triton.language as tl
from amd_alu_rules import FP8
from amd_directed import untested_in
from compilers import compile_with_tdkit, compile_with_triton
from hip_library import Simulator
from workloads import Problem, Workload, matmul

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COMPILERS = [compile_with_tdkit, compile_with_triton]


@triton.jit
def convert(x, y):
    places = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(y + places, tl.load(x + places).to(y.dtype.element_ty))


def run(compiler, workload, length):
    """The problem as the kernel left it, and the opcodes that ran."""
    binary, problem = compiler(workload), workload.make_problem(length, 1)
    executed = Simulator().run(binary.launch(problem)).instructions
    if compiler is compile_with_tdkit:
        assert not untested_in(binary.hsaco)
    return problem, " ".join(instruction.text for instruction in executed)


def converted(compiler, x, dtype):
    problem = Problem([x, np.zeros(len(x), dtype)], (len(x) // 1024, 1, 1), 0, None)
    _, opcodes = run(compiler, Workload(convert, {}, {"num_warps": 4}, lambda *_: problem), 0)
    return problem.arguments[1], opcodes


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("name", FP8)
def test_every_code_widens(name, compiler):
    codes = np.arange(1024).astype("u1").view(FP8[name])
    got, opcodes = converted(compiler, codes, "f4")
    np.testing.assert_array_equal(got, codes.astype("f4"))
    assert f"v_cvt_pk_f32_{name}" in opcodes


@pytest.mark.parametrize("name", FP8)
def test_narrowing_gives_the_bytes_of_triton(name):
    """Every tie is a bf16, as are infinities and NaNs. Each comes with its two neighbours."""
    x = (np.arange(1 << 16, dtype="u4")[:, None] << 16) + np.array([0, 1, 0xFFFF], "u4")
    (ours, opcodes), (theirs, _) = (
        converted(c, x.view("f4").ravel(), FP8[name]) for c in COMPILERS
    )
    np.testing.assert_array_equal(ours.view("u1"), theirs.view("u1"))
    assert f"v_cvt_pk_{name}_f32" in opcodes


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(("left", "right"), list(itertools.product(FP8, repeat=2)))
def test_matmul(left, right, compiler):
    problem, opcodes = run(compiler, matmul(descriptors=False, dtypes=(FP8[left], FP8[right])), 144)
    problem.check()
    assert f"_{right}_{left} " in opcodes  # Both compute the transposed product.
