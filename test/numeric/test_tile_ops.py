"""Each op on tiles of any size: every element is counted once, and lands in its place.

On gfx942 the cases also vary the number of waves, which decides how a tile is spread over threads.
"""

import numpy as np
import pytest

from harness.kernels import BF16, check, dot, element, small_integers, tensor

pytestmark = pytest.mark.sampled(5, "ascend910b")

NO_F64 = pytest.mark.refused(ascend910b="has no f64")
ONLY_I8 = pytest.mark.refused(ascend910b="the only integer dot")


@pytest.mark.parametrize(
    ("batch", "m", "n", "k", "operand", "total", "waves"),
    [
        ((), 64, 64, 32, "f2", "f4", 4),
        ((), 80, 48, 80, BF16, "f4", 4),
        ((), 96, 80, 24, "f2", "f2", 2),
        ((), 1, 1, 1, "f2", "f4", 4),
        ((), 33, 35, 3, "f2", "f4", 1),
        ((), 5, 7, 9, "f4", "f4", 8),
        ((), 64, 32, 7, "f4", "f4", 2),
        ((), 16, 16, 16, "i1", "i4", 1),
        ((), 32, 40, 48, "i1", "i4", 1),
        pytest.param((), 12, 20, 6, "f8", "f8", 2, marks=NO_F64),
        pytest.param((), 2, 2, 260, "f8", "f8", 1, marks=NO_F64),  # Spills on gfx942.
        pytest.param((), 16, 16, 5, "i2", "i4", 16, marks=ONLY_I8),
        ((3,), 16, 24, 16, "f2", "f4", 4),
    ],
)
def test_dot(machine, batch, m, n, k, operand, total, waves):
    a = small_integers((*batch, m, k), operand, 1)
    b = small_integers((*batch, k, n), operand, 2)
    c = small_integers((*batch, m, n), total, 3)
    want = (a.astype("f8") @ b.astype("f8") + c).astype(total)
    body = dot("d", "a", "b", "c", (a, b, c))
    check(machine.tuned(gfx942=f"waves={waves}"), body, {"a": a, "b": b, "c": c}, {"d": want})


def test_an_infinity_meets_no_padding_of_a_short_sum(machine):
    a, b, c = np.full((16, 3), np.inf, "f2"), np.ones((3, 16), "f2"), np.zeros((16, 16), "f4")
    check(machine, dot("d", "a", "b", "c", (a, b, c)), {"a": a, "b": b, "c": c}, {"d": c + np.inf})


@pytest.mark.parametrize(
    ("m", "keys", "size", "dtype", "waves"),
    [(128, 40, 80, "f2", 4), (16, 20, 64, "f2", 4), (64, 3, 16, "f2", 2), (40, 24, 12, "f4", 1)],
)
def test_chained_dots(machine, m, keys, size, dtype, waves):
    q, v = small_integers((m, size), dtype, 1), small_integers((keys, size), dtype, 2)
    k = small_integers((keys, size), dtype, 3).T
    s, o = np.zeros((m, keys), "f4"), np.zeros((m, size), "f4")
    p = (q.astype("f4") @ k.astype("f4")).astype(dtype)
    cast = "arith.truncf" if dtype == "f2" else "arith.bitcast"
    body = f"""
        {dot("scores", "q", "k", "s", (q, k, s))}
        %p = {cast} %scores : {tensor(s)} to {tensor(p)}
        {dot("out", "p", "v", "o", (p, v, o))}"""
    inputs = {"q": q, "k": k, "v": v, "s": s, "o": o}
    check(
        machine.tuned(gfx942=f"waves={waves}"),
        body,
        inputs,
        {"out": p.astype("f4") @ v.astype("f4")},
    )


FOLDS = [
    ((1000,), 0, "i4", 4),
    ((257,), 0, "i8", 16),
    ((80, 48), 0, "i4", 4),
    ((5, 333), 1, "i2", 2),
    ((3, 7, 20), 1, "i8", 8),
    ((64, 1), 1, "i4", 1),
]


@pytest.mark.parametrize(("shape", "axis", "dtype", "waves"), FOLDS)
def test_reduce(machine, shape, axis, dtype, waves):
    x = small_integers((2, *shape), dtype)
    want, scalar = x.sum(axis + 1, dtype=dtype), element(x)
    body = f"""
        %sum = td.reduce %x axis {axis + 1} : {tensor(x)} -> {tensor(want)} {{
        ^bb0(%a: {scalar}, %b: {scalar}):
          %c = arith.addi %a, %b : {scalar}
          td.yield %c : {scalar}
        }}"""
    check(machine.tuned(gfx942=f"waves={waves}"), body, {"x": x}, {"sum": want})


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("shape", "axis", "dtype", "waves"), FOLDS)
def test_scan_keeps_the_order(machine, shape, axis, dtype, waves, reverse):
    """Composes the maps y -> slope y + shift, which do not commute."""
    slope, shift = 2 * small_integers(shape, dtype, 1) + 1, small_integers(shape, dtype, 2)
    want = shift.copy()
    slopes, ys = (np.moveaxis(a[None], axis + 1, 0)[:: -1 if reverse else 1] for a in (slope, want))
    for i in range(1, len(ys)):
        ys[i] += slopes[i] * ys[i - 1]
    pair, scalar = f"{tensor(slope)}, {tensor(slope)}", element(slope)
    body = f"""
        %all, %y = td.scan %slope, %shift axis {axis} {"reverse" * reverse} : {pair} -> {pair} {{
        ^bb0(%a: {scalar}, %b: {scalar}, %c: {scalar}, %d: {scalar}):
          %ac = arith.muli %a, %c : {scalar}
          %bc = arith.muli %b, %c : {scalar}
          %sum = arith.addi %bc, %d : {scalar}
          td.yield %ac, %sum : {scalar}, {scalar}
        }}"""
    check(
        machine.tuned(gfx942=f"waves={waves}"), body, {"slope": slope, "shift": shift}, {"y": want}
    )


def numbered(shape, dtype):
    return (np.arange(np.prod(shape)) % 127).reshape(shape).astype(dtype)


MOVES = {
    "transpose": ((64, 32), "td.transpose %y order [1, 0]", np.transpose),
    "odd transpose": ((80, 21), "td.transpose %y order [1, 0]", np.transpose),
    "reshape": ((16, 96), "td.reshape %y", lambda y: y.reshape(4, 8, 48)),
    "odd reshape": ((15, 28), "td.reshape %y", lambda y: y.reshape(20, 21)),
    "half": ((64, 64), "td.slice %y at [32, 0]", lambda y: y[32:]),
    "odd slice": ((40, 50), "td.slice %y at [3, 7]", lambda y: y[3:36, 7:30]),
}


@pytest.mark.parametrize("dtype", ["i1", "i2", "i8"])
@pytest.mark.parametrize("name", MOVES)
def test_move(machine, name, dtype):
    shape, op, move = MOVES[name]
    x = numbered(shape, dtype)
    moved = move(x + x).copy()
    body = f"""
        %y = arith.addi %x, %x : {tensor(x)}
        %z = {op} : {tensor(x)} -> {tensor(moved)}
        %out = arith.addi %z, %z : {tensor(moved)}"""
    check(machine, body, {"x": x}, {"out": moved + moved, "y": x + x})


@pytest.mark.parametrize(("rows", "axis"), [(64, 0), (64, 1), (9, 0)])
def test_concat(machine, rows, axis):
    x, y = numbered((rows, 32), "f4"), -numbered((rows, 32), "f4")
    want = np.concatenate([x, y], axis)
    body = f"%z = td.concat %x, %y axis {axis} : {tensor(x)}, {tensor(y)} -> {tensor(want)}"
    check(machine, body, {"x": x, "y": y}, {"z": want})


def test_take_and_histogram(machine):
    x = numbered((6, 50), "f2")
    at = np.random.default_rng(0).integers(0, 50, (6, 21), "i4")
    taken = np.take_along_axis(x, at, 1)
    counts = np.bincount(at.ravel(), minlength=50)[:37].astype("i4")
    body = f"""
        %taken = td.take %x[%at] axis 1 : {tensor(x)}, {tensor(at)} -> {tensor(taken)}
        %flat = td.reshape %at : {tensor(at)} -> {tensor(at.ravel())}
        %counts = td.histogram %flat : {tensor(at.ravel())} -> {tensor(counts)}"""
    check(machine, body, {"x": x, "at": at}, {"taken": taken, "counts": counts})


def test_a_constant_with_different_elements(machine):
    x = numbered((5, 14), "i4")
    body = f"""
        %table = arith.constant dense<{(x * x).tolist()}> : {tensor(x)}
        %y = arith.addi %x, %table : {tensor(x)}"""
    check(machine, body, {"x": x}, {"y": x * x + x})


@pytest.mark.refused(ascend910b="does not return the old value")
def test_each_element_takes_one_ticket(machine):
    """On gfx942 several threads hold a copy of each element of so small a tile."""
    ones, counters = np.ones(5, "i4"), np.arange(5, dtype="i4")
    body = """
        %base = td.splat %counters_ptr : tensor<5x!td.ptr<i32>>
        %index = td.range : tensor<5xi32>
        %each = td.add_ptr %base, %index : tensor<5x!td.ptr<i32>>, tensor<5xi32>
        %old = td.atomic add relaxed %each, %ones : tensor<5x!td.ptr<i32>>
        %new = td.gather %each : tensor<5x!td.ptr<i32>>"""
    check(
        machine,
        body,
        {"ones": ones, "counters": counters.copy()},
        {"old": counters, "new": counters + 1},
    )
