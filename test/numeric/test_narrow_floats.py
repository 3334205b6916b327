"""Arithmetic on f16 and bf16, which targets widen and optimisers like to narrow again."""

import ml_dtypes
import numpy as np
import pytest

import tdkit

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16}


def apply(machine, body, x, source, result):
    """Runs `body`, which makes %y of type !out from %x of type !in."""
    kernel = f"""
    !in = tensor<16x{source}>
    !out = tensor<16x{result}>
    func.func @apply(%from: !td.desc<16x{source}>, %to: !td.desc<16x{result}>) {{
      %zero = arith.constant 0 : i32
      %x = td.load %from[%zero] : !td.desc<16x{source}>
      {body}
      td.store %to[%zero], %y : !td.desc<16x{result}>
      return
    }}"""
    y = np.zeros(16, FLOATS[result])
    machine.run(kernel, 1, tdkit.Descriptor(x), tdkit.Descriptor(y))
    return y.astype(float).tolist()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("op", "function"), [("maxnumf", np.fmax), ("minnumf", np.fmin)])
def test_extremes_of_narrow_floats(machine, dtype, op, function):
    x = np.arange(-8.0, 8.0)
    body = f"%two = arith.constant dense<2.0> : !in\n%y = arith.{op} %x, %two : !in"
    assert apply(machine, body, x.astype(FLOATS[dtype]), dtype, dtype) == function(x, 2).tolist()


def test_long_sums_and_scans_of_ones_do_not_stall(machine):
    """Taken in a row and rounded each time, they would stop at 256 in bf16 and at 2048 in f16."""
    source = """
    !b = tensor<4096xbf16>
    !h = tensor<4096xf16>
    func.func @sums(%bs: !td.desc<4096xbf16>, %hs: !td.desc<4096xf16>, %total: !td.ptr<bf16>) {
      %zero = arith.constant 0 : i32
      %b = td.load %bs[%zero] : !td.desc<4096xbf16>
      %h = td.load %hs[%zero] : !td.desc<4096xf16>
      %backwards = td.scan %h axis 0 reverse : !h -> !h {
      ^bb0(%x: f16, %y: f16):
        %sum = arith.addf %x, %y : f16
        td.yield %sum : f16
      }
      // The recurrence state = gate * state + input.
      %gates, %states = td.scan %b, %b axis 0 : !b, !b -> !b, !b {
      ^bb0(%g: bf16, %x: bf16, %next_g: bf16, %next_x: bf16):
        %gate = arith.mulf %g, %next_g : bf16
        %kept = arith.mulf %x, %next_g : bf16
        %state = arith.addf %kept, %next_x : bf16
        td.yield %gate, %state : bf16, bf16
      }
      %sum, %most = td.reduce %b, %h axis 0 : !b, !h -> bf16, f16 {
      ^bb0(%x: bf16, %u: f16, %y: bf16, %v: f16):
        %both = arith.addf %x, %y : bf16
        %larger = arith.maximumf %u, %v : f16
        td.yield %both, %larger : bf16, f16
      }
      td.store %hs[%zero], %backwards : !td.desc<4096xf16>
      td.store %bs[%zero], %states : !td.desc<4096xbf16>
      td.scatter %total, %sum : !td.ptr<bf16>
      return
    }"""
    b, h = np.ones(4096, FLOATS["bf16"]), np.ones(4096, np.float16)
    total = np.zeros(1, FLOATS["bf16"])
    machine.run(source, 1, tdkit.Descriptor(b), tdkit.Descriptor(h), total)
    counts = np.arange(1.0, 4097)
    # A tree of sums may round at each of its 12 levels.
    np.testing.assert_allclose(b.astype(float), counts, rtol=12 * 2**-9)
    np.testing.assert_allclose(h.astype(float), counts[::-1], rtol=12 * 2**-12)
    assert total[0] == 4096


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("fold", ["reduce", "scan"])
def test_sums_and_scans_are_rounded_once(machine, dtype, fold):
    """Every partial sum is exact in f32, so the order of the terms cannot matter."""
    rows, columns = 16, 64
    kept = f"{rows}x{columns}x{dtype}" if fold == "scan" else f"{rows}x{dtype}"
    source = f"""
    func.func @sums(%from: !td.desc<{rows}x{columns}x{dtype}>, %to: !td.desc<{kept}>) {{
      %zero = arith.constant 0 : i32
      %x = td.load %from[%zero, %zero] : !td.desc<{rows}x{columns}x{dtype}>
      %y = td.{fold} %x axis 1 : tensor<{rows}x{columns}x{dtype}> -> tensor<{kept}> {{
      ^bb0(%a: {dtype}, %b: {dtype}):
        %sum = arith.addf %a, %b : {dtype}
        td.yield %sum : {dtype}
      }}
      td.store %to[{"%zero, %zero" if fold == "scan" else "%zero"}], %y : !td.desc<{kept}>
      return
    }}"""
    x = np.random.default_rng(0).integers(-2000, 2000, (rows, columns)).astype(FLOATS[dtype])
    sums = x.astype(np.float32).cumsum(axis=1)
    expected = (sums if fold == "scan" else sums[:, -1]).astype(FLOATS[dtype])
    y = np.zeros(expected.shape, expected.dtype)
    machine.run(source, 1, tdkit.Descriptor(x), tdkit.Descriptor(y))
    assert y.tolist() == expected.tolist()
