"""Prefill attention from the kernel library and from Triton IR, and its answer in float64."""

import dataclasses
import functools
import re
import string
from pathlib import Path

import ml_dtypes
import numpy as np

DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}

# Outputs are means of values of magnitude about 1. A narrow type rounds each weight and the result
# once, by half an epsilon each; f32 is dominated by the rounding of the scores.
TOLERANCES = {"f32": 1e-5, "f16": 2e-3, "bf16": 1.6e-2}

_TEMPLATE = string.Template(Path(__file__).with_name("prefill.ttir.in").read_text())


@dataclasses.dataclass(frozen=True)
class Prefill:
    """Tensors are [token, head, dim], and sequence i lies from starts[i] up to starts[i + 1]."""

    dim: int = 16
    dtype: str = "f32"
    causal: bool = False
    window: int = 0  # A query sees no key this many places or more before it; 0 for no limit.
    query_block: int = 32
    key_block: int = 32

    def __str__(self):
        mask = ("causal" if self.causal else "full") + (f"-w{self.window}" if self.window else "")
        return f"{self.dtype}-d{self.dim}-{mask}-{self.query_block}x{self.key_block}"

    def source(self, form):
        """The kernel in the form "descriptor" or "block-pointer"."""
        text = _TEMPLATE.substitute(
            T=self.dtype,
            DIM=self.dim,
            BD=1 << (self.dim - 1).bit_length(),
            BM=self.query_block,
            BN=self.key_block,
            CAUSAL=str(self.causal).lower(),
            WINDOWED=str(self.window > 0).lower(),
            BEHIND=self.window - 1,
        )
        return re.sub(r"(?m)^ *\[[a-z-]+\].*$", "", text.replace(f"  [{form}] ", "  "))

    def run(self, machine, form, q, k, v, starts=None, settings=()):
        """The output and the log-sum-exp, as float64, from a form of `source` or from "library"."""
        starts = np.array([0, len(q)] if starts is None else starts, np.int32)
        q, k, v = (x.astype(DTYPES[self.dtype]) for x in (q, k, v))
        out, lse = np.full_like(q, np.nan), np.full(q.shape[:2], np.nan, np.float32)
        arrays = q, k, v, out, lse, starts
        if form == "library":
            machine.guarded(functools.partial(self._call_library, machine.target), *arrays)
        else:
            grid = -(-int(np.diff(starts).max()) // self.query_block), q.shape[1], len(starts) - 1
            numbers = q.shape[1], k.shape[1], self.dim**-0.5
            machine.run(self.source(form), grid, *arrays, *numbers, settings=settings)
        return out.astype(np.float64), lse.astype(np.float64)

    def _call_library(self, target, q, k, v, out, lse, starts):
        """The PyTorch functions allocate their own outputs, which would then have no guards."""
        import torch

        from tdkit import _kernels
        from tdkit._attention import library

        def as_batch_of_heads(array):
            tensor = torch.from_numpy(array.view(np.uint8)).view(getattr(torch, array.dtype.name))
            return tensor.transpose(0, 1)[None]

        arrays = {"q": q, "k": k, "v": v, "out": out, "lse": lse}
        with library.simulated(target):
            library.call(
                _kernels.attention,
                **{name: as_batch_of_heads(array) for name, array in arrays.items()},
                query_offsets=torch.from_numpy(starts),
                key_offsets=torch.from_numpy(starts),
                causal=self.causal,
                window_left=self.window,
            )

    def reference(self, q, k, v, starts=None):
        starts = [0, len(q)] if starts is None else starts
        q, k, v = (x.astype(DTYPES[self.dtype]).astype(np.float64) for x in (q, k, v))
        k, v = (np.repeat(x, q.shape[1] // k.shape[1], axis=1) for x in (k, v))
        out, lse = np.empty(q.shape), np.empty(q.shape[:2])
        for tokens in map(slice, starts[:-1], starts[1:]):
            places = np.arange(tokens.stop - tokens.start)
            distance = places[:, None] - places
            hidden = (self.causal & (distance < 0)) | (
                (self.window > 0) & (distance >= self.window)
            )
            scores = np.einsum("qhd,khd->hqk", q[tokens], k[tokens]) * self.dim**-0.5
            weights = np.where(hidden, 0, np.exp(scores))
            totals = weights.sum(axis=2, keepdims=True)
            out[tokens] = np.einsum("hqk,khd->qhd", weights / totals, v[tokens])
            lse[tokens] = np.log(totals[..., 0]).T
        return out, lse
