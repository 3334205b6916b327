"""Compiles Triton kernels for CPUs, AMD MI300 and Ascend 910B.

Importing this package loads neither Triton, PyTorch nor LLVM.
"""

import importlib as _importlib
from typing import Any as _Any

from tdkit import _runtime
from tdkit._activate import activate
from tdkit._buffers import Descriptor
from tdkit._compile import Compilation, compile
from tdkit._device import Device, synchronize
from tdkit._error import Error
from tdkit._graph import Graph
from tdkit._kernel import Kernel

__version__ = _runtime.version()
__all__ = [
    "Compilation",
    "Descriptor",
    "Device",
    "Error",
    "Graph",
    "Kernel",
    "activate",
    "compile",
    "synchronize",
]

# The names of tdkit._attention, which imports PyTorch.
_LAZY = (
    "flash_attn_func",
    "flash_attn_varlen_func",
    "flash_attn_with_kvcache",
    "flex_attention",
    "merge_attention",
    "register_transformers",
    "scaled_dot_product_attention",
    "simulated",
)


def __getattr__(name: str) -> _Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'tdkit' has no attribute '{name}'")
    globals()[name] = getattr(_importlib.import_module("tdkit._attention"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
