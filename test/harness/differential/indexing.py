"""Random index arithmetic in nested scopes: scalars, masks, descriptors and pointers."""

import random
from contextlib import contextmanager
from dataclasses import dataclass, field

from harness.differential.intervals import FLOATS
from harness.differential.operations import Operations
from harness.differential.program import Block, Value

SIZES = (1, 2, 3, 4, 5, 8, 8, 16, 16, 16, 17, 24, 32, 32, 48, 64)
FEW = (1, 1, 1, 2, 3, 4)
RELATIONS = ("lt", "lt", "lt", "le", "gt", "ge")
INT_MAX = 2**31 - 1


@dataclass
class Scope:
    block: Block
    tiles: list = field(default_factory=list)
    offsets: list = field(default_factory=list)  # Left over from loops that have ended.
    index: Value | None = None  # Of a loop, as are the next two.
    stride: int = 0  # What the index usually advances by.
    carried: list = field(default_factory=list)  # (argument, initial, next)


class Indexing(Operations):
    def __init__(self, seed, is_real):
        self.random = random.Random(seed)
        self.is_real = is_real  # If not, floats in memory are small whole numbers.
        self.divisors = []  # More for // and % to choose from.
        self.cut_chance = 0.12  # That an index of a pointer is cut by // and %.
        super().__init__(grid=self.random.randint(1, 3))
        self.sizes = [self.pick(SIZES) for _ in range(3)]
        if self.chance(0.3):
            self.sizes[0] = self.pick(FEW)
        self.scopes = [Scope(self.entry)]
        # Kernels share a few extents, as real ones do, so that bounds can imply each other.
        self.extents = [self.number(0, 4 * size + 3) for size in self.sizes]

    def pick(self, options):
        return self.random.choice(list(options))

    def chance(self, probability):
        return self.random.random() < probability

    def buffer(self, dtype, is_output):
        is_real = self.is_real and dtype in FLOATS
        fill = self.pick(["signed", "signed", "positive", "scattered"]) if is_real else "whole"
        return self.memory.add(dtype, is_output, fill)

    def input(self, dtype):
        """A pointer to a tensor that is only read, which another parameter may point to as well."""
        known = [b for b in self.memory.buffers if b.dtype == dtype and not b.is_output]
        is_shared = known and self.chance(0.1)
        return self.pointer_to(self.pick(known) if is_shared else self.buffer(dtype, False))

    @contextmanager
    def scope(self, **fields):
        self.scopes.append(Scope(Block(), **fields))
        with self.inside(self.scopes[-1].block):
            yield self.scopes[-1]
        self.scopes.pop()

    def advanced(self, make_initial, make_next):
        """A value that the innermost loop carries along, or just the initial one outside loops."""
        loop = self.scopes[-1]
        if not loop.index:
            return make_initial()
        self.scopes.pop()
        with self.inside(self.scopes[-1].block):
            initial = make_initial()
        self.scopes.append(loop)
        argument = self.like(initial)
        loop.carried.append((argument, initial, make_next(argument)))
        return argument

    def number(self, low, high):
        """A constant, or a parameter that may promise its divisibility."""
        number = self.random.randint(low, high)
        if self.chance(0.4):
            return self.constant(number)
        if high - low >= 16 and self.chance(0.3):
            return self.parameter(-(-number // 16) * 16, divisibility=16)
        return self.parameter(number)

    def extent(self, size):
        if size in self.sizes and self.chance(0.7):
            return self.extents[self.sizes.index(size)]
        return self.number(0 if self.chance(0.2) else size, 4 * size + 3)

    def offset(self, size):
        """Where a block of `size` starts."""
        if self.scopes[-1].offsets and self.chance(0.5):
            return self.pick(self.scopes[-1].offsets)
        if self.chance(0.04):
            table = self.input("i32")
            return self.gather(self.add_ptr(table, self.offset(1)))
        loops = [scope for scope in self.scopes if scope.index]
        if loops and self.chance(0.15):
            step = self.pick([size, size, 1, -2, loops[-1].stride])
            return self.advanced(lambda: self.offset(size), lambda x: self.binary("add", x, step))
        if loops and self.chance(0.6):
            loop = self.pick([*loops, loops[-1]])
            start = self.cast(loop.index, "i32")
            start = self.binary("mul", start, size) if loop.stride == 1 else start
        elif self.chance(0.4):
            block = self.program_id()
            if self.chance(0.15):
                block = self.pick(self.cut(self.binary("add", block, self.number(0, 5)), 2)[:2])
            start = self.binary("mul", block, size)
        else:
            start = self.constant(0) if self.chance(0.7) else self.number(-size, size)
        return self.disturbed(start, size) if self.chance(0.3) else start

    def disturbed(self, x, size):
        kind = self.pick(["add", "add", "add", "sub", "min", "max", "div", "rem", "shr", "flip"])
        if kind == "flip":
            return self.binary("sub", self.extent(size), x)
        if kind == "shr":
            return self.binary("shl", self.binary("shr", x, 2), self.pick([1, 2]))
        x = self.binary(kind, x, self.number(1 if kind in ("div", "rem") else -size, size + 2))
        return self.disturbed(x, size) if self.chance(0.3) else x

    def cut(self, x, size):
        """`x // d`, `x % d` and d, for a constant or run-time d that is often related to `size`."""
        related = [size, 2 * size, max(size // 2, 1), max(size // 4, 1), size + 1]
        related += self.divisors
        number = self.pick([*related, 1, 2, 3, 4, 7, 16, 32, self.random.randint(1, 3 * size)])
        promise = 16 if number % 16 == 0 and self.chance(0.7) else 1
        divisor = self.constant(number) if self.chance(0.5) else self.parameter(number, promise)
        d = self.cast(divisor, x.dtype)
        d = self.splat(d, x.shape) if x.shape else d
        if self.chance(0.1):
            return self.unsigned_binary("divui", x, d), self.unsigned_binary("remui", x, d), d
        quotient = self.binary("div", x, d)
        if self.chance(0.15):
            return quotient, self.binary("sub", x, self.binary("mul", quotient, d)), d
        return quotient, self.binary("rem", x, d), d

    def regrouped_index(self, x, size, is_output):
        """Where element `x` of a flattened view lies, as for heads in groups or padded rows."""
        row, column, width = self.cut(x, size)
        if not is_output and self.chance(0.3):
            return self.pick([row, column])
        if self.chance(0.2):
            row = self.regrouped_index(row, 2, is_output)
        if self.chance(0.2):  # The view is transposed.
            return self.binary("add", self.binary("mul", column, 5 * size + 1), row)
        pitch = self.binary("add", width, self.pick([1, 3, 16])) if self.chance(0.8) else width
        return self.binary("add", self.binary("mul", row, pitch), column)

    def line(self, size):
        """Indices along one axis: mostly an offset plus 0, 1, 2 and so on."""
        if self.scopes[-1].index and self.chance(0.1):
            return self.advanced(lambda: self.line(size), lambda x: self.binary("add", x, size))
        lanes = self.range(size)
        if self.chance(0.1):
            lanes = self.binary("mul", lanes, self.pick([-1, 2, 3, -3]))
        line = self.binary("add", self.splat(self.offset(size), [size]), lanes)
        if self.chance(0.12):
            limit = self.splat(self.number(1, 3 * size), [size])
            kind = self.pick(["rem", "rem", "div", "min", "max", "where"])
            if kind == "where":
                zero = self.constant(0, shape=[size])
                return self.select(self.compare("lt", line, limit), line, zero)
            return self.binary(kind, line, limit)
        return line

    def bound(self, line):
        """A comparison of `line` with a limit, now and then near the point where i32 wraps."""
        size = line.shape[0]
        if self.chance(0.05):
            line = self.pick(self.cut(line, size)[:2])
        limit = self.splat(self.extent(size), [size])
        if self.chance(0.1):
            far = self.splat(self.number(INT_MAX - 3 * size - 16, INT_MAX - 16), [size])
            far = far if self.chance(0.5) else self.binary("add", far, 2 * size + 16)
            line, limit = self.binary("add", line, far), self.binary("add", limit, far)
        if self.chance(0.15):
            line, limit = self.cast(line, "i64"), self.cast(limit, "i64")
        if self.chance(0.1):
            return self.binary("xor", self.compare("ge", line, limit), 1)
        if self.chance(0.15):
            return self.compare(self.pick(["ge", "gt"]), line, self.constant(0, line.dtype, [size]))
        relation = self.pick([*RELATIONS, "eq", "ne"]) if self.chance(0.2) else "lt"
        return self.compare(relation, line, limit, is_unsigned=self.chance(0.1))

    def diagonal(self, lines, shape):
        """A causal or window mask between two axes."""
        axes = self.random.sample(range(len(shape)), 2)
        rows, columns = (self.spread(lines[axis], axis, shape) for axis in axes)
        if self.chance(0.6):
            return self.compare(self.pick(RELATIONS), columns, rows)
        width = self.splat(self.number(1, 3 * max(shape)), shape)
        return self.compare("lt", self.binary("sub", rows, columns), width)

    def condition(self):
        size = self.pick(self.sizes)
        x, limit = self.offset(size), self.extent(size)
        if self.chance(0.2):
            x = self.binary("add", x, self.number(INT_MAX - 3 * size - 16, INT_MAX - 16))
        elif self.chance(0.3):
            x = self.binary(
                self.pick(["div", "rem"]), self.binary("sub", x, limit), self.pick([2, 5])
            )
            limit = self.constant(self.pick([-1, 0, 1]))
        return self.compare(self.pick(RELATIONS), x, limit)

    def mask(self, lines, shape, diagonal_chance):
        """A mask over the indices `lines`, or None."""
        parts = [
            self.spread(self.bound(line), axis, shape)
            for axis, line in enumerate(lines)
            for probability in (0.6, 0.1)
            if self.chance(probability)
        ]
        while len(shape) > 1 and self.chance(diagonal_chance):
            parts.append(self.diagonal(lines, shape))
        if self.chance(0.2):
            parts.append(self.splat(self.condition(), shape))
        if len(parts) > 1 and self.chance(0.05):
            parts.append(self.binary("or", parts.pop(), parts.pop()))
        return self.all_of(parts)

    def strides(self, shape, is_output):
        """i32 strides, mostly row-major with room for several blocks along each axis."""
        order = list(reversed(range(len(shape))))
        if self.chance(0.25):
            self.random.shuffle(order)
        strides, stride = {}, 1 if self.chance(0.9) else 2
        for axis in order:
            number = stride * (self.pick([-1, -1, int(is_output)]) if self.chance(0.05) else 1)
            if self.chance(0.9 if number == 1 else 0.3):
                strides[axis] = self.constant(number)
            else:
                strides[axis] = self.parameter(number, 16 if number % 16 == 0 else 1)
            stride *= shape[axis] * self.pick([1, 2]) + self.pick([0, 0, 1, 16 * (len(shape) < 3)])
        return [strides[axis] for axis in range(len(shape))]

    def pointers(self, base, shape, is_output):
        """A tensor of pointers and the indices it was made from."""
        lines = [self.line(size) for size in shape]
        pointers = self.splat(base, shape)
        width, total = self.pick(["i32", "i32", "i64"]), None
        for axis, stride in enumerate(self.strides(shape, is_output)):
            stride = self.splat(self.cast(stride, width), [shape[axis]])
            index = self.cast(lines[axis], width)
            if self.chance(self.cut_chance):
                index = self.regrouped_index(index, shape[axis], is_output)
            part = self.spread(self.binary("mul", index, stride), axis, shape)
            total = self.binary("add", total, part) if total else part
            if axis > 0 and self.chance(0.04):
                total = self.regrouped_index(total, shape[axis], is_output)
            if axis == len(shape) - 1 or self.chance(0.4):
                pointers, total = self.add_ptr(pointers, total), None
        return pointers, lines

    def increment(self, size):
        return self.offset(size) if self.chance(0.25) else self.number(-8, 2 * size)

    def masked_pointers(self, base, shape, is_output):
        if self.scopes[-1].index and self.chance(0.4):
            pointers = self.advanced(
                lambda: self.pointers(base, shape, is_output)[0],
                lambda p: self.add_ptr(p, self.splat(self.increment(shape[-1]), shape)),
            )
            lines = [self.line(size) for size in shape]
        else:
            pointers, lines = self.pointers(base, shape, is_output)
        return pointers, self.mask(lines, shape, diagonal_chance=0.05)

    def descriptor(self, base, shape, is_output, padding=None):
        sizes = [self.extent(size) for size in shape]
        strides = [self.cast(stride, "i64") for stride in self.strides(shape, is_output)]
        return self.make_desc(base, shape, sizes, strides, padding)

    def placement(self, shape):
        """The offsets of a descriptor access, and the bounds that it leaves unchecked."""
        unchecked = {
            side: [self.random.randrange(len(shape))]
            for side in ("lower", "upper")
            if self.chance(0.1)
        }
        return [self.offset(size) for size in shape], unchecked
