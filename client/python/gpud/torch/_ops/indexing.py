"""Gathers and scatters. Each checks its indices on the device, as PyTorch does here."""

import math
from collections.abc import Sequence

from ..._dtypes import FLOATS, DType
from ..._manipulation import broadcast_to, moveaxis, permute_dims
from ..._tensor import Tensor
from .call import Call, Value, cast, require, sliced, translates

_MASKS = (DType.bool, DType.uint8)


def _not_from_end(call: Call, indices: Tensor, extent: int) -> Tensor:
    """Puts negative indices out of range, since gpud would count them from the end."""
    if indices.dtype not in call.device.info.dtypes:  # it can only index with them
        return indices
    return call("where", indices < 0, indices - extent, indices)


def _checked(call: Call, indices: Tensor, extent: int) -> Tensor:
    """From the start. Once several are summed, one that is out of range would not show."""
    return call("take", call.positions(extent), indices)


@translates("embedding")
def embedding(call: Call, table: Tensor, indices: Tensor, *_for_gradients: object) -> Tensor:
    return call("take", table, _not_from_end(call, indices, table.shape[0]), axis=0)


@translates("index_select")
def index_select(call: Call, x: Tensor, dim: int, indices: Tensor) -> Tensor:
    require(x.ndim, "its input has no dimensions")
    return call("take", x, _not_from_end(call, indices.reshape(-1), x.shape[dim]), axis=dim)


@translates("gather")
def gather(call: Call, x: Tensor, dim: int, indices: Tensor, **_: object) -> Tensor:
    require(x.ndim == indices.ndim > 0, "an input has no dimensions")
    for axis, extent in enumerate(indices.shape):
        if axis != dim % x.ndim:
            x = sliced(x, axis, 0, extent)
    return call("take_along_axis", x, _not_from_end(call, indices, x.shape[dim]), axis=dim)


class _Subscript:
    """Index tensors on several axes, as one on an axis that merges them."""

    def __init__(self, call: Call, x: Tensor, indices: Sequence[Tensor | None]) -> None:
        given = {axis: each for axis, each in enumerate(indices) if each is not None}
        require(all(each.dtype not in _MASKS for each in given.values()), "an index is a mask")
        axes = list(given)
        others = [axis for axis in range(x.ndim) if axis not in given]
        self.axis = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
        self.order = [*others[: self.axis], *axes, *others[self.axis :]]
        self.before = [x.shape[axis] for axis in others[: self.axis]]
        self.after = [x.shape[axis] for axis in others[self.axis :]]
        count = math.prod(x.shape[axis] for axis in axes)
        self.merged = permute_dims(x, self.order).reshape([*self.before, count, *self.after])
        self.indices = given[axes[0]]
        if len(axes) > 1:
            self.indices = _checked(call, self.indices, x.shape[axes[0]])
        for axis in axes[1:]:
            self.indices = self.indices * x.shape[axis] + _checked(call, given[axis], x.shape[axis])


@translates("index.Tensor")
def index(call: Call, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    at = _Subscript(call, x, indices)
    return call("take", at.merged, at.indices, axis=at.axis)


@translates("index_put")
def index_put(
    call: Call, x: Tensor, indices: Sequence[Tensor | None], values: Tensor, adds: bool = False
) -> Tensor:
    values, mask = cast(values, x.dtype), indices[-1]
    is_one_mask = all(each is None for each in indices[:-1])
    if mask is not None and mask.dtype in _MASKS and is_one_mask and values.size == 1:
        mask = mask.reshape([*mask.shape, *[1] * (x.ndim - mask.ndim - len(indices) + 1)])
        return call("where", mask, x + values.reshape(()) if adds else values.reshape(()), x)
    at = _Subscript(call, x, indices)
    shape = [*at.before, *at.indices.shape, *at.after]
    values = broadcast_to(values.reshape(values.shape[max(values.ndim - len(shape), 0) :]), shape)
    source = values.reshape([*at.before, at.indices.size, *at.after])
    op = "index_add" if adds else "index_copy"
    result = call(op, at.merged, at.indices.reshape(-1), source, axis=at.axis)
    result = result.reshape([x.shape[axis] for axis in at.order])
    return permute_dims(result, [at.order.index(axis) for axis in range(x.ndim)])


def _scatter(call: Call, x: Tensor, dim: int, indices: Tensor, source: Value, adds: bool) -> Tensor:
    require(x.ndim == indices.ndim > 0, "an input has no dimensions")
    subscript = [call.positions(n, x.ndim - 1 - axis) for axis, n in enumerate(indices.shape)]
    subscript[dim] = _not_from_end(call, indices, x.shape[dim])
    if isinstance(source, Tensor):
        for axis, extent in enumerate(indices.shape):
            source = sliced(source, axis, 0, extent)
    return index_put(call, x, subscript, call.full(indices.shape, source), adds)


@translates("scatter.src scatter.value")
def scatter(call: Call, x: Tensor, dim: int, indices: Tensor, source: Value) -> Tensor:
    return _scatter(call, x, dim, indices, source, adds=False)


@translates("scatter_add")
def scatter_add(call: Call, x: Tensor, dim: int, indices: Tensor, source: Value) -> Tensor:
    return _scatter(call, x, dim, indices, source, adds=True)


@translates("scatter_reduce.two")
def scatter_reduce(
    call: Call,
    x: Tensor,
    dim: int,
    indices: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    require(reduce in ("sum", "mean"), f"gpud cannot scatter by {reduce}")
    start = x if include_self else scatter(call, x, dim, indices, 0)
    sums = scatter_add(call, start, dim, indices, source)
    if reduce == "sum":
        return sums
    counts = scatter_add(call, call.full(x.shape, include_self), dim, indices, 1)
    op = "divide" if call.dtype in FLOATS else "floor_divide"
    return call(op, sums, call("maximum", counts, 1))


@translates("masked_scatter")
def masked_scatter(call: Call, x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    require(source.size, "its source is empty")
    mask = call("where", mask, True, call.full(x.shape, False, DType.bool))
    places = call("cumulative_sum", mask.reshape(-1)).reshape(mask.shape) - 1
    return call("where", mask, call("take", source.reshape(-1), call("maximum", places, 0)), x)


@translates("diagonal")
def diagonal(_call: Call, x: Tensor, offset: int = 0, first: int = 0, second: int = 1) -> Tensor:
    x = moveaxis(x, (first, second), (-2, -1))
    x = sliced(x, -1, offset) if offset >= 0 else sliced(x, -2, -offset)
    *others, rows, columns = x.shape
    flat = x.reshape([*others, rows * columns])
    return sliced(flat, -1, 0, min(rows, columns) * (columns + 1), columns + 1)


@translates("diagonal_scatter")
def diagonal_scatter(
    call: Call, x: Tensor, source: Tensor, offset: int = 0, first: int = 0, second: int = 1
) -> Tensor:
    steps = call.positions(source.shape[-1])
    subscript = [*[None] * (x.ndim - 2), steps + max(-offset, 0), steps + max(offset, 0)]
    result = index_put(call, moveaxis(x, (first, second), (-2, -1)), subscript, source)
    return moveaxis(result, (-2, -1), (first, second))


@translates("unfold")
def unfold(call: Call, x: Tensor, dim: int, size: int, step: int) -> Tensor:
    require(x.ndim, "its input has no dimensions")
    starts = call.positions((x.shape[dim] - size) // step + 1, 1) * step
    windows = call("take", x, starts + call.positions(size), axis=dim)
    return moveaxis(windows, dim % x.ndim + 1, -1)


@translates("as_strided")
def as_strided(
    call: Call, x: Tensor, size: Sequence[int], strides: Sequence[int], offset: int | None = None
) -> Tensor:
    """Of a tensor that is all of its memory, in order."""
    places = call.full((), offset or 0, call.device._default_integer)
    for axis, (extent, stride) in enumerate(zip(size, strides, strict=True)):
        places = places + call.positions(extent, len(size) - 1 - axis) * stride
    return call("take", x.reshape(-1), places)
