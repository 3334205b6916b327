"""Products with weights of four bits, packed eight to a word."""

from collections.abc import Iterator
from functools import partial

import torch
import triton
import triton.language as tl
from suite import Case

from patterns.launch import launch


@triton.jit
def nibble_gemv(
    y: tl.tensor,
    x: tl.tensor,
    packed: tl.tensor,
    scales: tl.tensor,
    n: tl.tensor,
    ATOMIC: tl.constexpr,
) -> None:
    columns, eight = tl.program_id(0) * 128 + tl.arange(0, 128), tl.arange(0, 8)
    total = tl.zeros([128], tl.float32)
    for half in tl.static_range(2):
        word = tl.program_id(1) * 2 + half
        digits = tl.load(packed + word * n + columns)[None, :] >> eight[:, None] * 4 & 15
        weights = (digits.to(tl.float16) - 8) * tl.load(scales + word // 16 * n + columns)[None, :]
        total += tl.sum(
            weights.to(tl.float32) * tl.load(x + word * 8 + eight)[:, None].to(tl.float32), 0
        )
    if ATOMIC:
        tl.atomic_add(y + columns, total.to(y.dtype.element_ty), sem="relaxed")
    else:  # Right only because one thread runs the programs in turn.
        tl.store(y + columns, tl.load(y + columns) + total)


@triton.jit
def nibble_gemm(
    y: tl.tensor,
    x: tl.tensor,
    packed: tl.tensor,
    scales: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    REPEAT: tl.constexpr,
) -> None:
    rows = tl.arange(0, 16)
    columns = tl.program_id(0) * 128 + tl.arange(0, 128)
    steps = tl.arange(0, 128)
    total = tl.zeros([16, 128], tl.float32)
    for group in range(k // 128):
        if REPEAT:
            words = tl.load(packed + (group * 16 + steps[:, None] // 8) * n + columns[None, :])
        else:
            words = tl.load(packed + (group * 16 + rows[:, None]) * n + columns[None, :])
            words = tl.broadcast_to(words[:, None, :], [16, 8, 128]).reshape(128, 128)
        weights = ((words >> steps[:, None] % 8 * 4 & 15).to(tl.float16) - 8) * tl.load(
            scales + group * n + columns
        )[None, :]
        total = tl.dot(
            tl.load(x + rows[:, None] * k + group * 128 + steps[None, :]), weights, total
        )
    tl.store(y + rows[:, None] * n + columns[None, :], total)


def four_bit_weights() -> Iterator[Case]:
    """Split-K through atomics, and words read at k // 8. The peer is PyTorch's int4 kernel."""
    n, k = 2048, 4096
    digits = torch.randint(16, (k, n), dtype=torch.int32)
    scales = (torch.rand(k // 128, n) / 100).half()
    packed = (digits.view(-1, 8, n) << torch.arange(0, 32, 4).int()[:, None]).sum(1).int()
    theirs = torch.ops.aten._convert_weight_to_int4pack_for_cpu(digits.T.contiguous(), 1)
    table = torch.stack((scales, torch.zeros_like(scales)), -1).bfloat16()
    x = torch.randn(16, k).half()

    def peer(rows: int) -> torch.Tensor:
        return torch.ops.aten._weight_int4pack_mm_for_cpu(x[:rows].bfloat16(), theirs, 128, table)

    def gemv(y: torch.Tensor, atomic: bool) -> torch.Tensor:
        nibble_gemv[n // 128, k // 16](y.zero_(), x, packed, scales, n, atomic)
        return y

    for name, dtype, atomic in (
        ("int4 GEMV, split-K by f16 atomic_add", torch.half, True),
        ("control: f32 atomic_add", torch.float, True),
        ("control: f16, plain load and store", torch.half, False),
    ):
        ours = partial(gemv, torch.empty(n, dtype=dtype), atomic)
        yield Case(name, ours, {"eager": partial(peer, 1)}, 2e-2)
    for name, repeat in (
        ("int4 GEMM, 16 rows, words read at k // 8", True),
        ("control: words read once and broadcast", False),
    ):
        gemm = launch(nibble_gemm, (n // 128,), torch.empty(16, n), x, packed, scales, n, k, repeat)
        yield Case(name, gemm, {"eager": partial(peer, 16)}, 2e-2)
