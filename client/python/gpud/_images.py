"""Pooling and resizing. x is [batch, channels, height, width], or lacks the batch.

The 1-d ops lack the height. A window's arguments have one value, or one for each spatial axis.
"""

from collections.abc import Sequence
from typing import Literal

from ._calls import apply, choice_of
from ._errors import InvalidError
from ._integers import Integers
from ._tensor import Operand, Tensor

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "avg_pool1d",
    "avg_pool2d",
    "grid_sample",
    "interpolate",
    "max_pool1d",
    "max_pool2d",
]

_RESIZING_OPS = {mode: f"upsample_{mode}2d" for mode in ("nearest", "bilinear", "bicubic")}


def max_pool1d(
    x: Tensor,
    /,
    kernel_size: Integers,
    stride: Integers | None = None,
    padding: Integers = 0,
    dilation: Integers = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """The default stride is `kernel_size`."""
    return apply(
        "max_pool1d",
        x,
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        dilation=dilation,
        ceil_mode=ceil_mode,
    )


def max_pool2d(
    x: Tensor,
    /,
    kernel_size: Integers,
    stride: Integers | None = None,
    padding: Integers = 0,
    dilation: Integers = 1,
    ceil_mode: bool = False,
) -> Tensor:
    """The default stride is `kernel_size`."""
    return apply(
        "max_pool2d",
        x,
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        dilation=dilation,
        ceil_mode=ceil_mode,
    )


def avg_pool1d(
    x: Tensor,
    /,
    kernel_size: Integers,
    stride: Integers | None = None,
    padding: Integers = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The default stride is `kernel_size`. The padding counts as zeros, or else not at all."""
    return apply(
        "avg_pool1d",
        x,
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
    )


def avg_pool2d(
    x: Tensor,
    /,
    kernel_size: Integers,
    stride: Integers | None = None,
    padding: Integers = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The default stride is `kernel_size`. The padding counts as zeros, or else not at all."""
    return apply(
        "avg_pool2d",
        x,
        kernel_size=kernel_size,
        stride=stride,
        padding=padding,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
    )


def adaptive_avg_pool1d(x: Tensor, /, output_size: Integers) -> Tensor:
    return apply("adaptive_avg_pool1d", x, size=output_size)


def adaptive_avg_pool2d(x: Tensor, /, output_size: Integers) -> Tensor:
    return apply("adaptive_avg_pool2d", x, size=output_size)


def adaptive_max_pool1d(x: Tensor, /, output_size: Integers) -> Tensor:
    return apply("adaptive_max_pool1d", x, size=output_size)


def adaptive_max_pool2d(x: Tensor, /, output_size: Integers) -> Tensor:
    return apply("adaptive_max_pool2d", x, size=output_size)


def grid_sample(
    x: Tensor,
    /,
    grid: Operand,
    mode: Literal["bilinear", "nearest", "bicubic"] = "bilinear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
    align_corners: bool = False,
) -> Tensor:
    """The grid is [batch, rows, columns, 2]. It has each x and y, which run from -1 to 1."""
    return apply(
        "grid_sample",
        x,
        grid,
        interpolation_mode=choice_of(
            "grid_sample", mode, {"bilinear": 0, "nearest": 1, "bicubic": 2}
        ),
        padding_mode=choice_of(
            "grid_sample", padding_mode, {"zeros": 0, "border": 1, "reflection": 2}
        ),
        align_corners=align_corners,
    )


def interpolate(
    x: Tensor,
    /,
    size: Integers | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: Literal["nearest", "bilinear", "bicubic"] = "nearest",
    align_corners: bool | None = None,
    *,
    antialias: bool = False,
) -> Tensor:
    """Resizes the last two axes to `size`, or by a `scale_factor` that gives whole extents."""
    op = choice_of("interpolate", mode, _RESIZING_OPS)
    if mode == "nearest" and (align_corners is not None or antialias):
        raise InvalidError(
            "interpolate: align_corners and antialias are not for the mode 'nearest'"
        )
    if (size is None) == (scale_factor is None):
        raise InvalidError("interpolate: give either size or scale_factor")
    if scale_factor is not None:
        size = _scaled_size(x, scale_factor)
    return apply(op, x, size=size, align_corners=align_corners, antialias=antialias or None)


def _scaled_size(x: Tensor, scale_factor: float | Sequence[float]) -> list[int]:
    factors = scale_factor if isinstance(scale_factor, Sequence) else (scale_factor,) * 2
    size = [float(extent * factor) for extent, factor in zip(x.shape[-2:], factors, strict=False)]
    # At any other factor PyTorch samples between the pixels that a size would give.
    if len(factors) != 2 or not all(extent.is_integer() for extent in size):
        raise InvalidError(
            f"interpolate: {scale_factor} does not scale {x.shape} to two whole extents; give size"
        )
    return [int(extent) for extent in size]
