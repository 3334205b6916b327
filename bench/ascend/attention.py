"""Attention on the Ascend 910B: the derived schedule against one written by hand.

One head of size 128 in f16, not causal, with as many queries as keys. Without --device every
figure is the simulator's estimate. With it, the corpus is run first and the figures are measured.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TARGET = "--target=ascend910b"
ROWS = HEAD = 128
SCALE = HEAD**-0.5
CUBE_CORES = 24
CLOCK_MHZ = 1850
BASELINE_SIGNATURE = ("*f16", "*f16", "*f16", "*f16", "f32", "i32")
BASELINE_WORKSPACE = 2 << 20

# The vendor's own port of the baseline's schedule on a 910B1 (hw-native-sys/pto-isa, PR 117).
PUBLISHED_MICROSECONDS = {
    1024: 18.9,
    2048: 48.3,
    4096: 206,
    8192: 384,
    16384: 1039,
    32768: 3457,
    65536: 13527,
    131072: 54179,
}


def plain_loop(key_block: int) -> str:
    """The corpus's descriptor kernel. Its only 64s are the key block and one value's name."""
    return re.sub(r"(?<![i\d])64(?!\d)", str(key_block), (HERE / "plain_loop.ttir").read_text())


def make_inputs(queries: int, keys: int) -> list[np.ndarray]:
    rng = np.random.default_rng(keys)
    return [rng.standard_normal((rows, HEAD)).astype(np.float16) for rows in (queries, keys, keys)]


def reference(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    weights = np.exp(q.astype(np.float64) @ k.astype(np.float64).T * SCALE)
    result: np.ndarray = weights @ v.astype(np.float64) / weights.sum(axis=1, keepdims=True)
    return result


def tolerance(keys: int) -> dict[str, float]:
    """An output is a mean over the keys, so it shrinks as they grow, and its error must too."""
    return {"rtol": 2e-3, "atol": 0.01 / math.sqrt(keys)}


def waves(length: int) -> int:
    """How many programs the busiest core runs."""
    return math.ceil(length / ROWS / CUBE_CORES)


@dataclass
class Bench:
    tools: Path
    folder: Path
    on_device: bool = False
    settings: Sequence[str] = ()

    def td_run(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [self.tools / "td-run", *arguments]
        command += [] if self.on_device else ["--simulate"]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)

    def kernel(self, key_block: int | None) -> Path:
        """The derived kernel's IR, or without a key block the baseline's artifact."""
        path = self.folder / "kernel"
        if key_block:
            path.write_text(plain_loop(key_block))
        else:
            wrap = [str(self.tools / "wrap-pto"), "four_stages", str(BASELINE_WORKSPACE)]
            source = (HERE / "four_stages.cpp").read_bytes()
            path.write_bytes(subprocess.check_output([*wrap, *BASELINE_SIGNATURE], input=source))
        return path

    def case(self, key_block: int | None, programs: int, keys: int) -> Path:
        """The first `programs` blocks of queries. One alone is checked against float64."""
        q, k, v = make_inputs(programs * ROWS, keys)
        arrays = {"q": q, "k": k, "v": v, "out": np.zeros_like(q)}
        scalars: list[tuple[str, float]] = [("f32", SCALE)]
        if key_block:
            arrays["starts"] = np.array([0, keys], np.int32)
            scalars += [("i32", HEAD)] * 6
        else:
            scalars += [("i32", keys)]
        tensors: dict[str, dict[str, Any]] = {}
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)
            dtype = "i32" if name == "starts" else "f16"
            tensors[name] = {"dtype": dtype, "shape": array.shape, "file": f"{name}.npy"}
        tensors["out"]["output"] = True
        if programs == 1:
            np.save(self.folder / "expected.npy", reference(q, k, v))
            tensors["out"].update(expected="expected.npy", **tolerance(keys))
        args: list[dict[str, Any]] = [{"kind": "pointer", "tensor": name} for name in arrays]
        args += [{"kind": "scalar", "type": kind, "value": value} for kind, value in scalars]
        path = self.folder / "case.json"
        path.write_text(json.dumps({"grid": [programs, 1, 1], "args": args, "tensors": tensors}))
        return path

    def time(self, key_block: int | None, programs: int, keys: int) -> str:
        settings = [TARGET, *(f"--set={each}" for each in self.settings)] if key_block else []
        case = self.case(key_block, programs, keys)
        result = self.td_run(case, "--kernel", self.kernel(key_block), "--time", *settings)
        if result.returncode != 0:
            raise RuntimeError(result.stderr.strip())
        return result.stdout

    def cycles_per_block(self, key_block: int | None, keys: int) -> int:
        return int(re.findall(r"simulated cycles: (\d+)", self.time(key_block, 1, keys))[0])

    def microseconds(self, key_block: int | None, length: int) -> float:
        if not self.on_device:
            return self.cycles_per_block(key_block, length) * waves(length) / CLOCK_MHZ
        self.time(key_block, 1, length)
        output = self.time(key_block, length // ROWS, length)
        return float(re.findall(r"median (\S+) ms", output)[0]) * 1000


def run_corpus(bench: Bench) -> bool:
    failed = False
    for case in sorted((ROOT / "test" / "corpus").glob("*/case.json")):
        result = bench.td_run(case, TARGET)
        print(
            f"{case.parent.name}: {'passed' if result.returncode == 0 else result.stderr.strip()}"
        )
        failed |= result.returncode != 0
    return not failed


def print_table(bench: Bench, lengths: Sequence[int], key_blocks: Sequence[int]) -> None:
    print(f"Microseconds, {'measured' if bench.on_device else 'estimated by the simulator'}:\n")
    titles = ["Length", "Published (910B1)", "By hand", "By hand / published"]
    titles += [f"Derived, key block {block} (/ by hand)" for block in key_blocks]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    for length in lengths:
        by_hand = bench.microseconds(None, length)
        published = PUBLISHED_MICROSECONDS.get(length)
        error = f"{by_hand / published:.2f}" if published else ""
        cells = [f"{length}", f"{published or ''}", f"{by_hand:.1f}", error]
        for block in key_blocks:
            derived = bench.microseconds(block, length)
            cells.append(f"{derived:.1f} ({derived / by_hand:.2f})")
        print("| " + " | ".join(cells) + " |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", action="store_true", help="use a real device")
    parser.add_argument("--no-corpus", action="store_true", help="on a device, skip the corpus")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--lengths", type=int, nargs="+", default=list(PUBLISHED_MICROSECONDS))
    parser.add_argument("--key-blocks", type=int, nargs="*", default=[64, 256, 512])
    parser.add_argument("--set", action="append", default=[], help="a compiler option, KEY=VALUE")
    options = parser.parse_args()
    if any(length <= 0 or length % 256 for length in options.lengths):
        parser.error("the baseline takes only lengths that are multiples of 256")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.build / "bin", Path(folder), options.device, options.set)
        try:
            passed = not options.device or options.no_corpus or run_corpus(bench)
            print_table(bench, options.lengths, options.key_blocks)
        except (RuntimeError, OSError) as error:
            print(error, file=sys.stderr)
            return 1
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
