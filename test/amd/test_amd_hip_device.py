"""The gfx942 device's dealings with HIP, against libraries that take its place."""

import os
import subprocess
import sys

import pytest

import tdkit
from harness.paths import BUILD

SIMULATOR = BUILD / "lib" / "libtdkit_sim_gfx942.so"
OPEN = """
import tdkit
try:
    device = tdkit.Device("gfx942", ordinal={ordinal})
    print("opened", device.concurrency, device.counters())
except tdkit.Error as error:
    print(error.status, error)
"""


def open_with(folder, overrides, *, complete=True, ordinal=0):
    """Opens the real device on a libamdhip64.so that is the simulator but for `overrides`."""
    rest = ["-Wl,--no-as-needed", SIMULATOR] if complete else []
    command = ["cc", "-shared", "-fPIC", "-o", folder / "libamdhip64.so", *rest, "-xc", "-"]
    subprocess.run(command, input=overrides, text=True, check=True)
    environment = os.environ | {"LD_LIBRARY_PATH": f"{folder}:{SIMULATOR.parent}"}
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
