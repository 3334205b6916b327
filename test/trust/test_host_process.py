"""The libraries leave the process that hosts them as they found it."""

import subprocess
import sys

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
