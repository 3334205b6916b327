"""A host program that uses a simulator's streams and events itself, through the vendor's calls."""

import contextlib
import ctypes

import numpy as np

import tdkit
from harness.machine import Machine
from harness.stand_ins import HIP_SIMULATOR, SIMULATOR

ROWS, PITCH = 8, 1000  # Of the matrices of bytes that the kernels work on.
WIDEST = 64

_BLOCK = f"{ROWS}x{WIDEST}xi8"
_KERNEL = f"""
func.func @NAME(%from: !td.ptr<i8>, %to: !td.ptr<i8>, %width: i32) {{
  %zero = arith.constant 0 : i32
  %rows = arith.constant {ROWS} : i32
  %pitch = arith.constant {PITCH} : i64
  %one = arith.constant 1 : i64
  %source = td.make_desc %from, [%rows, %width], [%pitch, %one] : !td.desc<{_BLOCK}>
  %target = td.make_desc %to, [%rows, %width], [%pitch, %one] : !td.desc<{_BLOCK}>
  %block = td.load %source[%zero, %zero] : !td.desc<{_BLOCK}>
  td.store %target[%zero, %zero], %block : !td.desc<{_BLOCK}>
  return
}}"""


class VendorError(Exception):
    pass


class Host:
    """Each subclass spells these calls its vendor's way. `stack` releases what they make."""

    def __init__(self, stack, **options):
        self.stack = stack
        self.device = stack.enter_context(tdkit.Device(self.target, simulate=True, **options))

    def load_copy(self, name):
        """A kernel that copies a block: `launch(1, source, target, width, stream=...)`."""
        return self.load(_KERNEL.replace("NAME", name))

    def load(self, source, *settings):
        return tdkit.Kernel(Machine(self.target).compile(source, *settings).output, self.device)

    def call(self, name, *arguments):
        if result := getattr(self.library, name)(*map(ctypes.c_void_p, arguments)):
            raise VendorError(self.explain(result).decode())

    def create(self, name, *arguments, destroy=None):
        handle = ctypes.c_void_p()
        self.call(name, ctypes.addressof(handle), *arguments)
        if destroy:
            self.stack.callback(self.call, destroy, handle.value)
        return handle.value

    def matrix(self):
        return self.upload(np.zeros(ROWS * PITCH, np.uint8))

    def upload(self, array):
        """The address of a copy of `array` on the device."""
        address = self.allocate(array.nbytes)
        self.stack.callback(self.free, address)
        self.write(address, array.tobytes())
        return address

    def download(self, address, like):
        """Waits for tdkit's streams, and gives an array of the shape and type of `like`."""
        self.device.synchronize()
        return np.frombuffer(self.read(address, like.nbytes), like.dtype).reshape(like.shape)

    @contextlib.contextmanager
    def waiting(self, times):
        before = self.device.counters()["host_waits"]
        yield
        waits = self.device.counters()["host_waits"] - before
        assert waits == times, f"the host waited {waits} times, not {times}"

    def stream(self):
        """The host waits for it before it is destroyed."""
        stream = self.create_stream()
        self.stack.callback(self.synchronize, stream)
        return stream

    def write(self, address, data):
        buffer = ctypes.create_string_buffer(data, len(data))
        self.copy(address, ctypes.addressof(buffer), len(data), 1)

    def read(self, address, size):
        buffer = ctypes.create_string_buffer(size)
        self.copy(ctypes.addressof(buffer), address, size, 2)
        return buffer.raw


class HipHost(Host):
    target = "gfx942"

    def __init__(self, stack, **options):
        self.library = ctypes.CDLL(str(HIP_SIMULATOR))
        self.explain = self.library.hipGetErrorString
        self.explain.restype = ctypes.c_char_p
        super().__init__(stack, **options)

    def create_stream(self, flags=1):
        return self.create("hipStreamCreateWithFlags", flags, destroy="hipStreamDestroy")

    def capture(self, stream, work):
        """Captures `work()` in a graph, and returns a function that replays it on a stream."""
        graph = ctypes.c_void_p()
        self.call("hipStreamBeginCapture", stream, 0)
        try:
            work()
        finally:
            self.call("hipStreamEndCapture", stream, ctypes.addressof(graph))
        executable = self.create(
            "hipGraphInstantiateWithFlags", graph.value, 0, destroy="hipGraphExecDestroy"
        )
        self.call("hipGraphDestroy", graph.value)
        return lambda on: self.call("hipGraphLaunch", executable, on)

    def event(self):
        return self.create("hipEventCreateWithFlags", 2, destroy="hipEventDestroy")

    def record(self, event, stream):
        self.call("hipEventRecord", event, stream)

    def wait(self, stream, event):
        self.call("hipStreamWaitEvent", stream, event, 0)

    def synchronize(self, stream):
        self.call("hipStreamSynchronize", stream)

    def allocate(self, size):
        return self.create("hipMalloc", size)

    def free(self, address):
        self.call("hipFree", address)

    def clear(self, address, size, stream):
        self.call("hipMemsetAsync", address, 0, size, stream)

    def copy(self, target, source, size, direction):
        self.call("hipMemcpy", target, source, size, direction)


class AscendHost(Host):
    target = "ascend910b"

    def __init__(self, stack, **options):
        self.library = ctypes.CDLL(str(SIMULATOR))
        self.explain = self.library.aclGetRecentErrMsg
        self.explain.restype = ctypes.c_char_p
        super().__init__(stack, **options)

    def create_stream(self):
        return self.create("aclrtCreateStream", destroy="aclrtDestroyStream")

    def event(self):
        return self.create("aclrtCreateEventExWithFlag", 1, destroy="aclrtDestroyEvent")

    def record(self, event, stream):
        self.call("aclrtRecordEvent", event, stream)

    def wait(self, stream, event):
        self.call("aclrtStreamWaitEvent", stream, event)

    def synchronize(self, stream):
        self.call("aclrtSynchronizeStream", stream)

    def allocate(self, size):
        return self.create("aclrtMalloc", size, 0)

    def free(self, address):
        self.call("aclrtFree", address)

    def clear(self, address, size, stream):
        self.call("aclrtMemsetAsync", address, size, 0, size, stream)

    def copy(self, target, source, size, direction):
        self.call("aclrtMemcpy", target, size, source, size, direction)
