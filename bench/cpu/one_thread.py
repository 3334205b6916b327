"""How a suite's case is checked and timed: on one thread, by the least processor time."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from method import OURS
from suite import Call, Case

SAMPLE_SECONDS = 3e-3
PEER_TOLERANCE = 0.25  # A peer need not be precise, but must compute the same thing.
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # From <malloc.h>.


@dataclass
class Timing:
    """What became of a case. One that has a `failure` was not timed."""

    group: str
    name: str
    counted: bool
    goal: float
    failure: str = ""
    error: float = 0
    peers: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    first_call_seconds: dict[str, float] = field(default_factory=dict)
    compile_seconds: dict[str, float] = field(default_factory=dict)
    """For each kernel that no earlier case compiled, by its number and name."""

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=self.seconds.__getitem__)

    @property
    def speedup(self) -> float:
        return self.seconds[self.fastest_peer] / self.seconds[OURS]


@contextmanager
def one_thread() -> Iterator[None]:
    """Also keeps freed memory from now on: page faults would hide the difference in speed."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def mean_seconds(case: Case, call: Call) -> float:
    total, calls = 0.0, 0
    while total < SAMPLE_SECONDS:
        case.restore()
        began = time.process_time()
        call()
        total += time.process_time() - began
        calls += 1
    return total / calls


def check_and_time(case: Case, timing: Timing, rounds: int, alone: bool) -> None:
    calls = {OURS: case.ours} | ({} if alone else {**case.peers, **case.bystanders})
    wanted = case.answer(case.expected or next(iter(case.peers.values())))
    for name, call in calls.items():
        began = time.perf_counter()
        got = case.answer(call)
        timing.first_call_seconds[name] = time.perf_counter() - began
        error = case.error(got, wanted)
        if name == OURS:
            timing.error = error
        tolerance = case.tolerance if name == OURS else PEER_TOLERANCE
        if (name == OURS or case.peers_agree) and not error <= tolerance:
            raise ArithmeticError(f"{name} is wrong by {error:.2g}, over {tolerance:g}")
    samples = [[mean_seconds(case, call) for call in calls.values()] for _ in range(rounds)]
    timing.seconds = dict(zip(calls, map(min, zip(*samples))))
    timing.peers = [name for name in case.peers if name in calls]


def measure(group: str, case: Case, rounds: int, alone: bool) -> Timing:
    """With `alone`, only tdkit is timed, for a profiler to watch."""
    timing = Timing(group, case.name, case.counted, case.goal)
    try:
        check_and_time(case, timing, rounds, alone)
    except Exception as error:  # The other cases are still worth running.
        text = str(error).partition("Set TORCHDYNAMO")[0]
        timing.failure = f"{type(error).__name__}: {' '.join(text.split())[-400:]}"
    return timing
