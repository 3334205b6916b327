"""How anything is timed: in turn with its peers and an FMA loop, for several rounds."""

import ctypes
import os
import statistics
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

OURS = "tdkit"
ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TDKIT_BUILD_DIR", ROOT / "build"))
CPUS = sorted(os.sched_getaffinity(0))

SETTLE_SECONDS = 0.06  # Idle thread pools spin for a while before they sleep.
SAMPLE_SECONDS = 0.1


@dataclass
class Contender:
    """`run` is what is timed. `answer` brings its result into the layout that all share."""

    run: Callable[[], Any]
    answer: Callable[[Any], torch.Tensor] = torch.as_tensor


@dataclass
class Race:
    """The same work done by us and by peers."""

    name: str
    contenders: dict[str, Contender]
    flops: float = 0
    tolerance: float = 1e-4


@dataclass
class Outcome:
    """The seconds that each contender took, and the FMA limit in FLOP/s, in each round."""

    name: str
    flops: float
    seconds: dict[str, list[float]]
    limit: list[float] = field(default_factory=list)

    @property
    def peers(self) -> list[str]:
        return [name for name in self.seconds if name != OURS]

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda name: statistics.median(self.seconds[name]))

    def speedups(self, peer: str) -> list[float]:
        return [theirs / ours for theirs, ours in zip(self.seconds[peer], self.seconds[OURS])]

    def shares_of_limit(self, name: str) -> list[float]:
        return [self.flops / time / limit for time, limit in zip(self.seconds[name], self.limit)]


def fma_limit(cpus: list[int] = CPUS) -> float:
    """FLOP/s of a loop of nothing but multiply-adds, on each of `cpus` at once."""
    loop = ctypes.CDLL(str(BUILD / "lib" / "libfma_limit.so")).fma_loop
    loop.restype, loop.argtypes = ctypes.c_double, [ctypes.c_int64]
    rates: list[float] = []
    start = threading.Barrier(len(cpus))

    def work(cpu: int) -> None:
        os.sched_setaffinity(0, {cpu})
        start.wait()
        began = time.perf_counter()
        rates.append(loop(30_000_000) / (time.perf_counter() - began))

    threads = [threading.Thread(target=work, args=(cpu,)) for cpu in cpus]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return sum(rates)


def median_seconds(run: Callable[[], Any]) -> float:
    time.sleep(SETTLE_SECONDS)
    samples: list[float] = []
    while sum(samples) < SAMPLE_SECONDS:
        began = time.perf_counter()
        run()
        samples.append(time.perf_counter() - began)
    return statistics.median(samples)


def check_agreement(race: Race) -> None:
    answers = {name: each.answer(each.run()).float() for name, each in race.contenders.items()}
    for name, answer in answers.items():
        torch.testing.assert_close(
            answers[OURS],
            answer,
            rtol=race.tolerance,
            atol=race.tolerance,
            msg=lambda text, name=name: f"{race.name}: {name} disagrees with {OURS}\n{text}",
        )


def measure(race: Race, rounds: int) -> Outcome:
    check_agreement(race)
    outcome = Outcome(race.name, race.flops, {name: [] for name in race.contenders})
    for _ in range(rounds):
        time.sleep(SETTLE_SECONDS)
        outcome.limit.append(fma_limit())
        for name, contender in race.contenders.items():
            outcome.seconds[name].append(median_seconds(contender.run))
    return outcome
