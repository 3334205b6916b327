"""The attention shapes that speed is judged on."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch


@dataclass(frozen=True)
class Shape:
    name: str
    batch: int
    heads: int
    kv_heads: int
    length: int
    dim: int
    causal: bool

    @property
    def flops(self) -> float:
        return (2 if self.causal else 4) * self.batch * self.heads * self.length**2 * self.dim

    def inputs(self, dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
        """Q, K and V, each as [batch, head, token, dim]."""
        torch.manual_seed(0)
        return [
            torch.randn(self.batch, heads, self.length, self.dim).to(dtype)
            for heads in (self.heads, self.kv_heads, self.kv_heads)
        ]


SHAPES = {
    entry["name"]: Shape(**entry)
    for entry in json.loads(Path(__file__).with_name("shapes.json").read_text())
}
