"""The gfx942 device's dealings with HIP, against libraries that take its place."""

import os
import subprocess
import sys

import numpy as np
import pytest

import tdkit
from harness.paths import CORPUS
from harness.stand_ins import altered_hip

OPEN = """
import tdkit
try:
    device = tdkit.Device("gfx942", ordinal={ordinal})
    print("opened", device.concurrency, device.counters())
except tdkit.Error as error:
    print(error.status, error)
"""


def open_with(folder, overrides, *, complete=True, ordinal=0):
    environment = altered_hip(folder, overrides, complete=complete)
    script = OPEN.format(ordinal=ordinal)
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)


def test_real_device_has_no_counters(tmp_path):
    assert open_with(tmp_path, "") == "opened 304 {}\n"


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("int hipInit(unsigned flags) { return 100; }", "there is no device 0: HIP finds 0"),
        ("int hipGetDeviceCount(int *count) { return 2; }", "failed with hipErrorOutOfMemory"),
        (
            "int hipDeviceGetAttribute() { return 1; }",
            "hipDeviceGetAttribute failed with hipErrorInvalidValue",
        ),
    ],
)
def test_failure_names_its_cause(tmp_path, overrides, cause):
    output = open_with(tmp_path, overrides)
    assert output.startswith("unavailable gfx942 needs ROCm")
    assert cause in output


@pytest.mark.parametrize("function", ["hipFree", "hipStreamDestroy", "hipModuleUnload"])
def test_failed_release_is_reported_at_close(tmp_path, function):
    environment = altered_hip(tmp_path, f"int {function}() {{ return 1; }}")
    command = ["td-run", CORPUS / "vector_add/case.json", "--target", "gfx942"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 1
    assert f"{function} failed with hipErrorInvalidValue" in run.stderr


NO_BINARY = "int hipModuleLoadData() { return 209; }"
OTHER_CHIP = """
#include <string.h>
int hipGetDevicePropertiesR0600(char *properties, int ordinal) {
  return strcpy(properties + 1160, "gfx90a:sramecc+:xnack-"), 0;
}"""


@pytest.mark.parametrize(
    ("chip", "message"),
    [
        (OTHER_CHIP, "HIP device 0 is a gfx90a, not a gfx942"),
        ("", "cannot load kernel"),
        ("int hipGetDevicePropertiesR0600() { return 1; }", "cannot load kernel"),
    ],
    ids=["another chip", "gfx942", "unknown"],
)
def test_a_failed_load_blames_the_chip_only_if_it_is_another(tmp_path, chip, message):
    environment = altered_hip(tmp_path, NO_BINARY + chip)
    command = ["td-run", CORPUS / "vector_add/case.json", "--target", "gfx942"]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert message in run.stderr
    assert "hipModuleLoadData failed with hipErrorNoBinaryForGpu" in run.stderr
    assert ("not a gfx942" in run.stderr) == (chip == OTHER_CHIP)


def test_ordinal_past_the_last_device(tmp_path):
    assert "there is no device 3: HIP finds 1" in open_with(tmp_path, "", ordinal=3)


def test_library_that_lacks_a_function(tmp_path):
    assert "undefined symbol: hipGetErrorName" in open_with(tmp_path, "", complete=False)


@pytest.mark.skipif(os.path.exists("/dev/kfd"), reason="this machine has an AMD GPU")
def test_missing_device_is_never_simulated():
    with pytest.raises(
        tdkit.Error, match="needs ROCm 6 or later and an MI300, or else the simulator"
    ):
        tdkit.Device("gfx942")


def test_launch_without_simulate(hip_stand_in):
    command = ["td-run", CORPUS / "splitk_matmul" / "case.json", "--target", "gfx942"]
    run = subprocess.run(command, env=hip_stand_in, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


STORE = """
func.func @store(%out: !td.ptr<i32>, %at: i32) {
  %zero = arith.constant 0 : i32
  %ok = arith.cmpi sge, %at, %zero : i32
  td.assert %ok, "negative index" : i1
  %own = td.add_ptr %out, %at : !td.ptr<i32>, i32
  td.scatter %own, %at : !td.ptr<i32>
  return
}"""


@pytest.mark.parametrize(
    ("grid", "at", "status", "message"),
    [
        (1, 4, "device_error", r"gfx942 simulator: stray address.* offset 16 .*\(16 bytes\)"),
        (1, -1, "kernel_failed", ":5.*negative index"),
    ],
)
def test_failed_launch_leaves_the_device_usable(grid, at, status, message):
    kernel = tdkit.compile(STORE, target="gfx942", settings=["waves=4"]).load(simulate=True)
    out = np.zeros(4, np.int32)
    with pytest.raises(tdkit.Error, match=message) as raised:
        kernel[grid](out, at)
    assert raised.value.status == status
    kernel[2](out, 3)
    assert out.tolist() == [0, 0, 0, 3]
    counters = kernel.device.counters()
    assert counters["waves"] == 8
    assert counters["cycles"] > 0
