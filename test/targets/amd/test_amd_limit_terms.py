"""The launch's verdict on a span, for random integer expressions, against the CPU's values."""

import collections
import contextlib
import random

import numpy as np

import tdkit
from harness.streams import HipHost

BINARY = ["addi", "subi", "muli", "minsi", "maxsi", "minui", "maxui", "andi", "ori", "xori"]
BY_CONSTANT = ["divsi", "remsi", "divui", "remui", "shli", "shrsi", "shrui", "andi"]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
EDGES = [0, 1, 2, 3, 7, 100, -1, -2, -100, 2**16, 2**30, 2**31 - 1, -(2**31)]

FRAME = """func.func @k(%at: !td.ptr<i32>, %a: i32, %b: i32, %trips: i32, %far: i64) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %p = td.program_id 0
  %n = td.num_programs 0
  scf.for %i = %c0 to %trips step %c1 : i32 {
    EXPRESSION
    USE
  }
  return
}"""
NOTE = "scf.if %breaks { td.scatter %at, %c1 : !td.ptr<i32> }"
ACCESS = """%c4 = arith.constant 4 : i32
    %one = arith.constant 1 : i64
    %near = arith.constant 4 : i64
    %stride = arith.select %breaks, %far, %near : i64
    %d = td.make_desc %at, [%c4, %c4], [%stride, %one] : !td.desc<4x4xi32>
    %ones = arith.constant dense<1> : tensor<4x4xi32>
    td.store %d[%c0, %c0], %ones : !td.desc<4x4xi32>"""


def step(rng, name, values):
    x, y, z = (rng.choice(values[-3:] if rng.random() < 0.5 else values) for _ in range(3))
    test = f"{name}c = arith.cmpi {rng.choice(PREDICATES)}, {x}, {y} : i32"
    constant = f"{name}k = arith.constant {rng.choice([1, 2, 3, 7, 15])} : i32"
    narrow = f"{name}t = arith.trunci {x} : i32 to i8"
    widen = rng.choice(["extsi", "extui"])
    return rng.choice(
        [
            *[f"{name} = arith.{rng.choice(BINARY)} {x}, {y} : i32"] * 3,
            *[f"{constant} {name} = arith.{rng.choice(BY_CONSTANT)} {x}, {name}k : i32"] * 3,
            f"{name}k = arith.maxsi {y}, %c1 : i32"
            f" {name} = arith.{rng.choice(BY_CONSTANT[:4])} {x}, {name}k : i32",
            f"{name} = math.absi {x} : i32",
            f"{test} {name} = arith.select {name}c, {y}, {z} : i32",
            f"{test} {name} = arith.{widen} {name}c : i1 to i32",
            f"{narrow} {name} = arith.{widen} {name}t : i8 to i32",
        ]
    )


def expression(rng):
    values, lines = rng.choice([["%n", "%a", "%b"], ["%n", "%i", "%a", "%p", "%b"]]), []
    for index in range(rng.randint(1, 5)):
        lines.append(step(rng, f"%v{index}", values))
        values.append(f"%v{index}")
    last = f"%breaks = arith.cmpi {rng.choice(PREDICATES)}, {values[-1]}, {rng.choice(values[:-1])}"
    return "\n".join([*lines, last + " : i32"])


def outcome(host, kernel, grid, arguments):
    before = host.device.counters()["host_waits"]
    try:
        kernel.launch(grid, *arguments, stream=0)
    except tdkit.Error as error:
        if "2 GiB" not in str(error):
            raise
        return error.status
    return "waited" if host.device.counters()["host_waits"] > before else "queued"


def test_a_launch_fails_exactly_if_some_trip_breaks_the_limit():
    seen = collections.Counter()
    with contextlib.ExitStack() as stack:
        host = HipHost(stack)
        at = host.upload(np.zeros(16, "i4"))
        for seed in range(120):
            rng = random.Random(seed)
            source = FRAME.replace("EXPRESSION", expression(rng))
            reference = tdkit.compile(source.replace("USE", NOTE), optimize=False).load()
            kernel = host.load(source.replace("USE", ACCESS), "waves=1")
            for _ in range(20):
                grid, breaks = rng.randint(1, 5), np.zeros(1, "i4")
                numbers = rng.choice(EDGES), rng.choice(EDGES), rng.randint(1, 3), 2**30
                reference[grid](breaks, *numbers)
                result = outcome(host, kernel, grid, (at, *numbers))
                assert (result not in ("queued", "waited")) == breaks[0], (seed, grid, numbers)
                seen[result] += 1
    print(seen)
    assert seen.keys() == {"queued", "waited", "invalid_argument", "kernel_failed"}
    assert seen["queued"] > 3 * seen["waited"]
