"""The usual ways of writing pointer kernels in Triton convert completely, and stay right."""

import pytest
import torch
import triton
import triton.language as tl

pytestmark = [pytest.mark.triton, pytest.mark.usefixtures("activate")]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def explained(kernel, *args):
    """Launches, and returns the report once it shows that every block access converted."""
    report = kernel(*args, tdkit_settings="explain=1").metadata.tdkit_report
    assert ": converted" in report
    assert all("single element" in line for line in report.splitlines() if "not converted" in line)
    return report


@triton.jit
def add(x, y, out, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    tl.store(out + index, tl.load(x + index, inside) + tl.load(y + index, inside), inside)


def test_vector_add_needs_no_guard():
    x, y, out = torch.randn(3, 300)
    assert "guarded" not in explained(add[3,], x, y, out, 300, 128)
    assert torch.equal(out, x + y)


@triton.jit
def softmax(x, out, rows, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        logits = tl.load(x + row * width + columns, columns < width, float("-inf"))
        weights = tl.exp(logits - tl.max(logits))
        tl.store(out + row * width + columns, weights / tl.sum(weights), columns < width)


def test_softmax_pads_with_its_other():
    x, out = torch.randn(2, 5, 77)
    explained(softmax[2,], x, out, 5, 77, 128)
    torch.testing.assert_close(out, x.softmax(1))


@triton.jit
def layer_norm(x, out, width, BLOCK: tl.constexpr):
    x += tl.program_id(0) * width
    out += tl.program_id(0) * width
    sums, squares = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        values = tl.load(x + columns, columns < width, 0.0)
        sums, squares = sums + values, squares + values * values
    mean = tl.sum(sums) / width
    scale = tl.rsqrt(tl.sum(squares) / width - mean * mean + 1e-5)
    columns = tl.arange(0, BLOCK)
    for _ in range(tl.cdiv(width, BLOCK)):
        tl.store(
            out + columns, (tl.load(x + columns, columns < width) - mean) * scale, columns < width
        )
        columns += BLOCK


def test_layer_norm_loops_get_interiors():
    x, out = torch.randn(2, 3, 150)
    report = explained(layer_norm[3,], x, out, 150, 32)
    assert report.count("split into interior and tail") == 2
    assert "still checked" not in report
    torch.testing.assert_close(out, torch.nn.functional.layer_norm(x, [150]))


@triton.jit
def matmul(a, b, c, m, n, k, BLOCK: tl.constexpr, ADVANCE: tl.constexpr):
    steps = tl.arange(0, BLOCK)
    rows, columns = tl.program_id(0) * BLOCK + steps, tl.program_id(1) * BLOCK + steps
    a_ptrs = a + ((rows % m)[:, None] * k + steps[None, :])
    b_ptrs = b + (steps[:, None] * n + (columns % n)[None, :])
    acc = tl.zeros([BLOCK, BLOCK], tl.float32)
    for i in range(tl.cdiv(k, BLOCK)):
        inside = steps < k - i * BLOCK
        if not ADVANCE:
            b_ptrs = b + ((i * BLOCK + steps)[:, None] * n + (columns % n)[None, :])
        acc += tl.dot(tl.load(a_ptrs, inside[None, :], 0.0), tl.load(b_ptrs, inside[:, None], 0.0))
        a_ptrs += BLOCK
        b_ptrs += BLOCK * n
    mask = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c + rows[:, None] * n + columns[None, :], acc, mask)


@pytest.mark.parametrize("advance", [True, False], ids=["advanced", "recomputed"])
def test_matmul_with_wrapped_rows_has_a_bare_interior(advance):
    a, b, c = torch.randn(37, 70), torch.randn(70, 50), torch.empty(37, 50)
    report = explained(matmul[3, 4], a, b, c, 37, 50, 70, 16, advance)
    assert "split into interior and tail" in report
    assert "still" not in report
    torch.testing.assert_close(c, a @ b, rtol=1e-5, atol=1e-4)


@triton.jit
def sum_runs(x, gaps, out, count, BLOCK: tl.constexpr):
    pointers, total = x + tl.arange(0, BLOCK), tl.zeros([BLOCK], tl.float32)
    for i in range(count):
        total += tl.load(pointers)
        pointers += tl.load(gaps + i)
    tl.store(out + tl.arange(0, BLOCK), total)


def test_pointers_advanced_by_loaded_amounts():
    x, out = torch.arange(64.0), torch.empty(16)
    explained(sum_runs[1,], x, torch.tensor([40, -7, 0], dtype=torch.int32), out, 3, 16)
    assert torch.equal(out, x[:16] + x[40:56] + x[33:49])
