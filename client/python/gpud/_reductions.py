"""Ops that combine or rank the elements along axes. An axis of None means all of them."""

from typing import NamedTuple

from ._calls import apply, as_precise_as
from ._dtypes import DTypeLike
from ._integers import Integers
from ._tensor import Operand, Tensor

__all__ = [
    "TopK",
    "all",
    "any",
    "argmax",
    "argmin",
    "argtopk",
    "cumulative_prod",
    "cumulative_sum",
    "diff",
    "max",
    "mean",
    "min",
    "prod",
    "std",
    "sum",
    "topk",
    "var",
]


def sum(
    x: Tensor,
    /,
    *,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Without `dtype`, a float keeps its type and the rest give int64 or uint64."""
    return apply("sum", x, axis=axis, dtype=dtype, keepdims=keepdims)


def prod(
    x: Tensor,
    /,
    *,
    axis: Integers | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
) -> Tensor:
    """Typed as `sum`."""
    return apply("prod", x, axis=axis, dtype=dtype, keepdims=keepdims)


def mean(x: Tensor, /, *, axis: Integers | None = None, keepdims: bool = False) -> Tensor:
    return apply("mean", x, axis=axis, keepdims=keepdims)


def var(
    x: Tensor, /, *, axis: Integers | None = None, correction: float = 0, keepdims: bool = False
) -> Tensor:
    """The squared deviations, over their count less `correction`."""
    return apply("var", x, axis=axis, correction=correction, keepdims=keepdims)


def std(
    x: Tensor, /, *, axis: Integers | None = None, correction: float = 0, keepdims: bool = False
) -> Tensor:
    return apply("std", x, axis=axis, correction=correction, keepdims=keepdims)


def min(x: Tensor, /, *, axis: Integers | None = None, keepdims: bool = False) -> Tensor:
    return apply("min", x, axis=axis, keepdims=keepdims)


def max(x: Tensor, /, *, axis: Integers | None = None, keepdims: bool = False) -> Tensor:
    return apply("max", x, axis=axis, keepdims=keepdims)


def argmin(x: Tensor, /, *, axis: Integers | None = None, keepdims: bool = False) -> Tensor:
    """The row-major position, within the axes, of the first minimum or the first NaN."""
    return apply("argmin", x, axis=axis, keepdims=keepdims)


def argmax(x: Tensor, /, *, axis: Integers | None = None, keepdims: bool = False) -> Tensor:
    """The row-major position, within the axes, of the first maximum or the first NaN."""
    return apply("argmax", x, axis=axis, keepdims=keepdims)


def any(x: Tensor, /, *, axis: Integers | None = None, keepdims: bool = False) -> Tensor:
    return apply("any", x, axis=axis, keepdims=keepdims)


def all(x: Tensor, /, *, axis: Integers | None = None, keepdims: bool = False) -> Tensor:
    return apply("all", x, axis=axis, keepdims=keepdims)


def cumulative_sum(
    x: Tensor,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """Only a vector may leave out `axis`."""
    return apply("cumulative_sum", x, axis=axis, dtype=dtype, include_initial=include_initial)


def cumulative_prod(
    x: Tensor,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    return apply("cumulative_prod", x, axis=axis, dtype=dtype, include_initial=include_initial)


def diff(
    x: Tensor,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Operand | None = None,
    append: Operand | None = None,
) -> Tensor:
    """The differences of neighbours, taken `n` times over."""

    def edge(given: Operand) -> Tensor:
        part = x.device.asarray(as_precise_as(given, [x]))
        shape = [1 if each == axis % x.ndim else extent for each, extent in enumerate(x.shape)]
        return part if part.ndim > 0 else x.device.full(shape, part)

    if n > 0 and (prepend is not None or append is not None):
        parts = (edge(part) for part in (prepend, x, append) if part is not None)
        x = apply("concat", *parts, axis=axis)
    return apply("diff", x, axis=axis, n=n)


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


def topk(x: Tensor, /, k: int, axis: int = -1, largest: bool = True) -> TopK:
    """The k largest or smallest elements and their positions, best first. NaN ranks highest."""
    return TopK(apply("topk", x, k=k, axis=axis, largest=largest), argtopk(x, k, axis, largest))


def argtopk(x: Tensor, /, k: int, axis: int = -1, largest: bool = True) -> Tensor:
    """The positions alone. Of equal elements the earlier comes first."""
    return apply("argtopk", x, k=k, axis=axis, largest=largest)
