"""Forks of a process that has launched kernels, and the guard pages on which other tests rely."""

import subprocess
import sys

import pytest

from harness.paths import ROOT
from numeric.test_launch_edges import COUNT_RUNS


def test_launches_work_on_both_sides_of_a_fork():
    script = f"""
import os, numpy as np, tdkit
device = tdkit.Device(threads=3)

def launch():
    runs = np.zeros(4096, np.int32)
    tdkit.Kernel(tdkit.compile({COUNT_RUNS!r}).output, device).launch(4096, runs)
    return (runs == np.arange(1, 4097)).all()

assert launch()
child = os.fork()
if child == 0:
    os._exit(0 if launch() else 1)
assert launch()
assert os.waitpid(child, 0)[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


@pytest.mark.parametrize("offset", [-1, 8])
def test_the_guard_pages_catch_a_stray_read(offset):
    script = f"""
import numpy as np
from harness.machine import Machine
source = '''
func.func @peek(%p: !td.ptr<f32>, %offset: i32) {{
  %q = td.add_ptr %p, %offset : !td.ptr<f32>, i32
  %x = td.gather %q : !td.ptr<f32>
  td.scatter %p, %x : !td.ptr<f32>
  return
}}'''
Machine().run(source, 1, np.zeros(8, np.float32), {offset})
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT / "test").returncode == -11
