"""Attention on the Ascend 910B: the derived schedule against one written by hand.

Heads of size 128 in f16, with as many queries as keys. Without --device every figure is the
simulator's estimate. With it, the corpus is run first and the figures are measured.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
BASELINE_WORKSPACE = 3584 << 10
MAX_CHECKED_SCORES = 1 << 24
BANDWIDTHS = ("flat", "fitted")

# The vendor's kernel on a part with 24 cube cores (hw-native-sys/pto-isa at commit 3186c38,
# kernels/python/flash_atten/README.md). At 16K it also splits the keys between programs.
PUBLISHED_MICROSECONDS = {
    1024: 21,
    2048: 38,
    4096: 105,
    8192: 239,
    16384: 1001,
    32768: 3185,
    65536: 12106,
    131072: 48062,
}


def vendors_step(length: int) -> int:
    return 512 if length >= 32768 else 256


@dataclass(frozen=True)
class Derived:
    """The corpus's descriptor kernel, as the compiler schedules it."""

    step: int
    causal: bool = False

    def source(self) -> str:
        """The only 64s in the file are the key block and one value's name."""
        path = HERE / ("causal_loop.ttir" if self.causal else "plain_loop.ttir")
        return re.sub(r"(?<![i%\d])64(?!\d)", str(self.step), path.read_text())


@dataclass(frozen=True)
class ByHand:
    step: int
    interleaves: bool = False

    def source(self) -> str:
        text = (HERE / "four_stages.cpp").read_text().replace("STEP = 256", f"STEP = {self.step}")
        return text.replace("INTERLEAVES = false", f"INTERLEAVES = {int(self.interleaves)}")


def make_inputs(queries: int, keys: int) -> list[np.ndarray]:
    rng = np.random.default_rng(keys)
    return [rng.standard_normal((rows, HEAD)).astype(np.float16) for rows in (queries, keys, keys)]


def reference(q: np.ndarray, k: np.ndarray, v: np.ndarray, causal: bool = False) -> np.ndarray:
    weights = np.exp(q.astype(np.float64) @ k.astype(np.float64).T * SCALE)
    weights = np.tril(weights) if causal else weights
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
    bandwidth: str = "flat"

    def td_run(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [self.tools / "td-run", *arguments]
        command += [] if self.on_device else ["--simulate"]
        environment = os.environ | {"TDKIT_SIM_BANDWIDTH": self.bandwidth}
        return subprocess.run(
            list(map(str, command)), capture_output=True, text=True, check=False, env=environment
        )

    def file(self, kernel: Derived | ByHand) -> Path:
        """A derived kernel's IR, or the baseline's artifact."""
        data = kernel.source().encode()
        if isinstance(kernel, ByHand):
            wrap = [str(self.tools / "wrap-pto"), "four_stages", str(BASELINE_WORKSPACE)]
            data = subprocess.check_output([*wrap, *BASELINE_SIGNATURE], input=data)
        (self.folder / "kernel").write_bytes(data)
        return self.folder / "kernel"

    def case(self, kernel: Derived | ByHand, programs: int, keys: int, heads: int) -> Path:
        """The first `programs` blocks of queries. Small cases are checked against float64."""
        q, k, v = make_inputs(programs * ROWS, keys)
        arrays = {"q": q, "k": k, "v": v, "out": np.zeros((len(q), heads, HEAD), q.dtype)}
        scalars: list[tuple[str, float]] = [("f32", SCALE)]
        if isinstance(kernel, Derived):
            arrays["starts"] = np.array([0, keys], np.int32)
            # Token and head strides. All heads have the same inputs.
            scalars += [("i32", stride) for stride in (HEAD, 0, HEAD, 0, heads * HEAD, HEAD)]
        else:
            scalars += [("i32", keys)]
        tensors: dict[str, dict[str, Any]] = {}
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)
            dtype = "i32" if name == "starts" else "f16"
            tensors[name] = {"dtype": dtype, "shape": array.shape, "file": f"{name}.npy"}
        tensors["out"]["output"] = True
        if len(q) * keys <= MAX_CHECKED_SCORES:
            causal = isinstance(kernel, Derived) and kernel.causal
            expected = reference(q, k, v, causal)[:, None].repeat(heads, axis=1)
            np.save(self.folder / "expected.npy", expected)
            # The first queries of causal attention see few keys.
            tensors["out"].update(expected="expected.npy", **tolerance(ROWS if causal else keys))
        args: list[dict[str, Any]] = [{"kind": "pointer", "tensor": name} for name in arrays]
        args += [{"kind": "scalar", "type": kind, "value": value} for kind, value in scalars]
        case = {"grid": [programs, heads, 1], "args": args, "tensors": tensors}
        (self.folder / "case.json").write_text(json.dumps(case))
        return self.folder / "case.json"

    def time(self, kernel: Derived | ByHand, programs: int, keys: int, heads: int = 1) -> str:
        settings = [TARGET, *(f"--set={each}" for each in self.settings)]
        result = self.td_run(
            self.case(kernel, programs, keys, heads),
            f"--kernel={self.file(kernel)}",
            "--time",
            *(settings if isinstance(kernel, Derived) else []),
        )
        if result.returncode != 0:
            raise RuntimeError(result.stderr.strip())
        return result.stdout

    def cycles(self, kernel: Derived | ByHand, keys: int, programs: int = 1, heads: int = 1) -> int:
        output = self.time(kernel, programs, keys, heads)
        return int(re.findall(r"simulated cycles: (\d+)", output)[0])

    def microseconds(self, kernel: Derived | ByHand, length: int) -> float:
        if not self.on_device:
            return self.cycles(kernel, length) * waves(length) / CLOCK_MHZ
        self.time(kernel, 1, length)
        output = self.time(kernel, length // ROWS, length)
        return float(re.findall(r"median (\S+) ms", output)[0]) * 1000

    def by_hand(self, step: int, length: int) -> float:
        """Microseconds, in the better of the baseline's two orders."""
        return min(self.microseconds(ByHand(step, order), length) for order in (False, True))


def run_corpus(bench: Bench) -> bool:
    failed = False
    for case in sorted((ROOT / "test" / "corpus").glob("*/case.json")):
        result = bench.td_run(case, TARGET)
        print(
            f"{case.parent.name}: {'passed' if result.returncode == 0 else result.stderr.strip()}"
        )
        failed |= result.returncode != 0
    return not failed


def print_head(caption: str, titles: Sequence[str]) -> None:
    print(f"\n{caption}:\n\n| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_baseline(bench: Bench, lengths: Sequence[int], key_blocks: Sequence[int]) -> None:
    source = "measured" if bench.on_device else f"estimated with the {bench.bandwidth} bandwidths"
    titles = ["Length", "Published", "Step", "By hand"]
    titles += [f"Derived, key block {block} (/ by hand)" for block in key_blocks]
    print_head(f"Microseconds, {source}", titles)
    for length in lengths:
        step = vendors_step(length)
        by_hand = bench.by_hand(step, length)
        derived = [bench.microseconds(Derived(block), length) for block in key_blocks]
        cells = [f"{each:.1f} ({each / by_hand:.3f})" for each in derived]
        print_row(length, PUBLISHED_MICROSECONDS.get(length, ""), step, f"{by_hand:.1f}", *cells)


def print_causal(bench: Bench, key_blocks: Sequence[int]) -> None:
    """While each program has a core of its own, a grid takes as long as its longest program."""
    titles = ["Length", "Heads", "Programs", "Key block", "Full", "Causal", "Causal / full"]
    print_head(f"Cycles of a grid, estimated with the {bench.bandwidth} bandwidths", titles)
    grids = [(length, 1, block) for length in (1024, 2048) for block in key_blocks]
    for length, heads, block in [*grids, (8192, 1, key_blocks[0]), (8192, 3, key_blocks[0])]:
        full, causal = (
            bench.cycles(Derived(block, masked), length, length // ROWS, heads)
            for masked in (False, True)
        )
        print_row(
            length, heads, heads * length // ROWS, block, full, causal, f"{causal / full:.3f}"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", action="store_true", help="use a real device")
    parser.add_argument("--no-corpus", action="store_true", help="on a device, skip the corpus")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--lengths", type=int, nargs="+", default=list(PUBLISHED_MICROSECONDS))
    parser.add_argument("--key-blocks", type=int, nargs="*", default=[64, 256, 512])
    parser.add_argument("--set", action="append", default=[], help="a compiler option, KEY=VALUE")
    parser.add_argument("--bandwidths", nargs="+", choices=BANDWIDTHS, default=BANDWIDTHS)
    parser.add_argument("--no-causal", action="store_true", help="skip the causal grids")
    options = parser.parse_args()
    if any(length <= 0 or length % vendors_step(length) for length in options.lengths):
        parser.error("the baseline takes only multiples of its step: 256, or 512 from 32768 up")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.build / "bin", Path(folder), options.device, options.set)
        try:
            passed = not options.device or options.no_corpus or run_corpus(bench)
            for bandwidth in options.bandwidths[: 1 if options.device else None]:
                print_baseline(
                    replace(bench, bandwidth=bandwidth), options.lengths, options.key_blocks
                )
            if options.key_blocks and not options.device and not options.no_causal:
                print_causal(replace(bench, bandwidth=options.bandwidths[0]), options.key_blocks)
        except (RuntimeError, OSError) as error:
            print(error, file=sys.stderr)
            return 1
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
