"""Attention and matmul in Triton, each with descriptors (DESC) or with masked pointers.

Tensors are contiguous. Attention takes [heads, S, D], and scale = log2(e) / sqrt(D).
"""

# mypy: ignore-errors
import triton
import triton.language as tl


@triton.jit
def attention(
    Q,
    K,
    V,
    Out,
    S,
    scale,
    D: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    CAUSAL: tl.constexpr,
    DESC: tl.constexpr,
):
    m0, base = tl.program_id(0) * BM, tl.program_id(1) * S * D
    rows, d = m0 + tl.arange(0, BM)[:, None], tl.arange(0, D)
    if DESC:
        kd = tl.make_tensor_descriptor(K + base, [S, D], [D, 1], [BN, D])
        vd = tl.make_tensor_descriptor(V + base, [S, D], [D, 1], [BN, D])
        q = tl.make_tensor_descriptor(Q + base, [S, D], [D, 1], [BM, D]).load([m0, 0])
    else:
        q = tl.load(Q + base + rows * D + d[None, :], rows < S, 0.0)
    top, total = tl.full([BM], float("-inf"), tl.float32), tl.zeros([BM], tl.float32)
    acc = tl.zeros([BM, D], tl.float32)
    clean = m0 if CAUSAL else S // BN * BN  # keys before this need no mask
    end = tl.minimum(m0 + BM, S) if CAUSAL else S
    for edge in tl.static_range(2):  # the main loop, then the masked blocks
        for n0 in tl.range(
            clean if edge else 0, end if edge else clean, BN, num_stages=1 if edge else None
        ):
            n = n0 + tl.arange(0, BN)
            if DESC:
                kt, v = kd.load([n0, 0]).T, vd.load([n0, 0])
            else:
                kp, vp = (
                    K + base + n[None, :] * D + d[:, None],
                    V + base + n[:, None] * D + d[None, :],
                )
                if edge:
                    kt, v = tl.load(kp, n[None, :] < S, 0.0), tl.load(vp, n[:, None] < S, 0.0)
                else:
                    kt, v = tl.load(kp), tl.load(vp)
            s = tl.dot(q, kt)
            if edge:
                s = tl.where(n[None, :] <= rows if CAUSAL else n[None, :] < S, s, float("-inf"))
            new = tl.maximum(top, tl.max(s, 1) * scale)
            p, shrink = tl.exp2(s * scale - new[:, None]), tl.exp2(top - new)
            top, total = new, total * shrink + tl.sum(p, 1)
            acc = tl.dot(p.to(v.dtype), v, acc * shrink[:, None])
    out = (acc * (1 / total)[:, None]).to(Out.dtype.element_ty)
    if DESC:
        tl.make_tensor_descriptor(Out + base, [S, D], [D, 1], [BM, D]).store([m0, 0], out)
    else:
        tl.store(Out + base + rows * D + d[None, :], out, rows < S)


@triton.jit
def matmul(
    A, B, C, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, DESC: tl.constexpr
):
    m0, n0 = tl.program_id(0) * BM, tl.program_id(1) * BN
    m, n, k = m0 + tl.arange(0, BM)[:, None], n0 + tl.arange(0, BN)[None, :], tl.arange(0, BK)
    acc = tl.zeros([BM, BN], tl.float32)
    for k0 in range(0, K, BK):
        if DESC:
            a = tl.make_tensor_descriptor(A, [M, K], [K, 1], [BM, BK]).load([m0, k0])
            b = tl.make_tensor_descriptor(B, [K, N], [N, 1], [BK, BN]).load([k0, n0])
        else:
            ka, kb = k0 + k[None, :], k0 + k[:, None]
            a = tl.load(A + m * K + ka, (m < M) & (ka < K), 0.0)
            b = tl.load(B + kb * N + n, (kb < K) & (n < N), 0.0)
        acc = tl.dot(a, b, acc)
    tl.store(C + m * N + n, acc.to(tl.float16), (m < M) & (n < N))
