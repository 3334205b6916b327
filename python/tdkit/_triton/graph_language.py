"""`triton.language`, as the kernels of a compiled graph see it.

Triton wants a descriptor's strides and the rows of its block in units of 16 bytes, for the sake of
NVIDIA's copy engine. Inductor assumes that a CPU's backend lifts those rules, so we do.
"""

from typing import Any

import triton.language as tl
from triton.language import core

_LEAST_ROW_BITS = 128


def _make_tensor_descriptor(
    base: Any,
    shape: Any,
    strides: Any,
    block_shape: Any,
    padding_option: Any = "zero",
    _semantic: Any = None,
) -> Any:
    if base.dtype.element_ty == tl.int1:  # A boolean takes a byte, as it does for `tl.load`.
        base = _semantic.cast(base, tl.pointer_type(tl.int8))
    element, block = base.dtype.element_ty, core._unwrap_shape(block_shape)
    padding = core._unwrap_if_constexpr(padding_option)
    # Let Triton run its other checks on a dummy descriptor that obeys those two rules: its rows are
    # widened, and its strides are tensors, as only Python numbers are checked for alignment.
    *outer_strides, last_stride = strides
    wide_row = max(block[-1], _LEAST_ROW_BITS // element.primitive_bitwidth)
    checked = _semantic.make_tensor_descriptor(
        base,
        shape,
        [*map(_semantic.to_tensor, outer_strides), last_stride],
        [*block[:-1], wide_row],
        padding,
    )
    handle = _semantic.builder.create_make_tensor_descriptor(
        base.handle,
        [size.handle for size in checked.shape],
        [stride.handle for stride in checked.strides],
        block,
        element.is_int_signed(),
        _semantic._str_to_padding_option(padding),
    )
    return tl.tensor_descriptor(
        handle, list(checked.shape), list(checked.strides), tl.block_type(element, block)
    )


make_tensor_descriptor = core.builtin(_make_tensor_descriptor)


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # With `__path__`, say, this would pass for a package.
        raise AttributeError(name)
    return getattr(tl, name)
