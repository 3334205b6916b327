"""Random tiles: loaded from memory, or computed from other tiles in loops and branches."""

import math

from harness.differential.indexing import FEW, Indexing
from harness.differential.intervals import FLOATS
from harness.differential.operations import UNSIGNED_OPS
from harness.differential.program import bits

USUAL_TYPES = ("f32",) * 6 + ("f16", "f16", "bf16", "bf16", "i32", "i32", "i8", "i16", "i64")
LONG_SIZES = (128, 256, 300, 512, 1000, 1024, 2048)
MAX_ELEMENTS = 4096
MAX_NESTING = 3


class Tiles(Indexing):
    def __init__(self, seed, is_real, rare_type):
        super().__init__(seed, is_real)
        self.rare_type = rare_type

    def element_type(self):
        return self.rare_type if self.rare_type and self.chance(0.6) else self.pick(USUAL_TYPES)

    def factor_type(self):
        is_narrow = self.rare_type and bits(self.rare_type) < 32
        return self.rare_type if is_narrow else self.pick(["f32", "f32", "f16", "bf16"])

    def shape(self):
        while True:
            shape = [self.pick(self.sizes) for _ in range(self.pick([1, 2, 2, 2, 2, 3]))]
            if self.chance(0.1):
                shape[self.pick([0, 0, -1])] = self.pick(FEW)
            if math.prod(shape) <= MAX_ELEMENTS:
                return tuple(shape)

    def long_size(self, others):
        """A long axis for a tile whose other axes are `others`, or None if none fits."""
        sizes = [size for size in LONG_SIZES if size * math.prod(others) <= MAX_ELEMENTS]
        return self.pick(sizes) if sizes else None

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
        makers += [self.converted]
        if depth > 0:
            makers = [self.combined, self.masked, self.multiplied, self.looped] * 4
            makers += [self.reduced, self.spread_out, self.transposed, self.converted] * 2
            makers += [self.chained, self.chained, self.iterated]
            makers += [self.scanned, self.regrouped, self.branched, self.compared, self.loaded]
            makers += [self.changed_in_sign, self.divided, self.counted]
            makers += [self.reduced, self.scanned, self.scaled, self.scaled] + [self.curved] * 3
        value = None
        while not value:
            value = self.pick(makers)(shape, dtype, depth - 1)
        self.scopes[-1].tiles.append(value)
        return value

    def input_descriptor(self, block, dtype, padding):
        def make():
            return self.descriptor(self.input(dtype), block, False, padding and padding())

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
        pointers, mask = self.masked_pointers(self.input(dtype), shape, False)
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

    def scaled(self, shape, dtype, depth):
        factor = self.pick([2, -3, 0.1, 1 / 3, 0.125] if dtype in FLOATS else [2, -3])
        names = ["mul", "mul", "add", "div"] if dtype in FLOATS else ["mul", "add"]
        return self.binary(self.pick(names), self.tile(shape, dtype, depth), factor)

    def curved(self, shape, dtype, depth):
        if dtype not in FLOATS:
            return None
        name, x = self.pick(["exp", "exp2", "log", "sqrt"]), self.tile(shape, dtype, depth)
        least = -10 if name.startswith("exp") else 0.125
        return self.elementary(name, self.binary("min", self.binary("max", x, least), 5))

    def quotient(self, x, y):
        """Floats divided by what cannot be zero."""
        return self.binary("div", x, self.binary("add", self.absolute(y), 0.5))

    def changed_in_sign(self, shape, dtype, depth):
        change = self.negative if dtype in FLOATS and self.chance(0.5) else self.absolute
        return change(self.tile(shape, dtype, depth))

    def divided(self, shape, dtype, depth):
        """Ops whose second operand must be positive, and for integers small."""
        x = self.tile(shape, dtype, depth)
        if dtype in FLOATS:
            return self.quotient(x, self.tile(shape, dtype, 0))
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
        if len(shape) < 2 or dtype not in ("f32", "f16", "i32"):
            return None
        inner = self.pick(self.sizes)
        if math.prod(shape[:-2]) * inner * max(shape[-2:]) > MAX_ELEMENTS:
            return None
        source = {"f32": self.factor_type(), "f16": "f16", "i32": "i8"}[dtype]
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
        size = self.pick([*self.sizes, 1, self.long_size(shape) or 1])
        source = (*shape[:axis], size, *shape[axis:])
        if len(source) > 3 or math.prod(source) > MAX_ELEMENTS:
            return None
        x = self.tile(source, dtype, depth)
        if self.chance(0.25):
            positions = self.spread(self.range(source[axis]), axis, source)
            return self.cast(self.argmax(x, positions, axis), dtype)
        return self.reduce(self.pick(["add", "add", "max", "min"]), x, axis)

    def spread_out(self, shape, dtype, depth):
        return self.normalised(self.tile(shape, dtype, depth))

    def normalised(self, x):
        """A tile combined with its own reduction along one axis or all, as in a softmax."""
        name, axis = self.pick(["add", "max"]), self.random.randrange(len(x.shape))
        summary = self.pick([x, x, self.absolute(x), self.binary("mul", x, x)])
        if len(x.shape) == 1 or self.chance(0.4):
            if self.chance(0.5):
                summary = self.reshape(summary, [math.prod(x.shape)])
            while summary.shape:
                summary = self.reduce(name, summary, self.random.randrange(len(summary.shape)))
            summary = self.splat(summary, x.shape)
        else:
            thin = [1 if i == axis else size for i, size in enumerate(x.shape)]
            summary = self.broadcast(self.reshape(self.reduce(name, summary, axis), thin), x.shape)
        if x.dtype in FLOATS and self.chance(0.4):
            return self.quotient(x, summary)
        return self.binary("sub", x, summary)

    def transposed(self, shape, dtype, depth):
        order = self.order(len(shape))
        source = [shape[order.index(axis)] for axis in range(len(shape))]
        return self.transpose(self.tile(source, dtype, self.pick([0, depth])), order)

    def converted(self, shape, dtype, depth):
        return self.cast(self.tile(shape, self.element_type(), depth), dtype)

    def scanned(self, shape, dtype, depth):
        x, axis = self.tile(shape, dtype, depth), self.random.randrange(len(shape))
        return self.scan(self.pick(["add", "add", "max"]), x, axis, self.chance(0.3))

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
