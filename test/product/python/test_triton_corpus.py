"""The corpus from its Python source, through the Triton backend."""

import runpy

import numpy as np
import pytest

from harness.paths import CORPUS

pytestmark = pytest.mark.triton

CASES = sorted(path.parent.name for path in CORPUS.glob("*/kernel.py"))
ON_SIMULATORS = ["attention_host_descriptor", "vector_add"]
SENTINEL = -768


def to_tensor(array):
    import torch

    if array.dtype.name == "bfloat16":
        return torch.tensor(array.view(np.int16)).view(torch.bfloat16)
    return torch.tensor(array)


def to_argument(value):
    from triton.tools.tensor_descriptor import TensorDescriptor

    if isinstance(value, dict):
        tensor = to_tensor(value["array"])
        return TensorDescriptor(tensor, list(value["shape"]), tensor.stride(), value["block"])
    return to_tensor(value) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize(
    ("name", "target"),
    [(name, "cpu") for name in CASES]
    + [(name, target) for name in ON_SIMULATORS for target in ("gfx942", "ascend910b")],
)
def test_corpus_case(activate, name, target):
    import torch
    import triton

    path = CORPUS / name / "kernel.py"
    if "make_block_ptr" in path.read_text() and not triton.__version__.startswith("3.6"):
        pytest.skip("the newest Triton has removed block pointers")
    activate(target, simulate=target != "cpu")
    case = runpy.run_path(str(path))["case"](np.random.default_rng(0))
    args = {key: to_argument(value) for key, value in case["args"].items()}
    case["kernel"][case["grid"]](**args)

    for key, (expected, rtol, atol) in case["expect"].items():
        got = getattr(args[key], "base", args[key])
        expected = torch.tensor(expected).to(got.dtype).double()
        torch.testing.assert_close(got.double(), expected, rtol=rtol, atol=atol)
        assert (got[expected == SENTINEL] == SENTINEL).all()
