"""A batched matrix product, with a launch for each tile of the result and each slice of the depth.

Tiles lie side by side in one tensor, so their address ranges overlap. Their descriptors show that
they share no element, and only the sums into one tile are ordered.

usage: split_gemm.py [TARGET]     An accelerator is simulated.
"""

import itertools
import sys

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import tdkit

TILE = 32


@triton.jit
def multiply(a, b, out):
    out.store([0, 0], tl.dot(a.load([0, 0]), b.load([0, 0])))


@triton.jit
def accumulate(part, total):
    total.store([0, 0], total.load([0, 0]) + part.load([0, 0]))


def tile(matrix: torch.Tensor, row: int, column: int) -> TensorDescriptor:
    """At the matrix's edge it is smaller than a block, and its bounds take the place of masks."""
    view = matrix[row : row + TILE, column : column + TILE]
    return TensorDescriptor.from_tensor(view, [TILE, TILE])


def main(target: str = "cpu") -> None:
    tdkit.activate(target, simulate=target != "cpu")
    batch, m, n, k = 2, 50, 56, 80
    a, b = torch.randn(batch, m, k).half(), torch.randn(batch, k, n).half()
    c = torch.zeros(batch, m, n)

    with tdkit.Graph() as graph:
        corners = (range(0, extent, TILE) for extent in (m, n, k))
        for i, row, column, depth in itertools.product(range(batch), *corners):
            part = tile(graph.temporary((TILE, TILE), torch.float32), 0, 0)
            multiply[(1,)](tile(a[i], row, depth), tile(b[i], depth, column), part)
            accumulate[(1,)](part, tile(c[i], row, column))

    graph.run()
    torch.testing.assert_close(c.double(), a.double() @ b.double(), atol=1e-4, rtol=0)
    print("matches PyTorch")


if __name__ == "__main__":
    main(*sys.argv[1:])
