"""Kernels that overwrite what they have loaded, and memory that they only read."""

import ctypes
import mmap

import numpy as np
import pytest

import tdkit
from tdkit import _buffers, _runtime


def small_integers(*shape):
    """Sums of their products are exact."""
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float32)


@pytest.mark.parametrize("destination", ["%state", "%alias"])
def test_an_update_that_needs_the_whole_tile(machine, destination):
    """The maximum keeps the tile from being shared out among cores, so each loads all of it."""
    source = f"""
    !t = tensor<16x16xf32>
    !d = !td.desc<16x16xf32>
    func.func @update(%w: !d, %state: !d, %alias: !d) {{
      %zero = arith.constant 0 : i32
      %none = arith.constant dense<0.0> : !t
      %x = td.load %w[%zero, %zero] : !d
      %old = td.load %state[%zero, %zero] : !d
      %product = td.dot %x, %x, %none : !t, !t -> !t
      %h = arith.subf %old, %product : !t
      %flat = td.reshape %h : !t -> tensor<256xf32>
      %most = td.reduce %flat axis 0 : tensor<256xf32> -> f32 {{
      ^bb0(%a: f32, %b: f32):
        %c = arith.maximumf %a, %b : f32
        td.yield %c : f32
      }}
      %mosts = td.splat %most : !t
      %new = arith.subf %h, %mosts : !t
      td.store {destination}[%zero, %zero], %new : !d
      return
    }}"""
    w, state = small_integers(16, 16), small_integers(16, 16).T.copy()
    h = state - w @ w
    machine.run(source, 1, *map(tdkit.Descriptor, (w, state, state)))
    np.testing.assert_array_equal(state, h - h.max())


def test_a_counter_beside_a_dot(machine):
    source = """
    !t = tensor<16x16xf32>
    !d = !td.desc<16x16xf32>
    func.func @count(%w: !d, %out: !d, %counter: !td.desc<3xi32>) {
      %zero = arith.constant 0 : i32
      %none = arith.constant dense<0.0> : !t
      %ones = arith.constant dense<1> : tensor<3xi32>
      %old = td.load %counter[%zero] : !td.desc<3xi32>
      %new = arith.addi %old, %ones : tensor<3xi32>
      td.store %counter[%zero], %new : !td.desc<3xi32>
      %x = td.load %w[%zero, %zero] : !d
      %product = td.dot %x, %x, %none : !t, !t -> !t
      td.store %out[%zero, %zero], %product : !d
      return
    }"""
    w, out, counter = small_integers(16, 16), np.zeros((16, 16), np.float32), np.int32([4, 5, 6])
    machine.run(source, 1, *map(tdkit.Descriptor, (w, out, counter)))
    np.testing.assert_array_equal(out, w @ w)
    assert counter.tolist() == [5, 6, 7]


def test_a_product_may_replace_its_operand(machine):
    """It is too wide to be computed at once, and its second half needs what the first replaces."""
    source = """
    !t = tensor<16x256xf32>
    func.func @apply(%from: !td.desc<16x16xf32>, %w: !td.desc<16x256xf32>, %to: !td.ptr<f32>) {
      %zero = arith.constant 0 : i32
      %rows = arith.constant 16 : i32
      %columns = arith.constant 256 : i32
      %pitch = arith.constant 256 : i64
      %one = arith.constant 1 : i64
      %none = arith.constant dense<0.0> : !t
      %x = td.load %from[%zero, %zero] : !td.desc<16x16xf32>
      %y = td.load %w[%zero, %zero] : !td.desc<16x256xf32>
      %z = td.dot %x, %y, %none : tensor<16x16xf32>, !t -> !t
      %d = td.make_desc %to, [%rows, %columns], [%pitch, %one] : !td.desc<16x256xf32>
      td.store %d[%zero, %zero], %z : !td.desc<16x256xf32>
      return
    }"""
    x, w = small_integers(16, 256), small_integers(16, 256)[::-1].copy()
    want = x[:, :16] @ w
    machine.run(source, 1, tdkit.Descriptor(x), tdkit.Descriptor(w), x)
    np.testing.assert_array_equal(x, want)


def test_an_operand_of_a_dot_may_be_updated_in_place(machine):
    source = """
    !t = tensor<16x16xf32>
    !d = !td.desc<16x16xf32>
    func.func @apply(%from: !d, %to: !d, %out: !d) {
      %zero = arith.constant 0 : i32
      %none = arith.constant dense<0.0> : !t
      %x = td.load %from[%zero, %zero] : !d
      %twice = arith.addf %x, %x : !t
      td.store %to[%zero, %zero], %twice : !d
      %z = td.dot %x, %x, %none : !t, !t -> !t
      td.store %out[%zero, %zero], %z : !d
      return
    }"""
    x, out = small_integers(16, 16), np.zeros((16, 16), np.float32)
    old = x.copy()
    machine.run(source, 1, *map(tdkit.Descriptor, (x, x, out)))
    np.testing.assert_array_equal([x, out], [2 * old, old @ old])


def test_an_input_may_be_mapped_read_only(machine, tmp_path):
    """PyTorch calls all memory writable, and so does this array, though its pages are not."""
    source = """
    func.func @twice(%from: !td.desc<16xf32>, %to: !td.desc<16xf32>) {
      %zero = arith.constant 0 : i32
      %x = td.load %from[%zero] : !td.desc<16xf32>
      %y = arith.addf %x, %x : tensor<16xf32>
      td.store %to[%zero], %y : !td.desc<16xf32>
      return
    }"""
    values, out = small_integers(16), np.zeros(16, np.float32)
    values.tofile(tmp_path / "x")
    with open(tmp_path / "x", "rb") as file:
        pages = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.float32)
    x = np.ctypeslib.as_array(pages.ctypes.data_as(ctypes.POINTER(ctypes.c_float)), (16,))
    assert x.flags.writeable
    machine.load(source).launch(1, tdkit.Descriptor(x), tdkit.Descriptor(out))
    np.testing.assert_array_equal(out, 2 * values)


def test_a_loan_of_host_memory_undoes_no_write_by_the_host(machine):
    """Another thread may write one part of a tensor while a kernel works on another."""
    x = np.zeros(3 << 19, np.int8)
    with tdkit.Device(machine.target, simulate=machine.target != "cpu") as device:
        source = """
        func.func @mark(%p: !td.ptr<i8>) {
          %one = arith.constant 1 : i8
          td.scatter %p, %one : !td.ptr<i8>
          return
        }"""
        kernel = tdkit.Kernel(machine.compile(source).output, device)
        with _buffers.mapped(device, [x], [x]) as address:
            x[[0, -3, -1]] = 7
            _runtime.launch(kernel._native, None, 1, 1, 1, address(x[-2:]))
    assert (x[0], *x[-3:], x.sum()) == (7, 7, 1, 7, 22)
