"""What a node of PyTorch's graph says of itself, before anything runs."""

import operator
from typing import Any

import torch
from torch.fx import Graph, Node

_NUMBERS = (int, float, torch.SymInt, torch.SymFloat, torch.SymBool)
_SIZE_QUERIES = ("aten.sym_size.int", "aten.sym_numel.default")
_READS_LAYOUT = ("aten.as_strided", "aten.sym_stride", "aten.sym_storage_offset")
_KEEPS_LAYOUT = (
    "aten.copy.",
    "aten.as_strided_scatter",
    "aten.diagonal_scatter",
    "aten.select_scatter",
    "aten.slice_scatter",
)


def example_of(node: Node) -> Any:
    """A tensor with no values, a number that may be symbolic, a sequence of those, or None."""
    return node.meta.get("val")


def tensors_of(node: Node) -> list[torch.Tensor]:
    example = example_of(node)
    parts = example if isinstance(example, list | tuple) else [example]
    return [part for part in parts if isinstance(part, torch.Tensor)]


def name_of(node: Node) -> str:
    """As "aten.add.Tensor"."""
    return str(node.target) if is_op(node) else getattr(node.target, "__name__", node.name)


def is_op(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload)


def is_number(node: Node) -> bool:
    return isinstance(example_of(node), _NUMBERS)


def is_part(node: Node) -> bool:
    """Whether it picks one of an op's results."""
    return node.target is operator.getitem


def is_random(node: Node) -> bool:
    return is_op(node) and torch.Tag.nondeterministic_seeded in node.target.tags


def is_size_query(node: Node) -> bool:
    return name_of(node) in _SIZE_QUERIES


def is_arithmetic(node: Node) -> bool:
    """Whether it is Python's own, on sizes and other numbers."""
    return not is_op(node) and is_number(node) and all(map(is_number, node.all_input_nodes))


def is_view(node: Node) -> bool:
    return is_view(node.args[0]) if is_part(node) else is_op(node) and bool(node.target.is_view)


def base_of(node: Node) -> Node:
    """The node that made its memory."""
    while is_view(node):
        node = node.args[0]
    return node


def keeps_layout(node: Node) -> bool:
    """Whether its result is a copy of all its first input's memory, with the same offset."""
    return name_of(node).startswith(_KEEPS_LAYOUT)


def layout_readers(graph: Graph) -> set[Node]:
    """Those that see how their first input lies in memory, or pass that on to one that does."""
    readers: set[Node] = set()
    seen: set[Node] = set()
    for node in reversed(graph.nodes):
        if name_of(node).startswith(_READS_LAYOUT) or (node in seen and keeps_layout(node)):
            readers.add(node)
            seen.add(base_of(node.args[0]))
    return readers


def has_fixed_shape(node: Node) -> bool:
    return all(isinstance(extent, int) for extent in example_of(node).shape)


def memory_order(node: Node) -> list[int]:
    """Its axes, from the one with the longest stride."""
    example = example_of(node)
    strides = [s if isinstance(s, int) else s.node.hint for s in example.stride()]
    if None in strides or 0 in strides:  # they depend on values, or it is broadcast
        return list(range(example.ndim))
    # Where two tie, the one that has a single element is the inner.
    is_single = [isinstance(extent, int) and extent == 1 for extent in example.shape]
    return sorted(range(example.ndim), key=lambda axis: (-strides[axis], is_single[axis]))
