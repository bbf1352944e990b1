"""Views, and ops that move elements."""

from collections.abc import Sequence
from typing import Literal

import numpy

from ._calls import apply, as_tensors, choice_of
from ._errors import InvalidError
from ._integers import Integers, axis_number, integer, integers
from ._tensor import Operand, Scalar, Tensor

__all__ = [
    "as_strided",
    "broadcast_arrays",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "index_add",
    "index_copy",
    "matrix_transpose",
    "moveaxis",
    "pad",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "scatter_add",
    "squeeze",
    "stack",
    "take",
    "take_along_axis",
    "tile",
    "unstack",
]


def reshape(x: Tensor, /, shape: Integers, *, copy: bool | None = None) -> Tensor:
    """One extent may be -1. Unless `copy` says otherwise, it copies only where NumPy would."""
    result = (x.copy() if copy else x).reshape(shape)
    if copy is False and x.size > 0 and _runs_of(result) != _runs_of(x):
        raise InvalidError(f"reshape: no view of that tensor has the shape {result.shape}")
    return result


def _runs_of(x: Tensor) -> list[tuple[int, int]]:
    """Its extents and strides, once axes that continue each other are joined. Reshaping keeps them,
    unless it copies."""
    runs: list[tuple[int, int]] = []
    for extent, stride in zip(x.shape, x.strides, strict=True):
        if runs and runs[-1][1] == extent * stride and extent > 1:
            runs[-1] = (runs[-1][0] * extent, stride)
        elif extent > 1:
            runs.append((extent, stride))
    return runs


def permute_dims(x: Tensor, /, axes: Sequence[int]) -> Tensor:
    return x._view(x._handle.permute(integers(axes)))


def matrix_transpose(x: Tensor, /) -> Tensor:
    return x.mT


def broadcast_to(x: Tensor, /, shape: Integers) -> Tensor:
    return x._view(x._handle.broadcast_to(integers(shape)))


def broadcast_arrays(*arrays: Tensor) -> list[Tensor]:
    shape = numpy.broadcast_shapes(*(x.shape for x in arrays))
    return [broadcast_to(x, shape) for x in as_tensors(arrays)]


def expand_dims(x: Tensor, /, axis: Integers = 0) -> Tensor:
    if isinstance(axis, Sequence):
        numbers = sorted(axis_number(one, x.ndim + len(axis)) for one in axis)
        if len(set(numbers)) < len(numbers):
            raise InvalidError(f"expand_dims: {axis} names an axis twice")
        for number in numbers:
            x = expand_dims(x, number)
        return x
    try:
        return x._view(x._handle.expand_dims(integer(axis)))
    except InvalidError:
        axis_number(axis, x.ndim + 1)  # asking for the rank sooner would tie a recording to it
        raise


def flip(x: Tensor, /, *, axis: Integers | None = None) -> Tensor:
    """A view, reversed along those axes or along all."""
    axes = range(x.ndim) if axis is None else [axis_number(each, x.ndim) for each in integers(axis)]
    return x[tuple(slice(None, None, -1 if each in axes else 1) for each in range(x.ndim))]


def moveaxis(x: Tensor, source: Integers, destination: Integers, /) -> Tensor:
    sources, places = (
        [axis_number(each, x.ndim) for each in integers(axes)] for axes in (source, destination)
    )
    if len(sources) != len(set(places)) or len(places) != len(set(sources)):
        raise InvalidError(f"moveaxis: {source} and {destination} are not as many distinct axes")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return permute_dims(x, order)


def unstack(x: Tensor, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    return tuple(moveaxis(x, axis, 0))


def roll(x: Tensor, /, shift: Integers, *, axis: Integers | None = None) -> Tensor:
    return apply("roll", x, shift=shift, axis=axis)


def tile(x: Tensor, repetitions: Integers, /) -> Tensor:
    return apply("tile", x, repetitions=repetitions)


def repeat(x: Tensor, repeats: Operand, /, *, axis: int | None = None) -> Tensor:
    """It costs a round trip unless `repeats` is one number."""
    return apply("repeat", x, repeats, axis=axis)


def squeeze(x: Tensor, /, axis: Integers) -> Tensor:
    axes = [axis_number(each, x.ndim) for each in integers(axis)]
    if len(set(axes)) < len(axes):
        raise InvalidError(f"squeeze: the axes {axis} repeat")
    handle = x._handle
    for each in sorted(axes, reverse=True):
        handle = handle.squeeze(each)
    return x._view(handle)


def as_strided(
    x: Tensor, /, size: Integers, stride: Integers, storage_offset: int | None = None
) -> Tensor:
    """Any view of x's memory. Strides and the offset count elements; None keeps x's offset."""
    offset = x._handle.offset() if storage_offset is None else storage_offset * x.dtype.itemsize
    if offset < 0:
        raise InvalidError(f"as_strided: the offset {storage_offset} is negative")
    return x._view(x._handle.as_strided(integer(offset), integers(size), integers(stride)))


def concat(arrays: Sequence[Tensor], /, *, axis: int | None = 0) -> Tensor:
    """With an axis of None, the tensors are flattened first."""
    if len(arrays) == 0:
        raise InvalidError("concat: there is nothing to join")
    if axis is None:
        return apply("concat", *(x.reshape(-1) for x in arrays))
    return apply("concat", *arrays, axis=axis)


def stack(arrays: Sequence[Tensor], /, *, axis: int = 0) -> Tensor:
    if len(arrays) == 0:
        raise InvalidError("stack: there is nothing to join")
    return concat([expand_dims(x, axis) for x in as_tensors(arrays)], axis=axis)


BORDER_OPS = {
    "reflect": "reflection_pad",
    "replicate": "replication_pad",
    "circular": "circular_pad",
}


def pad(
    x: Tensor,
    /,
    pad: Sequence[int],
    mode: Literal["constant", "reflect", "replicate", "circular"] = "constant",
    value: Scalar | None = None,
) -> Tensor:
    """`pad` holds the widths before and after the last axis, then the one before it, and so on.

    A negative width crops. The border is zero unless `value` is given.
    """
    widths = integers(pad)
    op = choice_of("pad", mode, {"constant": "pad", **BORDER_OPS})
    if mode != "constant" and value is not None:
        raise InvalidError("pad: a value is only for the mode 'constant'")
    if len(widths) % 2 != 0 or len(widths) > 2 * x.ndim:
        raise InvalidError(f"pad: {widths} is not a pair for each of the last axes of {x.shape}")
    before, after = widths[-2::-2], widths[::-2]
    if any(width < 0 for width in widths):
        x = _crop(x, before, after)
        before, after = ([max(width, 0) for width in side] for side in (before, after))
    border = [] if value is None else [value]
    return apply(op, x, *border, before=before, after=after)


def _crop(x: Tensor, before: list[int], after: list[int]) -> Tensor:
    cuts = [(max(-start, 0), max(-end, 0)) for start, end in zip(before, after, strict=True)]
    # A recording that asked for these extents could not be replayed with others.
    extents = () if x.device._is_recording else x.shape[-len(cuts) :]
    if any(sum(cut) > extent for cut, extent in zip(cuts, extents, strict=False)):
        raise InvalidError(f"pad: the widths crop more than there is of {x.shape}")
    return x[(..., *(slice(start, -end or None) for start, end in cuts))]


def take(x: Tensor, indices: Operand, /, *, axis: int | None = None) -> Tensor:
    """x's shape, with that of the indices in place of `axis`, which a vector may leave out."""
    return apply("take", x, x.device.asarray(indices), axis=axis)


def take_along_axis(x: Tensor, indices: Operand, /, *, axis: int = -1) -> Tensor:
    return apply("take_along_axis", x, indices, axis=axis)


def index_copy(x: Tensor, /, axis: int, index: Operand, source: Operand) -> Tensor:
    """A copy of x, with slice index[i] replaced by slice i of source."""
    return apply("index_copy", x, index, source, axis=axis)


def index_add(x: Tensor, /, axis: int, index: Operand, source: Operand) -> Tensor:
    """A copy of x, with slice i of source added to slice index[i]."""
    return apply("index_add", x, index, source, axis=axis)


def scatter_add(x: Tensor, /, axis: int, index: Operand, source: Operand) -> Tensor:
    """A copy of x, with each element of source added where `index` puts it along the axis."""
    return apply("scatter_add", x, index, source, axis=axis)
