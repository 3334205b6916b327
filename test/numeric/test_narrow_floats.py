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
