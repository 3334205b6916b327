"""The simulators under the vendors' names, so that a test takes the way to a real device."""

import ctypes.util
import os
import subprocess
import sys
from pathlib import Path

from harness.paths import BUILD

SIMULATOR = BUILD / "lib" / "libtdkit_ascend_sim.so"
HIP_SIMULATOR = BUILD / "lib" / "libtdkit_sim_gfx942.so"

# Flags that cut a device's benchmark down to what a simulator can do.
SMALL_BENCHMARK = {
    "gfx942": "--row='matmul f16' --length=64 --heads=1 --rounds=1 --repeats=1",
    "ascend910b": "--lengths 256 --key-blocks",
}

BISHENG = """#!{python}
import ctypes, json, os, pathlib, subprocess, sys
arguments = sys.argv[1:]
pathlib.Path(__file__).with_name("arguments.json").write_text(json.dumps(arguments))
source = next(pathlib.Path(each) for each in arguments if each.endswith(".cpp"))
translate = ctypes.CDLL({simulator!r}).ascend_sim_host_source
translate.restype = ctypes.c_char_p
link = arguments[arguments.index("-L"):]
command = [os.environ.get("TDKIT_CXX", "c++"), "-std=c++17", "-shared", "-fPIC", "-w", "-fwrapv"]
command += ["-ffp-contract=off", "-xc++", "-", "-xnone", *link, {simulator!r}]
sys.exit(subprocess.run(command, input=translate(source.read_bytes(), b"kernel")).returncode)
"""


def hip(folder):
    """Makes and returns a folder for LD_LIBRARY_PATH."""
    folder.mkdir()
    (folder / "libamdhip64.so").symlink_to(HIP_SIMULATOR)
    return folder


def altered_hip(folder, overrides, *, complete=True):
    """An environment in which libamdhip64.so is the simulator but for the C in `overrides`."""
    rest = ["-Wl,--no-as-needed", HIP_SIMULATOR] if complete else []
    command = ["cc", "-shared", "-fPIC", "-o", folder / "libamdhip64.so", *rest, "-xc", "-"]
    subprocess.run(command, input=overrides, text=True, check=True)
    return os.environ | {"LD_LIBRARY_PATH": f"{folder}:{HIP_SIMULATOR.parent}"}


def has_real_cann():
    return ctypes.util.find_library("ascendcl") is not None


def cann(home):
    """Makes and returns a folder for ASCEND_HOME_PATH."""
    (home / "bin").mkdir(parents=True)
    (home / "lib64").mkdir()
    library = home / "lib64" / "libascendcl.so"
    subprocess.run(
        [
            *("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", Path(__file__).with_name("fake_cann.c")),
            *("-Wl,-soname,libruntime.so", "-Wl,--no-as-needed", SIMULATOR, "-ldl"),
            *(f"-Wl,-rpath,{SIMULATOR.parent}", "-o", library),
        ],
        check=True,
    )
    library.with_name("libruntime.so").symlink_to(library)
    bisheng = home / "bin" / "bisheng"
    bisheng.write_text(BISHENG.format(python=sys.executable, simulator=str(SIMULATOR)))
    bisheng.chmod(0o755)
    return home
