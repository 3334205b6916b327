"""Usage: python -m unit.fuzz.seeds READER FOLDER. Writes first inputs to FOLDER/seeds."""

import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from harness.differential.generator import generate
from harness.paths import BUILD, CORPUS, ROOT

SMALL_KERNEL_BYTES = 5000


def without_locations(text):
    text = re.sub(r"^#loc.*\n", "", text, flags=re.MULTILINE)
    return re.sub(r" loc\((?:[^()]|\([^()]*\))*\)", "", text)


def ir(folder):
    """The smaller corpus and random kernels, and each function of the lit tests by itself."""
    texts = [path.read_text() for path in sorted(CORPUS.glob("*/kernel.ttir"))]
    texts = [without_locations(text) for text in texts]
    texts += [generate(seed).text() for seed in range(100)]
    for path in sorted((ROOT / "test" / "lit").rglob("*.mlir")):
        code = re.sub(r"^ *//.*\n", "", path.read_text(), flags=re.MULTILINE)
        texts += re.findall(r"^(?:func|tt)\.func.*?^}", code, flags=re.MULTILINE | re.DOTALL)
    return [text.encode() for text in texts if len(text) < SMALL_KERNEL_BYTES]


def artifact(folder):
    for target in "cpu", "gfx942", "ascend910b":
        for name in "vector_add", "softmax_nan_padding":
            command = [BUILD / "bin" / "td-compile", CORPUS / name / "kernel.ttir", "-o", "-"]
            yield subprocess.check_output([*command, "--target", target])


def npy(folder):
    for index, dtype in enumerate(["<f4", ">f8", "<f2", "|b1", ">i2", "<u2", "|u1", "<i8"]):
        array = np.arange(6).astype(dtype).reshape(2, 1, 3)
        file = io.BytesIO()
        np.lib.format.write_array(file, array.T if index % 2 else array, (1 + index % 3, 0))
        yield file.getvalue()


def case(folder):
    np.save(folder / "x.npy", np.ones((2, 3), np.float32))
    file = {"dtype": "f32", "shape": [2, 3], "file": "x.npy"}
    compared = file | {"output": True, "expected": "x.npy", "rtol": 0.01, "atol": 0}
    drawn = {"dtype": "i64", "shape": [4, 2], "random": [-5, 100]}
    listed = {"dtype": "bf16", "shape": [3], "values": [1.5, "nan", "-inf"]}
    whole = {"kind": "descriptor", "tensor": "x"}
    part = whole | {"shape": [2, 2], "strides": [3, 1], "block_shape": [2, 4], "padding": "nan"}
    scalar = {"kind": "scalar", "type": "i8", "value": 7}
    for tensor in file, compared, drawn, listed, listed | {"dtype": "i1", "values": [0, 1, True]}:
        args = [{"kind": "pointer", "tensor": "x"}, whole, part, scalar]
        launch = {"version": 1, "entry": "k", "grid": [2, 1, 1], "sentinel": -768, "args": args}
        yield json.dumps(launch | {"tensors": {"x": tensor}}, indent=1).encode()


if __name__ == "__main__":
    write, folder = globals()[sys.argv[1]], Path(sys.argv[2])
    (folder / "seeds").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(write(folder)):
        (folder / "seeds" / str(number)).write_bytes(seed)
