"""The reference's memory: buffers that have no size until a run shows what it touches."""

import numpy as np

# A pointer is its buffer's number in the high bits, plus an offset in elements.
BUFFER_SHIFT = 52
WINDOW = 1 << 18
UNTOUCHED = 99
ALIGNMENT = 16


class UnsuitableError(Exception):
    """The kernel has no single right answer, or touches memory too far apart to allocate."""


class Region:
    """What one program sees of a buffer. Elements come into being when first touched."""

    def __init__(self, salt, anchor, holder):
        self.salt = salt
        self.start = anchor - WINDOW // 2
        self.values = np.zeros(WINDOW, holder)
        self.touched = np.zeros(WINDOW, bool)
        self.low, self.high = WINDOW, 0

    def initial(self, slots):
        return ((slots * 2654435761 + self.salt * 40503) >> 7) % 9 - 4

    def slots(self, offsets):
        slots = offsets - self.start
        self.low, self.high = min(self.low, slots.min()), max(self.high, slots.max() + 1)
        if self.low < 0 or self.high > WINDOW:
            raise UnsuitableError("addresses too far apart")
        fresh = slots[~self.touched[slots]]
        self.values[fresh] = self.initial(fresh)
        self.touched[fresh] = True
        return slots


class Buffer:
    """An input, which all programs share, or an output, of which each has a region of its own."""

    def __init__(self, number, dtype, is_output):
        self.number, self.dtype, self.is_output = number, dtype, is_output
        self.holder = np.int64 if dtype[0] == "i" else np.float64  # Exact for every element.
        self.regions = {}
        self.anchor = None
        self.tolerance = 0.0

    def region(self, program, offsets):
        if self.anchor is None:
            self.anchor = int(offsets[0]) // ALIGNMENT * ALIGNMENT
        key = program if self.is_output else 0
        if key not in self.regions:
            self.regions[key] = Region(self.number + key, self.anchor, self.holder)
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

    def contents(self, programs):
        """The allocation before and after the run."""
        low, high = self.span()
        size = self.pitch() * (programs - 1) + high - low
        before, after = (np.full(size, UNTOUCHED, self.holder) for _ in range(2))
        for program, region in self.regions.items():
            slots = np.flatnonzero(region.touched)
            places = program * self.pitch() + slots - low
            before[places], after[places] = region.initial(slots), region.values[slots]
        return before, after


class Memory:
    def __init__(self):
        self.buffers = []
        self.program = 0

    def add(self, dtype, is_output):
        self.buffers.append(Buffer(len(self.buffers), dtype, is_output))
        return self.buffers[-1]

    def locate(self, pointers):
        number = (int(pointers[0]) + (1 << BUFFER_SHIFT - 1)) >> BUFFER_SHIFT
        if not 0 <= number < len(self.buffers):
            raise UnsuitableError("addresses too far apart")
        offsets = pointers - (number << BUFFER_SHIFT)
        region = self.buffers[number].region(self.program, offsets)
        return region, region.slots(offsets)

    def read(self, pointers, mask, other):
        pointers, mask, other = np.broadcast_arrays(pointers, mask, other)
        if not mask.any():
            return other
        region, slots = self.locate(pointers[mask])
        result = other.astype(region.values.dtype)
        result[mask] = region.values[slots]
        return result

    def write(self, pointers, mask, values, combine=None):
        pointers, mask, values = np.broadcast_arrays(pointers, mask, values)
        if not mask.any():
            return
        region, slots = self.locate(pointers[mask])
        if combine:
            {"add": np.add, "max": np.maximum}[combine].at(region.values, slots, values[mask])
        elif len(np.unique(slots)) < len(slots):
            raise UnsuitableError("one store writes an element twice")
        else:
            region.values[slots] = values[mask]
