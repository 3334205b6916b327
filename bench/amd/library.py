"""The kernel library's attention, on the data of the other workloads."""

import dataclasses
import re
import subprocess
import time

import numpy as np
from compilers import Binary
from hip_library import BUILD, Argument
from workloads import HEAD_SIZE, Problem, Workload

DTYPES = {"float16": "f16", "bfloat16": "bf16"}


def _arguments(problem: Problem) -> dict[str, Argument]:
    """By the names of the kernel's parameters. Strides go by batch, head and token."""
    named = dict(zip(("q", "k", "v", "out"), problem.arguments, strict=False))
    heads, length, _ = np.asarray(named["q"]).shape
    for name in list(named):
        for axis, stride in enumerate((0, length * HEAD_SIZE, HEAD_SIZE)):
            named[f"{name}_stride_{axis}"] = np.int64(stride)
    named["lse"] = np.zeros((heads, length), np.float32)
    named |= {"lse_stride_0": np.int64(0), "lse_stride_1": np.int64(length)}
    named |= {"queries": np.int32(length), "keys": np.int32(length), "group": np.int32(1)}
    return named | {"scale": np.float32(HEAD_SIZE**-0.5)}


def from_library(attention: Workload, settings: tuple[str, ...] = ()) -> tuple[Workload, Binary]:
    """What the library runs in place of `attention`, with the arguments that it takes."""
    import tdkit

    dtype = DTYPES[attention.make_problem(16, 1).arguments[0].dtype.name]
    command = [str(BUILD / "bin" / "td-tune"), "attention", "--target=gfx942", "--simulate"]
    command += ["--print-ir", "--keys=2048", f"--dtype={dtype}", f"--head-size={HEAD_SIZE}"]
    command += ["--causal"] * bool(attention.constants["CAUSAL"])
    source = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    parameters = re.findall(r'td\.name = "(\w+)"', source)

    def make_problem(length: int, heads: int) -> Problem:
        problem = attention.make_problem(length, heads)
        named = _arguments(problem)
        return dataclasses.replace(problem, arguments=[named[name] for name in parameters])

    start = time.process_time()
    hsaco = tdkit.compile(source, target="gfx942", stage="hsaco", settings=settings).output
    binary = Binary(hsaco, "forward", 4, time.process_time() - start, True)
    return dataclasses.replace(attention, make_problem=make_problem), binary
