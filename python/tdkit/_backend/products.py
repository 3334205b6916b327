"""Sends matrix products to td_gemm where it is faster than PyTorch's.

Which is faster depends on the CPU's maker, its instructions and the libraries that PyTorch was
built with. So the two run a short race, once in a process for each dtype and layout.
"""

from __future__ import annotations

import functools
import resource
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import torch
from torch import Tensor
from torch._inductor import inductor_prims, ir, lowering
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._python_dispatch import _disable_current_modes

from tdkit import _kernels
from tdkit._attention.pages import prefer_huge_pages
from tdkit._backend.library import described, extern, lowered_call, on_cpu
from tdkit._backend.nodes import add_call, value_of

aten = torch.ops.aten

_PLAIN = (aten.mm.default, aten.bmm.default)
_WITH_ADDEND = (aten.addmm.default, aten.baddbmm.default)
# For each dtype of td_gemm, the flag of the AMX instructions that it cannot match.
_AMX_FLAGS = {torch.float32: None, torch.bfloat16: "amx_bf16", torch.float16: "amx_fp16"}

_SHORTEST_SIDE = 64  # Below it, most of td_gemm's tile is padding.
_LEAST_WORK = 1 << 19  # Multiply-adds. Fewer do not pay for the call.
_RACED_ROWS = (128, 32, 8, 2, 1)
_RACED_SIDE = 768
_MARGIN = 1.1  # A tie goes to PyTorch, which adds a bias in the same pass.


def replace_in(graph: Graph) -> None:
    for node in list(graph.nodes):
        if node.target not in (*_PLAIN, *_WITH_ADDEND):
            continue
        with graph.inserting_before(node):
            if (product := _our_product(graph, node)) is None:
                continue
            result = product if node.target in _PLAIN else _with_addend(graph, node, product)
        node.replace_all_uses_with(result)
        graph.erase_node(node)


def _our_product(graph: Graph, node: Node) -> Node | None:
    a, b = node.args[-2:]
    if _is_row_by_weights(value_of(a), value_of(b)):
        # Without a buffer of its own, the row would be computed again for each result.
        row = add_call(graph, inductor_prims.force_stride_order, a, (value_of(a).shape[1], 1))
        terms = add_call(
            graph, aten.mul.Tensor, row, add_call(graph, aten.permute.default, b, [1, 0])
        )
        sums = add_call(graph, aten.sum.dim_IntList, terms, [1])
        return add_call(graph, aten.unsqueeze.default, sums, 0)
    if (fewest_rows := _fewest_rows_for(value_of(a), value_of(b))) is None:
        return None
    dtype = value_of(node).dtype if node.target in _PLAIN else torch.float32
    return add_call(graph, _product, a, b, fewest_rows, dtype)


def _is_row_by_weights(a: Tensor, b: Tensor) -> bool:
    """A linear layer in decoding. It only streams its weights, which a sum does as fast.

    Inductor fuses that sum with what follows it, and with other layers that read the same row.
    """
    if not a.is_cpu or a.dtype != torch.float32 or a.dim() != 2 or not isinstance(a.shape[1], int):
        return False
    return bool(statically_known_true(a.shape[0] == 1) and statically_known_true(b.stride(0) == 1))


def _with_addend(graph: Graph, node: Node, result: Node) -> Node:
    """Inductor fuses the sum into the next kernel. It is in f32, so that it is rounded once."""
    addend = node.args[0]
    alpha, beta = (node.kwargs.get(name, 1) for name in ("alpha", "beta"))
    if alpha != 1:
        result = add_call(graph, aten.mul.Tensor, result, alpha)
    if beta != 0:  # Otherwise even a NaN in the addend is ignored.
        result = add_call(graph, aten.add.Tensor, result, addend, alpha=beta)
    if value_of(node).dtype == torch.float32:
        return result
    convert = torch.ops.prims.convert_element_type.default
    return add_call(graph, convert, result, value_of(node).dtype)


def _fewest_rows_for(a: Tensor, b: Tensor) -> int | None:
    """From how many rows td_gemm should take this product, or None if it never should."""
    if not a.is_cpu or a.dtype not in _AMX_FLAGS or _AMX_FLAGS[a.dtype] in cpu_flags():
        return None
    if torch.are_deterministic_algorithms_enabled():  # A close race may go either way.
        return None
    if any(statically_known_true(side < _SHORTEST_SIDE) for side in b.shape[-2:]):
        return None
    if statically_known_true(a.numel() * b.shape[-1] < _LEAST_WORK):
        return None
    rows = fewest_winning_rows(a.dtype, not statically_known_true(b.stride(-1) == 1))
    return None if rows is None or statically_known_true(a.shape[-2] < rows) else rows


@functools.cache
def cpu_flags() -> tuple[str, ...]:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith(("flags", "Features")):
            return tuple(line.partition(":")[2].split())
    return ()


@functools.cache
def fewest_winning_rows(dtype: torch.dtype, is_transposed: bool) -> int | None:
    """td_gemm gains on PyTorch as rows are added, so the races stop at its first loss."""
    fewest = None
    with _disable_current_modes(), torch._C._DisablePythonDispatcher():  # Use real tensors.
        b = torch.ones(_RACED_SIDE, _RACED_SIDE, dtype=dtype, device="cpu")
        for rows in _RACED_ROWS:
            if not _wins(b.new_ones(rows, _RACED_SIDE), b.T if is_transposed else b):
                break
            fewest = rows
    return fewest


def _wins(a: Tensor, b: Tensor) -> bool:
    out, threads = torch.empty_like(a), torch.get_num_threads()
    ours, theirs = functools.partial(_gemm, a, b, out), functools.partial(torch.mm, a, b, out=out)
    ours()  # It may have to be compiled.
    speedup, was_disturbed = _race(ours, theirs)
    # On a busy machine, threads spend their time waiting for each other. One thread never does.
    if was_disturbed and threads > 1:
        torch.set_num_threads(1)
        try:
            speedup, _ = _race(ours, theirs)
        finally:
            torch.set_num_threads(threads)
    return speedup > _MARGIN


def _race(ours: Callable[[], object], theirs: Callable[[], object]) -> tuple[float, bool]:
    """The ratio of the best of many short runs, and whether other programs often took a core."""
    preemptions = resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw
    rounds: list[tuple[float, float]] = []
    while len(rounds) < 5 or (len(rounds) < 30 and sum(map(sum, rounds)) < 0.1):
        rounds.append((_seconds(ours), _seconds(theirs)))
    preemptions = resource.getrusage(resource.RUSAGE_SELF).ru_nivcsw - preemptions
    our_best, their_best = map(min, zip(*rounds))
    return their_best / our_best, 2 * preemptions > len(rounds)


def _seconds(run: Callable[[], object]) -> float:
    began = perf_counter()
    run()
    return perf_counter() - began


def _gemm(a: Tensor, b: Tensor, out: Tensor) -> None:
    _kernels.gemm(on_cpu(), {"a": described(a, 3), "b": described(b, 3), "c": described(out, 3)})


def _multiply(a: Tensor, b: Tensor, fewest_rows: int, *, out: Tensor) -> None:
    """What a compiled graph calls. With dynamic shapes, only now are the rows known."""
    if a.shape[-2] >= fewest_rows:
        prefer_huge_pages(out)
        _gemm(a, b, out)
    elif out.dtype == a.dtype:
        torch.matmul(a, b, out=out)
    else:
        out.copy_(a @ b)


def _empty_product(a: Tensor, b: Tensor, _fewest_rows: int, dtype: torch.dtype) -> Tensor:
    return a.new_empty((*a.shape[:-1], b.shape[-1]), dtype=dtype)


def _lower_product(a: Any, b: Any, fewest_rows: int, dtype: torch.dtype) -> Any:
    layout = ir.FixedLayout(a.get_device(), dtype, [*a.get_size()[:-1], b.get_size()[-1]])
    return lowered_call(_MULTIPLY, [a, b], (fewest_rows,), layout)


_library = torch.library.Library("tdkit", "FRAGMENT")
_library.define(
    "product(Tensor a, Tensor b, int fewest_rows, ScalarType dtype) -> Tensor",
    tags=torch.Tag.flexible_layout,
)
torch.library.register_fake("tdkit::product", _empty_product, lib=_library)
_product = torch.ops.tdkit.product.default
lowering.register_lowering(_product, type_promotion_kind=None)(_lower_product)
_MULTIPLY = extern(_multiply)
