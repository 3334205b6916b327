"""The stages of a report. Each runs in child processes, and survives their crashes."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.hardware import DEVICE_VARIABLE
from harness.paths import BUILD, ROOT

# Tests that fail with none passing between them, each costing a new process, before we give up.
MOST_RESTARTS_IN_A_ROW = 20
KEPT_OUTPUT = 20_000  # Characters, of a crash or a failure.

BENCHMARKS = {
    "gfx942": ["bench/amd/on_device.py", "--no-corpus"],
    "ascend910b": ["bench/ascend/attention.py", "--device", "--no-corpus", f"--build={BUILD}"],
}


@dataclass
class Run:
    ending: str = "interrupted"  # "ok", or how else it ended.
    output: str = ""


def run_python(run: Run, arguments: Sequence[object], timeout: float | None, **env: str) -> None:
    """Fills in `run`, also when interrupted. Nothing that the child has started outlives it."""
    paths = [BUILD / "python", ROOT / "test", os.environ.get("PYTHONPATH")]
    env |= {"PYTHONPATH": os.pathsep.join(str(each) for each in paths if each)}
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        child = subprocess.Popen(
            [sys.executable, "-u", *map(str, arguments)],
            cwd=ROOT,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = child.wait(timeout)
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            run.ending = "ok" if status == 0 else str(cause)
        except subprocess.TimeoutExpired:
            run.ending = "timed out"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            output.seek(0)
            run.output = output.read()


def probe_device(target: str, timeout: float) -> dict[str, Any]:
    run = Run()
    run_python(run, ["-m", "harness.hardware.probe", target], timeout)
    for line in reversed(run.output.splitlines()):  # A vendor's library may print too.
        if line.startswith('{"') and run.ending == "ok":
            return dict(json.loads(line))
    return {"error": f"opening the device ended with {run.ending}:\n{run.output[-KEPT_OUTPUT:]}"}


def entries_in(journal: Path) -> list[dict[str, Any]]:
    """See journal.py for their forms."""
    return list(map(json.loads, journal.read_text().splitlines())) if journal.exists() else []


def read_journal(path: Path, run: Run, results: dict[str, Any]) -> None:
    """Brings `results` up to date after a run, which has cut short any test that it left open."""
    for entry in entries_in(path):
        for name in entry.get("selected", []):
            results.setdefault(name, {"outcome": "not run"})
        if "outcome" in entry:
            results[entry.pop("name")] = entry | {"output": entry["output"][-KEPT_OUTPUT:]}
        elif "name" in entry and results[entry["name"]]["outcome"] == "not run":
            outcome = "interrupted" if run.ending == "interrupted" else "crashed"
            output = f"{run.ending}\n{run.output[-KEPT_OUTPUT:]}"
            results[entry["name"]] = {"outcome": outcome, "output": output}


def count(results: dict[str, Any], outcome: str) -> int:
    return sum(result["outcome"] == outcome for result in results.values())


def run_tests(
    target: str, selection: Sequence[str], timeout: float, results: dict[str, Any]
) -> None:
    """Fills in `results`, by the tests' names. After a crash it goes on in a new process."""
    with tempfile.TemporaryDirectory() as folder:
        journal, restarts = Path(folder) / "journal", 0
        arguments = ["-m", "pytest", "-p", "harness.hardware.journal", f"--journal={journal}"]
        arguments += [f"--journal-timeout={timeout}", "--continue-on-collection-errors"]
        # Output must not be held back, or a crash would lose the vendor's last words.
        arguments += ["--capture=sys", "-p", "no:cacheprovider", "--tb=short", *selection]
        while restarts < MOST_RESTARTS_IN_A_ROW:
            run, passed, left = Run(), count(results, "passed"), count(results, "not run")
            try:
                run_python(run, arguments, None, **{DEVICE_VARIABLE: target})
            finally:
                read_journal(journal, run, results)
            if not results:
                output = f"no test ran: {run.ending}\n{run.output[-KEPT_OUTPUT:]}"
                results["pytest"] = {"outcome": "failed", "output": output}
            if count(results, "not run") in (0, left):
                return
            restarts = 0 if count(results, "passed") > passed else restarts + 1


def run_benchmark(target: str, flags: Sequence[str], timeout: float, into: dict[str, Any]) -> None:
    run = Run()
    into["command"] = [*BENCHMARKS[target], *flags]
    try:
        run_python(run, into["command"], timeout)
    finally:
        into.update(ending=run.ending, output=run.output.splitlines())
