"""Cuts a graph into stages that run here and on the device by turns, in as few trips as it can.

Each node gets a level: even ones run here, and odd ones on the device. Arithmetic on sizes and
views of what is here anyway are free, so every stage that needs one has its own.
"""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

from torch.fx import Graph, Node

from . import _nodes
from ._nodes import base_of, is_part, is_view


@dataclass(eq=False)
class Stage:
    is_remote: bool
    nodes: list[Node]
    inputs: list[Node]
    weights: list[Node]
    outputs: list[Node]


def stages_of(
    graph: Graph, weights: Collection[Node], is_translated: Callable[[Node], bool]
) -> list[Stage]:
    levels, free = _earliest_levels(graph, is_translated)
    _delay_work_on_weights(graph, levels, free, weights)
    output = graph.output_node()
    stages, wanted = [], set(output.all_input_nodes)
    for level in range(levels[output], -1, -1):
        own = {n for n in _calls(graph) if levels[n] == level and n not in free}
        members = own | _free_ancestors([*own, output] if level == levels[output] else own, free)
        nodes = [node for node in graph.nodes if node in members]
        read = dict.fromkeys(i for node in nodes for i in node.all_input_nodes if i not in members)
        given = [node for node in read if node in weights] if level % 2 else []
        inputs = [node for node in read if node not in given]
        outputs = [n for n in nodes if n in wanted and (n in own or level == levels[output])]
        wanted.update(read)
        if nodes:
            stages.append(Stage(level % 2 == 1, nodes, inputs, given, outputs))
    return stages[::-1]


def _calls(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if node.op == "call_function"]


def _earliest_levels(
    graph: Graph, is_translated: Callable[[Node], bool]
) -> tuple[dict[Node, int], set[Node]]:
    levels: dict[Node, int] = {}
    free: set[Node] = set()
    exposed = _exposed_bases(graph, is_translated)
    last_draw = 0
    for node in graph.nodes:
        level = max((levels[each] for each in node.all_input_nodes), default=0)
        if node.op == "output":
            level = max(levels.values(), default=0)
            level += level % 2
        elif node.op != "call_function" or _nodes.is_size_query(node):
            pass
        elif _nodes.is_arithmetic(node) or (is_part(node) and node.args[0] in free):
            free.add(node)
        elif is_part(node):
            pass
        elif not is_translated(node):
            level += level % 2
            if _nodes.is_random(node):
                level = last_draw = max(level, last_draw)  # so a seed gives what it does in eager
        elif is_view(node) and (
            node.args[0] in free or levels[node.args[0]] % 2 == 0 or base_of(node) in exposed
        ):
            free.add(node)
        else:
            level += 1 - level % 2
        levels[node] = level
    return levels, free


def _exposed_bases(graph: Graph, is_translated: Callable[[Node], bool]) -> set[Node]:
    """Those that must come back whole: results share their memory, or an op here sees it."""
    counts = Counter(map(base_of, graph.output_node().all_input_nodes))
    return {base for base, count in counts.items() if count > 1} | {
        base_of(node.args[0]) for node in _nodes.layout_readers(graph) if not is_translated(node)
    }


def _delay_work_on_weights(
    graph: Graph, levels: dict[Node, int], free: set[Node], weights: Collection[Node]
) -> None:
    """What needs no activation waits for its first use, or it would travel here and back."""
    steady = set(weights)
    for node in _calls(graph):
        if all(each in steady or _nodes.is_number(each) for each in node.all_input_nodes):
            steady.add(node)
    for node in reversed(_calls(graph)):
        first_use = min((levels[user] for user in node.users), default=levels[node])
        if node in free:
            levels[node] = first_use
        elif node in steady and levels[node] % 2:
            levels[node] = first_use - 1 + first_use % 2
    for node in _calls(graph):
        if is_part(node):
            levels[node] = levels[node.args[0]]


def _free_ancestors(nodes: Collection[Node], free: set[Node]) -> set[Node]:
    found: set[Node] = set()
    pending = list(nodes)
    while pending:
        more = free.intersection(pending.pop().all_input_nodes) - found
        found |= more
        pending += more
    return found
