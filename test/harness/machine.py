"""One way to compile and run a kernel on any target, for tests that hold on all of them."""

import dataclasses
import functools
import os

import numpy as np

import tdkit
from harness.guards import Guards
from harness.hardware import DEVICE_VARIABLE

REAL_DEVICE = os.environ.get(DEVICE_VARIABLE)


def _open_real_devices():
    """Where a test asks for a simulator, it gets the device. Its arrays are mapped as before."""
    open_device = tdkit._runtime.open_device
    tdkit._runtime.open_device = lambda target, _, *rest: open_device(target, False, *rest)


if REAL_DEVICE:
    _open_real_devices()


@dataclasses.dataclass(frozen=True)
class Machine:
    """The CPU, or a device target's simulator, at one optimisation level."""

    target: str = "cpu"
    optimize: bool = True
    settings: tuple = ()  # For every kernel.

    def __str__(self):
        return self.target + ("" if self.optimize else "-O0")

    @property
    def is_simulated(self):
        """Also where a real device stands in for the simulator."""
        return self.target != "cpu"

    @property
    def copies_host_memory(self):
        """Whether a launch copies or pins each array whole, which rules out huge sparse ones."""
        return self.target in ("ascend910b", REAL_DEVICE)

    @property
    def device_flags(self):
        """As td-run takes them."""
        return ["--target", self.target] + ["--simulate"] * (self.is_simulated and not REAL_DEVICE)

    @property
    def flags(self):
        """Its optimisation level and settings, as the tools take them."""
        return ["-O0"] * (not self.optimize) + [f"--set={each}" for each in self.settings]

    def tuned(self, **settings_by_target):
        """This machine with the setting given for its target, as in `tuned(gfx942="waves=2")`."""
        if self.target not in settings_by_target:
            return self
        return dataclasses.replace(self, settings=(*self.settings, settings_by_target[self.target]))

    def compile(self, source, *settings, stage=None):
        return _compile(self, source, (*self.settings, *settings), stage)

    def load(self, source, *settings):
        return self.compile(source, *settings).load(simulate=self.is_simulated)

    def run(self, source, grid, *args, settings=()):
        self.guarded(_load(self, source, tuple(settings))[grid], *args)

    def guarded(self, launch, *args):
        """Calls `launch` on NumPy arrays, descriptors of them and numbers.

        A simulator checks every access. On the CPU it is called twice, with each array against a
        guard page at one end and then at the other, and must give the same bytes both times.
        """
        if self.is_simulated:
            launch(*args)
            return
        placements = Guards(at_end=False), Guards(at_end=True)
        for guards in placements:
            launch(*(_place(guards, arg) for arg in args))
        assert placements[0].contents() == placements[1].contents()
        placements[0].copy_back()


# Every test that takes the `machine` fixture runs on each of these.
MACHINES = [
    Machine("cpu"),
    Machine("cpu", optimize=False),
    Machine("gfx942"),
    Machine("ascend910b"),
]
if REAL_DEVICE:
    MACHINES = [Machine(REAL_DEVICE)]


@functools.cache
def _compile(machine, source, settings, stage):
    return tdkit.compile(
        source, target=machine.target, optimize=machine.optimize, stage=stage, settings=settings
    )


# Loading an Ascend kernel runs the C++ compiler, and a test's cases often share a kernel.
@functools.lru_cache(maxsize=8)
def _load(machine, source, settings):
    return machine.load(source, *settings)


def _place(guards, arg):
    if isinstance(arg, tdkit.Descriptor):
        return dataclasses.replace(arg, base=guards.place(arg.base))
    return guards.place(arg) if isinstance(arg, np.ndarray) else arg
