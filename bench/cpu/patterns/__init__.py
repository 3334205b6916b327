"""Library kernels, each cut down to the part that is hard to make fast on a CPU.

A control does the same work as the case before it, without that part.
"""

from suite import Suite

from patterns import along_vectors, elementwise, four_bits, gemms, indexing

GROUPS = (
    elementwise.padded_rows,
    indexing.divided_index,
    indexing.paged_keys,
    gemms.few_rows,
    gemms.many_rows,
    four_bits.four_bit_weights,
    along_vectors.scans,
    along_vectors.repeated_argmax,
    elementwise.library_calls,
    indexing.row_copy,
    indexing.flattened_axes,
    elementwise.thin_tiles,
    gemms.plain_gemm,
)
SUITE = Suite(
    "Patterns from library kernels against eager PyTorch",
    {group.__name__: group for group in GROUPS},
    mean_goal=1.15,
    floor=0.8,
)
