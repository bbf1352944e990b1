"""Sorting and searching. Where a shape depends on values, learning it costs one round trip."""

from typing import Literal, NamedTuple

from ._calls import apply
from ._errors import InvalidError
from ._integers import Integers
from ._tensor import Operand, Tensor

__all__ = [
    "argsort",
    "count_nonzero",
    "nonzero",
    "searchsorted",
    "sort",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]


def sort(x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Tensor:
    """It is always stable. NaN is the greatest."""
    return apply("sort", x, axis=axis, descending=descending)


def argsort(
    x: Tensor, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Tensor:
    return apply("argsort", x, axis=axis, descending=descending)


def searchsorted(
    x1: Tensor,
    x2: Operand,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Tensor | None = None,
) -> Tensor:
    if side not in ("left", "right"):
        raise InvalidError(f"searchsorted: the side is 'left' or 'right', not {side!r}")
    return apply("searchsorted", x1 if sorter is None else x1[sorter], x2, right=side == "right")


def count_nonzero(x: Tensor, /, *, axis: Integers | None = None, keepdims: bool = False) -> Tensor:
    return apply("count_nonzero", x, axis=axis, keepdims=keepdims)


def nonzero(x: Tensor, /) -> tuple[Tensor, ...]:
    """For each axis, where along it the elements are that are not zero. It costs a round trip."""
    return tuple(apply("nonzero", x))


class Unique(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def unique_values(x: Tensor, /) -> Tensor:
    """In order, with each NaN apart. This and the next three cost a round trip."""
    return apply("unique_values", x)


def unique_all(x: Tensor, /) -> Unique:
    flat = x.reshape(x.size)
    order = argsort(flat)
    ordered = flat[order]
    is_first = apply("pad", ordered[1:] != ordered[:-1], True, before=1)[: x.size]
    (starts,) = nonzero(is_first)
    ranks = apply("cumulative_sum", is_first, dtype=starts.dtype) - 1
    inverse = apply("index_copy", ranks, order, ranks).reshape(x.shape)
    counts = apply("diff", apply("pad", starts, x.size, after=1))
    return Unique(ordered[starts], order[starts], inverse, counts)


def unique_counts(x: Tensor, /) -> UniqueCounts:
    found = unique_all(x)
    return UniqueCounts(found.values, found.counts)


def unique_inverse(x: Tensor, /) -> UniqueInverse:
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)
