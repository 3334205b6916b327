"""A user of ROCm PyTorch, whose GPU tensors and streams are mocks over host memory.

test_amd_rocm_pytorch.py runs it on a HIP library that prints each launch and wait.
"""

import contextlib
import ctypes
import sys
from types import SimpleNamespace
from unittest import mock

import torch

import tdkit
from harness.streams import HipHost

HIP = ctypes.CDLL("libamdhip64.so")
POOL = []  # As in a graph's pool, no tensor is freed.


def say(text):
    print(text, flush=True)


def on_gpu(tensor):
    """Lets the simulator reach `tensor`, also during a capture."""
    relaxed = ctypes.byref(ctypes.c_int(2))
    HIP.hipThreadExchangeStreamCaptureMode(relaxed)
    HIP.hipHostRegister(ctypes.c_void_p(tensor.data_ptr()), ctypes.c_size_t(tensor.nbytes), 0)
    HIP.hipThreadExchangeStreamCaptureMode(relaxed)
    return tensor


def pretending_gpu(ordinal):
    return mock.patch.multiple(torch.Tensor, device=torch.device("cuda", ordinal), is_cpu=False)


def current(ordinal, stream):
    return mock.patch.multiple(
        torch.cuda,
        current_device=lambda: ordinal,
        current_stream=lambda place=None: SimpleNamespace(cuda_stream=stream),
    )


@contextlib.contextmanager
def allocating_on_gpu():
    new_empty = torch.Tensor.new_empty

    def allocate(*arguments, **options):
        POOL.append(tensor := new_empty(*arguments, **options))
        return on_gpu(tensor) if tensor.nbytes else tensor

    with (
        mock.patch.object(torch.version, "hip", "6.4"),
        mock.patch.object(torch.Tensor, "new_empty", allocate),
    ):
        yield


def capturing():
    return mock.patch.multiple(
        torch.cuda, is_initialized=lambda: True, is_current_stream_capturing=lambda: True
    )


def define_increment():
    import triton
    import triton.language as tl

    @triton.jit
    def increment(x, checks: tl.constexpr):
        at = x + tl.arange(0, 64)
        values = tl.load(at)
        if checks:
            tl.device_assert(values < 0, "not negative")
        tl.store(at, values + 1)

    return increment


def use_triton():
    increment = define_increment()
    tdkit.activate("gfx942")
    x = on_gpu(torch.zeros(64))
    for ordinal, stream in (0, 0), (0, 7), (1, 8), (0, 7):
        with current(ordinal, stream), pretending_gpu(ordinal):
            increment[(1,)](x, False)
    assert x.tolist() == [4] * 64
    with current(0, 7):
        for place in pretending_gpu(0), mock.patch.object(torch.Tensor, "is_cpu", True):
            try:
                with place:
                    increment[(1,)](x, True, debug=True)
            except tdkit.Error as error:
                say(error.status)


def use_deferred():
    increment, x = define_increment(), on_gpu(torch.zeros(64))
    tdkit.activate("gfx942", defer_asserts=True)
    with current(0, 0), pretending_gpu(0):
        increment[(1,)](x, True, debug=True)
        increment[(1,)](x, False)
    try:
        tdkit.synchronize()
    except tdkit.Error as error:
        say(error.status)


def use_task_graph():
    increment, tensors = define_increment(), [on_gpu(torch.zeros(64)) for _ in range(2)]
    tdkit.activate("gfx942")
    with current(1, 8), pretending_gpu(1), mock.patch.object(torch.cuda, "synchronize", say):
        with tdkit.Graph() as graph:
            for x in tensors:
                increment[(1,)](x, False)
        say("recorded")
        graph.run()
        say("ran")
    assert all(x.tolist() == [1] * 64 for x in tensors)


def use_wrapped_tensor():
    import triton

    increment, x = define_increment(), on_gpu(torch.zeros(64, dtype=torch.int32))
    tdkit.activate("gfx942")
    with current(1, 8), pretending_gpu(1), mock.patch.object(torch.cuda, "synchronize", say):
        with tdkit.Graph() as graph:
            increment[(1,)](triton.reinterpret(x, torch.float32), False)
        graph.run()
    assert x.view(torch.float32).tolist() == [1] * 64


def use_attention():
    attention = tdkit.scaled_dot_product_attention  # Imported while Tensor is still itself.
    q = on_gpu(torch.randn(1, 1, 20, 16))
    with allocating_on_gpu(), pretending_gpu(1), current(1, 8):
        out = attention(q, q, q)
        with capturing():
            try:
                attention(q, q, q, dropout_p=0.5)
            except tdkit.Error as error:
                say(error)
    torch.testing.assert_close(out, torch.nn.functional.scaled_dot_product_attention(q, q, q))


def use_graph():
    """As under `torch.cuda.graph`, on the plain simulator."""
    attention = tdkit.scaled_dot_product_attention
    reference = torch.nn.functional.scaled_dot_product_attention
    *inputs, d_out = (on_gpu(torch.zeros(1, 2, 40, 16)) for _ in range(4))
    leaves = [each.requires_grad_() for each in inputs]

    def differentiate(function):
        out = function(*leaves, is_causal=True)
        return out, *torch.autograd.grad(out, leaves, d_out)

    def step():
        with allocating_on_gpu(), pretending_gpu(0), current(0, stream), capturing():
            results.extend(differentiate(attention))

    with contextlib.ExitStack() as stack:
        host, results = HipHost(stack), []
        stream = host.stream()
        with host.waiting(0):
            replay = host.capture(stream, step)
        for _ in range(2):
            for tensor in *inputs, d_out:
                tensor.detach().normal_()
            replay(stream)
            tdkit.synchronize()
            torch.testing.assert_close(results, differentiate(reference), rtol=1e-5, atol=1e-5)
            say("replayed")


if __name__ == "__main__":
    globals()[f"use_{sys.argv[1]}"]()
    ordinal = ctypes.c_int()
    HIP.hipGetDevice(ctypes.byref(ordinal))
    say(f"done on device {ordinal.value}")
