"""The libraries leave the process that hosts them as they found it."""

import subprocess
import sys

import numpy as np

import tdkit

SCRIPT = """
import pathlib, signal, tdkit

def dispositions():
    status = pathlib.Path("/proc/self/status").read_text().splitlines()
    # The C library takes signals 32 and 33 when the first thread starts.
    return [int(line[7:], 16) % 2**31 for line in status if line.startswith(("SigCgt", "SigIgn"))]

signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
before = dispositions()
for target in "cpu", "gfx942":
    tdkit.compile("func.func @k() { return }", target=target).load(simulate=target != "cpu")[1]()
    signal.raise_signal(signal.SIGUSR1)
print(dispositions() == before)
"""


def test_compiling_keeps_the_host_s_signal_handlers():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("handled\nhandled\nTrue\n", "")


def test_code_larger_than_a_pipe_links_without_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    table = np.arange(1 << 16, dtype="<i4")
    source = f"""func.func @k(%out: !td.desc<65536xi32>) {{
      %c0 = arith.constant 0 : i32
      %table = arith.constant dense<"0x{table.tobytes().hex()}"> : tensor<65536xi32>
      td.store %out[%c0], %table : !td.desc<65536xi32>
      return
    }}"""
    out = np.zeros_like(table)
    tdkit.compile(source).load()[1](tdkit.Descriptor(out))
    assert (out == table).all()
