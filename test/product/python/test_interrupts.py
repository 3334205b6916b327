"""Signals during long calls. Left alone, each of the calls that are stopped would take hours."""

import contextlib
import signal

import numpy as np
import pytest
import torch

import tdkit

COUNT = """func.func @count(%x: !td.ptr<f32>, %trips: i32) {
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %term = td.gather %x : !td.ptr<f32>
  %sum = scf.for %i = %0 to %trips step %1 iter_args(%sum = %term) -> f32 : i32 {
    %next = arith.addf %sum, %term : f32
    scf.yield %next : f32
  }
  %is_zero = arith.cmpf oeq, %sum, %term : f32
  td.assert %is_zero, "x must be 0" : i1
  return
}"""


@contextlib.contextmanager
def signalled(handler, every=0.05):
    previous = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05, every)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def interrupted():
    return signalled(signal.default_int_handler, every=0)


@pytest.fixture(scope="module", params=[None, 1, 3], ids=["PyTorch's threads", "one", "three"])
def count(request):
    with tdkit.Device(threads=request.param) as device:
        yield tdkit.Kernel(tdkit.compile(COUNT).output, device)


def test_ctrl_c_stops_a_launch_and_a_graph(count):
    x = np.zeros(1, np.float32)
    with tdkit.Graph() as graph:
        count[1 << 30](x, 100_000)
    for call in graph.run, lambda: count[1 << 30](x, 100_000):
        with pytest.raises(KeyboardInterrupt), interrupted():
            call()
    count[4](x, 1)


def test_a_handler_that_only_takes_note_stops_nothing(count):
    """The launch ends only because the handler, running in its midst, makes it fail."""
    x, calls = np.zeros(1, np.float32), []

    def take_note(*_):
        calls.append(None)
        x[0] = len(calls) >= 3

    with pytest.raises(tdkit.Error, match="x must be 0"), signalled(take_note):
        count[1 << 30](x, 100_000)


def test_ctrl_c_stops_attention():
    attention = tdkit.scaled_dot_product_attention
    q = torch.zeros(1, 1, 1 << 22, 4)
    attention(*3 * [q[:, :, :4096]])
    with pytest.raises(KeyboardInterrupt), interrupted():
        attention(q, q, q)
