"""Huge pages for large results. Faulting in small ones can take a sixth of an attention's time."""

import ctypes
import mmap

from torch import Tensor

_HUGE_PAGE = 2 << 20

_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def prefer_huge_pages(tensor: Tensor) -> None:
    """Advice for a dense tensor that is about to be written whole. The system may ignore it."""
    if tensor.nbytes < 2 * _HUGE_PAGE or not tensor.is_cpu:
        return
    start = -(-tensor.data_ptr() // _HUGE_PAGE) * _HUGE_PAGE
    length = (tensor.data_ptr() + tensor.nbytes - start) // _HUGE_PAGE * _HUGE_PAGE
    _madvise(start, length, mmap.MADV_HUGEPAGE)
