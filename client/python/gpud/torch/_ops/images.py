"""Convolutions, pools and resizing."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy

from ..._dtypes import FLOATS, DType
from ..._manipulation import moveaxis
from ..._tensor import Tensor
from .call import Call, cast, require, translates

_Sizes = Sequence[int]


@translates("convolution")
def convolution(
    call: Call,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: _Sizes,
    padding: _Sizes,
    dilation: _Sizes,
    transposed: bool,
    output_padding: _Sizes,
    groups: int,
) -> Tensor:
    require(x.dtype in FLOATS, "gpud convolves only floats")
    window = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    if transposed:
        op = f"conv_transpose{weight.ndim - 2}d"
        return call(op, x, weight, bias, output_padding=output_padding, **window)
    return call(f"conv{weight.ndim - 2}d", x, weight, bias, **window)


def _pool(call: Call, op: str, rank: int, x: Tensor, sizes: dict[str, Any], **flags: Any) -> Tensor:
    """gpud has no pool of three dimensions, but one is a pool of each image and then of depth."""
    if rank == 2:
        return call(f"{op}2d", x, **sizes, **flags)
    sizes = {name: list(each) * (3 // len(each)) for name, each in sizes.items()}
    *outer, depth, height, width = x.shape
    images = x.reshape([math.prod(outer), depth, height, width])
    images = call(f"{op}2d", images, **{name: each[1:] for name, each in sizes.items()}, **flags)
    rows = moveaxis(images, 1, -1).reshape([images.shape[0], -1, depth])
    rows = call(f"{op}1d", rows, **{name: each[:1] for name, each in sizes.items()}, **flags)
    return moveaxis(rows, -1, 1).reshape([*outer, rows.shape[-1], *images.shape[2:]])


def _max_pool(
    rank: int,
    call: Call,
    x: Tensor,
    kernel: _Sizes,
    stride: _Sizes = (),
    padding: _Sizes = (0,),
    dilation: _Sizes = (1,),
    ceil_mode: bool = False,
) -> Tensor:
    sizes = {"kernel_size": kernel, "stride": stride or kernel, "padding": padding}
    return _pool(call, "max_pool", rank, x, sizes | {"dilation": dilation}, ceil_mode=ceil_mode)


def _avg_pool(
    rank: int,
    call: Call,
    x: Tensor,
    kernel: _Sizes,
    stride: _Sizes = (),
    padding: _Sizes = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor: int | None = None,
) -> Tensor:
    require(divisor is None and x.dtype in FLOATS, "it has its own divisor, or integers")
    sizes = {"kernel_size": kernel, "stride": stride or kernel, "padding": padding}
    flags = {"ceil_mode": ceil_mode, "count_include_pad": count_include_pad}
    return _pool(call, "avg_pool", rank, x, sizes, **flags)


def _adaptive_pool(op: str, rank: int, call: Call, x: Tensor, size: _Sizes) -> Tensor:
    return _pool(call, op, rank, x, {"size": size})


for _rank in (2, 3):
    translates(f"max_pool{_rank}d_with_indices")(partial(_max_pool, _rank))
    translates(f"avg_pool{_rank}d")(partial(_avg_pool, _rank))
    translates(f"_adaptive_avg_pool{_rank}d")(partial(_adaptive_pool, "adaptive_avg_pool", _rank))
    translates(f"adaptive_max_pool{_rank}d")(partial(_adaptive_pool, "adaptive_max_pool", _rank))


def _nearest(call: Call, x: Tensor, size: _Sizes) -> Tensor:
    """gpud's op finds pixels exactly. PyTorch does so in f32, which for some sizes gives others."""
    sides = list(zip(x.shape[2:], size, strict=True))
    if all(_is_exact_in_f32(old, new) for old, new in sides):
        return call("upsample_nearest2d", x, size=size)
    for axis, (old, new) in enumerate(sides, 2):
        places = cast(cast(call.positions(new), DType.float32) * (old / new), DType.int32)
        x = call("take", x, call("minimum", places, old - 1), axis=axis)
    return x


def _is_exact_in_f32(old: int, new: int) -> bool:
    rounded = numpy.arange(new, dtype=numpy.float32) * numpy.float32(old / new)
    return numpy.array_equal(rounded.astype(int), numpy.arange(new) * old // new)


@translates("resize", "gpud")
def resize(
    call: Call, x: Tensor, size: _Sizes, mode: str, align_corners: bool | None, antialias: bool
) -> Tensor:
    if mode == "nearest":
        return _nearest(call, x, size)
    op = f"upsample_{mode}2d"
    return call(op, x, size=size, align_corners=bool(align_corners), antialias=antialias)


@translates("grid_sampler_2d")
def grid_sample(
    call: Call, x: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool
) -> Tensor:
    modes = {"interpolation_mode": mode, "padding_mode": padding}
    return call("grid_sample", x, grid, align_corners=align_corners, **modes)
