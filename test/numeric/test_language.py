"""Triton's language through the plug-in, where its parts meet each other."""

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import tdkit

pytestmark = [pytest.mark.triton, pytest.mark.sampled(4, "ascend910b")]

ASCEND_ONLY_ADDS = pytest.mark.refused(ascend910b="atomic")
NOT_ON_ASCEND = pytest.mark.refused(ascend910b="has no f64")

VERSION = tuple(map(int, triton.__version__.split(".")[:2]))


def integers(*shape, dtype=torch.int32, low=-50, high=50):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(low, high, shape, generator=generator).to(dtype)


# Control flow


@triton.jit
def classify(x, limit):
    if limit < 0:
        return x * 0
    if limit > 2:
        if limit % 2 == 0:
            return -x
        x += 100
    return x + limit


@triton.jit(noinline=True)
def store_unless_odd(pointer, n):
    if n % 2 == 1:
        return
    tl.store(pointer, n)


def test_early_returns_from_functions_called_in_a_loop(run):
    @triton.jit
    def kernel(x, out, evens, count):
        lanes = tl.arange(0, 8)
        if tl.program_id(0) == 1:
            return
        for i in range(count):
            tl.store(out + i * 8 + lanes, classify(tl.load(x + lanes), i - 1))
            store_unless_odd(evens + i, i)

    x, out, evens = integers(8), integers(6, 8), torch.full((6,), -1, dtype=torch.int32)
    run(kernel, x, out, evens, 6, grid=(2,))
    assert torch.equal(out, torch.stack([x * 0, x, x + 1, x + 2, x + 103, -x]))
    assert evens.tolist() == [0, -1, 2, -1, 4, -1]


@pytest.mark.parametrize(
    ("start", "stop", "step"), [(0, 10, 3), (10, -3, -4), (5, 5, 2), (2**35, 2**35 + 9, 4)]
)
def test_loops_of_any_step(run, start, stop, step):
    @triton.jit
    def kernel(out, start, stop, STEP: tl.constexpr):
        total = tl.zeros([2], tl.int64)
        for i in range(start, stop, STEP):
            total = total * 3 + i
        tl.store(out + tl.arange(0, 2), total)

    want = 0
    for i in range(start, stop, step):
        want = want * 3 + i
    out = torch.full((2,), -1)
    run(kernel, out, start, stop, step)
    assert out.tolist() == [want, want]


@pytest.mark.parametrize(("start", "stop", "step"), [(2, 30, 7), (29, -3, -4), (2, 10, -3)])
def test_the_sign_of_a_step_is_found_at_run_time(run, start, stop, step):
    @triton.jit
    def kernel(x, out, start, stop, step):
        lanes = tl.arange(0, 4)
        for i in range(start, stop, step):
            tl.store(out + lanes, tl.load(x + i + lanes, i + lanes < 31, 0))
            out += 4

    x = torch.arange(1, 41)
    out = torch.full((9, 4), -1)
    run(kernel, x, out, start, stop, step)
    rows = [[n + 1 if n < 31 else 0 for n in range(i, i + 4)] for i in range(start, stop, step)]
    assert out.tolist() == rows + [[-1] * 4] * (9 - len(rows))


def test_a_while_loop_swaps_its_tiles(run):
    @triton.jit
    def kernel(x, y):
        lanes = tl.arange(0, 32)
        a, b = tl.load(x + lanes), tl.load(y + lanes)
        while tl.max(b) > 0:
            a, b = tl.where(b > 0, b, a), tl.where(b > 0, a % b, 0)
        tl.store(x + lanes, a)

    x, y = integers(32, low=1, high=999), integers(32, low=0, high=500).flip(0)
    want = torch.gcd(x, y)
    run(kernel, x, y)
    assert torch.equal(x, want)


# Descriptors as values


@triton.jit
def row_of(descriptor, row):
    if row < 0:
        return tl.full([1, 8], 7.0, tl.float32)
    return descriptor.load([row, 0])


def test_descriptors_are_carried_chosen_and_passed(run):
    @triton.jit
    def kernel(first, y, out, rows):
        second = tl.make_tensor_descriptor(y, [rows, 4], [8, 1], [1, 8], padding_option="nan")
        current = first
        for i in range(6):
            out.store([i, 0], row_of(current, i - 1))
            if i == 2:
                current = second

    x, y, out = (integers(n, 8, dtype=torch.float32) for n in (4, 5, 6))
    run(
        kernel,
        TensorDescriptor.from_tensor(x, [1, 8]),
        y,
        TensorDescriptor.from_tensor(out, [1, 8]),
        4,
    )
    want = torch.cat([torch.full((1, 8), 7.0), x[:2], y[2:]])
    want[3:, 4:] = want[5] = torch.nan
    torch.testing.assert_close(out, want, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(("dtype", "want"), [(torch.int32, 1), (torch.uint32, -1)])
@ASCEND_ONLY_ADDS
def test_a_descriptor_reduction_follows_the_sign_of_its_elements(run, dtype, want):
    @triton.jit
    def kernel(out):
        out.atomic_max([0], tl.full([8], 1, out.dtype))

    out = torch.full((8,), -1, dtype=torch.int32)
    run(kernel, TensorDescriptor(out.view(dtype), [6], [1], [8]))
    assert out.tolist() == [want] * 6 + [-1] * 2


@pytest.mark.skipif(VERSION >= (3, 9), reason="Triton 3.9 has no block pointers")
def test_block_pointers_through_a_while_loop_and_a_branch(run):
    @triton.jit
    def kernel(x, y, out, n):
        block = tl.make_block_ptr(x, [n], [1], [-2], [4], [0])
        total = tl.zeros([4], tl.int32)
        steps = 0
        while steps < 4:
            total += tl.load(block, boundary_check=(0,), padding_option="zero")
            block = tl.advance(block, [4])
            if steps == 2:
                block = tl.make_block_ptr(y, [n], [2], [5], [4], [0])
            steps += 1
        tl.store(out + tl.arange(0, 4), total)

    x, y, out = integers(7), integers(14), integers(4)
    run(kernel, x, y, out, 7)
    pad = torch.nn.functional.pad
    assert torch.equal(out, pad(x, (2, 3)).view(3, 4).sum(0).int() + pad(y[10::2], (0, 2)))


# Functions of elements


@triton.jit
def better(value, index, other_value, other_index):
    if value == other_value:
        return value, tl.minimum(index, other_index)
    if value > other_value:
        return value, index
    return other_value, other_index


@pytest.mark.parametrize("axis", [0, 1])
def test_a_combiner_of_two_operands_with_early_returns(run, axis):
    @triton.jit
    def kernel(x, best, running, AXIS: tl.constexpr):
        line = tl.arange(0, 16)
        places = line[:, None] * 16 + line[None, :]
        values = tl.load(x + places)
        indices = tl.broadcast_to(tl.expand_dims(line, 1 - AXIS), 16, 16)
        tl.store(best + line, tl.reduce((values, indices), AXIS, better)[1])
        tl.store(running + places, tl.associative_scan((values, indices), AXIS, better, True)[0])

    x, best, running = integers(16, 16, low=0, high=9), integers(16), integers(16, 16)
    run(kernel, x, best, running, axis)
    assert best.tolist() == np.argmax(x.numpy(), axis).tolist()
    assert torch.equal(running, x.flip(axis).cummax(axis).values.flip(axis))


@triton.jit
def add_positives(a, b):
    tl.device_assert((a > 0) & (b > 0), "not positive")
    return a + b


@pytest.mark.parametrize("is_scan", [False, True])
@pytest.mark.parametrize("size", [4, 64])
def test_an_assert_in_a_combiner_sees_only_real_elements(run, is_scan, size):
    @triton.jit
    def kernel(x, out, IS_SCAN: tl.constexpr, SIZE: tl.constexpr):
        values = tl.load(x + tl.arange(0, SIZE))
        if IS_SCAN:
            tl.store(out, tl.max(tl.associative_scan(values, 0, add_positives)))
        else:
            tl.store(out, tl.reduce(values, 0, add_positives))

    x, out = integers(size, low=1), integers(1)
    run(kernel, x, out, is_scan, size, debug=True)
    assert out.item() == x.sum()
    x[2] = 0
    with pytest.raises(tdkit.Error, match=r"test_language\.py.*not positive"):
        run(kernel, x, out, is_scan, size, debug=True)


@triton.jit
def quotient_or_self(a, b):
    if b == 0:
        return a
    return a // b


def test_a_division_in_an_arm_not_taken_does_not_trap(run):
    @triton.jit
    def kernel(x, y):
        lanes = tl.arange(0, 16)
        a, b = tl.load(x + lanes), tl.load(y + lanes)
        tl.store(x + lanes, tl.map_elementwise(quotient_or_self, a, b))

    x, y = integers(16, low=0), torch.arange(16, dtype=torch.int32) % 3
    want = x // y.clamp(min=1)
    run(kernel, x, y)
    assert torch.equal(x, want)


@pytest.mark.parametrize("count", [2, 50])
def test_a_tile_that_a_branch_masks_is_reduced_after_it(run, count):
    @triton.jit
    def kernel(x, out, count):
        lanes = tl.arange(0, 1024)
        y = tl.load(x + lanes, lanes < count, 0)
        if count > 3:
            y = tl.where(lanes < count // 2, y, 0)
        tl.store(out, tl.sum(y))

    out = torch.zeros(1)
    run(kernel, torch.ones(1024), out, count)
    assert out == (25 if count > 3 else 2)


@triton.jit
def gcd(a, b):
    while b != 0:
        a, b = b, a % b
    return a


@triton.jit
def append_digits(value, length, other_value, other_length):
    """Associative but not commutative."""
    for _ in range(other_length):
        value *= 3
    return value + other_value, length + other_length


@pytest.mark.parametrize("reverse", [False, True])
def test_combiners_with_loops(run, reverse):
    @triton.jit
    def kernel(x, divisors, numbers, REVERSE: tl.constexpr):
        places = tl.arange(0, 32).reshape(4, 8)
        values = tl.load(x + places)
        tl.store(divisors + tl.arange(0, 8), tl.reduce(values, 0, gcd))
        digits = values % 3, tl.full([4, 8], 1, tl.int32)
        tl.store(numbers + places, tl.associative_scan(digits, 1, append_digits, REVERSE)[0])

    x, divisors, numbers = (
        integers(4, 8, low=1) * torch.arange(1, 9).int(),
        integers(8),
        integers(4, 8),
    )
    run(kernel, x, divisors, numbers, reverse)
    assert divisors.tolist() == np.gcd.reduce(x.numpy()).tolist()
    order = slice(None, None, -1 if reverse else 1)
    for row, got in zip((x % 3).tolist(), numbers.tolist()):
        digits = "".join(map(str, row[order]))
        assert got[order] == [int(digits[: n + 1], 3) for n in range(8)]


@triton.jit
def list_length(node, links):
    length = 0
    while node >= 0:
        node = tl.load(links + node)
        length += 1
    return length


def test_each_element_of_a_map_follows_its_own_path_through_memory(run):
    @triton.jit
    def kernel(heads, links):
        lanes = tl.arange(0, 4)
        tl.store(heads + lanes, tl.map_elementwise(list_length, tl.load(heads + lanes), links))

    heads = torch.tensor([0, -(2**30), 5, 7], dtype=torch.int32)
    links = torch.tensor([1, 2, 3, -1, -1, 4, 0, 6], dtype=torch.int32)
    run(kernel, heads, links)
    assert heads.tolist() == [4, 0, 2, 6]


# Shapes, dots and memory


def test_rearrangements(run):
    @triton.jit
    def kernel(x, swapped, picked, counts, ordered):
        line = tl.arange(0, 16)
        values = tl.load(x + line)
        even, odd = tl.split(values.reshape(8, 2))
        tl.store(swapped + line, tl.join(odd, even).reshape(16))
        tl.store(picked + line, tl.gather(values, values, 0))
        tl.store(counts + line, tl.histogram(values, 16, line < 11))
        tl.store(ordered + line, tl.sort(values))

    x = integers(16, low=0, high=16)
    outs = swapped, picked, counts, ordered = [torch.empty_like(x) for _ in range(4)]
    run(kernel, x, *outs)
    assert torch.equal(swapped, x.view(8, 2).flip(1).flatten())
    assert torch.equal(picked, x[x.long()])
    assert counts.tolist() == x[:11].bincount(minlength=16).tolist()
    assert torch.equal(ordered, x.sort().values)


@pytest.mark.parametrize(
    ("dtype", "result"),
    [
        (torch.int8, torch.int32),
        (torch.float8_e4m3fn, torch.float32),
        (torch.float8_e5m2, torch.float32),
        (torch.float8_e4m3fnuz, torch.float32),
        (torch.float8_e5m2fnuz, torch.float32),
        pytest.param(torch.float64, torch.float64, marks=NOT_ON_ASCEND),
    ],
)
def test_a_batched_dot(run, dtype, result):
    @triton.jit
    def kernel(a, b, c):
        places = tl.arange(0, 2 * 32 * 32).reshape(2, 32, 32)
        product = tl.dot(tl.load(a + places), tl.load(b + places), out_dtype=c.dtype.element_ty)
        tl.store(c + places, product)

    a, b = integers(2, 2, 32, 32, low=-7, high=8)
    c = torch.empty(2, 32, 32, dtype=result)
    run(kernel, a.to(dtype), b.to(dtype), c)
    assert torch.equal(c, (a @ b).to(result))


def test_pointers_loaded_from_memory(machine, run):
    if machine.is_simulated:
        pytest.skip("a device reaches only the host memory that is passed to the kernel")

    @triton.jit
    def kernel(table, out):
        lanes = tl.arange(0, 4)
        rows = tl.load(table + lanes).to(tl.pointer_type(tl.int16))
        tl.store(out + lanes, tl.load(rows + lanes))

    rows = [integers(4 + n, dtype=torch.int16) for n in range(4)]
    out = torch.empty(4, dtype=torch.int16)
    run(kernel, torch.tensor([row.data_ptr() for row in rows]), out)
    assert out.tolist() == [row[n] for n, row in enumerate(rows)]


@ASCEND_ONLY_ADDS
def test_a_spin_lock_orders_plain_accesses(run):
    @triton.jit
    def kernel(lock, totals):
        lanes = tl.arange(0, 64)
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
        tl.store(totals + lanes, tl.load(totals + lanes) + lanes)
        tl.debug_barrier()
        tl.atomic_xchg(lock, 0)

    totals = torch.zeros(64, dtype=torch.int32)
    run(kernel, torch.zeros(1, dtype=torch.int32), totals, grid=(500,))
    assert totals.tolist() == [500 * lane for lane in range(64)]


@pytest.mark.skipif(VERSION < (3, 9), reason="these are new in Triton 3.9")
@ASCEND_ONLY_ADDS
def test_atomic_loads_stores_and_polls(run):
    @triton.jit
    def kernel(x, out, flags, arrived):
        lanes = tl.arange(0, 4)
        tl.atomic_store(out + lanes, tl.atomic_load(x + lanes), lanes < 3)
        tl.atomic_poll(flags, 1)
        tl.store(arrived + lanes, tl.atomic_poll(flags + lanes, 1, timeout_ns=1000))

    x, out, arrived = torch.tensor([-0.0, 1.5, 2, 3]), torch.ones(4), torch.empty(4, dtype=bool)
    run(kernel, x, out, torch.tensor([1, 0, 1, 2], dtype=torch.int32), arrived)
    assert str(out.tolist()) == "[-0.0, 1.5, 2.0, 1.0]"
    assert arrived.tolist() == [True, False, True, False]


def test_inline_assembly_is_refused_at_its_line(run):
    @triton.jit
    def kernel(x):
        y = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [tl.load(x)], tl.int32, True, 1)
        tl.store(x, y)

    line = kernel.fn.__code__.co_firstlineno + 2
    with pytest.raises(tdkit.Error, match=rf"test_language\.py:{line}:.*inline assembly"):
        run(kernel, integers(1))
