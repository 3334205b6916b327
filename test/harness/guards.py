"""Copies of arrays that lie against inaccessible pages, so that a stray access is a fault."""

import ctypes
import mmap

import numpy as np

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_GUARD = 64 * mmap.PAGESIZE  # Wider than a row, so that a whole stray row lands in it.


def _guarded_bytes(size, at_end):
    room = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = mmap.mmap(-1, room + 2 * _GUARD)
    start = np.frombuffer(memory, np.uint8).ctypes.data
    for guard in (start, start + _GUARD + room):
        if _libc.mprotect(guard, _GUARD, 0):
            raise OSError(ctypes.get_errno(), "mprotect")
    return np.frombuffer(memory, np.uint8, size, _GUARD + (room - size if at_end else 0))


def _owner(array):
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


class Guards:
    """Places arrays with their first byte after a guard, or with `at_end` their last before one.

    A view takes along the whole array that it is a view of.
    """

    def __init__(self, at_end):
        self._at_end = at_end
        self._copies = {}

    def place(self, array):
        owner = _owner(array)
        if id(owner) not in self._copies:
            copy = _guarded_bytes(owner.nbytes, self._at_end)
            ctypes.memmove(copy.ctypes.data, owner.ctypes.data, owner.nbytes)
            self._copies[id(owner)] = owner, copy
        _, copy = self._copies[id(owner)]
        offset = array.ctypes.data - owner.ctypes.data
        return np.ndarray(array.shape, array.dtype, copy, offset, array.strides)

    def contents(self):
        return [copy.tobytes() for _, copy in self._copies.values()]

    def copy_back(self):
        for owner, copy in self._copies.values():
            ctypes.memmove(owner.ctypes.data, copy.ctypes.data, owner.nbytes)
