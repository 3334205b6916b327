"""Products and sums in turn: x = x @ w + bias, layer by layer, for several inputs.

The kernels take plain pointers, and each input has tensors of its own. So one input's sum can run
beside another's product, which on Ascend use different kinds of core.

usage: products_and_sums.py [TARGET]     An accelerator is simulated.
"""

import sys

import torch
import triton
import triton.language as tl

import tdkit

INPUTS, LAYERS, ROWS, WIDTH, BLOCK = 3, 4, 64, 32, 32


@triton.jit
def product(x, w, out, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    rows, columns = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, WIDTH)
    block = rows[:, None] * WIDTH + columns[None, :]
    weights = tl.load(w + columns[:, None] * WIDTH + columns[None, :])
    tl.store(out + block, tl.dot(tl.load(x + block), weights, input_precision="ieee"))


@triton.jit
def add_bias(x, bias, out, WIDTH: tl.constexpr, BLOCK: tl.constexpr):
    rows, columns = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.arange(0, WIDTH)
    block = rows[:, None] * WIDTH + columns[None, :]
    tl.store(out + block, tl.load(x + block) + tl.load(bias + columns)[None, :])


def main(target: str = "cpu") -> None:
    tdkit.activate(target, simulate=target != "cpu")
    weights, biases = torch.randn(LAYERS, WIDTH, WIDTH) / WIDTH**0.5, torch.randn(LAYERS, WIDTH)
    xs = [torch.randn(ROWS, WIDTH) for _ in range(INPUTS)]
    expected = torch.stack(xs).double()

    with tdkit.Graph() as graph:
        for w, bias in zip(weights, biases, strict=True):
            for x in xs:
                y = graph.temporary(x.shape, x.dtype)
                product[(ROWS // BLOCK,)](x, w, y, WIDTH, BLOCK)
                add_bias[(ROWS // BLOCK,)](y, bias, x, WIDTH, BLOCK)
            expected = expected @ w.double() + bias

    graph.run()
    torch.testing.assert_close(torch.stack(xs).double(), expected, atol=1e-4, rtol=0)
    print("matches PyTorch")


if __name__ == "__main__":
    main(*sys.argv[1:])
