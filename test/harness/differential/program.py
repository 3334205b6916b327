"""Builds a kernel twice over: as td text, and as NumPy code that says what the text means.

Integers are exact, and floats are intervals that hold every result the dialect allows.
"""

from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from harness.differential.intervals import FLOATS, UnsuitableError, enclose
from harness.differential.memory import BUFFER_SHIFT, Memory

INTEGERS = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
DTYPES = FLOATS | INTEGERS
MAX_TRIPS = 12


@dataclass(eq=False)
class Value:
    name: str
    dtype: str
    shape: tuple = ()
    kind: str = "number"  # or "pointer" or "descriptor", to elements of `dtype`

    @property
    def type(self):
        sizes = "".join(f"{size}x" for size in self.shape)
        if self.kind == "descriptor":
            return f"!td.desc<{sizes}{self.dtype}>"
        element = f"!td.ptr<{self.dtype}>" if self.kind == "pointer" else self.dtype
        return f"tensor<{sizes}{element}>" if self.shape else element

    def __str__(self):
        return self.name


@dataclass
class Block:
    lines: list = field(default_factory=list)
    steps: list = field(default_factory=list)

    def run(self, env):
        for step in self.steps:
            step(env)

    def text(self, yielded, terminator="scf.yield"):
        operands = f" {names(yielded)} : {types(yielded)}" if yielded else ""
        body = "\n".join([*self.lines, terminator + operands])
        return "{\n  " + body.replace("\n", "\n  ") + "\n}"


def bits(dtype):
    return 1 if dtype == "i1" else 8 * np.dtype(DTYPES[dtype]).itemsize


def names(values):
    return ", ".join(value.name for value in values)


def types(values):
    return ", ".join(value.type for value in values)


def conform(data, value):
    """Wraps integers to their type, and makes intervals of floats."""
    if value.kind != "number":
        return data
    data = np.asarray(data)
    if value.dtype == "i1":
        data = data.astype(bool, copy=False)
    elif value.dtype in INTEGERS:
        data = data.astype(np.int64, copy=False).astype(INTEGERS[value.dtype]).astype(np.int64)
    else:
        data = enclose(data)
    return data if data.shape == value.shape else np.full(value.shape, data)


class Program:
    def __init__(self, grid):
        self.grid = grid
        self.memory = Memory()
        self.block = self.entry = Block()
        self.parameters = []  # (declaration, a number or a Buffer)
        self.invariants = {}
        self.count = 0

    def fresh(self, dtype, shape=(), kind="number"):
        self.count += 1
        return Value(f"%v{self.count}", dtype, tuple(shape), kind)

    def like(self, value):
        return self.fresh(value.dtype, value.shape, value.kind)

    def op(self, result, text, operands, meaning):
        """Appends `result = text`, whose value is `meaning` of the operands' values."""

        def step(env):
            data = meaning(*[env[operand] for operand in operands])
            if result:
                env[result] = conform(data, result)

        self.block.lines.append(f"{result} = {text}" if result else text)
        self.block.steps.append(step)
        return result

    def pure_op(self, result, text, operands, meaning):
        """The same for an op that depends on its operands alone.

        Many give the same value in every trip and program, so these are evaluated only once.
        """
        if not all(operand in self.invariants for operand in operands):
            return self.op(result, text, operands, meaning)
        self.invariants[result] = conform(meaning(*map(self.invariants.get, operands)), result)
        self.block.lines.append(f"{result} = {text}")
        return result

    @contextmanager
    def inside(self, block):
        outer, self.block = self.block, block
        yield block
        self.block = outer

    def parameter(self, number, divisibility=1):
        value = self.fresh("i32")
        promise = f" {{td.divisibility = {divisibility} : i32}}" if divisibility > 1 else ""
        self.parameters.append((f"{value}: i32{promise}", number))
        self.invariants[value] = np.int64(number)
        return value

    def pointer_to(self, buffer):
        """A new parameter for `buffer`. Its offset in there is settled after the reference run."""
        n, base = len(self.parameters), self.fresh(buffer.dtype, (), "pointer")
        self.parameters.append((f"%buffer{n}: {base.type} {{td.divisibility = 16 : i32}}", buffer))
        self.entry.lines[:0] = [
            f"%shift{n} = arith.constant <shift{buffer.number}> : i64",
            f"%pitch{n} = arith.constant <pitch{buffer.number}> : i64",
            f"%region{n} = arith.muli %program, %pitch{n} : i64",
            f"%start{n} = arith.addi %region{n}, %shift{n} : i64",
            f"{base} = td.add_ptr %buffer{n}, %start{n} : {base.type}, i64",
        ]
        self.invariants[base] = np.int64(buffer.number << BUFFER_SHIFT)
        return base

    def program_id(self):
        return self.op(self.fresh("i32"), "td.program_id 0", [], lambda: self.memory.program)

    def append(self, results, text, step):
        self.block.lines.append(f"{names(results)} = {text}" if results else text)
        self.block.steps.append(step)
        return results

    def loop(self, index, bounds, body, carried):
        """`carried` lists (argument, initial, next). Returns the final values."""
        arguments, initial, following = zip(*carried) if carried else ((), (), ())
        results = [self.like(argument) for argument in arguments]

        def step(env):
            indices = range(*(int(env[bound]) for bound in bounds))
            if len(indices) > MAX_TRIPS:
                raise UnsuitableError("a loop runs too long")
            state = [env[value] for value in initial]
            for i in indices:
                env.update(zip(arguments, state))
                env[index] = np.int64(i)
                body.run(env)
                state = [env[value] for value in following]
            env.update(zip(results, state))

        pairs = ", ".join(f"{a} = {b}" for a, b in zip(arguments, initial))
        carries = f" iter_args({pairs}) -> ({types(results)})" if carried else ""
        header = f"scf.for {index} = {bounds[0]} to {bounds[1]} step {bounds[2]}{carries}"
        return self.append(results, f"{header} : {index.dtype} {body.text(following)}", step)

    def while_loop(self, limit, body, carried):
        """Like `loop`, but it runs while the first carried value is below `limit`."""
        arguments, initial, following = zip(*carried)
        results, tested = ([self.like(value) for value in arguments] for _ in range(2))

        def step(env):
            state = [env[value] for value in initial]
            while state[0] < env[limit]:
                env.update(zip(arguments, state))
                body.run(env)
                state = [env[value] for value in following]
            env.update(zip(results, state))

        more, signature = self.fresh("i1"), types(arguments)
        pairs = ", ".join(f"{a} = {b}" for a, b in zip(tested, initial))
        declared = ", ".join(f"{value}: {value.type}" for value in arguments)
        test = Block([f"{more} = arith.cmpi slt, {tested[0]}, {limit} : i32"])
        text = f"scf.while ({pairs}) : ({signature}) -> ({signature}) "
        text += test.text(tested, f"scf.condition({more})")
        text += " do " + Block([f"^bb0({declared}):", *body.lines]).text(following)
        return self.append(results, text, step)

    def branch(self, condition, arms):
        """`arms` is two pairs of a block and the values it yields."""
        results = [self.like(value) for value in arms[0][1]]

        def step(env):
            block, yielded = arms[0 if env[condition] else 1]
            block.run(env)
            env.update(zip(results, [env[value] for value in yielded]))

        gives = f" -> ({types(results)})" if results else ""
        then, otherwise = (block.text(yielded) for block, yielded in arms)
        return self.append(results, f"scf.if {condition}{gives} {then} else {otherwise}", step)

    def evaluate(self):
        for program in range(self.grid):
            self.memory.program = program
            self.entry.run(dict(self.invariants))

    def text(self):
        """The kernel. Call it after `evaluate`."""
        prologue = ["%id = td.program_id 0", "%program = arith.extsi %id : i32 to i64"]
        text = Block(prologue + self.entry.lines).text([], "return")
        for buffer in self.memory.buffers:
            text = text.replace(f"<shift{buffer.number}>", str(buffer.shift()))
            text = text.replace(f"<pitch{buffer.number}>", str(buffer.pitch()))
        return f"func.func @kernel({', '.join(p for p, _ in self.parameters)}) {text}\n"
