"""Launches while the host captures a HIP graph, as `torch.cuda.graph` does."""

import contextlib
import ctypes

import numpy as np
import pytest
from hip_library import HOST_TO_DEVICE, HipError, Simulator

import tdkit
from harness.machine import Machine

GFX942 = Machine("gfx942")

GLOBAL, THREAD_LOCAL, RELAXED = range(3)
NON_BLOCKING = 1

ADD = """
func.func @add(%total: !td.ptr<i32>, %amount: i32) {
  CHECK
  %old = td.atomic add relaxed %total, %amount : !td.ptr<i32>
  return
}"""
PLAIN = ADD.replace("CHECK", "")
ASSERTING = ADD.replace(
    "CHECK",
    """%zero = arith.constant 0 : i32
  %ok = arith.cmpi sgt, %amount, %zero : i32
  td.assert %ok, "nothing to add" : i1""",
)


class Host:
    """A program that uses HIP itself, with a stream that tdkit has not seen yet."""

    def __init__(self, stack):
        self.hip, self.stack = Simulator(), stack
        self.stream = self.hip.create("hipStreamCreateWithFlags", NON_BLOCKING)
        stack.callback(self.hip.call, "hipStreamDestroy", self.stream)
        self.device = stack.enter_context(tdkit.Device("gfx942", simulate=True))

    def load(self, source):
        return tdkit.Kernel(GFX942.compile(source, "waves=1").output, self.device)

    def share(self, array):
        """The address of `array` on the device."""
        address = ctypes.c_void_p(array.ctypes.data)
        self.hip.call("hipHostRegister", address, ctypes.c_size_t(array.nbytes), 0)
        self.stack.callback(self.hip.call, "hipHostUnregister", address)
        return address.value

    @contextlib.contextmanager
    def capture(self, mode=GLOBAL):
        self.hip.call("hipStreamBeginCapture", self.stream, mode)
        graph = ctypes.c_void_p()
        try:
            yield self.stream.value
        finally:
            self.hip.call("hipStreamEndCapture", self.stream, ctypes.byref(graph))
        self.graph = self.hip.create("hipGraphInstantiateWithFlags", graph, ctypes.c_uint64(0))
        self.stack.callback(self.hip.call, "hipGraphExecDestroy", self.graph)
        self.hip.call("hipGraphDestroy", graph)

    def replay(self):
        self.hip.call("hipGraphLaunch", self.graph, self.stream)


@pytest.fixture
def host():
    with contextlib.ExitStack() as stack:
        yield Host(stack)


@pytest.mark.parametrize("mode", [GLOBAL, THREAD_LOCAL, RELAXED])
def test_the_first_launch_on_a_stream_can_be_captured(host, mode):
    total = np.zeros(1, "i4")
    address = host.share(total)
    with host.capture(mode) as stream:
        kernel = host.load(PLAIN)
        kernel.launch(3, address, 1, stream=stream)
        kernel.launch(1, address, 100, stream=stream)
    assert total == 0
    host.replay()
    host.replay()
    assert total == 206


def test_every_part_of_a_large_grid_is_captured(host):
    kernel, total = host.load(PLAIN), np.zeros(1, "i4")
    address = host.share(total)
    with host.capture() as stream:
        kernel.launch((1, 65537), address, 1, stream=stream)
    host.replay()
    assert total == 65537


def test_a_launch_that_must_wait_is_refused_and_the_capture_goes_on(host):
    plain, asserting, total = host.load(PLAIN), host.load(ASSERTING), np.zeros(1, "i4")
    address = host.share(total)
    with host.capture() as stream:
        with pytest.raises(tdkit.Error, match=r":5: .*captured.*nothing to add") as raised:
            asserting.launch(1, address, 10, stream=stream)
        assert raised.value.status == "unsupported"
        with pytest.raises(tdkit.Error, match="being captured"):
            plain.launch(1, np.zeros(1, "i4"), 10, stream=stream)  # In host memory.
        plain.launch(1, address, 1, stream=stream)
    host.replay()
    assert total == 1


def test_work_on_another_stream_leaves_a_capture_intact(host):
    total = np.zeros(1, "i4")
    with host.capture():
        with tdkit.Device("gfx942", simulate=True) as device:
            tdkit.Kernel(GFX942.compile(ASSERTING, "waves=1").output, device)[2](total, 4)
        assert total == 8


FORBIDDEN = {
    "hipMalloc": lambda host, _: (ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(4)),
    "hipFree": lambda host, at: (at,),
    "hipMemcpy": lambda host, at: (at, bytes(4), ctypes.c_size_t(4), HOST_TO_DEVICE),
    "hipHostRegister": lambda host, at: (at, ctypes.c_size_t(4), 0),
    "hipStreamSynchronize": lambda host, _: (host.stream,),
    "hipDeviceSynchronize": lambda host, _: (),
}


@pytest.mark.parametrize("call", FORBIDDEN)
def test_the_simulator_lets_a_forbidden_call_spoil_the_capture(host, call):
    kernel = host.load(PLAIN)
    memory = host.hip.create("hipMalloc", ctypes.c_size_t(4))
    host.stack.callback(host.hip.call, "hipFree", memory)
    host.hip.call("hipStreamBeginCapture", host.stream, GLOBAL)
    kernel.launch(1, memory.value, 1, stream=host.stream.value)  # It restores the thread's mode.
    with pytest.raises(HipError, match=f"{call} is not allowed"):
        host.hip.call(call, *FORBIDDEN[call](host, memory))
    with pytest.raises(HipError, match="an earlier call invalidated"):
        host.hip.call("hipStreamEndCapture", host.stream, ctypes.byref(ctypes.c_void_p()))


def test_the_simulator_reports_the_replay_of_an_unloaded_kernel(host):
    with host.capture() as stream:
        host.load(PLAIN).launch(1, 0, 1, stream=stream)
    with pytest.raises(HipError, match="has been unloaded"):
        host.replay()
