"""Every kernel that library_calls.py launches compiles for Ascend, and gives the CPU's results.

Each launch is recorded on the CPU, and replayed on the simulator from the same inputs.
"""

import copy
import os
import re
from dataclasses import dataclass
from typing import Any

import pytest
import torch
from library_calls import LIBRARIES
from triton.runtime import Autotuner, JITFunction

import tdkit

LIBRARY = os.environ["LIBRARY"]
FEWEST_KERNELS = {"liger": 40, "vllm": 15, "fla": 50, "flag_gems": 55}
MISSING_HARDWARE = "has no f64|atomic"


@dataclass
class Launch:
    function: JITFunction
    before: dict[str, Any]
    after: dict[str, Any]


def snapshot(arguments: dict[str, Any]) -> dict[str, Any]:
    """Tensors that share memory still do."""
    tensors = {name: x.detach() for name, x in arguments.items() if torch.is_tensor(x)}
    return arguments | copy.deepcopy(tensors)


def record() -> dict[str, Launch]:
    """The first launch of each compiled kernel. A tuner only tries its first configuration."""
    launches, seen = {}, set()
    run, tune = JITFunction.run, Autotuner.__init__

    def tune_first(self: Autotuner, *arguments: Any, **options: Any) -> None:
        tune(self, *arguments, **options)
        self.configs = self.configs[:1]

    def run_and_note(self: JITFunction, *arguments: Any, **options: Any) -> Any:
        named = dict(zip(self.arg_names, arguments, strict=False)) | options
        before = snapshot(named)
        kernel = run(self, *arguments, **options)
        if kernel.hash not in seen:
            seen.add(kernel.hash)
            launches[f"{len(seen)}-{self.__name__}"] = Launch(self, before, snapshot(named))
        return kernel

    tdkit.activate(name="cpu")  # The libraries read the name as they are imported.
    torch.manual_seed(0)
    torch.use_deterministic_algorithms(True, warn_only=True)  # torch.empty then gives NaN.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(JITFunction, "run", run_and_note)
        patch.setattr(Autotuner, "__init__", tune_first)
        for call in LIBRARIES[LIBRARY]().values():
            call()
    return launches


LAUNCHES = record()


def test_there_are_many():
    assert len(LAUNCHES) >= FEWEST_KERNELS[LIBRARY]


@pytest.mark.parametrize("name", LAUNCHES)
def test_kernel(name):
    launch = LAUNCHES[name]
    tdkit.activate("ascend910b", simulate=True)
    try:
        launch.function.run(**launch.before)
    except tdkit.Error as error:
        if not re.search(MISSING_HARDWARE, str(error)):
            raise
        pytest.skip(str(error))
    narrow = any(
        torch.is_tensor(x) and x.is_floating_point() and x.itemsize < 4
        for x in launch.after.values()
    )
    for parameter, expected in launch.after.items():
        if not torch.is_tensor(expected):
            continue
        got, want = (x.double() for x in (launch.before[parameter], expected))
        tolerance = (1e-2 if narrow else 1e-4) * expected.is_floating_point()
        scale = want.nan_to_num(0, 0, 0).abs().max().item() if want.numel() else 0
        torch.testing.assert_close(got, want, rtol=0, atol=tolerance * scale, equal_nan=True)
