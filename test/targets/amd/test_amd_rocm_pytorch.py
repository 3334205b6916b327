"""What reaches HIP when tensors are ROCm PyTorch's: which device, which stream, and which waits."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness.stand_ins import altered_hip

# Two devices and any stream, in front of the simulator. Streams that tdkit creates are number 99.
REPORTING_HIP = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

static int device, is_launching;

int hipGetDeviceCount(int *count) { return *count = 2, 0; }
int hipGetDevice(int *ordinal) { return *ordinal = device, 0; }
int hipSetDevice(int ordinal) { return device = ordinal, 0; }
int hipDeviceGetAttribute(int *value, int attribute, int ordinal) { return *value = 1, 0; }
int hipStreamCreateWithFlags(long *stream, unsigned flags) { return *stream = 99, 0; }
int hipStreamDestroy(long stream) { return 0; }

int hipStreamSynchronize(long stream) {
  if (!is_launching) dprintf(1, "wait %d:%ld\n", device, stream);
  return 0;
}

typedef unsigned u;
int hipModuleLaunchKernel(void *f, u x, u y, u z, u i, u j, u k, u lds, long stream,
                          void *p, void *e) {
  __typeof__(hipModuleLaunchKernel) *simulate = dlsym(RTLD_NEXT, "hipModuleLaunchKernel");
  dprintf(1, "launch %d:%ld\n", device, stream);
  is_launching = 1;
  int result = simulate(f, x, y, z, i, j, k, lds, 0, p, e);
  return is_launching = 0, result;
}
"""


def events_of(use, folder, overrides=REPORTING_HIP):
    environment = altered_hip(folder, overrides) | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "TRITON_CACHE_DIR": str(folder),
        "TDKIT_CACHE_DIR": str(folder),
    }
    command = [sys.executable, Path(__file__).with_name("rocm_user.py"), use]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    return lines[: lines.index("done on device 0")]


@pytest.mark.triton
def test_triton_launches_are_queued_on_the_current_stream(tmp_path):
    assert events_of("triton", tmp_path) == [
        *("launch 0:0", "launch 0:7", "launch 1:8", "launch 0:7"),
        *("launch 0:7", "wait 0:7", "kernel_failed"),  # Only an assert makes the host wait.
        "invalid_argument",  # A tensor on the CPU.
    ]


@pytest.mark.triton
def test_triton_can_defer_asserts(tmp_path):
    events = events_of("deferred", tmp_path)
    assert events == ["launch 0:0", "launch 0:0", "wait 0:0", "kernel_failed"]


@pytest.mark.triton
def test_a_task_graph_follows_pytorch_s_work_on_streams_of_its_own(tmp_path):
    assert events_of("task_graph", tmp_path) == [
        *("recorded", "cuda:1"),  # The device that PyTorch is asked to synchronize.
        *("launch 1:99", "launch 1:99", "wait 1:99", "wait 1:99"),  # Any new stream is 99 here.
        *("ran", "wait 1:99", "wait 1:99"),  # The graph's streams are destroyed.
    ]


@pytest.mark.triton
def test_a_task_graph_knows_that_a_reinterpreted_tensor_is_on_the_gpu(tmp_path):
    assert events_of("wrapped_tensor", tmp_path)[:2] == ["cuda:1", "launch 1:99"]


def test_attention_and_its_gradients_replay_from_a_graph(tmp_path):
    assert events_of("graph", tmp_path, overrides="") == ["replayed"] * 2


def test_attention_is_queued_on_the_current_stream(tmp_path):
    assert events_of("attention", tmp_path) == [
        "launch 1:8",
        "dropout cannot be captured in a graph: every replay would drop the same weights",
    ]
