"""Reading and adding the nodes of Inductor's graphs, each of which carries a fake result."""

from __future__ import annotations

from typing import Any

from torch._inductor.virtualized import V
from torch.fx import Graph, Node, map_arg


def value_of(node: Any) -> Any:
    return node.meta["val"]


def add_call(graph: Graph, op: Any, *args: Any, **kwargs: Any) -> Node:
    node = graph.call_function(op, args, kwargs)
    with V.fake_mode:
        node.meta["val"] = op(*map_arg(args, value_of), **map_arg(kwargs, value_of))
    return node


def is_call(node: Any, *ops: Any) -> bool:
    return isinstance(node, Node) and node.target in ops


def arguments_of(node: Node) -> dict[str, Any]:
    """By their names in the op's schema, with the defaults."""
    declared = node.target._schema.arguments
    given = dict(zip((argument.name for argument in declared), node.args)) | node.kwargs
    return {each.name: given.get(each.name, each.default_value) for each in declared}
