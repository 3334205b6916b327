"""Random valid kernels: tiles are loaded, computed with in loops and branches, and stored."""

import math
import random
from itertools import count

from differential.indexing import Indexing
from differential.memory import UnsuitableError
from differential.operations import UNSIGNED_OPS
from differential.program import FLOATS, bits

USUAL_TYPES = ("f32",) * 6 + ("f16", "f16", "bf16", "i32", "i32", "i8", "i16", "i64")
RARE_TYPES = ("f64", "f8E4M3FN", "f8E5M2")
MAX_ELEMENTS = 4096
MAX_NESTING = 3


class Generator(Indexing):
    def __init__(self, seed, rare_type):
        super().__init__(seed)
        self.rare_type = rare_type

    def element_type(self):
        return self.rare_type if self.rare_type and self.chance(0.6) else self.pick(USUAL_TYPES)

    def factor_type(self):
        is_narrow = self.rare_type and bits(self.rare_type) < 32
        return self.rare_type if is_narrow else self.pick(["f32", "f32", "f16", "bf16"])

    def shape(self):
        while True:
            shape = [self.pick(self.sizes) for _ in range(self.pick([1, 2, 2, 2, 2, 3]))]
            if math.prod(shape) <= MAX_ELEMENTS:
                return tuple(shape)

    def with_unit_axes(self, shape):
        block = list(shape)
        while len(block) < 5 and self.chance(0.3):
            block.insert(self.random.randint(0, len(block)), 1)
        return block

    def order(self, rank):
        return self.random.sample(range(rank), rank)

    def tile(self, shape, dtype, depth):
        """Any value of this type. The makers below return None where they do not apply."""
        shape = tuple(shape)
        known = [
            t for scope in self.scopes for t in scope.tiles if (t.shape, t.dtype) == (shape, dtype)
        ]
        if known and self.chance(0.4):
            return self.pick(known)
        makers = [self.loaded] * 4 + [self.gathered] * 4 + [self.picked_rows, self.indices]
        if depth > 0:
            makers = [self.combined, self.masked, self.multiplied, self.looped] * 4
            makers += [self.reduced, self.spread_out, self.transposed, self.converted] * 2
            makers += [self.chained, self.chained, self.iterated]
            makers += [self.scanned, self.regrouped, self.branched, self.compared, self.loaded]
            makers += [self.changed_in_sign, self.divided, self.counted]
        value = None
        while not value:
            value = self.pick(makers)(shape, dtype, depth - 1)
        self.scopes[-1].tiles.append(value)
        return value

    def input_descriptor(self, block, dtype, padding):
        def make():
            return self.descriptor(
                self.buffer(dtype, False)[0], block, False, padding and padding()
            )

        if self.chance(0.08):
            return self.select(self.condition(), make(), make())
        if self.chance(0.08):
            return self.advanced(make, lambda old: self.select(self.condition(), old, make()))
        return make()

    def loaded(self, shape, dtype, _):
        pads_nan = dtype == "f32" and self.chance(0.1)
        fill = math.nan if pads_nan else self.pick([0, 0, 0, -3])
        block = self.with_unit_axes(shape)
        desc = self.input_descriptor(block, dtype, fill and (lambda: self.constant(fill, dtype)))
        value = self.reshape(self.load(desc, *self.placement(block)), shape)
        if pads_nan:
            return self.select(
                self.compare("ne", value, value), self.constant(2, dtype, shape), value
            )
        return value

    def gathered(self, shape, dtype, _):
        pointers, mask = self.masked_pointers(self.buffer(dtype, False)[0], shape, False)
        other = self.constant(self.pick([0, 3]), dtype, shape) if self.chance(0.6) else None
        return self.gather(
            pointers, mask, self.indices(shape, dtype, 0) if self.chance(0.05) else other
        )

    def picked_rows(self, shape, dtype, _):
        if len(shape) != 2:
            return None
        rows = self.line(shape[0]) if self.chance(0.5) else self.gathered(shape[:1], "i32", 0)
        desc = self.input_descriptor([1, shape[1]], dtype, None)
        return self.load_rows(desc, rows, self.offset(shape[1]))

    def indices(self, shape, dtype, _):
        axis = self.random.randrange(len(shape))
        return self.spread(
            self.cast(self.binary("rem", self.line(shape[axis]), 5), dtype), axis, shape
        )

    def combined(self, shape, dtype, depth):
        names = ["add", "add", "sub", "mul", "min", "max"] + (
            ["minimum", "maximum"] if dtype in FLOATS else ["xor", "or"]
        )
        return self.binary(self.pick(names), *(self.tile(shape, dtype, depth) for _ in range(2)))

    def changed_in_sign(self, shape, dtype, depth):
        change = self.negative if dtype in FLOATS and self.chance(0.5) else self.absolute
        return change(self.tile(shape, dtype, depth))

    def divided(self, shape, dtype, depth):
        """Integer ops whose second operand must be small and positive."""
        if dtype in FLOATS:
            return None
        x = self.tile(shape, dtype, depth)
        y = self.binary("or", self.binary("and", self.tile(shape, dtype, 0), 6), 1)
        if self.chance(0.5):
            return self.binary(self.pick(["div", "rem", "shl", "shr"]), x, y)
        return self.unsigned_binary(self.pick(UNSIGNED_OPS), x, y)

    def counted(self, shape, dtype, depth):
        if len(shape) != 1:
            return None
        x = self.tile([self.pick(self.sizes)], "i32", depth)
        return self.cast(self.histogram(x, shape[0]), dtype)

    def masked(self, shape, dtype, depth):
        mask = self.mask([self.line(size) for size in shape], shape, diagonal_chance=0.5)
        if not mask:
            return None
        sides = [self.tile(shape, dtype, depth), self.constant(self.pick([0, -7]), dtype, shape)]
        return self.select(mask, *(reversed(sides) if self.chance(0.2) else sides))

    def compared(self, shape, dtype, depth):
        x, y = self.tile(shape, dtype, depth), self.tile(shape, dtype, 0)
        return self.select(
            self.compare(self.pick(["lt", "eq", "ge"]), x, y), self.binary("add", x, y), y
        )

    def multiplied(self, shape, dtype, depth):
        if len(shape) < 2 or dtype not in ("f32", "i32"):
            return None
        inner = self.pick(self.sizes)
        if math.prod(shape[:-2]) * inner * max(shape[-2:]) > MAX_ELEMENTS:
            return None
        source = self.factor_type() if dtype == "f32" else "i8"
        a = self.tile((*shape[:-1], inner), source, depth)
        b = self.tile((*shape[:-2], inner, shape[-1]), source, min(depth, self.pick([0, 1])))
        if self.chance(0.4):
            return self.dot(a, b, self.tile(shape, dtype, 0))
        product = self.dot(a, b, self.constant(0, dtype, shape))
        return (
            self.binary("add", self.tile(shape, dtype, 0), product) if self.chance(0.4) else product
        )

    def chained(self, shape, dtype, _):
        """A masked product that goes into a second one, accumulated by a loop, as in attention."""
        if len(shape) != 2 or dtype != "f32" or len(self.scopes) >= MAX_NESTING:
            return None
        rows, keys, inner = shape[0], self.pick(self.sizes), self.pick(self.sizes)
        source = self.factor_type()
        left, row_indices = self.tile((rows, inner), source, 0), self.line(rows)

        def body(acc):
            right = self.transpose(self.tile((keys, inner), source, 0), [1, 0])
            weights = self.dot(left, right, self.constant(0, dtype, (rows, keys)))
            if mask := self.mask(
                [row_indices, self.line(keys)], weights.shape, diagonal_chance=0.6
            ):
                weights = self.select(
                    mask, weights, self.constant(self.pick([0, 0, -2]), dtype, weights.shape)
                )
            if self.chance(0.5):
                acc = self.binary("sub", acc, self.spread(self.reduce("max", weights, 1), 0, shape))
            return [
                self.dot(self.cast(weights, source), self.tile((keys, shape[1]), source, 0), acc)
            ]

        return self.repeat([self.constant(0, dtype, shape)], body)[0]

    def reduced(self, shape, dtype, depth):
        axis = self.random.randint(0, len(shape))
        source = (*shape[:axis], self.pick(self.sizes), *shape[axis:])
        if len(source) > 3 or math.prod(source) > MAX_ELEMENTS:
            return None
        x = self.tile(source, dtype, depth)
        if self.chance(0.25):
            positions = self.spread(self.range(source[axis]), axis, source)
            return self.cast(self.argmax(x, positions, axis), dtype)
        return self.reduce(self.pick(["add", "max", "min"]), x, axis)

    def spread_out(self, shape, dtype, depth):
        """A tile combined with its own reduction, as in a softmax."""
        axis, x = self.random.randrange(len(shape)), self.tile(shape, dtype, depth)
        summary = self.reduce(self.pick(["add", "max"]), x, axis)
        if len(shape) == 1:
            return self.binary("sub", x, self.splat(summary, shape))
        thin = [1 if i == axis else size for i, size in enumerate(shape)]
        return self.binary("sub", x, self.broadcast(self.reshape(summary, thin), shape))

    def transposed(self, shape, dtype, depth):
        order = self.order(len(shape))
        source = [shape[order.index(axis)] for axis in range(len(shape))]
        return self.transpose(self.tile(source, dtype, self.pick([0, depth])), order)

    def converted(self, shape, dtype, depth):
        return self.cast(self.tile(shape, self.element_type(), depth), dtype)

    def scanned(self, shape, dtype, depth):
        x, axis = self.tile(shape, dtype, depth), self.random.randrange(len(shape))
        return self.scan(self.pick(["add", "max"]), x, axis, self.chance(0.3))

    def regrouped(self, shape, dtype, depth):
        kind, axis = self.pick(["reshape", "shift", "take"]), self.random.randrange(len(shape))
        if kind == "reshape":
            source = shape[::-1] if self.chance(0.5) else [math.prod(shape)]
            return self.reshape(self.tile(source, dtype, depth), shape)
        x = self.tile(shape, dtype, depth)
        if kind == "take":
            picks = self.binary("and", self.tile(shape, "i32", 0), 0xFF)
            return self.take(x, self.binary("rem", picks, shape[axis]), axis)
        at = [self.random.randint(0, size) * (i == axis) for i, size in enumerate(shape)]
        return self.slice(self.concat(x, self.tile(shape, dtype, 0), axis), at, shape)

    def loop_bounds(self):
        size = self.pick(self.sizes)
        if self.chance(0.25):
            size, bounds = 1, [self.number(-1, 1), self.number(0, 5), self.constant(1)]
        else:
            start = self.constant(0) if self.chance(0.6) else self.offset(size)
            end = self.extent(size)
            if self.chance(0.3):
                end = self.binary("min", self.binary("add", self.offset(size), size), end)
            step = (
                self.constant(size)
                if self.chance(0.8)
                else self.parameter(size + self.pick([0, 1]))
            )
            bounds = [start, end, step]
        width = "i64" if self.chance(0.1) else "i32"
        return size, [self.cast(bound, width) for bound in bounds]

    def repeat(self, initial, body):
        """A loop that passes `initial` through `body`; returns the final values."""
        stride, bounds = self.loop_bounds()
        with self.scope(index=self.fresh(bounds[0].dtype), stride=stride) as loop:
            arguments = [self.like(value) for value in initial]
            loop.tiles += arguments
            carried = list(zip(arguments, initial, body(*arguments)))
        results = self.loop(loop.index, bounds, loop.block, carried + loop.carried)
        self.scopes[-1].offsets += [value for value in results if value.type == "i32"]
        return results[: len(initial)]

    def iterated(self, shape, dtype, depth):
        if len(self.scopes) >= MAX_NESTING:
            return None
        initial = [self.constant(0), self.tile(shape, dtype, 0)]
        limit, (counter, total) = self.number(0, 3), map(self.like, initial)
        with self.scope(tiles=[total], offsets=[counter]) as loop:
            update = self.binary("add", total, self.tile(shape, dtype, depth))
            following = [self.binary("add", counter, 1), update]
        return self.while_loop(limit, loop.block, list(zip((counter, total), initial, following)))[
            1
        ]

    def looped(self, shape, dtype, depth):
        if len(self.scopes) >= MAX_NESTING:
            return None

        def body(first, *rest):
            update = self.binary(
                self.pick(["add", "add", "max"]), first, self.tile(shape, dtype, depth)
            )
            if self.chance(0.15):
                self.statement(0)
            return (
                [first, update] if rest and self.chance(0.5) else [update, *[first for _ in rest]]
            )

        initial = [
            self.constant(0, dtype, shape) if self.chance(0.7) else self.tile(shape, dtype, 0)
        ]
        if self.chance(0.15):
            initial.append(self.tile(shape, dtype, 0))
        results = self.repeat(initial, body)
        return self.binary("sub", *results) if len(results) == 2 else results[0]

    def choose(self, body):
        condition, arms = self.condition(), []
        for _ in range(2):
            with self.scope() as arm:
                arms.append((arm.block, body()))
        return self.branch(condition, arms)

    def branched(self, shape, dtype, depth):
        return self.choose(lambda: [self.tile(shape, dtype, depth)])[0]

    def output(self, value, tolerance=0.0):
        base, buffer = self.buffer(value.dtype, True)
        buffer.tolerance = tolerance
        can_combine = value.dtype in ("f32", "i32") and not tolerance
        combine = self.pick(["add", "add", "max"]) if can_combine and self.chance(0.1) else None
        if len(value.shape) == 2 and self.chance(0.05):
            rows, width = value.shape
            desc = self.descriptor(base, [1, width], True)
            self.store_rows(desc, self.line(rows), self.offset(width), value)
            return
        if self.chance(0.5):
            pointers, mask = self.masked_pointers(base, value.shape, True)
            self.scatter(pointers, value, mask, combine)
            return
        if self.chance(0.15):
            value = self.transpose(value, self.order(len(value.shape)))
        block = self.with_unit_axes(value.shape)
        offsets, unchecked = self.placement(block)
        self.store(
            self.descriptor(base, block, True),
            offsets,
            self.reshape(value, block),
            unchecked,
            combine,
        )

    def overwrite(self, shape, dtype, depth):
        """Reads a block, overwrites it, and only then uses what was read."""
        desc = self.descriptor(self.buffer(dtype, True)[0], shape, True)
        old = self.load(desc, *self.placement(shape))
        self.scopes[-1].tiles.append(old)
        offsets, unchecked = self.placement(shape)
        new = self.binary("add", old, self.tile(shape, dtype, depth))
        self.barrier()
        self.store(desc, offsets, new, unchecked)
        self.barrier()
        self.output(old)

    def statement(self, depth):
        shape, dtype = self.shape(), self.element_type()
        if len(self.scopes) < MAX_NESTING and depth > 0 and self.chance(0.25):
            self.repeat([], lambda: self.statement(depth - 1) or [])
        elif depth > 0 and self.chance(0.07):
            self.choose(lambda: self.statement(depth - 1) or [])
        elif self.chance(0.08):
            self.overwrite(shape, dtype, max(depth - 2, 0))
        elif dtype == "f32" and self.chance(0.15):
            x = self.binary("min", self.binary("max", self.tile(shape, dtype, depth), 1), 20)
            self.output(self.inexact(self.pick(["exp", "exp2", "log", "sqrt"]), x), tolerance=1e-5)
        else:
            self.output(self.tile(shape, dtype, depth))
            if self.scopes[-1].index:
                self.barrier()  # A later iteration may store to the same place.


def generate(seed):
    """The kernel of this seed, evaluated: the first of its candidates that stores something."""
    choices = random.Random(seed)
    rare_type = choices.choice(RARE_TYPES) if choices.random() < 0.05 else None
    for attempt in count():
        kernel = Generator(f"{seed}/{attempt}", rare_type)
        for _ in range(kernel.pick([1, 1, 2])):
            kernel.statement(depth=kernel.pick([1, 2, 2, 3]))
        try:
            kernel.evaluate()
        except UnsuitableError:
            continue
        if any(buffer.is_output and buffer.regions for buffer in kernel.memory.buffers):
            return kernel
    raise AssertionError
