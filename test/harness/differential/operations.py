"""Each td and arith op that the generator uses: its spelling beside its meaning in NumPy."""

import operator
from functools import reduce

import numpy as np

from harness.differential import intervals
from harness.differential.intervals import FLOATS, UnsuitableError
from harness.differential.program import INTEGERS, Block, Program, bits, names, types


def truncating_divide(x, y):
    return np.sign(x) * np.sign(y) * (np.abs(x) // np.abs(y))


INTEGER_OPS = {
    "add": ("addi", np.add),
    "sub": ("subi", np.subtract),
    "mul": ("muli", np.multiply),
    "min": ("minsi", np.minimum),
    "max": ("maxsi", np.maximum),
    "div": ("divsi", truncating_divide),
    "rem": ("remsi", np.fmod),
    "and": ("andi", np.bitwise_and),
    "or": ("ori", np.bitwise_or),
    "xor": ("xori", np.bitwise_xor),
    "shl": ("shli", np.left_shift),
    "shr": ("shrsi", np.right_shift),
}
FLOAT_OPS = {
    "add": ("addf", intervals.add),
    "sub": ("subf", intervals.subtract),
    "mul": ("mulf", intervals.multiply),
    "div": ("divf", intervals.divide),
    "min": ("minnumf", intervals.minimum),
    "max": ("maxnumf", intervals.maximum),
    "minimum": ("minimumf", intervals.minimum),
    "maximum": ("maximumf", intervals.maximum),
}
UNSIGNED_OPS = {
    "minui": np.minimum,
    "maxui": np.maximum,
    "divui": np.floor_divide,
    "remui": np.remainder,
    "shrui": np.right_shift,
}


def arithmetic(name, dtype):
    if dtype not in FLOATS:
        return INTEGER_OPS[name]
    spelling, meaning = FLOAT_OPS[name]
    return spelling, lambda x, y: meaning(x, y, dtype)


def unsigned(data, dtype):
    return np.asarray(data).astype(INTEGERS[dtype]).view(f"u{int(dtype[1:]) // 8}")


def window(descriptor, indices, unchecked):
    """The pointers and mask of the elements at `indices`, one broadcastable array an axis."""
    pointers, sizes, strides, _ = descriptor
    mask = True
    for axis, (index, size, stride) in enumerate(zip(indices, sizes, strides)):
        pointers = pointers + index * stride
        mask = mask & ((index >= 0) | (axis in unchecked.get("lower", ())))
        mask = mask & ((index < size) | (axis in unchecked.get("upper", ())))
    return pointers, mask


def block_indices(shape, offsets):
    grids = np.indices(shape, sparse=True)
    return [grid + offset for grid, offset in zip(grids, offsets)]


def attributes(unchecked, combine=None):
    parts = [
        f"unchecked_{side} = array<i32: {', '.join(map(str, axes))}>"
        for side, axes in unchecked.items()
    ] + ([f'combine = "{combine}"'] if combine else [])
    return f" {{{', '.join(parts)}}}" if parts else ""


class Operations(Program):
    def __init__(self, grid):
        super().__init__(grid)
        self.widened = {}  # The operand of each arith.extf, by its result.

    def constant(self, number, dtype="i32", shape=()):
        result = self.fresh(dtype, shape)
        number = float(intervals.nearest(float(number), dtype)) if dtype in FLOATS else int(number)
        text = str(number)
        if text == "nan":
            text = "0x7FC00000"  # f32 only
        text = f"dense<{text}>" if shape else text
        return self.pure_op(result, f"arith.constant {text} : {result.type}", [], lambda: number)

    def binary(self, name, x, y):
        if isinstance(y, int | float):
            y = self.constant(y, x.dtype, x.shape)
        spelling, meaning = arithmetic(name, x.dtype)
        return self.pure_op(self.like(x), f"arith.{spelling} {x}, {y} : {x.type}", [x, y], meaning)

    def unsigned_binary(self, spelling, x, y):
        def meaning(a, b):
            return UNSIGNED_OPS[spelling](unsigned(a, x.dtype), unsigned(b, x.dtype))

        return self.pure_op(self.like(x), f"arith.{spelling} {x}, {y} : {x.type}", [x, y], meaning)

    def absolute(self, x):
        spelling, meaning = ("absf", intervals.absolute) if x.dtype in FLOATS else ("absi", np.abs)
        return self.pure_op(self.like(x), f"math.{spelling} {x} : {x.type}", [x], meaning)

    def negative(self, x):
        return self.pure_op(self.like(x), f"arith.negf {x} : {x.type}", [x], intervals.negative)

    def histogram(self, x, bins):
        def meaning(data):
            return np.bincount(data[(data >= 0) & (data < bins)], minlength=bins)

        result = self.fresh("i32", [bins])
        return self.pure_op(result, f"td.histogram {x} : {x.type} -> {result.type}", [x], meaning)

    def compare(self, relation, x, y, is_unsigned=False):
        holds = getattr(operator, relation)
        if x.dtype in FLOATS:
            spelling = "cmpf une" if relation == "ne" else f"cmpf o{relation}"
        else:
            sign = "" if relation in ("eq", "ne") else "su"[is_unsigned]
            spelling = f"cmpi {sign}{relation}"

        def meaning(a, b):
            if x.dtype in FLOATS:
                return intervals.compare(holds, a, b, x.dtype)
            return holds(unsigned(a, x.dtype), unsigned(b, x.dtype)) if is_unsigned else holds(a, b)

        text = f"arith.{spelling}, {x}, {y} : {x.type}"
        return self.pure_op(self.fresh("i1", x.shape), text, [x, y], meaning)

    def select(self, condition, x, y):
        text = f"arith.select {condition}, {x}, {y} : {condition.type}, {x.type}"
        meaning = np.where if condition.shape else lambda c, a, b: a if c else b
        return self.pure_op(self.like(x), text, [condition, x, y], meaning)

    def cast(self, x, dtype):
        if x.dtype == dtype:
            return x
        if x.dtype in FLOATS and dtype in FLOATS and bits(x.dtype) == bits(dtype):
            return self.cast(self.cast(x, "f32"), dtype)
        widens = bits(dtype) > bits(x.dtype)
        spelling = {
            (False, False): "extsi" if widens else "trunci",
            (True, True): "extf" if widens else "truncf",
            (False, True): "sitofp",
            (True, False): "fptosi",
        }[x.dtype in FLOATS, dtype in FLOATS]

        def meaning(data):
            if spelling == "fptosi":
                return intervals.truncated(data, x.dtype, np.iinfo(INTEGERS[dtype]).max)
            if spelling == "sitofp":
                if (np.abs(data.astype(float)) >= 2**53).any():
                    raise UnsuitableError("an integer does not fit the reference's floats")
                return intervals.nearest(data.astype(float), dtype)
            if dtype in FLOATS:
                return intervals.settled(intervals.settled(data, x.dtype), dtype)
            return data

        result = self.fresh(dtype, x.shape)
        text = f"arith.{spelling} {x} : {x.type} to {result.type}"
        if spelling == "extf":
            self.widened[result] = x
        if x in self.widened and self.widened[x].dtype == dtype:
            # The two casts cancel, so they do not keep a product from being fused.
            return self.pure_op(result, text, [self.widened[x]], lambda data: data)
        return self.pure_op(result, text, [x], meaning)

    def elementary(self, name, x):
        text = f"math.{name} {x} : {x.type}"
        return self.pure_op(
            self.like(x), text, [x], lambda a: intervals.elementary(name, a, x.dtype)
        )

    def range(self, size):
        result = self.fresh("i32", [size])
        return self.pure_op(result, f"td.range : {result.type}", [], lambda: np.arange(size))

    def splat(self, x, shape):
        result = self.fresh(x.dtype, shape, x.kind)
        return self.pure_op(
            result, f"td.splat {x} : {result.type}", [x], lambda a: np.full(shape, a)
        )

    def _rearrange(self, name, x, shape, detail, meaning):
        result = self.fresh(x.dtype, shape, x.kind)
        return self.pure_op(
            result, f"td.{name} {x}{detail} : {x.type} -> {result.type}", [x], meaning
        )

    def reshape(self, x, shape):
        return self._rearrange("reshape", x, shape, "", lambda a: a.reshape(shape))

    def broadcast(self, x, shape):
        return self._rearrange("broadcast", x, shape, "", lambda a: np.full(shape, a))

    def transpose(self, x, order):
        shape = [x.shape[axis] for axis in order]
        return self._rearrange(
            "transpose", x, shape, f" order {order}", lambda a: a.transpose(order)
        )

    def slice(self, x, at, shape):
        part = tuple(slice(start, start + size) for start, size in zip(at, shape))
        return self._rearrange("slice", x, shape, f" at {at}", lambda a: a[part])

    def spread(self, line, axis, shape):
        thin = [size if i == axis else 1 for i, size in enumerate(shape)]
        return self.broadcast(self.reshape(line, thin), shape)

    def concat(self, x, y, axis):
        shape = [size + y.shape[i] * (i == axis) for i, size in enumerate(x.shape)]
        result = self.fresh(x.dtype, shape)
        text = f"td.concat {x}, {y} axis {axis} : {types([x, y])} -> {result.type}"
        return self.pure_op(result, text, [x, y], lambda a, b: np.concatenate([a, b], axis))

    def take(self, x, indices, axis):
        result = self.fresh(x.dtype, indices.shape)
        text = f"td.take {x}[{indices}] axis {axis} : {types([x, indices])} -> {result.type}"
        return self.pure_op(result, text, [x, indices], lambda a, i: np.take_along_axis(a, i, axis))

    def dot(self, a, b, acc):
        def meaning(x, y, z):
            return intervals.dot(x, y, z, a.dtype, acc.dtype) if a.dtype in FLOATS else x @ y + z

        text = f"td.dot {a}, {b}, {acc} : {types([a, b])} -> {acc.type}"
        return self.pure_op(self.like(acc), text, [a, b, acc], meaning)

    def _combine(self, head, name, x, result, apply):
        spelling, function = arithmetic(name, x.dtype)[0], INTEGER_OPS[name][1]
        a, b, c = (self.fresh(x.dtype) for _ in range(3))
        body = (
            f"^bb0({a}: {x.dtype}, {b}: {x.dtype}):\n  {c} = arith.{spelling} {a}, {b} : {x.dtype}"
        )

        def meaning(data):
            if x.dtype not in FLOATS:
                return apply(function, data)
            if name == "add":
                return intervals.total(data, x.dtype, lambda numbers: apply(function, numbers))
            return intervals.extreme(function, apply, data)

        text = f"{head} : {x.type} -> {result.type} {{\n{body}\n  td.yield {c} : {x.dtype}\n}}"
        return self.pure_op(result, text, [x], meaning)

    def reduce(self, name, x, axis):
        result = self.fresh(x.dtype, x.shape[:axis] + x.shape[axis + 1 :])
        head = f"td.reduce {x} axis {axis}"
        return self._combine(head, name, x, result, lambda f, a: f.reduce(a, axis))

    def scan(self, name, x, axis, is_reverse):
        def apply(function, data):
            flipped = axis if is_reverse else ()
            return np.flip(function.accumulate(np.flip(data, flipped), axis), flipped)

        head = f"td.scan {x} axis {axis}{' reverse' * is_reverse}"
        return self._combine(head, name, x, self.like(x), apply)

    def argmax(self, x, positions, axis):
        """The least of `positions` at which `x` is greatest: a reduction of two operands."""
        shape = x.shape[:axis] + x.shape[axis + 1 :]
        pair = [self.fresh(x.dtype, shape), self.fresh("i32", shape)]
        a, i, b, j = (self.fresh(dtype) for dtype in (x.dtype, "i32") * 2)
        with self.inside(
            Block([f"^bb0({a}: {a.type}, {i}: i32, {b}: {b.type}, {j}: i32):"])
        ) as body:
            tie = self.binary("and", self.compare("eq", a, b), self.compare("lt", i, j))
            wins = self.binary("or", self.compare("gt", a, b), tie)
            yielded = [self.select(wins, a, b), self.select(wins, i, j)]

        def step(env):
            if x.dtype in FLOATS:
                is_greatest = intervals.is_greatest(env[x], x.dtype, axis)
            else:
                is_greatest = env[x] == env[x].max(axis, keepdims=True)
            env[pair[1]] = np.where(is_greatest, env[positions], 2**31).min(axis)

        head = f"td.reduce {x}, {positions} axis {axis} : {types([x, positions])} -> {types(pair)}"
        return self.append(pair, f"{head} {body.text(yielded, 'td.yield')}", step)[1]

    def all_of(self, masks):
        return reduce(lambda x, y: self.binary("and", x, y), masks) if masks else None

    def add_ptr(self, pointer, offset):
        text = f"td.add_ptr {pointer}, {offset} : {types([pointer, offset])}"
        return self.pure_op(self.like(pointer), text, [pointer, offset], np.add)

    def gather(self, pointers, mask=None, other=None):
        operands = [value for value in (pointers, mask, mask and other) if value]
        return self.op(
            self.fresh(pointers.dtype, pointers.shape),
            f"td.gather {names(operands)} : {pointers.type}",
            operands,
            lambda p, m=True, o=0: self.memory.read(p, m, o),
        )

    def scatter(self, pointers, value, mask=None, combine=None):
        operands = [operand for operand in (pointers, value, mask) if operand]
        head = f"{self.like(value)} = td.atomic {combine} relaxed" if combine else "td.scatter"
        text = f"{head} {names(operands)} : {pointers.type}"
        self.op(None, text, operands, lambda p, v, m=True: self.memory.write(p, m, v, combine))

    def make_desc(self, base, block, sizes, strides, padding=None):
        result, rank = self.fresh(base.dtype, block, "descriptor"), len(block)
        pad = f" pad {padding}" if padding else ""
        return self.op(
            result,
            f"td.make_desc {base}, [{names(sizes)}], [{names(strides)}]{pad} : {result.type}",
            [base, *sizes, *strides] + ([padding] if padding else []),
            lambda p, *rest: (p, rest[:rank], rest[rank : 2 * rank], rest[-1] if padding else 0),
        )

    def load(self, desc, offsets, unchecked):
        def meaning(d, *at):
            return self.memory.read(*window(d, block_indices(desc.shape, at), unchecked), d[3])

        text = f"td.load {desc}[{names(offsets)}]{attributes(unchecked)} : {desc.type}"
        return self.op(self.fresh(desc.dtype, desc.shape), text, [desc, *offsets], meaning)

    def store(self, desc, offsets, value, unchecked, combine=None):
        def meaning(d, data, *at):
            self.memory.write(*window(d, block_indices(desc.shape, at), unchecked), data, combine)

        text = f"td.store {desc}[{names(offsets)}], {value}{attributes(unchecked, combine)}"
        self.op(None, f"{text} : {desc.type}", [desc, value, *offsets], meaning)

    def load_rows(self, desc, rows, column):
        def meaning(d, r, c):
            return self.memory.read(*window(d, [r[:, None], c + np.arange(width)], {}), d[3])

        width = desc.shape[1]
        result = self.fresh(desc.dtype, [rows.shape[0], width])
        text = f"td.load_rows {desc}[{rows}, {column}] : {types([desc, rows])} -> {result.type}"
        return self.op(result, text, [desc, rows, column], meaning)

    def store_rows(self, desc, rows, column, value):
        def meaning(d, r, c, data):
            self.memory.write(*window(d, [r[:, None], c + np.arange(desc.shape[1])], {}), data)

        text = f"td.store_rows {desc}[{rows}, {column}], {value} : {types([desc, rows, value])}"
        self.op(None, text, [desc, rows, column, value], meaning)

    def barrier(self):
        self.op(None, "td.barrier", [], lambda: None)
