"""Runs a generated kernel and judges its results. A failure leaves a case for td-run."""

import argparse
import json
import shlex
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.differential.memory import Buffer
from harness.differential.program import DTYPES
from harness.differential.worker import Outcome, Worker
from harness.paths import BUILD

CASE_TYPES = {"f8E4M3FN": "f8e4m3", "f8E5M2": "f8e5m2"}
CASE_TYPES |= {"f8E4M3FNUZ": "f8e4m3fnuz", "f8E5M2FNUZ": "f8e5m2fnuz"}
STORED_AS = {"bf16": np.uint16} | dict.fromkeys(CASE_TYPES, np.uint8)
PROMISED_ALIGNMENT = 16  # In bytes.

# Those of td-run's flags that steer the compiler.
FLAGS = argparse.ArgumentParser(add_help=False)
FLAGS.add_argument("-O0", dest="optimize", action="store_false", help="as for td-run")
FLAGS.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as for td-run")
FLAGS.add_argument("--disable", action="append", default=[], metavar="PASS", help="as for td-run")

worker = Worker()


class Tensor(NamedTuple):
    buffer: Buffer
    before: np.ndarray
    least: np.ndarray
    most: np.ndarray


def tensors_of(kernel, target):
    tensors = {}
    for buffer in kernel.memory.buffers:
        dtype = np.dtype(DTYPES[buffer.dtype])
        # On the CPU a tensor ends at a guard page, so its size decides whether it starts aligned.
        multiple = PROMISED_ALIGNMENT // dtype.itemsize if target == "cpu" else 1
        before, least, most = buffer.contents(kernel.grid, multiple)
        tensors[buffer.name] = Tensor(buffer, before.astype(dtype), least, most)
    return tensors


def outliers(name, tensor, result):
    """A line about the elements of a result that lie outside their bounds, or None."""
    got, least, most = result.astype(tensor.least.dtype), tensor.least, tensor.most
    wrong = np.flatnonzero(~((least <= got) & (got <= most)))
    if not len(wrong):
        return None
    i = wrong[0]
    return (
        f"{name}: {len(wrong)} of {len(got)} {tensor.buffer.dtype} elements are wrong; "
        f"the first, [{i}], is {got[i]}, not from {least[i]} to {most[i]}"
    )


def tensor_entry(folder, name, tensor):
    dtype, is_output = tensor.buffer.dtype, tensor.buffer.is_output

    def save(file, values):
        array = values.astype(DTYPES[dtype])
        np.save(folder / file, array.view(STORED_AS.get(dtype, array.dtype)))
        return file

    entry = {"dtype": CASE_TYPES.get(dtype, dtype), "shape": [len(tensor.before)]}
    entry |= {"output": is_output, "file": save(f"{name}.npy", tensor.before)}
    if is_output:
        entry["expected"] = save(f"{name}.expected.npy", tensor.least)
        entry["atol"] = float((tensor.most - tensor.least).max())
    return entry


def write_case(folder: Path, kernel, text, tensors):
    folder.mkdir(parents=True, exist_ok=True)
    case = {"entry": "kernel", "grid": [kernel.grid, 1, 1], "args": []}
    for _, argument in kernel.parameters:
        if isinstance(argument, Buffer):
            case["args"].append({"kind": "pointer", "tensor": argument.name})
        else:
            case["args"].append({"kind": "scalar", "type": "i32", "value": argument})
    case["tensors"] = {name: tensor_entry(folder, name, tensors[name]) for name in tensors}
    (folder / "case.json").write_text(json.dumps(case, indent=1))
    (folder / "kernel.mlir").write_text(text)


def run(folder: Path, kernel, target="cpu", flags=(), text=None):
    """Runs `kernel`, or `text` in its place, on its data. Only a failure writes to `folder`."""
    text, tensors, parsed = (
        text or kernel.text(),
        tensors_of(kernel, target),
        FLAGS.parse_args(flags),
    )
    settings = parsed.set + [f"disable={name}" for name in parsed.disable]
    outcome, results = worker.launch(
        text,
        {"target": target, "optimize": parsed.optimize, "settings": settings},
        kernel.grid,
        {name: tensor.before for name, tensor in tensors.items()},
        [a.name if isinstance(a, Buffer) else a for _, a in kernel.parameters],
    )
    wrong = [outliers(name, tensors[name], result) for name, result in results.items()]
    if any(wrong):
        outcome = Outcome("failed", "\n".join(filter(None, wrong)))
    if outcome.verdict != "failed":
        return outcome
    write_case(folder, kernel, text, tensors)
    command = [BUILD / "bin" / "td-run", folder / "case.json", "--kernel", folder / "kernel.mlir"]
    command += ["--target", target, *flags] + ["--simulate"] * (target != "cpu")
    return Outcome("failed", f"{outcome.report}\n  {shlex.join(map(str, command))}")
