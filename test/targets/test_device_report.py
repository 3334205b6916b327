"""The command for the owner of a device, with the simulators under the vendors' names."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from harness import stand_ins
from harness.paths import ROOT

COMMAND = [sys.executable, ROOT / "test" / "device_report.py"]
TARGETS = ["gfx942", "ascend910b"]

# Takes the place of the launch, to do as the kernel's name says. Other kernels are launched.
FAULTY_HIP = """
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int hipModuleGetFunction(void **function, void *module, const char *name) {
  static int is_broken;
  if (!strcmp(name, "aborts")) fputs("Memory access fault by GPU", stderr), abort();
  if (!strcmp(name, "hangs")) fclose(fopen(getenv("HANGS"), "w")), pause();
  if ((is_broken |= !strcmp(name, "faults"))) return 719;
  return ((int (*)())dlsym((void *)-1, "hipModuleGetFunction"))(function, module, name);
}"""
FAULTY_TESTS = """
import pytest
from harness.machine import MACHINES

@pytest.mark.parametrize("name", NAMES)
def test_kernel(name):
    (machine,) = MACHINES
    machine.run(f"func.func @{name}() {{ return }}", 1)
    assert name != "is_wrong"
"""


def device_environment(target, folder):
    if target == "gfx942":
        return os.environ | {"LD_LIBRARY_PATH": str(stand_ins.hip(folder / "hip"))}
    if stand_ins.has_real_cann():
        pytest.skip("the real AscendCL would be loaded")
    return os.environ | {"ASCEND_HOME_PATH": str(stand_ins.cann(folder / "cann"))}


def report_on(target, folder, environment, *flags):
    run = subprocess.run(
        [*COMMAND, target, *flags], cwd=folder, env=environment, capture_output=True, text=True
    )
    report = json.loads((folder / f"tdkit-{target}-report.json").read_text())
    assert run.returncode == (0 if report["passed"] else 1), run.stdout + run.stderr
    return report


def faulty_device(folder, names):
    tests = folder / "test_faulty.py"
    tests.write_text(FAULTY_TESTS.replace("NAMES", repr(names)))
    environment = stand_ins.altered_hip(folder, FAULTY_HIP) | {"HANGS": str(folder / "hangs")}
    return environment, ["--tests", str(tests)]


@pytest.mark.parametrize("target", TARGETS)
def test_without_a_device_it_says_so(target, tmp_path):
    if os.path.exists("/dev/kfd") or stand_ins.has_real_cann():
        pytest.skip("this machine has a device")
    run = subprocess.run([*COMMAND, target], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 2
    assert run.stderr.startswith(f"There is no {target} to test: {target} needs ")
    assert not list(tmp_path.iterdir())


def test_every_kind_of_failure_is_in_the_file_and_the_rest_still_run(tmp_path):
    outcomes = {"first": "passed", "aborts": "crashed", "is_wrong": "failed", "faults": "failed"}
    outcomes |= {"follows": "passed", "hangs": "crashed", "last": "passed"}
    environment, tests = faulty_device(tmp_path, list(outcomes))
    report = report_on("gfx942", tmp_path, environment, *tests, "--timeout=3", "--benchmark=--row")
    results = dict(zip(outcomes, report["tests"].values(), strict=True))
    assert {name: result["outcome"] for name, result in results.items()} == outcomes
    assert "Memory access fault by GPU" in results["aborts"]["output"]
    assert "hipModuleGetFunction failed" in results["faults"]["output"]
    assert "Timeout" in results["hangs"]["output"]
    assert report["summary"] == {"passed": 3, "crashed": 2, "failed": 2}
    assert report["benchmark"]["ending"] == "exit status 2"
    assert report["device"]["chip"].startswith("gfx942")
    assert report["device"]["is_simulator"]
    assert not report["passed"]


def test_an_interrupted_run_still_writes_its_file(tmp_path):
    environment, tests = faulty_device(tmp_path, ["first", "hangs", "last"])
    with subprocess.Popen([*COMMAND, "gfx942", *tests], cwd=tmp_path, env=environment) as command:
        while not (tmp_path / "hangs").exists() and command.poll() is None:
            time.sleep(0.05)
        command.send_signal(signal.SIGTERM)
    assert command.returncode == 1
    report = json.loads((tmp_path / "tdkit-gfx942-report.json").read_text())
    assert report["summary"] == {"passed": 1, "interrupted": 1, "not run": 1}


def test_a_library_that_crashes_as_it_starts_is_reported(tmp_path):
    environment = stand_ins.altered_hip(tmp_path, "int hipInit(void) { __builtin_abort(); }")
    report = report_on("gfx942", tmp_path, environment)
    assert "opening the device ended with Aborted" in report["device"]["error"]
    assert not report["passed"]


# One test for each way in which the suite launches: td-run, a Kernel, another process, Triton.
WAYS = [
    "test_corpus.py::test_case_passes[gfx942-vector_add]",
    "test_descriptor_edges.py::test_a_negative_stride[gfx942]",
    "test_random_kernels.py::test_fault_stays_fixed[gfx942-an update in place races]",
    "test_language.py::test_a_while_loop_swaps_its_tiles[gfx942]",
]


@pytest.mark.triton
def test_the_suite_reaches_the_vendors_library_and_not_the_simulator(tmp_path):
    environment = stand_ins.altered_hip(tmp_path, "int hipModuleLaunchKernel() { return 2; }")
    tests = [f"test/numeric/{each}" for each in WAYS]
    report = report_on("gfx942", tmp_path, environment, "--benchmark=-h", "--tests", *tests)
    assert report["summary"] == {"failed": len(WAYS)}
    assert all("hipErrorOutOfMemory" in each["output"] for each in report["tests"].values())


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_the_whole_suite_passes(target, tmp_path):
    benchmark = f"--benchmark={stand_ins.SMALL_BENCHMARK[target]}"
    report = report_on(target, tmp_path, device_environment(target, tmp_path), benchmark)
    failed = {name: each for name, each in report["tests"].items() if each["outcome"] != "passed"}
    assert report["passed"], (failed, report["benchmark"])
    assert report["summary"]["passed"] > 300
