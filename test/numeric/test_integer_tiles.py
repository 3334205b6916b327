"""Every integer op on whole tiles, at the edges of each width."""

import numpy as np
import pytest

from harness.kernels import check, tensor

pytestmark = pytest.mark.parametrize("dtype", ["i1", "i2", "i4"])


def operands(dtype):
    info = np.iinfo(dtype)
    edges = np.array([0, 1, -1, 2, -8, 7, info.min, info.min + 1, info.max, info.max - 1], dtype)
    random = np.random.default_rng(0).integers(info.min, info.max, (2, 60), dtype)
    return np.concatenate([np.reshape(np.meshgrid(edges, edges), (2, -1)), random], 1).reshape(
        2, 2, 80
    )


def unsigned(x):
    return x.view(f"u{x.itemsize}")


def test_arithmetic(machine, dtype):
    x, y = operands(dtype)
    u, v, width, t = unsigned(x), unsigned(y), 8 * x.itemsize, tensor(x)
    amounts = (v % width).astype(dtype)
    results = {
        "arith.andi %x, %y": x & y,
        "arith.ori %x, %y": x | y,
        "arith.xori %x, %y": x ^ y,
        "arith.xori %x, %ones": ~x,
        "arith.muli %x, %y": x * y,
        "arith.minui %x, %y": np.minimum(u, v),
        "arith.maxui %x, %four": np.maximum(u, 4),
        "arith.shli %x, %amounts": x << amounts,
        "arith.shrsi %x, %amounts": x >> amounts,
        "arith.shrui %x, %amounts": u >> unsigned(amounts),
        "arith.shli %x, %four": x << 4,
        "arith.shrsi %x, %four": x >> 4,
        "arith.shrui %x, %four": u >> 4,
        "arith.divsi %x, %four": np.trunc(x / 4),
        "arith.remsi %x, %four": np.fmod(x, 4),
        "arith.divui %x, %four": u // 4,
        "arith.remui %x, %four": u % 4,
        "math.ctpop %x": np.vectorize(lambda n: int(n).bit_count())(u),
        "math.ctlz %x": np.vectorize(lambda n: width - int(n).bit_length())(u),
        "math.cttz %x": np.vectorize(
            lambda n: (~int(n) & (int(n) - 1) & (2**width - 1)).bit_count()
        )(u),
    }
    lines = [f"%four = arith.constant dense<4> : {t}", f"%ones = arith.constant dense<-1> : {t}"]
    lines += [f"%r{i} = {text} : {t}" for i, text in enumerate(results)]
    lines += [f"%low, %high = arith.mului_extended %x, %y : {t}"]
    expected = {f"r{i}": want.astype(dtype) for i, want in enumerate(results.values())}
    expected["high"] = ((u.astype("u8") * v) >> width).astype(dtype)
    check(machine, "\n".join(lines), {"x": x, "y": y, "amounts": amounts}, expected)


def test_comparisons_and_conversions(machine, dtype):
    x, y = operands(dtype)
    t, flags, floats = tensor(x), "tensor<2x80xi1>", tensor(x.astype("f4"))
    lines = [f"%none = arith.constant dense<0.0> : {floats}"]
    lines += [f"%signed = arith.sitofp %x : {t} to {floats}"]
    lines += [f"%unsigned = arith.uitofp %x : {t} to {floats}"]
    expected = {"signed": x.astype("f4"), "unsigned": unsigned(x).astype("f4")}
    tests = {"ult, %x, %y": unsigned(x) < unsigned(y), "sge, %x, %y": x >= y}
    for i, limit in enumerate([np.iinfo(dtype).min, -1, 2, np.iinfo(dtype).max]):
        lines += [f"%limit{i} = arith.constant dense<{limit}> : {t}"]
        tests[f"slt, %x, %limit{i}"] = x < limit
    for i, (text, holds) in enumerate(tests.items()):
        lines += [f"%holds{i} = arith.cmpi {text} : {t}"]
        lines += [f"%kept{i} = arith.select %holds{i}, %unsigned, %none : {flags}, {floats}"]
        expected[f"kept{i}"] = np.where(holds, expected["unsigned"], 0)
    for other in sorted({"i1", "i2", "i4"} - {dtype}):
        narrows = other < dtype
        for op, source in ("extsi", x), ("extui", unsigned(x)):
            expected[op + other] = source.astype(other)
            types = f"{t} to {tensor(x.astype(other))}"
            lines += [f"%{op}{other} = arith.{'trunci' if narrows else op} %x : {types}"]
    check(machine, "\n".join(lines), {"x": x, "y": y}, expected)
