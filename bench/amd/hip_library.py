"""Runs any gfx942 code object, ours or Triton's, through HIP or the simulator that mimics it."""

import ctypes
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

BUILD = Path(os.environ.get("TDKIT_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2

Array = np.ndarray[Any, Any]
Argument = Array | np.generic  # An array is passed as a pointer to a copy on the device.


class HipError(Exception):
    """A HIP call failed. From the simulator, the text is its finding."""


@dataclass(frozen=True)
class Launch:
    """A kernel with all that it takes to run it."""

    hsaco: bytes
    name: str
    grid: tuple[int, int, int]
    threads: int
    arguments: Sequence[Argument]
    dynamic_lds_bytes: int = 0


@dataclass(frozen=True)
class Instruction:
    """What the simulator counted for one instruction, over all waves."""

    address: int
    text: str
    executions: int
    cycles: int
    conflict_cycles: int


@dataclass(frozen=True)
class Profile:
    counters: dict[str, int]
    instructions: list[Instruction]


class Hip:
    """A HIP library."""

    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.hipGetErrorString.restype = ctypes.c_char_p
        self.call("hipInit", 0)

    def call(self, name: str, *arguments: object) -> None:
        if result := getattr(self.library, name)(*arguments):
            raise HipError(self.library.hipGetErrorString(result).decode())

    def create(self, name: str, *arguments: object) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle

    def upload(self, array: Array, stack: ExitStack) -> np.uint64:
        """Copies `array` to the device now, and back when `stack` closes."""
        assert array.flags.c_contiguous
        size, host = ctypes.c_size_t(array.nbytes), array.ctypes.data_as(ctypes.c_void_p)
        address = self.create("hipMalloc", size)
        stack.callback(self.call, "hipFree", address)
        self.call("hipMemcpy", address, host, size, HOST_TO_DEVICE)
        stack.callback(self.call, "hipMemcpy", host, address, size, DEVICE_TO_HOST)
        return np.uint64(address.value or 0)

    def prepare(self, launch: Launch, stack: ExitStack) -> tuple[object, ...]:
        """The arguments of hipModuleLaunchKernel, good until `stack` closes."""
        module = self.create("hipModuleLoadData", launch.hsaco)
        stack.callback(self.call, "hipModuleUnload", module)
        function = self.create("hipModuleGetFunction", module, launch.name.encode())
        packed = b""
        for argument in launch.arguments:
            value = self.upload(argument, stack) if isinstance(argument, np.ndarray) else argument
            packed += bytes(-len(packed) % value.itemsize) + value.tobytes()
        buffer, size = ctypes.create_string_buffer(packed), ctypes.c_size_t(len(packed))
        stack.callback(lambda: (buffer, size))  # Keeps them alive: `extra` has only addresses.
        extra = (ctypes.c_void_p * 5)(1, ctypes.addressof(buffer), 2, ctypes.addressof(size), 3)
        block = (launch.threads, 1, 1)
        return (function, *launch.grid, *block, launch.dynamic_lds_bytes, None, None, extra)


class Simulator(Hip):
    def __init__(self) -> None:
        super().__init__(str(BUILD / "lib" / "libtdkit_sim_gfx942.so"))

    def run(self, launch: Launch) -> Profile:
        """Runs `launch`, whose arrays then hold what the kernel left in them."""
        with ExitStack() as stack:
            self.call("hipModuleLaunchKernel", *self.prepare(launch, stack))
            return self.profile()

    def profile(self) -> Profile:
        """The counts of the latest launch in this process, whose kernel is still loaded."""
        profile = Profile({}, [])
        pointer, text, number = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int64

        def add_counter(_: int, name: bytes, value: int) -> None:
            profile.counters[name.decode()] = value

        def add_instruction(_: int, address: int, name: bytes, *counts: int) -> None:
            profile.instructions.append(Instruction(address, name.decode(), *counts))

        counter = ctypes.CFUNCTYPE(None, pointer, text, number)
        instruction = ctypes.CFUNCTYPE(None, pointer, ctypes.c_uint32, text, *[number] * 3)
        self.library.td_sim_visit_counters(counter(add_counter), None)
        self.library.td_sim_visit_instructions(instruction(add_instruction), None)
        return profile
