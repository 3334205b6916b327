"""Launching a kernel whose first parameter is its output."""

from typing import Any

import torch
from suite import Call


def launch(kernel: Any, grid: tuple[int, ...], out: torch.Tensor, *arguments: object) -> Call:
    def call() -> torch.Tensor:
        kernel[grid](out, *arguments)
        return out

    return call
