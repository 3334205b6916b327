"""Tensors that exist only while a graph runs."""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tdkit._error import Error

if TYPE_CHECKING:
    from tdkit._graph import Graph


@dataclasses.dataclass(frozen=True, eq=False)
class Temporary:
    """A tensor in a graph's ring, or a view of one. It is indexed with integers and slices."""

    shape: tuple[int, ...]
    dtype: Any
    _strides: tuple[int, ...]
    _graph: Graph = dataclasses.field(repr=False)
    _number: int
    _offset: int = 0
    """In bytes."""

    def stride(self, axis: int | None = None) -> Any:
        return self._strides if axis is None else self._strides[axis]

    def numel(self) -> int:
        return math.prod(self.shape)

    def data_ptr(self) -> int:
        """Not an address, but aligned as the address will be, which is what Triton asks it for."""
        self._graph._require_recording()
        return self._offset

    def __getitem__(self, index: Any) -> Temporary:
        indices = index if isinstance(index, tuple) else (index,)
        if len(indices) > len(self.shape):
            raise IndexError(f"{len(indices)} indices for a temporary of shape {self.shape}")
        indices += (slice(None),) * (len(self.shape) - len(indices))
        axes, offset = [], self._offset
        for each, extent, stride in zip(indices, self.shape, self._strides, strict=True):
            chosen = range(extent)[each]
            if isinstance(chosen, range):
                axes.append((len(chosen), stride * chosen.step))
                chosen = chosen[0] if chosen else 0
            offset += chosen * stride * self.dtype.itemsize
        shape, strides = tuple(extent for extent, _ in axes), tuple(stride for _, stride in axes)
        return dataclasses.replace(self, shape=shape, _strides=strides, _offset=offset)


def declare(graph: Graph, number: int, shape: int | Sequence[int], dtype: Any) -> Temporary:
    extents = tuple(map(operator.index, shape if isinstance(shape, Sequence) else (shape,)))
    if any(extent < 0 for extent in extents):
        raise Error(f"a temporary cannot have the shape {extents}")
    if isinstance(dtype, type) and hasattr(dtype, "dtype"):  # Such as numpy.float32.
        dtype = dtype().dtype
    if not hasattr(dtype, "itemsize"):
        raise Error(f"a temporary takes a dtype of PyTorch or NumPy, not {dtype!r}")
    strides = tuple(math.prod(extents[axis + 1 :]) for axis in range(len(extents)))
    return Temporary(extents, dtype, strides, graph, number)
