"""Runs a generated kernel through td-run, from a folder that is also its reproducer."""

import json
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from differential.memory import Buffer
from differential.program import DTYPES
from harness.paths import BUILD

TIMEOUT_SECONDS = 300
CASE_TYPES = {"f8E4M3FN": "f8e4m3", "f8E5M2": "f8e5m2"}
STORED_AS = {"bf16": np.uint16, "f8E4M3FN": np.uint8, "f8E5M2": np.uint8}


@dataclass
class Outcome:
    verdict: str  # "passed", "refused" or "failed"
    report: str = ""


def save(folder, name, values, dtype):
    array = values.astype(DTYPES[dtype])
    np.save(folder / name, array.view(STORED_AS.get(dtype, array.dtype)))
    return name


def tensor_entry(folder, name, buffer, programs):
    before, after = buffer.contents(programs)
    dtype = CASE_TYPES.get(buffer.dtype, buffer.dtype)
    entry = {"dtype": dtype, "shape": [len(before)], "output": buffer.is_output}
    entry["file"] = save(folder, f"{name}.npy", before, buffer.dtype)
    if buffer.is_output:
        expected = save(folder, f"{name}.expected.npy", after, buffer.dtype)
        entry |= {"expected": expected, "rtol": buffer.tolerance, "atol": buffer.tolerance}
    return entry


def write_case(folder: Path, kernel, text):
    folder.mkdir(parents=True, exist_ok=True)
    case = {"entry": "kernel", "grid": [kernel.grid, 1, 1], "args": [], "tensors": {}}
    for declaration, argument in kernel.parameters:
        name = declaration[1 : declaration.index(":")]
        if isinstance(argument, Buffer):
            case["args"].append({"name": name, "kind": "pointer", "tensor": name})
            case["tensors"][name] = tensor_entry(folder, name, argument, kernel.grid)
        else:
            case["args"].append({"name": name, "kind": "scalar", "type": "i32", "value": argument})
    (folder / "case.json").write_text(json.dumps(case, indent=1))
    (folder / "kernel.mlir").write_text(text)


def execute(command):
    """The exit status, which is None after a timeout, and the output."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return None, "timed out\n"
    return done.returncode, done.stderr + done.stdout


def is_refusal(folder, flags):
    """A refusal is the compiler's own error at a line of the kernel: no crash, no fault."""
    command = [BUILD / "bin" / "td-compile", folder / "kernel.mlir", "-o", folder / "artifact"]
    status, output = execute([*command, *flags])
    return status == 1 and "kernel.mlir:" in output and "a fault in tdkit" not in output


def run(folder: Path, kernel, target="cpu", flags=(), text=None):
    """Runs `kernel`, or `text` in its place, on its data."""
    write_case(folder, kernel, text or kernel.text())
    flags = ["--target", target, *flags]
    command = [BUILD / "bin" / "td-run", folder / "case.json", "--kernel", folder / "kernel.mlir"]
    command += flags if target == "cpu" else [*flags, "--simulate"]
    status, output = execute(command)
    if status == 0:
        return Outcome("passed")
    report = f"{output}exit status {status}; to reproduce:\n  {shlex.join(map(str, command))}"
    return Outcome("refused" if is_refusal(folder, flags) else "failed", report)
