"""For the owner of an MI300 or an Ascend 910B: tests and times tdkit on it, and writes one file.

It runs the conformance suite, which includes the corpus, and then the target's benchmark. The file
is written whatever fails or crashes, and on Ctrl-C. The exit status is 0 if all passed, 1 if not,
and 2 if there is no device.
"""

import argparse
import collections
import datetime
import importlib.metadata
import json
import os
import platform
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from harness.hardware import stages
from harness.paths import BUILD, ROOT

FORMAT = 1
BENCHMARK_SECONDS = 2 * 3600
PACKAGES = ("numpy", "pytest", "torch", "triton")


def git(*arguments: str) -> str | None:
    try:
        return subprocess.check_output(
            ["git", "-C", ROOT, *arguments], text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def version_of(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def describe_machine() -> dict[str, Any]:
    return {
        "system": platform.platform(),
        "cpus": os.cpu_count(),
        "python": platform.python_version(),
        "packages": {package: version_of(package) for package in PACKAGES},
    }


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("target", choices=list(stages.BENCHMARKS))
    add("-o", dest="output", type=Path, help="the file; by default tdkit-TARGET-report.json")
    add("--tests", nargs="+", default=["test/numeric"], help="only these files or tests of it")
    add("--slow", action="store_true", help="also the cases that CI leaves out")
    add("--timeout", type=float, default=1800, help="seconds for one test (default: 1800)")
    add("--benchmark", default="", metavar="FLAGS", help="flags for the benchmark, as one argument")
    options = parser.parse_args()
    options.output = options.output or Path(f"tdkit-{options.target}-report.json")
    if not (BUILD / "bin" / "td-run").exists():
        parser.error(f"{BUILD} holds no build: build tdkit there, or set TDKIT_BUILD_DIR")
    if options.output.is_dir() or not os.access(options.output.parent, os.W_OK):
        parser.error(f"cannot write {options.output}")
    return options


def save(report: dict[str, Any], path: Path) -> None:
    outcomes = collections.Counter(result["outcome"] for result in report["tests"].values())
    report["summary"] = dict(outcomes)
    report["passed"] = (
        outcomes["passed"] > 0
        and set(outcomes) <= {"passed", "skipped"}
        and report["benchmark"]["ending"] == "ok"
    )
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(json.dumps(report, indent=1) + "\n")
    partial.replace(path)


def run_stages(report: dict[str, Any], options: argparse.Namespace) -> None:
    """Saves before each stage, since a driver's fault may take the whole machine down."""
    save(report, options.output)
    print("Running the conformance suite.", flush=True)
    selection = [*options.tests, *["-m", ""] * options.slow]
    stages.run_tests(options.target, selection, options.timeout, report["tests"])
    save(report, options.output)
    print("Running the benchmark.", flush=True)
    flags = shlex.split(options.benchmark)
    stages.run_benchmark(options.target, flags, BENCHMARK_SECONDS, report["benchmark"])


def print_summary(report: dict[str, Any], path: Path) -> None:
    if report["device"].get("is_simulator"):
        print("The vendor's library is tdkit's simulator, so none of this is from a device.")
    if "error" in report["device"]:
        print(report["device"]["error"])
    print(*report["benchmark"].get("output", []), sep="\n")
    counts = ", ".join(f"{count} {outcome}" for outcome, count in report["summary"].items())
    print(f"Tests: {counts or 'not run'}. Benchmark: {report['benchmark']['ending']}.")
    print(f"Please attach {path} to your report.")


def main() -> int:
    options = parse_options()
    device = stages.probe_device(options.target, timeout=300)
    if device.get("is_missing"):
        print(f"There is no {options.target} to test: {device['error']}", file=sys.stderr)
        return 2
    report: dict[str, Any] = {
        "format": FORMAT,
        "target": options.target,
        "passed": False,
        "summary": {},
        "date": datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
        "arguments": sys.argv[1:],
        "commit": git("rev-parse", "HEAD"),
        "changed_files": (git("diff", "--name-only", "HEAD") or "").splitlines(),
        "machine": describe_machine(),
        "device": device,
        "benchmark": {"ending": "not run"},
        "tests": {},
    }
    for each in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.default_int_handler)
    try:
        if "error" not in device:
            run_stages(report, options)
    except KeyboardInterrupt:
        print("Interrupted.")
    finally:
        save(report, options.output)
    print_summary(report, options.output)
    return 0 if report["passed"] else 1


if __name__ == "__main__":
    sys.exit(main())
