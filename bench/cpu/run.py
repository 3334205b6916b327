"""Compares tdkit with its peers on this CPU, and writes a table, JSON and a chart."""

import argparse
import dataclasses
import importlib.metadata
import json
import platform
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import costs
import flex_races
import inductor_suite
import library_races
import liger_suite
import models
import patterns
import prefill_races
import report
import suite_report
import suite_run
import torch
import triton_races
import user_attention
import vllm_suite
from method import BUILD, CPUS, Outcome, Race, measure

RACES: dict[str, tuple[str, Callable[[], Iterator[Race]]]] = {
    "f32": ("Forward, f32", library_races.forward_f32),
    "bf16": ("Forward, bf16", partial(library_races.forward_in, torch.bfloat16)),
    "f16": ("Forward, f16", partial(library_races.forward_in, torch.float16)),
    "backward": ("Backward, f32", library_races.backward),
    "sparse": ("Windows and packed batches, counting visible work", library_races.sparse),
    "flex": ("flex_attention, f32, 4 heads of 64, 2048 tokens", flex_races.rules),
    "flex-dense": ("A dense mask, f32, 4 heads of 64, 2048 tokens", flex_races.dense),
    "decode": ("Decode, 2 x 4096 tokens", library_races.decode),
    "ir": ("Prefill from Triton IR, f32", prefill_races.descriptor_ir),
    "raising": ("Pointers against descriptors", prefill_races.raised_ir),
    "plug-in": ("A user's Triton attention against our library", prefill_races.plug_in),
    "styles": ("Other styles of Triton attention against our library", user_attention.races),
    "matmul": ("Triton matmul, f32", triton_races.matmul),
    "rows": ("Triton row kernels, 4096x4096", triton_races.rows),
    "threads": ("Two threads against one", prefill_races.scaling),
}
FIGURES: dict[str, tuple[str, Callable[[int], Iterator[costs.Figure]]]] = {
    "fma": ("The FMA loop's own scaling", costs.fma_scaling),
    "compile": ("Cold compile", costs.compile_times),
    "calls": ("A tiny call through Python", costs.tiny_calls),
    "memory": ("Memory beyond inputs and outputs", costs.memory),
    "accuracy": ("Error against float64", costs.accuracy),
}
SUITES = {
    "patterns": patterns.SUITE,
    "inductor": inductor_suite.F32,
    "inductor-bf16": inductor_suite.BF16,
    "inductor-dynamic": inductor_suite.DYNAMIC,
    "liger": liger_suite.SUITE,
    "vllm": vllm_suite.SUITE,
}


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    info = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in lines)}
    name = info.get("model name", platform.machine())
    family = f" (family {info['cpu family']})" if "cpu family" in info else ""
    return f"{name}{family}, {torch.backends.cpu.get_cpu_capability()}, {len(CPUS)} cores"


def describe_peers() -> str:
    packages = ("torch", "onnxruntime", "openvino", "numpy", "triton", "liger_kernel", "vllm")
    found = (each for name in packages for each in importlib.metadata.distributions(name=name))
    return ", ".join(f"{each.name} {each.version}" for each in found)


class Results:
    """Shows each line as it comes, and keeps the files up to date."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.lines: list[str] = []
        self.data: dict[str, object] = {"machine": describe_machine(), "peers": describe_peers()}
        self.say(f"{self.data['machine']}; {self.data['peers']}")

    def say(self, line: str) -> None:
        print(line, flush=True)
        self.lines.append(line)

    def record(self, key: str, data: object) -> None:
        self.data[key] = data
        (self.folder / "results.md").write_text("\n".join(self.lines) + "\n")
        (self.folder / "results.json").write_text(json.dumps(self.data, indent=1))


def run_races(key: str, rounds: int, results: Results) -> None:
    title, races = RACES[key]
    results.say(f"\n### {title}\n\n{report.table_head(report.COLUMNS)}")
    outcomes: list[Outcome] = []
    for race in races():
        outcomes.append(measure(race, rounds))
        results.say(report.outcome_row(outcomes[-1]))
    if len(outcomes) > 4:
        results.say(report.mean_row(outcomes))
    if key == "f32":
        heading = f"Attention in f32: {describe_machine()}"
        report.draw_chart(outcomes, heading, results.folder / "attention.svg")
    results.record(key, [dataclasses.asdict(outcome) for outcome in outcomes])


def run_figures(key: str, rounds: int, results: Results) -> None:
    title, figures = FIGURES[key]
    results.say(f"\n### {title}\n\n{report.table_head(['Case', 'Figure'])}")
    found = []
    for name, amount, unit in figures(rounds):
        found.append({"name": name, "amount": amount, "unit": unit})
        results.say(report.table_row([name, f"{amount:.2f} {unit}"]))
    results.record(key, found)


def run_models(rounds: int, results: Results) -> None:
    results.say(f"\n### {models.TITLE}\n\n{report.table_head(models.COLUMNS)}")
    found = []
    for result in models.results(rounds):
        found.append(result)
        results.say(report.table_row(models.cells(result)))
    results.record("models", found)


def run_suite(key: str, options: argparse.Namespace, results: Results) -> bool:
    """Whether every case was right and, with --strict, fast enough."""
    suite, timings = SUITES[key], []
    results.say(f"\n### {suite.title}\n\nOne thread of {describe_machine()}.\n")
    results.say(report.table_head(suite_report.COLUMNS))
    ir_folder = results.folder / "kernels" / key
    for timing in suite_run.timings(suite, options.only, options.rounds, options.alone, ir_folder):
        timings.append(timing)
        results.say(suite_report.timing_row(timing))
    results.say("\n" + "\n".join(suite_report.summary(suite, timings) or ["No case was chosen."]))
    results.record(key, [dataclasses.asdict(timing) for timing in timings])
    is_short = options.strict and suite_report.shortfalls(suite, timings)
    return bool(timings) and not is_short and not any(timing.failure for timing in timings)


def inductor_option(text: str) -> tuple[str, int]:
    key, value = text.split("=")
    return key, {"0": False, "1": True}.get(value, int(value))


def parse_options() -> argparse.Namespace:
    parts = [*RACES, *FIGURES, "models", *SUITES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)} (all)")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--out", type=Path, default=BUILD / "bench", help="folder for the results")
    suites = parser.add_argument_group(f"for {', '.join(SUITES)}")
    suites.add_argument(
        "--only",
        nargs="+",
        default=["*"],
        metavar="GROUP[:TEXT]",
        help="these groups (* is a wildcard), or their cases that have TEXT in their names",
    )
    suites.add_argument("--alone", action="store_true", help="time no peer, for a profiler's sake")
    suites.add_argument("--strict", action="store_true", help="exit with 1 if a goal is missed")
    suites.add_argument(
        "--set",
        type=inductor_option,
        action="append",
        default=[],
        metavar="KEY=NUMBER",
        help="an option for Inductor's Triton kernels, such as triton.use_tensor_descriptor=1",
    )
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in parts]:
        parser.error(f"unknown part '{unknown[0]}'; the parts are {', '.join(parts)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    options.parts = options.parts or parts
    chosen = [SUITES[part] for part in options.parts if part in SUITES]
    for choice in options.only:
        if choice != "*" and not any(suite.choose([choice]) for suite in chosen):
            groups = dict.fromkeys(group for suite in chosen for group in suite.groups)
            parser.error(
                f"unknown group in '{choice}'; these parts have {', '.join(groups) or 'none'}"
            )
    return options


def main() -> None:
    options = parse_options()
    inductor_suite.TRITON_OPTIONS.update(options.set)
    torch.set_num_threads(len(CPUS))
    results = Results(options.out)
    for part in options.parts:
        if part == "models":
            run_models(options.rounds, results)
        elif part not in SUITES:
            (run_races if part in RACES else run_figures)(part, options.rounds, results)
    # The suites come last, since they change how the process allocates memory.
    suites = [
        part for part in options.parts if part in SUITES and SUITES[part].choose(options.only)
    ]
    passed = [run_suite(part, options, results) for part in suites]
    print(f"\nThe results are in {options.out}.")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
