"""The reference's memory: buffers that have no size until a run shows what it touches."""

import mmap

import numpy as np

from harness.differential import intervals
from harness.differential.intervals import FLOATS, UnsuitableError

# A pointer is its buffer's number in the high bits, plus an offset in elements.
BUFFER_SHIFT = 52
WINDOW = 1 << 18
UNTOUCHED = 99
ALIGNMENT = 16


def scrambled(numbers):
    """A fraction from 0 to 1 for each number, with no pattern among neighbours."""
    bits = numbers.astype(np.uint64)
    for _ in range(3):
        bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
    return (bits >> np.uint64(11)) / 2.0**53


# What a buffer holds at first, from such fractions.
FILLS = {
    "whole": lambda r: np.floor(9 * r) - 4,
    "signed": lambda r: 4 * r - 2,
    "positive": lambda r: 0.5 + r,  # Nothing cancels, so a sum soon dwarfs its terms.
    "scattered": lambda r: (2 * r - 1) * 2.0 ** (np.floor(4096 * r) % 12 - 9),
}


class Region:
    """What one program sees of a buffer. Elements come into being when first touched."""

    def __init__(self, buffer, salt):
        self.buffer, self.salt = buffer, salt
        self.start = buffer.anchor - WINDOW // 2
        self.values = buffer.held(np.zeros(0))  # Of the touched slots, in the order of touching.
        # For each slot, 1 + its index in `values`. A mapping clears only the pages that are used.
        self.places = np.frombuffer(mmap.mmap(-1, 4 * WINDOW, mmap.MAP_PRIVATE), np.int32)
        self.low, self.high = WINDOW, 0

    def initial(self, slots):
        numbers = FILLS[self.buffer.fill](scrambled(slots + (self.salt + 1) * WINDOW))
        dtype = self.buffer.dtype
        return intervals.nearest(numbers, dtype) if dtype in FLOATS else numbers

    def indices(self, offsets):
        """Where `values` has the elements at these offsets."""
        slots = offsets - self.start
        self.low, self.high = min(self.low, slots.min()), max(self.high, slots.max() + 1)
        if self.low < 0 or self.high > WINDOW:
            raise UnsuitableError("addresses too far apart")
        fresh = slots[self.places[slots] == 0]
        if len(fresh):
            self.places[fresh] = len(self.values) + 1 + np.arange(len(fresh))
            self.values = np.concatenate([self.values, self.buffer.held(self.initial(fresh))])
        return self.places[slots] - 1

    def combine(self, kind, indices, values):
        """Atomic updates, which may reach one element in any order."""
        dtype, function = self.buffer.dtype, {"add": np.add, "max": np.maximum}[kind]

        def onto(function, old, new):
            old = old.copy()
            function.at(old, indices, new)
            return old

        if dtype not in FLOATS:
            self.values = onto(function, self.values, values).astype(f"i{int(dtype[1:]) // 8}")
            self.values = self.buffer.held(self.values)
            return
        if kind == "max":
            combined = intervals.extreme(function, onto, self.values, values)
        else:
            sums = (onto(np.add, self.values[name], values[name]) for name in values.dtype.names)
            combined = intervals.any_order(*sums, dtype, intervals.are_whole(self.values, values))
        self.values = intervals.settled(combined, dtype)


class Buffer:
    """An input, which all programs share, or an output, of which each has a region of its own."""

    def __init__(self, number, dtype, is_output, fill):
        self.number, self.dtype, self.is_output, self.fill = number, dtype, is_output, fill
        self.name = f"tensor{number}"
        self.regions = {}
        self.anchor = None

    def held(self, data):
        """`data` as the reference holds this type."""
        return intervals.enclose(data) if self.dtype in FLOATS else np.asarray(data, np.int64)

    def region(self, program, offsets):
        if self.anchor is None:
            self.anchor = int(offsets[0]) // ALIGNMENT * ALIGNMENT
        key = program if self.is_output else 0
        if key not in self.regions:
            self.regions[key] = Region(self, salt=4 * self.number + key)
        return self.regions[key]

    def span(self):
        """The slots to allocate for each region."""
        regions = self.regions.values()
        low = min((region.low for region in regions), default=0) // ALIGNMENT * ALIGNMENT
        return int(low), int(max((region.high for region in regions), default=1))

    def shift(self):
        """How far the kernel's base pointer lies from the start of the allocation."""
        return 0 if self.anchor is None else WINDOW // 2 - self.anchor - self.span()[0]

    def pitch(self):
        low, high = self.span()
        return -((low - high) // ALIGNMENT) * ALIGNMENT if self.is_output else 0

    def contents(self, programs, size_multiple):
        """The allocation before the run, and the least and most that it may hold afterwards."""
        low, high = self.span()
        size = self.pitch() * (programs - 1) + high - low
        size += -size % size_multiple
        is_float = self.dtype in FLOATS
        marker = intervals.nearest(float(UNTOUCHED), self.dtype) if is_float else UNTOUCHED
        before, least, most = (np.full(size, marker) for _ in range(3))
        for program, region in self.regions.items():
            slots = region.low + np.flatnonzero(region.places[region.low : region.high])
            at, after = (
                program * self.pitch() + slots - low,
                region.values[region.places[slots] - 1],
            )
            before[at] = region.initial(slots)
            least[at], most[at] = (after["low"], after["high"]) if is_float else (after, after)
        return before, least, most


class Memory:
    def __init__(self):
        self.buffers = []
        self.program = 0

    def add(self, dtype, is_output, fill):
        self.buffers.append(Buffer(len(self.buffers), dtype, is_output, fill))
        return self.buffers[-1]

    def locate(self, pointers):
        number = (int(pointers[0]) + (1 << BUFFER_SHIFT - 1)) >> BUFFER_SHIFT
        if not 0 <= number < len(self.buffers):
            raise UnsuitableError("addresses too far apart")
        offsets = pointers - (number << BUFFER_SHIFT)
        region = self.buffers[number].region(self.program, offsets)
        return region, region.indices(offsets)

    def read(self, pointers, mask, other):
        pointers, mask, other = np.broadcast_arrays(pointers, mask, other)
        if not mask.any():
            return other
        region, indices = self.locate(pointers[mask])
        result = region.buffer.held(other).copy()
        result[mask] = region.values[indices]
        return result

    def write(self, pointers, mask, values, combine=None):
        pointers, mask, values = np.broadcast_arrays(pointers, mask, values)
        if not mask.any():
            return
        (region, indices), values = self.locate(pointers[mask]), values[mask]
        if region.buffer.dtype in FLOATS:
            values = intervals.settled(values, region.buffer.dtype)
        if combine:
            region.combine(combine, indices, values)
        elif np.bincount(indices).max() > 1:
            raise UnsuitableError("one store writes an element twice")
        else:
            region.values[indices] = values
