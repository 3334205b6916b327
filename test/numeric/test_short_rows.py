"""Tiles with many short axes, as in a sort, a butterfly or an interleave."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

from harness.kernels import check, element, small_integers, tensor


class Chain:
    """Random rearrangements of a matrix's rows, as `td` and in NumPy."""

    def __init__(self, x, seed):
        self.random, self.x, self.name, self.lines = np.random.default_rng(seed), x, "%x", []
        self.add = "arith.addf" if x.dtype.kind == "f" else "arith.addi"

    def step(self, text, result):
        self.name = f"%v{len(self.lines)}"
        self.lines.append(f"{self.name} = {text}")
        self.x = result

    def rearrange(self, op, result, how=""):
        self.step(f"td.{op} {self.name} {how} : {tensor(self.x)} -> {tensor(result)}", result)

    def axis(self):
        return self.random.choice([a for a in range(1, self.x.ndim) if self.x.shape[a] > 1])

    def regroup(self):
        bits = self.x[0].size.bit_length() - 1
        last = self.random.integers(0, 5)
        first = self.random.integers(0, bits - last + 1)
        self.rearrange("reshape", self.x.reshape(len(self.x), 2**first, -1, 2**last))

    def transpose(self):
        order = [0, *self.random.permutation(range(1, self.x.ndim)).tolist()]
        self.rearrange("transpose", self.x.transpose(order), f"order {order}")

    def swap_halves(self):
        axis, whole, halves = self.axis(), (self.name, self.x), []
        for i, half in enumerate(np.split(self.x, 2, axis)):
            self.name, self.x = whole
            offsets = [i * half.shape[a] * int(a == axis) for a in range(half.ndim)]
            self.rearrange("slice", half, f"at {offsets}")
            halves.insert(0, (self.name, half))
        names, parts = zip(*halves, strict=True)
        result = np.concatenate(parts, axis := self.random.integers(1, half.ndim))
        types = f"{tensor(half)}, {tensor(half)} -> {tensor(result)}"
        self.step(f"td.concat {', '.join(names)} axis {axis} : {types}", result)

    def add_peaks(self):
        axis, name, x, t = self.axis(), self.name, self.x, element(self.x)
        larger = "arith.maximumf" if x.dtype.kind == "f" else "arith.maxsi"
        region = f"^bb0(%a: {t}, %b: {t}):\n%c = {larger} %a, %b : {t}\ntd.yield %c : {t}"
        types = f"{tensor(x)} -> {tensor(x.max(axis))}"
        self.step(f"td.reduce {name} axis {axis} : {types} {{\n{region}\n}}", x.max(axis))
        self.rearrange("reshape", np.expand_dims(self.x, axis))
        self.rearrange("broadcast", np.broadcast_to(self.x, x.shape))
        self.step(f"{self.add} {self.name}, {name} : {tensor(x)}", self.x + x)


@pytest.mark.sampled(8, "cpu", "cpu-O0", "gfx942", "ascend910b")
@pytest.mark.parametrize("seed", range(40))
def test_random_rearrangements(machine, seed):
    shape = [(1, 512), (64, 256), (3, 256)][seed % 3]
    x = small_integers(shape, ["f4", "i2", "i4", "f2", "i1"][seed % 5], seed)
    chain = Chain(x, seed)
    for _ in range(3):
        chain.regroup()
        for step in chain.random.permutation([chain.transpose, chain.swap_halves, chain.add_peaks])[
            :2
        ]:
            step()
    result = chain.x.reshape(shape)
    last = f"%y = td.reshape {chain.name} : {tensor(chain.x)} -> {tensor(result)}"
    check(machine, "\n".join([*chain.lines, last]), {"x": x}, {"y": result})


@triton.jit
def sort(x, N: tl.constexpr):
    at = tl.arange(0, N)
    tl.store(x + at, tl.sort(tl.load(x + at)))


@pytest.mark.triton
@pytest.mark.slow
@pytest.mark.parametrize("n", [256, 4096])
def test_sort(run, n):
    x = torch.randn(n)
    want = x.sort().values
    run(sort, x, n)
    assert torch.equal(x, want)


@triton.jit
def unpack(packed, zeros, out, N: tl.constexpr):
    """Eight 4-bit numbers from each word, as AWQ does it."""
    words = tl.load(packed + tl.arange(0, N * N).reshape(N, N))
    offsets = tl.load(zeros + tl.arange(0, N)[None, :])
    for _ in tl.static_range(3):
        words, offsets = tl.interleave(words, words), tl.interleave(offsets, offsets)
    shifts = (4 * tl.arange(0, 8))[None, :].broadcast_to(N * N, 8).reshape(N, 8 * N)
    at = tl.arange(0, N)[:, None] * 8 * N + tl.arange(0, 8 * N)[None, :]
    tl.store(out + at, ((words >> shifts) & 15) - ((offsets >> shifts) & 15))


@pytest.mark.triton
def test_unpacking_that_nearly_fills_the_chip(run):
    packed, zeros = (torch.randint(2**31, (rows, 32), dtype=torch.int32) for rows in (32, 1))
    out = torch.empty(32, 32, 8, dtype=torch.int32)
    run(unpack, packed, zeros, out, 32)
    fields = [(x[..., None] >> 4 * torch.arange(8)) & 15 for x in (packed, zeros)]
    assert torch.equal(out.long(), fields[0] - fields[1])
