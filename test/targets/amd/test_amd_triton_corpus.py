"""Stock Triton's code for the corpus brings DPP, atomics, scans and gathers to the simulator."""

import json
import runpy

import ml_dtypes
import numpy as np
import pytest
import triton
from amd_triton_code import WITH_OLDEST_TRITON
from compilers import TARGET
from hip_library import Launch, Simulator
from triton.compiler import ASTSource

from harness.paths import CORPUS

pytestmark = WITH_OLDEST_TRITON

DTYPES = {"f16": "f2", "bf16": ml_dtypes.bfloat16, "f32": "f4", "i32": "i4", "i64": "i8"}


def cases():
    """Those without host-made descriptors, which only Triton's own launcher can pass."""
    for path in sorted(CORPUS.glob("*/case.json")):
        case = json.loads(path.read_text())
        if all(argument["kind"] != "descriptor" for argument in case["args"]):
            yield pytest.param(path.parent, case, id=path.parent.name)


def compile_case(folder, case):
    kernel = runpy.run_path(str(folder / "kernel.py"))[case["entry"]]
    types = dict.fromkeys(kernel.arg_names, "constexpr")
    for argument in case["args"]:
        name = argument.get("type") or "*" + case["tensors"][argument["tensor"]]["dtype"]
        types[argument["name"]] = name if "bf" in name else name.replace("f", "fp")
    return triton.compile(ASTSource(kernel, types, case["constexprs"]), TARGET)


@pytest.mark.parametrize(("folder", "case"), list(cases()))
def test_right_answer(folder, case):
    uses_block_pointers = "make_block_ptr" in (folder / "kernel.py").read_text()
    if uses_block_pointers and not triton.__version__.startswith("3.6"):
        pytest.skip("the newest Triton has removed block pointers")
    arrays = {
        name: np.load(folder / t["file"]).view(DTYPES[t["dtype"]])
        for name, t in case["tensors"].items()
    }
    arguments = [
        arrays[a["tensor"]] if "tensor" in a else np.dtype(DTYPES[a["type"]]).type(a["value"])
        for a in case["args"]
    ]
    kernel = compile_case(folder, case)
    threads, lds_bytes = 64 * kernel.metadata.num_warps, kernel.metadata.shared
    arguments += [np.uint64(0)] * 2
    Simulator().run(
        Launch(kernel.asm["hsaco"], case["entry"], case["grid"], threads, arguments, lds_bytes)
    )
    for name, tensor in case["tensors"].items():
        if tensor["output"]:
            want = np.load(folder / tensor["expected"]).view(arrays[name].dtype).astype("f8")
            got = arrays[name].astype("f8")
            np.testing.assert_allclose(got, want, tensor["rtol"], tensor["atol"], equal_nan=False)
