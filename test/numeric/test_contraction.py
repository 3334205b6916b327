"""Which products may be fused with a sum, and so go unrounded."""

import dataclasses

import numpy as np
import pytest

import tdkit

# x * x has 26 significant bits, so f32 must round it.
X = 1 + np.arange(1, 128, 2, dtype=np.float32) * np.float32(2**-13)


def run(machine, body, settings=()):
    """Runs `body`, which makes %y from %x and from %square, the rounded x * x."""
    source = f"""
    !t = tensor<64xf32>
    func.func @f(%xs: !td.desc<64xf32>, %squares: !td.desc<64xf32>, %ys: !td.desc<64xf32>) {{
      %zero = arith.constant 0 : i32
      %x = td.load %xs[%zero] : !td.desc<64xf32>
      %square = td.load %squares[%zero] : !td.desc<64xf32>
      {body}
      td.store %ys[%zero], %y : !td.desc<64xf32>
      return
    }}"""
    y = np.ones(64, np.float32)
    machine.run(source, 1, *map(tdkit.Descriptor, (X, X * X, y)), settings=settings)
    return y


ROUNDING_ERROR = """
      %product = arith.mulf %x, %x {flags} : !t
      %y = arith.subf %product, %square {flags} : !t"""


def test_a_product_with_two_users_is_rounded_for_both(machine):
    """Otherwise x - max(x) could be positive, and a softmax could overflow."""
    body = """
      %product = arith.mulf %x, %x : !t
      %largest = arith.maximumf %product, %square : !t
      %y = arith.subf %product, %largest : !t"""
    assert not run(machine, body).any()


@pytest.mark.parametrize("flags", ["", "fastmath<fast>"])
def test_nothing_is_fused_without_optimisation(machine, flags):
    unoptimised = dataclasses.replace(machine, optimize=False)
    assert not run(unoptimised, ROUNDING_ERROR.format(flags=flags)).any()


def test_the_setting_decides_where_there_is_an_fma(machine):
    optimised = dataclasses.replace(machine, optimize=True)
    body = ROUNDING_ERROR.format(flags="")
    if machine.target == "ascend910b":
        assert not run(optimised, body).any()
        return
    assert not run(optimised, body, ("contract=0",)).any()
    assert run(optimised, body).tolist() == (X.astype(float) ** 2 - X * X).tolist()
