"""Opens a target's real device, and prints what a report should say of it as JSON.

This is a process of its own, since a vendor's library may crash as it starts.
"""

import ctypes
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import tdkit

HIP_VERSIONS = ("hipRuntimeGetVersion", "hipDriverGetVersion")


def loaded_library(*names: str) -> str | None:
    paths = (
        line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()
    )
    return next((path for path in paths if Path(path).name.startswith(names)), None)


def text_of(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return None


def output_of(*command: str) -> str | None:
    if not shutil.which(command[0]):
        return None
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stdout + done.stderr).strip()


def describe_hip(path: str) -> dict[str, Any]:
    library, found = ctypes.CDLL(path), dict[str, Any]()
    for name in HIP_VERSIONS:
        version = ctypes.c_int()
        if hasattr(library, name) and getattr(library, name)(ctypes.byref(version)) == 0:
            found[name] = version.value
    properties = ctypes.create_string_buffer(1472)  # As in runtime/hip/api.h.
    if library.hipGetDevicePropertiesR0600(properties, 0) == 0:
        found["name"] = properties.value.decode(errors="replace")
        found["chip"] = properties.raw[1160:].split(b"\0")[0].decode(errors="replace")
    return found | {
        "amdgpu": text_of(Path("/sys/module/amdgpu/version")),
        "rocm": text_of(Path(path).parents[1] / ".info" / "version"),
    }


def describe_cann(path: str) -> dict[str, Any]:
    name_of_chip = ctypes.CDLL(path).aclrtGetSocName
    name_of_chip.restype = ctypes.c_char_p
    home = Path(path).parents[1]
    versions = [*home.glob("version.*"), *home.glob("ascend_toolkit_install.info")]
    return {
        "chip": (name_of_chip() or b"").decode(errors="replace"),
        "driver": text_of(Path("/usr/local/Ascend/driver/version.info")),
        "cann": {each.name: text_of(each) for each in versions},
        "npu-smi": output_of("npu-smi", "info"),
    }


# The names that a target's library may have, our simulator's last, and how to ask it.
VENDORS = {
    "gfx942": (("libamdhip64", "libtdkit_sim_gfx942"), describe_hip),
    "ascend910b": (("libascendcl", "libtdkit_ascend_sim"), describe_cann),
}


def probe(target: str) -> dict[str, Any]:
    try:
        device = tdkit.Device(target)
    except tdkit.Error as error:
        return {"error": str(error), "is_missing": error.status == "unavailable"}
    (vendors, simulators), describe = VENDORS[target]
    with device:
        path = loaded_library(vendors) or loaded_library(simulators)
        found = {"cores": device.concurrency, "library": path}
        found["is_simulator"] = loaded_library(simulators) is not None
        return found | (describe(path) if path else {})


if __name__ == "__main__":
    print(json.dumps(probe(sys.argv[1])))
