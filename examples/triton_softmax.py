"""An unchanged Triton kernel on the CPU."""

import torch
import triton
import triton.language as tl

import tdkit

tdkit.activate()


@triton.jit
def softmax(x, y, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * width + columns
    row = tl.load(x + offsets, columns < width, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + offsets, weights / tl.sum(weights), columns < width)


x = torch.randn(512, 1000)
y = torch.empty_like(x)
softmax[(512,)](x, y, 1000, BLOCK=1024)
torch.testing.assert_close(y, x.softmax(1))
print("matches PyTorch")
