"""The kernels that are compared, each with its data and its right answer."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import triton_kernels
from hip_library import Argument, Array

CORPUS = Path(__file__).resolve().parents[2] / "test" / "corpus"
HEAD_SIZE = 128
LOG2_E = 1.4426950408889634


@dataclass(frozen=True)
class Problem:
    arguments: list[Argument]
    grid: tuple[int, int, int]
    flops: int  # Those that the answer needs: half for causal attention.
    check: Callable[[], None]  # Raises unless the arguments hold the answer.


@dataclass(frozen=True)
class Workload:
    kernel: Any
    constants: dict[str, object]
    options: dict[str, int]  # Triton's.
    make_problem: Callable[[int, int], Problem]  # From a length, and a number of heads.
    trip_mfma_cycles: int = 2048  # Of one wave in one trip of the main loop.
    integers_divide: bool = True  # By 16, as Triton's launcher would find.
    tuning: dict[str, int] = field(default_factory=dict)  # More options, for stock Triton alone.


def normal(shape: tuple[int, ...], dtype: Any, seed: int) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, np.float32).astype(dtype)


def check_close(got: Array, want: Array) -> None:
    tolerance = 2 * float(ml_dtypes.finfo(got.dtype).eps)
    np.testing.assert_allclose(got.astype("f8"), want, rtol=tolerance, atol=tolerance)


def check_attention(q: Array, k: Array, v: Array, out: Array, causal: bool) -> None:
    scores = q.astype("f8") @ k.astype("f8").T / HEAD_SIZE**0.5
    scores = np.where(np.tri(len(q), dtype=bool), scores, -np.inf) if causal else scores
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    check_close(out, weights @ v.astype("f8") / weights.sum(axis=1, keepdims=True))


def attention_flops(length: int, heads: int, causal: bool) -> int:
    return (2 if causal else 4) * heads * length * length * HEAD_SIZE


def attention(
    *,
    descriptors: bool,
    causal: bool = False,
    dtype: Any = np.float16,
    rising: bool = False,
    waves: int = 4,
    **options: int,
) -> Workload:
    """With `rising`, each block of keys lifts every row's maximum, so no rescaling is skipped."""
    rows = 32 * waves

    def make_problem(length: int, heads: int) -> Problem:
        q, k, v, out = (normal((heads, length, HEAD_SIZE), dtype, seed) for seed in range(4))
        if rising:
            q[..., 0], k[..., 0] = 16, np.arange(length) / 8
        return Problem(
            [q, k, v, out, np.int32(length), np.float32(LOG2_E / HEAD_SIZE**0.5)],
            (-(-length // rows), heads, 1),
            attention_flops(length, heads, causal),
            lambda: check_attention(q[-1], k[-1], v[-1], out[-1], causal),
        )

    constants = {"D": HEAD_SIZE, "BM": rows, "BN": 64, "CAUSAL": causal, "DESC": descriptors}
    options |= {"num_warps": waves, "waves_per_eu": 2}
    return Workload(
        triton_kernels.attention, dict(constants), options, make_problem, integers_divide=False
    )


def matmul(*, descriptors: bool, dtypes: tuple[Any, Any] = (np.float16, np.float16)) -> Workload:
    def make_problem(length: int, heads: int) -> Problem:
        k = -(-length // 16) * 16
        m, n = (k, k) if heads > 1 else (min(k, 256),) * 2
        a, b = normal((m, k), dtypes[0], 0), normal((k, n), dtypes[1], 1)
        c = normal((m, n), np.float16, 2)
        return Problem(
            [a, b, c, np.int32(m), np.int32(n), np.int32(k)],
            (-(-m // 128), -(-n // 128), 1),
            2 * m * n * k,
            lambda: check_close(c[-256:], a[-256:].astype("f8") @ b.astype("f8")),
        )

    constants: dict[str, object] = {"BM": 128, "BN": 128, "BK": 64, "DESC": descriptors}
    options = {"num_warps": 4, "num_stages": 2}
    trip_mfma_cycles = 512 * np.dtype(dtypes[0]).itemsize
    return Workload(triton_kernels.matmul, constants, options, make_problem, trip_mfma_cycles)


def prefill(*, descriptors: bool, causal: bool) -> Workload:
    """The corpus's packed attention at production size: 32 heads on 8 if causal, else 8 on 8."""
    query_heads, kv_heads = 32 if causal else 8, 8

    def make_problem(length: int, heads: int) -> Problem:
        heads = min(heads, query_heads)
        counts = (query_heads, kv_heads, kv_heads, query_heads)
        q, k, v, out = (normal((length, n, HEAD_SIZE), np.float16, i) for i, n in enumerate(counts))
        strides = [np.int32(n * HEAD_SIZE) for n in (query_heads, 1, kv_heads, 1, query_heads, 1)]
        return Problem(
            [q, k, v, out, np.array([0, length], np.int32), np.float32(HEAD_SIZE**-0.5), *strides],
            (-(-length // 128), heads, 1),
            attention_flops(length, heads, causal),
            lambda: check_attention(q[:, 0], k[:, 0], v[:, 0], out[:, 0], causal),
        )

    source = CORPUS / f"prefill_{'descriptor' if descriptors else 'pointer'}" / "kernel.py"
    constants: dict[str, object] = {"HEADS": query_heads, "KV_HEADS": kv_heads, "CAUSAL": causal}
    constants |= {"DIM": HEAD_SIZE, "BD": HEAD_SIZE, "WINDOW": 0, "BM": 128, "BN": 64}
    options = {"num_warps": 4, "waves_per_eu": 2}
    return Workload(runpy.run_path(str(source))["prefill"], constants, options, make_problem)


# The options with which Triton does the least work, as `count.py --search` finds them.
TUNED = {"num_stages": 1, "kpack": 2}
UNPACKED = TUNED | {"kpack": 1}
SMALL_MFMA = {"matrix_instr_nonkdim": 16}


def comparisons() -> dict[str, tuple[Workload, Workload]]:
    """For each row of the table: the kernel with descriptors, and its twin with pointers."""

    def both(
        make: Callable[..., Workload], *tunings: dict[str, int], **shape: Any
    ) -> tuple[Workload, Workload]:
        return (
            replace(make(descriptors=True, **shape), tuning=tunings[0]),
            replace(make(descriptors=False, **shape), tuning=tunings[-1]),
        )

    return {
        "attention f16": both(attention, TUNED, UNPACKED),
        "attention f16 rising": both(attention, TUNED, UNPACKED, rising=True),
        "attention f16 causal": both(attention, TUNED, causal=True),
        "attention bf16": both(attention, TUNED, UNPACKED, dtype=ml_dtypes.bfloat16),
        "matmul f16": both(matmul, UNPACKED | SMALL_MFMA),
        "matmul fp8": both(matmul, UNPACKED, dtypes=(ml_dtypes.float8_e4m3fnuz,) * 2),
        "prefill f16": both(prefill, TUNED | SMALL_MFMA, causal=False),
        "prefill f16 causal": both(prefill, TUNED | SMALL_MFMA, causal=True),
    }
