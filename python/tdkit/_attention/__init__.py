"""The kernel library as PyTorch functions."""

from tdkit._attention.flash import (
    flash_attn_func,
    flash_attn_varlen_func,
    flash_attn_with_kvcache,
    merge_attention,
)
from tdkit._attention.flex import flex_attention
from tdkit._attention.library import simulated
from tdkit._attention.sdpa import scaled_dot_product_attention
from tdkit._attention.transformers import register_transformers

__all__ = [
    "flash_attn_func",
    "flash_attn_varlen_func",
    "flash_attn_with_kvcache",
    "flex_attention",
    "merge_attention",
    "register_transformers",
    "scaled_dot_product_attention",
    "simulated",
]
