"""Sums, extremes and ranks."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from ..._dtypes import DType
from ..._manipulation import expand_dims, squeeze
from ..._tensor import Tensor
from .call import Call, Number, cast, translates, widened

_Dims = int | Sequence[int] | None


def _over(x: Tensor, dims: _Dims, keepdim: bool) -> dict[str, Any]:
    """To PyTorch no axes mean all of them, and a tensor of no dimensions has an axis 0."""
    is_all = x.ndim == 0 or (not isinstance(dims, int) and not dims)
    return {"axis": None if is_all else dims, "keepdims": keepdim}


def _reduce(op: str, call: Call, x: Tensor, dims: _Dims = None, keepdim: bool = False) -> Tensor:
    return call(op, x, **_over(x, dims, keepdim))


def _accumulate(
    op: str, call: Call, x: Tensor, dims: _Dims = None, keepdim: bool = False, **_: object
) -> Tensor:
    return _reduce(op, call, cast(x, call.dtype), dims, keepdim)


def _scan(op: str, call: Call, x: Tensor, dim: int, **_: object) -> Tensor:
    return call(op, cast(x, call.dtype), axis=dim) if x.ndim else x


def _extreme(op: str, call: Call, x: Tensor, dim: int, keepdim: bool = False) -> list[Tensor]:
    ops = [op, f"arg{op}"] if call.needs(1) else [op]
    return [_reduce(each, call, x, dim, keepdim) for each in ops]


def _test(op: str, call: Call, x: Tensor, dims: _Dims = None, keepdim: bool = False) -> Tensor:
    """Here alone, no axes mean none."""
    return cast(x, DType.bool) if dims == [] else _reduce(op, call, x, dims, keepdim)


translates("sum sum.dim_IntList")(partial(_accumulate, "sum"))
translates("sum", "prims")(partial(_accumulate, "sum"))
translates("prod prod.dim_int")(partial(_accumulate, "prod"))
translates("mean mean.dim")(partial(_accumulate, "mean"))
translates("cumsum")(partial(_scan, "cumulative_sum"))
translates("cumprod")(partial(_scan, "cumulative_prod"))
for _op in ("min", "max"):
    translates(f"{_op} a{_op}")(partial(_reduce, _op))
    translates(f"arg{_op}")(partial(_reduce, f"arg{_op}"))
    translates(f"{_op}.dim")(partial(_extreme, _op))
for _op in ("any", "all"):
    translates(f"{_op} {_op}.dim {_op}.dims")(partial(_test, _op))


@translates("var.correction")
def var(
    call: Call,
    x: Tensor,
    dims: _Dims = None,
    *,
    correction: Number | None = None,
    keepdim: bool = False,
) -> Tensor:
    over = _over(x, dims, keepdim)
    if correction in (None, 0, 1):
        return call("var", x, correction=int(correction != 0), **over)
    spread = call("var", cast(x, widened(x.dtype)), **over)
    count = x.size // max(spread.size, 1)
    return spread * float(count) / max(count - (correction or 0), 0.0)


@translates("var_mean.correction")
def var_mean(call: Call, x: Tensor, dims: _Dims = None, **options: Any) -> list[Tensor]:
    mean = _reduce("mean", call, x, dims, options.get("keepdim", False))
    return [var(call, x, dims, **options), mean]


@translates("linalg_vector_norm")
def norm(
    call: Call, x: Tensor, order: Number = 2, dims: _Dims = None, keepdim: bool = False, **_: object
) -> Tensor:
    sizes, over = abs(cast(x, widened(call.dtype))), _over(x, dims, keepdim)
    if math.isinf(order):
        return call("max" if order > 0 else "min", sizes, **over)
    if order in (0, 1):
        return call("sum", sizes if order else cast(sizes != 0, sizes.dtype), **over)
    if order == 2:
        return call("sqrt", call("sum", sizes * sizes, **over))
    return call("sum", sizes ** float(order), **over) ** (1 / order)


@translates("_cdist_forward")
def cdist(call: Call, a: Tensor, b: Tensor, order: float, _mode: int | None) -> Tensor:
    return norm(call, expand_dims(a, axis=-2) - expand_dims(b, axis=-3), order, -1)


@translates("searchsorted.Tensor")
def searchsorted(
    call: Call,
    sequence: Tensor,
    values: Tensor,
    *,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
    **_: object,
) -> Tensor:
    if sorter is not None:
        sequence = call("take_along_axis", sequence, sorter)
    dtype, right = call.common_dtype, right or side == "right"
    return call("searchsorted", cast(sequence, dtype), cast(values, dtype), right=right)


@translates("bucketize.Tensor")
def bucketize(call: Call, values: Tensor, boundaries: Tensor, **options: Any) -> Tensor:
    return searchsorted(call, boundaries, values, **options)


@translates("topk")
def topk(
    call: Call, x: Tensor, k: int, dim: int = -1, largest: bool = True, _sorted: bool = True
) -> list[Tensor]:
    if x.ndim == 0:
        return [squeeze(each, axis=0) for each in topk(call, x.reshape(1), 1)]
    ops = ["topk", "argtopk"] if call.needs(1) else ["topk"]
    return [call(op, x, k=k, axis=dim, largest=largest) for op in ops]


@translates("sort sort.stable")
def sort(
    call: Call, x: Tensor, dim: int = -1, descending: bool = False, **_: object
) -> list[Tensor]:
    return topk(call, x, x.shape[dim] if x.ndim else 1, dim, descending)
