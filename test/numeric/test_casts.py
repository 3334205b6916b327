"""Every cast between every two number types, directly and by way of f32, which optimisers fold."""

import itertools

import numpy as np
import pytest

import tdkit
from harness.differential.program import DTYPES, FLOATS, bits

VALUES = np.arange(-8, 8)  # Exact in every type.


def cast_op(source, result, is_signed):
    sign = "s" if is_signed else "u"
    if (source in FLOATS) != (result in FLOATS):
        return f"fpto{sign}i" if source in FLOATS else f"{sign}itofp"
    if bits(source) == bits(result):
        return None
    if bits(source) > bits(result):
        return "truncf" if source in FLOATS else "trunci"
    return "extf" if source in FLOATS else f"ext{sign}i"


def casting_kernel(routes, is_signed):
    """Takes %x along each route of types, to an output of its own."""
    source = routes[0][0]
    parameters = [f"%in: !td.desc<16x{source}>"]
    lines = ["%zero = arith.constant 0 : i32", f"%x = td.load %in[%zero] : !td.desc<16x{source}>"]
    for i, route in enumerate(routes):
        value = "%x"
        for step, (before, after) in enumerate(itertools.pairwise(route)):
            types = f"tensor<16x{before}> to tensor<16x{after}>"
            op = cast_op(before, after, is_signed)
            lines.append(f"%y{i}_{step} = arith.{op} {value} : {types}")
            value = f"%y{i}_{step}"
        parameters.append(f"%out{i}: !td.desc<16x{route[-1]}>")
        lines.append(f"td.store %out{i}[%zero], {value} : !td.desc<16x{route[-1]}>")
    return "\n".join([f"func.func @cast({', '.join(parameters)}) {{", *lines, "return }"])


@pytest.mark.parametrize("is_signed", [True, False], ids=["signed", "unsigned"])
@pytest.mark.parametrize("source", DTYPES)
def test_small_numbers_keep_their_value(machine, source, is_signed):
    types = [t for t in DTYPES if machine.target != "ascend910b" or t != "f64"]
    if source not in types:
        with pytest.raises(tdkit.Error, match=source):
            machine.compile(casting_kernel([(source, "f32")], is_signed))
        return
    routes = [(source, result) for result in types] + [(source, "f32", result) for result in types]
    routes = [r for r in routes if all(cast_op(a, b, is_signed) for a, b in itertools.pairwise(r))]
    values = VALUES if is_signed else np.abs(VALUES)
    arrays = [values.astype(DTYPES[source]), *(np.zeros(16, DTYPES[r[-1]]) for r in routes)]
    machine.run(casting_kernel(routes, is_signed), 1, *map(tdkit.Descriptor, arrays))
    for route, array in zip(routes, arrays[1:]):
        assert array.astype(float).tolist() == values.tolist(), route


@pytest.mark.parametrize("is_signed", [True, False], ids=["signed", "unsigned"])
@pytest.mark.parametrize(
    ("source", "exponents"), [("i32", [24, 25, 29, 30]), ("i64", [24, 39, 54, 62])]
)
def test_large_integers_are_rounded_to_bf16_once(machine, source, exponents, is_signed):
    """Each is 1 away from a tie between two bf16. Rounded to f32 first, it would become the tie."""
    values, expected = [], []
    for exponent, sign in itertools.product(exponents, [1, -1 if is_signed else 1]):
        power, ulp = 2**exponent, 2 ** (exponent - 7)
        values += [sign * (power + ulp // 2 + 1), sign * (power + 3 * ulp // 2 - 1)]
        expected += 2 * [sign * (power + ulp)]
    x, y = np.array(values, DTYPES[source]), np.zeros(16, DTYPES["bf16"])
    machine.run(casting_kernel([(source, "bf16")], is_signed), 1, *map(tdkit.Descriptor, [x, y]))
    assert y.astype(float).tolist() == expected
