"""Views, and ops that move elements."""

from collections.abc import Sequence
from typing import Literal

from ._calls import apply
from ._errors import InvalidError
from ._integers import Integers, axis_number, integer, integers
from ._tensor import Operand, Scalar, Tensor

__all__ = [
    "as_strided",
    "broadcast_to",
    "concat",
    "expand_dims",
    "index_copy",
    "matrix_transpose",
    "pad",
    "permute_dims",
    "reshape",
    "squeeze",
    "stack",
    "take",
    "take_along_axis",
]


def reshape(x: Tensor, /, shape: Integers) -> Tensor:
    """One extent may be -1. Copies only where NumPy would."""
    return x.reshape(shape)


def permute_dims(x: Tensor, /, axes: Sequence[int]) -> Tensor:
    return x._view(x._handle.permute(integers(axes)))


def matrix_transpose(x: Tensor, /) -> Tensor:
    return x.mT


def broadcast_to(x: Tensor, /, shape: Integers) -> Tensor:
    return x._view(x._handle.broadcast_to(integers(shape)))


def expand_dims(x: Tensor, /, axis: int = 0) -> Tensor:
    return x._view(x._handle.expand_dims(integer(axis)))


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
    return concat([expand_dims(x, axis) for x in arrays], axis=axis)


def pad(
    x: Tensor,
    /,
    pad: Sequence[int],
    mode: Literal["constant"] = "constant",
    value: Scalar | None = None,
) -> Tensor:
    """`pad` holds the widths before and after the last axis, then the one before it, and so on.

    A negative width crops. The border is zero unless `value` is given.
    """
    widths = integers(pad)
    if mode != "constant":
        raise InvalidError(f"pad: the only mode is 'constant', not {mode!r}")
    if len(widths) % 2 != 0 or len(widths) > 2 * x.ndim:
        raise InvalidError(f"pad: {widths} is not a pair for each of the last axes of {x.shape}")
    before, after = widths[-2::-2], widths[::-2]
    if any(width < 0 for width in widths):
        x = _crop(x, before, after)
        before, after = ([max(width, 0) for width in side] for side in (before, after))
    border = [] if value is None else [value]
    return apply("pad", x, *border, before=before, after=after)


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
