"""Kernels written in Helion, with its default configurations, against eager PyTorch."""

import helion
import helion.language as hl
import pytest
import torch
import torch.nn.functional as F

import tdkit

tdkit.activate(name="cpu")
kernel = helion.kernel(autotune_effort="none")


@kernel
def gated(x, gate):
    out = torch.empty_like(x)
    for tile in hl.tile(x.shape):
        out[tile] = x[tile] * torch.sigmoid(gate[tile])
    return out


@kernel
def matmul(a, b):
    out = a.new_empty(a.shape[0], b.shape[1])
    for rows, columns in hl.tile(out.shape):
        total = hl.zeros([rows, columns], dtype=torch.float32)
        for inner in hl.tile(a.shape[1]):
            total = torch.addmm(total, a[rows, inner], b[inner, columns])
        out[rows, columns] = total
    return out


@kernel
def softmax(x):
    out = torch.empty_like(x)
    for rows in hl.tile(x.shape[0]):
        out[rows, :] = torch.softmax(x[rows, :], 1)
    return out


@kernel
def rms_norm(x):
    out = torch.empty_like(x)
    for rows in hl.tile(x.shape[0]):
        part = x[rows, :]
        out[rows, :] = part * torch.rsqrt((part * part).mean(1, keepdim=True) + 1e-5)
    return out


@kernel
def running_sum(x):
    out = torch.empty_like(x)
    for rows in hl.tile(x.shape[0]):
        out[rows, :] = torch.cumsum(x[rows, :], 1)
    return out


@kernel
def lookup(indices, table):
    out = table.new_empty(indices.shape[0], table.shape[1])
    for rows, columns in hl.tile(out.shape):
        out[rows, columns] = table[indices[rows], columns]
    return out


@kernel
def column_sums(x):
    out = x.new_zeros(x.shape[1])
    for rows, columns in hl.tile(x.shape):
        hl.atomic_add(out, [columns], x[rows, columns].sum(0))
    return out


@kernel
def attention(q, k, v):
    out, size = torch.empty_like(q), hl.specialize(q.shape[1])
    for rows in hl.tile(q.shape[0]):
        top = hl.full([rows], -float("inf"), dtype=torch.float32)
        total, mixed = torch.zeros_like(top), hl.zeros([rows, size], dtype=torch.float32)
        for keys in hl.tile(k.shape[0]):
            scores = q[rows, :] @ k[keys, :].T * size**-0.5
            higher = torch.maximum(top, scores.amax(1))
            weights, fade = torch.exp(scores - higher[:, None]), torch.exp(top - higher)
            top, total = higher, total * fade + weights.sum(1)
            mixed = torch.addmm(mixed * fade[:, None], weights, v[keys, :])
        out[rows, :] = mixed / total[:, None]
    return out


X, Y, Z = torch.randn(3, 100, 64, generator=torch.Generator().manual_seed(0))
SAMPLES = {
    "gated": (gated, lambda x, gate: x * gate.sigmoid(), X, Y),
    "matmul": (matmul, torch.matmul, X, Y.T),
    "softmax": (softmax, lambda x: x.softmax(1), X.T),
    "rms_norm": (rms_norm, lambda x: F.rms_norm(x, [64], eps=1e-5), X),
    "running_sum": (running_sum, lambda x: x.cumsum(1), X),
    "lookup": (lookup, F.embedding, torch.arange(50) * 7 % 100, X),
    "column_sums": (column_sums, lambda x: x.sum(0), X),
    "attention": (attention, F.scaled_dot_product_attention, X, Y, Z),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_kernel(name):
    ours, plain, *inputs = SAMPLES[name]
    torch.testing.assert_close(ours(*inputs), plain(*inputs), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("indexing", ["pointer", "block_ptr"])
def test_a_configuration_for_a_gpu(indexing):
    config = helion.Config(block_sizes=[64, 32, 16], num_warps=32, num_stages=4, indexing=indexing)
    torch.testing.assert_close(helion.kernel(matmul.fn, config=config)(X, Y.T), X @ Y.T)


def test_tuning_among_given_configurations():
    configs = [helion.Config(block_sizes=[rows, 32]) for rows in (16, 32)]
    # By default Helion times them in a new process, in which nothing has activated tdkit.
    tuned = helion.kernel(gated.fn, configs=configs, autotune_benchmark_subprocess=False)
    torch.testing.assert_close(tuned(X, Y), X * Y.sigmoid())


def test_persistent_kernels_are_the_library_s_to_allow():
    config = helion.Config(block_sizes=[32, 32], pid_type="persistent_blocked")
    with pytest.raises(AssertionError, match="implement for other devices"):
        helion.kernel(gated.fn, config=config)(X, Y)
