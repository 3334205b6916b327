"""Random valid kernels: statements that store tiles, or update memory in place."""

import random
from itertools import count

from harness.differential.indexing import FEW
from harness.differential.intervals import UnsuitableError
from harness.differential.tiles import MAX_NESTING, Tiles

# For even seeds, and for odd ones.
RARE_TYPES = (("f64", "f8E4M3FN", "f8E5M2"), ("f64", "f8E4M3FNUZ", "f8E5M2FNUZ"))


class Generator(Tiles):
    def output(self, value):
        if self.chance(0.12):
            value = self.cast(value, self.element_type())
        base = self.pointer_to(self.buffer(value.dtype, True))
        can_combine = value.dtype in ("f32", "i32")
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

    def optional_barrier(self):
        """Accesses through one parameter keep their order without one."""
        if self.chance(0.3):
            self.barrier()

    def block_of(self, base, shape):
        """A function that reads one block of an output, and one that writes it."""
        if self.chance(0.4):
            pointers, mask = self.masked_pointers(base, shape, True)
            return lambda: self.gather(pointers, mask), lambda x: self.scatter(pointers, x, mask)
        desc, (offsets, unchecked) = self.descriptor(base, shape, True), self.placement(shape)
        return (
            lambda: self.load(desc, offsets, unchecked),
            lambda x: self.store(desc, offsets, x, unchecked),
        )

    def changed(self, x, depth):
        """A new value for `x`, whose elements may each depend on all the old ones."""
        shape, dtype = x.shape, x.dtype
        product = self.chance(0.6) and self.multiplied(shape, dtype, 0)
        x = self.binary(
            self.pick(["add", "add", "mul"]), x, product or self.tile(shape, dtype, depth)
        )
        if self.chance(0.5):
            return self.normalised(x)
        if self.chance(0.2):
            return self.scan("add", x, self.random.randrange(len(shape)), self.chance(0.3))
        if self.chance(0.3):
            return self.reshape(self.transpose(x, self.order(len(shape))), shape)
        return x

    def update_in_place(self, shape, dtype, depth):
        """Reads a block and writes it back changed: once, twice or in a loop."""
        if self.chance(0.4):  # A matrix that products add to, as the state of a recurrence is.
            shape, dtype = (self.pick(self.sizes), self.pick(self.sizes)), "f32"
        read, write = self.block_of(self.pointer_to(self.buffer(dtype, True)), shape)

        def update():
            write(self.changed(read(), depth))
            return []

        if len(self.scopes) < MAX_NESTING and self.chance(0.2):
            self.repeat([], update)
        else:
            for _ in range(self.pick([1, 1, 1, 2])):
                update()
        if self.chance(0.2):
            self.output(read())

    def update_through_twin(self, shape, dtype, depth):
        """One tensor is passed twice. Only barriers order the accesses through two parameters."""
        buffer, choices = self.buffer(dtype, True), self.random.getstate()
        read, write_back = self.block_of(self.pointer_to(buffer), shape)
        if self.chance(0.7):
            self.random.setstate(choices)  # The same choices give the same block.
        write = self.block_of(self.pointer_to(buffer), shape)[1]

        def update():
            old = read()
            self.barrier()
            write(self.changed(old, depth) if self.chance(0.6) else self.tile(shape, dtype, depth))
            self.barrier()
            if self.chance(0.3):
                write_back(self.binary("add", read(), old))
                self.barrier()
            return []

        if len(self.scopes) < MAX_NESTING and self.chance(0.4):
            self.repeat([], update)
        else:
            update()
        self.output(read())
        self.barrier()

    def long_fold(self, depth):
        """A sum or a scan along a long axis, mostly of narrow floats."""
        dtype = self.pick(["f16", "bf16", self.element_type()])
        shape = [self.pick(FEW)] if self.chance(0.6) else []
        axis = self.random.randint(0, len(shape))
        shape.insert(axis, self.long_size(shape))
        x = self.tile(shape, dtype, depth)
        x = self.absolute(x) if self.chance(0.4) else x
        if self.chance(0.5):
            self.output(self.scan("add", x, axis, self.chance(0.3)))
        else:
            sums = self.reduce("add", x, axis)
            self.output(sums if sums.shape else self.splat(sums, [1]))

    def looked_up(self, shape, dtype):
        """Rows of a table, flattened: table[ids[i // n] * pitch + i % n]."""
        row, column, _ = self.cut(self.line(shape[-1]), shape[-1])
        ids = self.gather(self.add_ptr(self.splat(self.input("i32"), row.shape), row))
        offsets = self.binary("add", self.binary("mul", ids, self.pick([64, 333])), column)
        pointers = self.add_ptr(self.splat(self.input(dtype), row.shape), offsets)
        mask = self.mask([self.line(shape[-1])], row.shape, diagonal_chance=0)
        return self.spread(self.gather(pointers, mask), len(shape) - 1, shape)

    def long_rows(self):
        """As in Inductor's kernels, or a norm's: long, ragged rows, often cut by // and %."""
        shape = [self.pick(FEW)] if self.chance(0.3) else []
        shape.append(
            self.pick([size for size in (256, 512, 768, 1024) if size * sum(shape) <= 2048])
        )
        self.cut_chance, self.divisors = self.pick([0, 0.7, 0.7]), [32, 64, 64, 96, 100, 128] * 2
        self.sizes[-1], self.extents[-1] = shape[-1], self.number(1, 2 * shape[-1])
        shape, dtype = tuple(shape), self.element_type()
        if self.chance(0.3):
            self.update_through_twin(shape, dtype, 0)
            return
        if self.chance(0.2):
            read, write = self.block_of(self.pointer_to(self.buffer(dtype, True)), shape)
            write(self.binary("add", read(), self.tile(shape, dtype, 0)))
            return
        first = self.pick([self.looked_up, lambda *kind: self.gathered(*kind, 0)])(shape, dtype)
        x = self.binary(self.pick(["add", "mul"]), first, self.tile(shape, dtype, 0))
        self.output(self.normalised(x) if self.chance(0.4) else x)

    def thin_product(self):
        """A few rows times a matrix that a loop reads once, as in decoding."""
        rows, columns, terms = (
            self.pick([1, 2, 8, 16]),
            self.pick([16, 24, 64]),
            self.pick([16, 64]),
        )
        source, dtype = self.pick([(self.factor_type(), "f32"), ("f32", "f32"), ("i8", "i32")])
        self.sizes[0], self.extents[0] = rows, self.number(1, 5)

        def body(acc):
            stored = self.pick([source, source, "f32", "i32"])
            if self.chance(0.6):
                right = self.transpose(self.tile((columns, terms), stored, 0), [1, 0])
            else:
                right = self.tile((terms, columns), stored, 0)
            return [self.dot(self.tile((rows, terms), source, 0), self.cast(right, source), acc)]

        self.output(self.repeat([self.constant(0, dtype, (rows, columns))], body)[0])

    def thin_fold(self, shape, dtype, depth):
        """A reduction over one row or a few, between other computations."""
        axis = self.pick([0, 0, len(shape)])
        x = self.tile((*shape[:axis], self.pick(FEW), *shape[axis:]), dtype, depth)
        x = self.binary("mul", x, x) if self.chance(0.5) else x
        folded = self.reduce(self.pick(["add", "add", "max", "min"]), x, axis)
        other = self.tile(shape, dtype, 0) if self.chance(0.5) else 2
        self.output(self.binary(self.pick(["add", "mul"]), folded, other))

    def overwrite(self, shape, dtype, depth):
        """Reads a block, overwrites it, and only then uses what was read."""
        desc = self.descriptor(self.pointer_to(self.buffer(dtype, True)), shape, True)
        old = self.load(desc, *self.placement(shape))
        self.scopes[-1].tiles.append(old)
        offsets, unchecked = self.placement(shape)
        new = self.binary("add", old, self.tile(shape, dtype, depth))
        self.optional_barrier()
        self.store(desc, offsets, new, unchecked)
        self.optional_barrier()
        self.output(old)

    def statement(self, depth):
        shape, dtype = self.shape(), self.element_type()
        if len(self.scopes) < MAX_NESTING and depth > 0 and self.chance(0.25):
            self.repeat([], lambda: self.statement(depth - 1) or [])
        elif depth > 0 and self.chance(0.07):
            self.choose(lambda: self.statement(depth - 1) or [])
        elif self.chance(0.25):
            updates = [self.update_in_place] * 4 + [self.update_through_twin, self.overwrite] * 2
            self.pick(updates)(shape, dtype, max(depth - 2, 0))
        elif self.chance(0.07):
            self.long_fold(min(depth, self.pick([0, 1])))
        elif self.chance(0.07):
            self.thin_fold(shape[-self.pick([1, 1, 2]) :], dtype, max(depth - 2, 0))
        else:
            self.output(self.tile(shape, dtype, depth))
            if self.scopes[-1].index:
                self.optional_barrier()  # A later iteration may store to the same place.

    def anything(self):
        for _ in range(self.pick([1, 1, 2])):
            self.statement(depth=self.pick([1, 2, 2, 3]))


def generate(seed):
    """The kernel of this seed, evaluated: the first of its candidates that stores something."""
    choices = random.Random(seed)
    rare_type = choices.choice(RARE_TYPES[seed % 2]) if choices.random() < 0.05 else None
    is_real = choices.random() < 0.7
    theme = choices.choices(
        [Generator.anything, Generator.long_rows, Generator.thin_product], [80, 14, 6]
    )[0]
    for attempt in count():
        kernel = Generator(f"{seed}/{attempt}", is_real, rare_type)
        try:
            theme(kernel)
            kernel.evaluate()
        except UnsuitableError:
            continue
        if any(buffer.is_output and buffer.regions for buffer in kernel.memory.buffers):
            return kernel
    raise AssertionError
