"""Has PyTorch turn what it captured into a graph of ATen's ops, with no mutation in it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import torch
from functorch.compile import default_partition, make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule

from .._errors import InvalidError, UnsupportedError
from ._connection import Options
from ._decompositions import decompositions
from ._graph import CompiledGraph
from ._substitutes import substitute_calls


def backend(
    captured: GraphModule,
    examples: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Any:
    """What the name "gpud" stands for. The options are server, device and reconnect_seconds."""
    if mode is not None:
        raise InvalidError(f"gpud has no mode {mode!r}; leave it out")
    checked = Options.of(options)

    def compile_forward(module: GraphModule, _examples: Sequence[Any]) -> Any:
        return make_boxed_func(CompiledGraph(module, _weight_positions(), checked).run)

    substitute_calls(captured)
    return aot_autograd(
        fw_compiler=compile_forward,
        bw_compiler=_compile_backward,
        partition_fn=_partition_saving_nothing,
        decompositions=decompositions(),
    )(captured, examples)


def _weight_positions() -> list[int]:
    """Of the inputs that are modules' tensors, and that the graph does not write."""
    traced = torch._guards.TracingContext.get().fw_metadata
    written = {place for place, info in enumerate(traced.input_info) if info.mutates_data}
    return [place for place in traced.static_input_indices if place not in written]


def _compile_backward(_module: GraphModule, _examples: Sequence[Any]) -> Any:
    def refuse(*_arguments: object) -> NoReturn:
        raise UnsupportedError(
            'backend="gpud" is for inference, and computes no gradients; '
            "train with the model that was not compiled"
        )

    return make_boxed_func(refuse)


def nothing_saved() -> torch.Tensor:
    return torch.empty(0)


def _partition_saving_nothing(
    joint: GraphModule, inputs: Any, *, num_fwd_outputs: int, **options: Any
) -> tuple[GraphModule, Callable[..., Any]]:
    """The backward pass never runs, so the activations that it would read need not come back."""
    forward, backward = default_partition(joint, inputs, num_fwd_outputs=num_fwd_outputs, **options)
    graph = forward.graph
    output = graph.output_node()
    results = list(output.args[0])
    with graph.inserting_before(output):
        for place in range(num_fwd_outputs, len(results)):
            if isinstance(results[place].meta.get("val"), torch.Tensor):
                results[place] = graph.call_function(nothing_saved)
    output.args = (results,)
    graph.eliminate_dead_code()
    return forward, backward
