"""The commands that pip installs. Each hands its process over to the native tool of its name."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores these signals, and the tool would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def td_compile() -> NoReturn:
    _become("td-compile")


def td_run() -> NoReturn:
    _become("td-run")


def td_tune() -> NoReturn:
    _become("td-tune")
