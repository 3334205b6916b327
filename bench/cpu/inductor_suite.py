"""The Triton kernels that Inductor writes for a graph, against the C++ that it writes for it."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from inductor_graphs import GRAPHS
from suite import Call, Case, Suite, worst_element

TRITON_OPTIONS: dict[str, object] = {
    "cpu_backend": "triton",
    # Compile every kernel, and here: a cache could hold one, or a tuning, from an older tdkit.
    "fx_graph_cache": False,
    "autotune_local_cache": False,
    "compile_threads": 1,
}


def cases(name: str, dtype: torch.dtype, dynamic: bool) -> Iterator[Case]:
    torch.compiler.reset()
    logging.getLogger("torch._inductor.runtime.triton_heuristics").setLevel(logging.CRITICAL)
    graph, operands = GRAPHS[name]
    inputs = [make(dtype) for make in operands]
    leaves = [x for x in inputs if x.requires_grad]
    if leaves:
        out = graph(*inputs)
        upstream = torch.linspace(-1, 2, out.numel()).view_as(out).to(out.dtype)

    def caller(function: Callable[..., Any]) -> Call:
        if leaves:
            return lambda: torch.autograd.grad(function(*inputs), leaves, upstream)
        return lambda: function(*inputs)

    def exact() -> Any:
        """Eager PyTorch sums some bf16 gradients in bf16, so it is no reference."""
        wide = [x.double() if x.is_floating_point() else x for x in inputs]
        if leaves:
            return torch.autograd.grad(graph(*wide), leaves, upstream.double())
        return graph(*wide)

    def compiled(options: dict[str, object]) -> Call:
        return caller(torch.compile(graph, dynamic=dynamic, options=options))

    yield Case(
        "forward and backward" if leaves else "forward",
        compiled(TRITON_OPTIONS),
        {"C++": compiled({"cpu_backend": "cpp"})},
        tolerance=5e-2 if dtype == torch.bfloat16 else 1e-4,
        distance=worst_element,
        expected=exact,
        bystanders={"eager": caller(graph)},
    )


def suite(variant: str, dtype: torch.dtype, dynamic: bool = False) -> Suite:
    groups = {name: partial(cases, name, dtype, dynamic) for name in GRAPHS}
    return Suite(f"Inductor's kernels against its C++, {variant}", groups, mean_goal=1.0, floor=0.7)


F32 = suite("f32", torch.float32)
BF16 = suite("bf16", torch.bfloat16)
DYNAMIC = suite("f32, dynamic shapes", torch.float32, dynamic=True)
