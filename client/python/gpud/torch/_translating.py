"""Turns a stage's nodes into gpud's ops, or says which of them it cannot."""

import math
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.node import map_arg

from .._device import Device
from .._dtypes import DType
from .._errors import InvalidError, UnsupportedError
from .._native import max_rank
from .._tensor import Tensor
from . import _nodes
from ._host import DTYPES
from ._nodes import example_of, name_of
from ._ops import TRANSLATIONS, Call
from ._stages import Stage


class Declined(Exception):
    """These nodes must run locally, which only their sizes or the device could tell."""

    def __init__(self, nodes: list[Node], reason: str) -> None:
        super().__init__(reason)
        self.nodes = nodes
        self.reason = reason


def objections_in(graph: Graph) -> dict[Node, str]:
    """The nodes that no device could run, and why."""
    readers = _nodes.layout_readers(graph)
    return {
        node: objection
        for node in graph.nodes
        if node.op == "call_function" and (objection := _objection_to(node, node in readers))
    }


def _objection_to(node: Node, reads_layout: bool) -> str | None:
    if _nodes.is_part(node) or _nodes.is_arithmetic(node) or _nodes.is_size_query(node):
        return None
    if name_of(node) not in TRANSLATIONS:
        return "gpud has no such op"
    for tensor in _tensors_around(node):
        if tensor.dtype not in DTYPES:
            return f"gpud has no {tensor.dtype}"
        if tensor.ndim > max_rank():
            return f"gpud's tensors have at most {max_rank()} dimensions"
        if tensor.layout != torch.strided or tensor.device.type != "cpu":
            return "it is not for dense CPU tensors"
    if node.meta.get("unbacked_bindings"):
        return "its shape depends on values"
    if reads_layout and not _owns_dense_memory(node.args[0]):
        return "it depends on how its input lies in memory"
    return None


def _owns_dense_memory(node: Node) -> bool:
    while _nodes.keeps_layout(node):
        node = node.args[0]
    in_order = _nodes.memory_order(node) == list(range(example_of(node).ndim))
    is_made_here = node.op == "call_function" and not _nodes.is_view(node)
    is_fixed = _nodes.has_fixed_shape(node)
    return is_made_here and (example_of(node).is_contiguous() if is_fixed else in_order)


def _tensors_around(node: Node) -> list[torch.Tensor]:
    return [tensor for each in (node, *node.all_input_nodes) for tensor in _nodes.tensors_of(each)]


def require_dtypes(device: Device, stage: Stage) -> None:
    """Every device can hold int64 and index with it, so there each op decides."""
    ops = [node for node in stage.nodes if name_of(node) in TRANSLATIONS]
    for theirs, ours in DTYPES.items():
        if ours in device.info.dtypes or ours is DType.int64:
            continue
        if nodes := [op for op in ops if any(x.dtype == theirs for x in _tensors_around(op))]:
            raise Declined(nodes, f"{device.info.id} has no {ours}")


def translate(device: Device, stage: Stage, given: dict[Node, Any]) -> list[Any]:
    """Calls the ops, and gives the stage's outputs."""
    values = dict(given)
    for node in stage.nodes:
        arguments, options = map_arg((node.args, node.kwargs), values.__getitem__)
        if _nodes.is_size_query(node):
            shape = arguments[0].shape
            values[node] = shape[arguments[1]] if arguments[1:] else math.prod(shape)
        elif not _nodes.is_op(node):
            values[node] = node.target(*arguments, **options)
        else:
            try:
                result = TRANSLATIONS[name_of(node)](Call(device, node), *arguments, **options)
                values[node] = _as_promised(node, result)
            except (InvalidError, UnsupportedError) as error:
                # PyTorch has checked the call, so this is a limit of gpud's or of the device's.
                kind = _kind_of(node)
                alike = [other for other in stage.nodes if _kind_of(other) == kind]
                raise Declined(alike, str(error)) from error
    return [values[node] for node in stage.outputs]


def _as_promised(node: Node, result: Any) -> Any:
    """In PyTorch's dtypes. A translation leaves out the later results that it cannot give."""
    example = example_of(node)
    if isinstance(example, torch.Tensor):
        return result.astype(DTYPES[example.dtype], copy=False)
    parts = [result] if isinstance(result, Tensor) else result
    if any(user.args[1] >= len(parts) for user in node.users):
        raise UnsupportedError("gpud gives only its first result")
    return [
        part.astype(DTYPES[promised.dtype], copy=False)
        for part, promised in zip(parts, example, strict=False)
    ]


def _kind_of(node: Node) -> object:
    """A model repeats its layers, and what stops one of them would stop the others in turn."""
    literals = map_arg((node.args, node.kwargs), lambda _: None)
    parts = sorted(user.args[1] for user in node.users if _nodes.is_part(user))
    return node.target, literals, parts, [(x.dtype, str(x.shape)) for x in _tensors_around(node)]
