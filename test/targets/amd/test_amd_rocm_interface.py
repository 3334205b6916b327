"""Our declarations of HIP against its own header, which Triton ships, and against its library.

That is looked for in ROCM_PATH or /opt/rocm. Otherwise a slow test installs it with micromamba.
"""

import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.paths import ROOT

LIBRARY = Path(os.environ.get("ROCM_PATH", "/opt/rocm"), "lib", "libamdhip64.so")
# What the runtime calls, and what the simulator offers its hosts besides, such as capture.
SIMULATOR = (ROOT / "sim" / "amd" / "hip.c").read_text()
API = (ROOT / "runtime" / "hip" / "api.h").read_text()
API += re.search(r"#define HOST_FUNCTIONS.*?\n\n", SIMULATOR, re.DOTALL)[0]
FUNCTIONS = re.findall(r"X\([^,]+, (hip\w+),", API)

CONSTANTS = {
    "HIP_SUCCESS": "hipSuccess",
    "HIP_INVALID_VALUE": "hipErrorInvalidValue",
    "HIP_OUT_OF_MEMORY": "hipErrorOutOfMemory",
    "HIP_NO_DEVICE": "hipErrorNoDevice",
    "HIP_INVALID_DEVICE": "hipErrorInvalidDevice",
    "HIP_NO_BINARY_FOR_GPU": "hipErrorNoBinaryForGpu",
    "HIP_INVALID_HANDLE": "hipErrorInvalidHandle",
    "HIP_ILLEGAL_STATE": "hipErrorIllegalState",
    "HIP_NOT_FOUND": "hipErrorNotFound",
    "HIP_LAUNCH_FAILURE": "hipErrorLaunchFailure",
    "HIP_COOPERATIVE_TOO_LARGE": "hipErrorCooperativeLaunchTooLarge",
    "HIP_CAPTURE_UNSUPPORTED": "hipErrorStreamCaptureUnsupported",
    "HIP_CAPTURE_WAS_INVALIDATED": "hipErrorStreamCaptureInvalidated",
    "HIP_CAPTURE_MERGE": "hipErrorStreamCaptureMerge",
    "HIP_CAPTURE_UNMATCHED": "hipErrorStreamCaptureUnmatched",
    "HIP_CAPTURE_UNJOINED": "hipErrorStreamCaptureUnjoined",
    "HIP_CAPTURE_IMPLICIT": "hipErrorStreamCaptureImplicit",
    "HIP_CAPTURE_WRONG_THREAD": "hipErrorStreamCaptureWrongThread",
    "HIP_CAPTURE_NONE": "hipStreamCaptureStatusNone",
    "HIP_CAPTURE_ACTIVE": "hipStreamCaptureStatusActive",
    "HIP_CAPTURE_INVALIDATED": "hipStreamCaptureStatusInvalidated",
    "HIP_CAPTURE_GLOBAL": "hipStreamCaptureModeGlobal",
    "HIP_CAPTURE_THREAD_LOCAL": "hipStreamCaptureModeThreadLocal",
    "HIP_CAPTURE_RELAXED": "hipStreamCaptureModeRelaxed",
    "HIP_HOST_TO_DEVICE": "hipMemcpyHostToDevice",
    "HIP_DEVICE_TO_HOST": "hipMemcpyDeviceToHost",
    "HIP_HOST_REGISTER_MAPPED": "hipHostRegisterMapped",
    "HIP_STREAM_NON_BLOCKING": "hipStreamNonBlocking",
    "HIP_EVENT_DISABLE_TIMING": "hipEventDisableTiming",
    "HIP_ATTRIBUTE_COMPUTE_UNITS": "hipDeviceAttributeMultiprocessorCount",
    "HIP_LAUNCH_BUFFER": "HIP_LAUNCH_PARAM_BUFFER_POINTER",
    "HIP_LAUNCH_BUFFER_SIZE": "HIP_LAUNCH_PARAM_BUFFER_SIZE",
    "HIP_LAUNCH_END": "HIP_LAUNCH_PARAM_END",
    "sizeof(hip_properties_t)": "sizeof(hipDeviceProp_tR0600)",
    "offsetof(hip_properties_t, chip)": "offsetof(hipDeviceProp_tR0600, gcnArchName)",
}

# Prints each difference. Our handles are void pointers, and our enums are ints.
COMPARISON = """
#include <hip/hip_runtime_api.h>
#include <cstdio>
#include <string>
#include <type_traits>
#define _Alignas alignas
#define HIP_SUCCESS OUR_SUCCESS  // The header has this name too.
API

template <class T> std::string passed_as() {
  if constexpr (std::is_pointer_v<T>) return "pointer ";
  else return std::to_string(sizeof(T)) + " bytes ";
}
template <class R, class... Parameters> std::string form(R (*)(Parameters...)) {
  return (passed_as<R>() + ... + passed_as<Parameters>());
}
#define FUNCTION(result, name, ...) \\
  if (form((result (*)(__VA_ARGS__))0) != form((decltype(&name))0)) std::puts(#name);
#define CONSTANT(ours, theirs) if ((long)(ours) != (long)(theirs)) std::puts(#ours);
int main() { HIP_FUNCTIONS(FUNCTION) HOST_FUNCTIONS(FUNCTION) CONSTANTS }
"""


def differences(api, folder):
    headers = Path(importlib.util.find_spec("triton").origin).parent / "backends/amd/include"
    constants = " ".join(f"CONSTANT({ours}, {theirs})" for ours, theirs in CONSTANTS.items())
    source = COMPARISON.replace("CONSTANTS", constants).replace("\nAPI\n", f"\n{api}\n")
    command = ["c++", "-std=c++17", "-D__HIP_PLATFORM_AMD__", "-D__HIP_DISABLE_CPP_FUNCTIONS__"]
    command += [f"-I{headers}", f"-I{ROOT}/include", "-o", folder / "compare", "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return subprocess.check_output(folder / "compare", text=True).split()


def test_every_constant_is_compared():
    declared = set(re.findall(r"\bHIP_\w+", API)) - {"HIP_FUNCTIONS", "HIP_SIMULATOR_FUNCTIONS"}
    assert declared - CONSTANTS.keys() == set()


def test_constants_and_signatures_are_those_of_the_header(tmp_path):
    assert differences(API, tmp_path) == []


def test_a_difference_would_show(tmp_path):
    wrong = API.replace("TIMING = 2", "TIMING = 1")
    wrong = wrong.replace("int threads, size_t", "int threads, int")
    wrong = wrong.replace("void *stream, int mode", "void *stream, long mode")
    assert differences(wrong, tmp_path) == [
        "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor",
        "hipStreamBeginCapture",
        "HIP_EVENT_DISABLE_TIMING",
    ]


def installed_library(folder):
    if LIBRARY.exists():
        return LIBRARY
    if not shutil.which("micromamba"):
        pytest.skip("there is neither HIP nor micromamba")
    install = ["micromamba", "create", "--yes", "--no-deps", "--channel=conda-forge"]
    subprocess.run([*install, "--prefix", folder, "hip-runtime-amd"], check=True)
    return folder / "lib" / LIBRARY.name


@pytest.mark.slow
def test_the_library_has_every_function(tmp_path):
    symbols = subprocess.check_output(["nm", "-D", installed_library(tmp_path / "hip")], text=True)
    assert {"hipEventRecord", "hipStreamBeginCapture"} < set(FUNCTIONS)
    assert set(FUNCTIONS) - set(re.findall(r" T (\w+)", symbols)) == set()
