"""Stand-ins for the functions that PyTorch takes apart before any backend can ask it not to."""

from typing import Any

import torch
from torch.fx import GraphModule
from torch.nn import functional

from ._nodes import name_of

_DIFFERENTIATES = ("grad", "make_dual", "_make_dual")


def substitute_calls(captured: GraphModule) -> None:
    if any(n.op == "call_function" and name_of(n) in _DIFFERENTIATES for n in captured.graph.nodes):
        return  # the graph's own derivatives do run, and `_resize_op` has no true ones
    for node in captured.graph.nodes:
        if node.op == "call_function" and node.target is functional.interpolate:
            node.target = _interpolate
        elif node.op == "call_function" and node.target is functional.scaled_dot_product_attention:
            node.target = _attend
    captured.recompile()


def _resize(
    x: torch.Tensor, size: list[int], mode: str, align_corners: bool | None, antialias: bool
) -> torch.Tensor:
    return functional.interpolate(x, size, None, mode, align_corners, antialias=antialias)


def _note_shape(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    ctx.shape = inputs[0].shape


def _shape_gradient(ctx: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
    """PyTorch traces a backward pass, which the backend then refuses to run."""
    return gradient.new_empty(ctx.shape), None, None, None, None


_resize_op = torch.library.custom_op("gpud::resize", _resize, mutates_args=())
_resize_op.register_fake(_resize)
_resize_op.register_autograd(_shape_gradient, setup_context=_note_shape)


def _interpolate(
    input: torch.Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> torch.Tensor:
    theirs = functional.interpolate(
        input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias
    )
    if (
        input.ndim == 4
        and not torch._C._are_functorch_transforms_active()  # they have no rule for `_resize_op`
        and mode in ("nearest", "bilinear", "bicubic")
        and theirs.dtype == input.dtype
        and (input.is_floating_point() or mode == "nearest")
        and (scale_factor is None or recompute_scale_factor or _is_exact(input, scale_factor))
    ):
        return _resize_op(input, list(theirs.shape[2:]), mode, align_corners, antialias)
    return theirs


def _is_exact(x: torch.Tensor, factor: Any) -> bool:
    """gpud samples by the ratio of the sizes, which is not the factor if a size was rounded."""
    factors = factor if isinstance(factor, list | tuple) else [factor] * 2
    return all(
        isinstance(each, int | float)
        and float(each * (extent if isinstance(extent, int) else 1)).is_integer()
        for each, extent in zip(factors, x.shape[2:], strict=True)
    )


def _attend(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    *others: Any,
    **options: Any,
) -> torch.Tensor:
    """PyTorch keeps attention whole only in four dimensions."""
    if not query.ndim == key.ndim == value.ndim <= 4:
        return functional.scaled_dot_product_attention(
            query, key, value, attn_mask, *others, **options
        )
    lifted = [x if x is None else x[(None,) * (4 - x.ndim)] for x in (query, key, value, attn_mask)]
    result = functional.scaled_dot_product_attention(*lifted, *others, **options)
    return result[(0,) * (4 - query.ndim)]
