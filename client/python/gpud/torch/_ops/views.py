"""Views, borders, and writes into a view of a copy."""

import itertools
from collections.abc import Sequence
from functools import partial

from ... import _manipulation as shaping
from ..._tensor import Tensor
from .call import Call, Number, cast, sliced, translates


@translates("view view_copy _unsafe_view")
def view(_call: Call, x: Tensor, size: Sequence[int]) -> Tensor:
    return x.reshape(size)


@translates("permute permute_copy")
def permute(_call: Call, x: Tensor, dims: Sequence[int]) -> Tensor:
    return shaping.permute_dims(x, tuple(dims))


@translates("expand")
def expand(_call: Call, x: Tensor, size: Sequence[int], **_: object) -> Tensor:
    shape = [x.shape[axis - len(size)] if n == -1 else n for axis, n in enumerate(size)]
    return shaping.broadcast_to(x, shape)


@translates("broadcast_in_dim", "prims")
def broadcast_in_dim(_call: Call, x: Tensor, size: Sequence[int], dims: Sequence[int]) -> Tensor:
    extents = dict(zip(dims, x.shape, strict=True))
    return shaping.broadcast_to(x.reshape([extents.get(i, 1) for i in range(len(size))]), size)


@translates("unsqueeze")
def unsqueeze(_call: Call, x: Tensor, dim: int) -> Tensor:
    return shaping.expand_dims(x, axis=dim)


@translates("squeeze.dims")
def squeeze(_call: Call, x: Tensor, dims: Sequence[int]) -> Tensor:
    """Longer axes stay."""
    return shaping.squeeze(x, axis=[dim for dim in dims if x.ndim and x.shape[dim] == 1])


@translates("slice.Tensor")
def slice_(
    _call: Call,
    x: Tensor,
    dim: int = 0,
    start: int | None = None,
    stop: int | None = None,
    step: int = 1,
) -> Tensor:
    return sliced(x, dim, start, stop, step)


@translates("select.int")
def select(_call: Call, x: Tensor, dim: int, index: int) -> Tensor:
    return shaping.squeeze(sliced(x, dim, index, index + 1 or None), axis=dim)


@translates("split_with_sizes")
def split(_call: Call, x: Tensor, sizes: Sequence[int], dim: int = 0) -> list[Tensor]:
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [sliced(x, dim, start, stop) for start, stop in bounds]


@translates("flip")
def flip(_call: Call, x: Tensor, dims: Sequence[int]) -> Tensor:
    for dim in dims if x.ndim else ():
        x = sliced(x, dim, step=-1)
    return x


@translates("repeat")
def repeat(call: Call, x: Tensor, counts: Sequence[int]) -> Tensor:
    return call("tile", x, repetitions=counts) if counts else x


@translates("slice_scatter")
def slice_scatter(call: Call, x: Tensor, source: Tensor, *bounds: int) -> Tensor:
    result = x.copy()
    call("astype", source, dtype=x.dtype, out=slice_(call, result, *bounds))
    return result


@translates("select_scatter")
def select_scatter(call: Call, x: Tensor, source: Tensor, dim: int, index: int) -> Tensor:
    result = x.copy()
    call("astype", source, dtype=x.dtype, out=select(call, result, dim, index))
    return result


def _pad(op: str, call: Call, x: Tensor, widths: Sequence[int], *value: Number) -> Tensor:
    """The widths are in pairs, from the last axis. A negative one crops."""
    before, after = list(widths[-2::-2]), list(widths[::-2])
    if any(width > 0 for width in widths):
        grown = {"before": [max(n, 0) for n in before], "after": [max(n, 0) for n in after]}
        x = call(op, x, *(cast(each, x.dtype) for each in value), **grown)
    for axis, (first, last) in enumerate(zip(before, after, strict=True), -len(before)):
        if min(first, last) < 0:
            x = sliced(x, axis, max(-first, 0), last if last < 0 else None)
    return x


translates("constant_pad_nd")(partial(_pad, "pad"))
for _op in ("reflection_pad", "replication_pad"):
    translates(f"{_op}1d {_op}2d {_op}3d")(partial(_pad, _op))
