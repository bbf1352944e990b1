"""Convolution, pooling and resizing. x is [batch, channels, height, width], or lacks the batch.

The 1-d ops lack the height. A window's arguments have one value, or one for each spatial axis.
"""

from collections.abc import Sequence
from typing import Literal

from ._calls import apply
from ._errors import InvalidError
from ._integers import Integers
from ._tensor import Tensor

__all__ = [
    "avg_pool1d",
    "avg_pool2d",
    "conv1d",
    "conv2d",
    "interpolate",
    "max_pool1d",
    "max_pool2d",
]


def conv1d(
    x: Tensor,
    /,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Integers = 1,
    padding: Integers = 0,
    dilation: Integers = 1,
    groups: int = 1,
    *,
    fast: bool = False,
) -> Tensor:
    """The weight is [outputs, channels / groups, width]."""
    inputs = (x, weight) if bias is None else (x, weight, bias)
    return apply(
        "conv1d",
        *inputs,
        stride=stride,
        padding=padding,
        dilation=dilation,
        groups=groups,
        fast=fast,
    )


def conv2d(
    x: Tensor,
    /,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Integers = 1,
    padding: Integers = 0,
    dilation: Integers = 1,
    groups: int = 1,
    *,
    fast: bool = False,
) -> Tensor:
    """The weight is [outputs, channels / groups, height, width]."""
    inputs = (x, weight) if bias is None else (x, weight, bias)
    return apply(
        "conv2d",
        *inputs,
        stride=stride,
        padding=padding,
        dilation=dilation,
        groups=groups,
        fast=fast,
    )


def max_pool1d(
    x: Tensor,
    /,
    kernel_size: Integers,
    stride: Integers | None = None,
    padding: Integers = 0,
    dilation: Integers = 1,
) -> Tensor:
    """The default stride is `kernel_size`."""
    return apply(
        "max_pool1d", x, kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation
    )


def max_pool2d(
    x: Tensor,
    /,
    kernel_size: Integers,
    stride: Integers | None = None,
    padding: Integers = 0,
    dilation: Integers = 1,
) -> Tensor:
    """The default stride is `kernel_size`."""
    return apply(
        "max_pool2d", x, kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation
    )


def avg_pool1d(
    x: Tensor, /, kernel_size: Integers, stride: Integers | None = None, padding: Integers = 0
) -> Tensor:
    """The default stride is `kernel_size`. The padding counts as zeros."""
    return apply("avg_pool1d", x, kernel_size=kernel_size, stride=stride, padding=padding)


def avg_pool2d(
    x: Tensor, /, kernel_size: Integers, stride: Integers | None = None, padding: Integers = 0
) -> Tensor:
    """The default stride is `kernel_size`. The padding counts as zeros."""
    return apply("avg_pool2d", x, kernel_size=kernel_size, stride=stride, padding=padding)


def interpolate(
    x: Tensor,
    /,
    size: Integers | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: Literal["nearest", "bilinear"] = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """Resizes the last two axes to `size`, or by a `scale_factor` that gives whole extents."""
    if mode not in ("nearest", "bilinear"):
        raise InvalidError(f"interpolate: the mode is 'nearest' or 'bilinear', not {mode!r}")
    if mode == "nearest" and align_corners is not None:
        raise InvalidError("interpolate: align_corners is only for the mode 'bilinear'")
    if (size is None) == (scale_factor is None):
        raise InvalidError("interpolate: give either size or scale_factor")
    if scale_factor is not None:
        size = _scaled_size(x, scale_factor)
    return apply(f"upsample_{mode}2d", x, size=size, align_corners=align_corners)


def _scaled_size(x: Tensor, scale_factor: float | Sequence[float]) -> list[int]:
    factors = scale_factor if isinstance(scale_factor, Sequence) else (scale_factor,) * 2
    size = [float(extent * factor) for extent, factor in zip(x.shape[-2:], factors, strict=False)]
    # At any other factor PyTorch samples between the pixels that a size would give.
    if len(factors) != 2 or not all(extent.is_integer() for extent in size):
        raise InvalidError(
            f"interpolate: {scale_factor} does not scale {x.shape} to two whole extents; give size"
        )
    return [int(extent) for extent in size]
