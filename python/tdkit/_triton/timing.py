"""What `triton.testing.do_bench` needs of a device whose launches finish before they return."""

import time


class Event:
    def __init__(self, enable_timing: bool = False) -> None:
        self._seconds = 0.0

    def record(self) -> None:
        self._seconds = time.perf_counter()

    def elapsed_time(self, end: "Event") -> float:
        """In milliseconds."""
        return (end._seconds - self._seconds) * 1000


def synchronize() -> None:
    """Nothing is ever pending."""
