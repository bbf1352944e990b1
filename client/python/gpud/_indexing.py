"""Subscripts, by NumPy's rules.

Numbers reach the library as they were written, so that in a program `x[-1]` is the last row of
whatever x turns out to be.
"""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeAlias, cast

import numpy
from numpy.typing import NDArray

from . import _calls, _native, _tensor
from ._dtypes import INTEGERS, DType
from ._errors import InvalidError, InvalidIndexError
from ._integers import INT64_MAX, INT64_MIN

if TYPE_CHECKING:
    from ._tensor import Operand, Tensor

_Item: TypeAlias = "SupportsIndex | slice | EllipsisType | Sequence[Any] | NDArray[Any] | None"
Key: TypeAlias = "_Item | tuple[_Item, ...]"


class _Array(NamedTuple):
    """Indices for one axis of the view, or a mask for as many as it has."""

    values: Tensor
    axis: int
    may_be_bad: bool = False  # the host has not checked them

    @property
    def is_mask(self) -> bool:
        return self.values.dtype is DType.bool


class _Selection(NamedTuple):
    view: Tensor  # all of the subscript but its arrays
    arrays: list[_Array]
    arrays_go_first: bool


class _Gather(NamedTuple):
    """A selection as one array of indices, along one axis."""

    source: Tensor
    indices: Tensor
    axis: int
    copied: Tensor | None = None  # the view, if the source may be a copy of it


def select(x: Tensor, key: Key) -> Tensor:
    selection = _parse(x, key)
    if not selection.arrays:
        return selection.view
    source, indices, axis, _ = _as_gather(selection)
    return _calls.apply("take", source, indices, axis=axis)


def assign(x: Tensor, key: Key, value: Operand | list[Any]) -> None:
    view, arrays, _ = selection = _parse(x, key)
    if not isinstance(value, _tensor.Tensor | int | float | numpy.generic):
        value = x.device.asarray(value, dtype=x.dtype)
    if not arrays:
        _fill(view, _without_extra_axes(value, view.ndim))
    elif (
        len(arrays) == 1
        and arrays[0].is_mask
        and not (isinstance(value, _tensor.Tensor) and value.ndim > 0)
    ):
        _fill_where(view, arrays[0], value)
    else:
        source, indices, axis, copied = _as_gather(selection)
        _assign_at(source, indices, axis, value)
        if copied is not None:
            _fill(copied, source.reshape(copied.shape))


def _fill_where(view: Tensor, mask: _Array, value: Operand) -> None:
    """It needs no count of the mask's elements, and so no round trip."""
    if mask.values.size == 0:  # which fits any extents
        return
    spread = mask.values[(..., *[None] * (view.ndim - mask.axis - mask.values.ndim))]
    filler = _calls.apply_on(view.device, "astype", value, dtype=view.dtype)
    _calls.apply("where", spread, filler, view, out=view)


def _as_gather(selection: _Selection) -> _Gather:
    view, arrays, arrays_go_first = selection
    indices: dict[int, Tensor] = {}
    for array in arrays:
        each = _calls.apply("nonzero", array.values) if array.is_mask else [array.values]
        indices.update(enumerate(each, array.axis))
    first = 0 if arrays_go_first else min(indices)
    if arrays_go_first:
        others = [axis for axis in range(view.ndim) if axis not in indices]
        view = view._view(view._handle.permute([*indices, *others]))
    if len(indices) == 1:
        return _Gather(view, indices[min(indices)], first)

    end = first + len(indices)
    extents = view.shape[first:end]
    source = view.reshape(*view.shape[:first], math.prod(extents), *view.shape[end:])
    strides = () if view.device._is_recording else view.strides[first:end]
    is_view = bool(strides) and all(
        strides[i - 1] == strides[i] * extents[i] for i in range(1, len(strides))
    )
    may_be_bad = any(array.may_be_bad for array in arrays)
    joined = _row_major(list(indices.values()), extents, may_be_bad)
    return _Gather(source, joined, first, None if is_view else view)


def _row_major(indices: list[Tensor], extents: Sequence[int], may_be_bad: bool) -> Tensor:
    try:
        shape = numpy.broadcast_shapes(*(index.shape for index in indices))
    except ValueError as error:
        shapes = ", ".join(str(index.shape) for index in indices)
        raise InvalidIndexError(f"indices of the shapes {shapes} do not broadcast") from error
    position: Any = 0
    for index, extent in zip(indices, extents, strict=True):
        wide = index.astype(index.device._default_integer, copy=False)
        position = position * extent + wide % extent
        if may_be_bad and 0 not in shape:
            position = position + _zeros_if_in_range(index, extent)
    return cast("Tensor", position)


def _zeros_if_in_range(index: Tensor, extent: int) -> Tensor:
    """If an index is out of range, all that is computed from these fails, and names it."""
    zero = index.device.zeros((), dtype=DType.int32)
    return _calls.apply("take", zero._view(zero._handle.broadcast_to((extent,))), index)


def _assign_at(view: Tensor, indices: Tensor, axis: int, value: Operand) -> None:
    rank = view.ndim - 1 + indices.ndim
    source = _without_extra_axes(value, rank)
    if view.device._is_recording and indices.ndim <= 1:
        _record_scatter(view, indices, axis, source, rank)
        return
    shape = (*view.shape[:axis], *indices.shape, *view.shape[axis + 1 :])
    if not (
        isinstance(source, _tensor.Tensor) and (source.dtype, source.shape) == (view.dtype, shape)
    ):
        source = view.device.full(shape, source, dtype=view.dtype)
    _scatter(view, indices, axis, source)


def _record_scatter(view: Tensor, indices: Tensor, axis: int, value: Operand, rank: int) -> None:
    """Asks for no extent, so that each may differ at a replay."""
    if isinstance(value, _tensor.Tensor) and (value.dtype, value.ndim) == (view.dtype, rank):
        with contextlib.suppress(InvalidError):  # the value has to be broadcast
            _scatter(view, indices, axis, value)
            return
    source = _calls.apply("take", view, indices, axis=axis)  # for its shape
    _fill(source, value)
    _scatter(view, indices, axis, source)


def _scatter(view: Tensor, indices: Tensor, axis: int, source: Tensor) -> None:
    if indices.ndim == 0:
        source = source._view(source._handle.expand_dims(axis))
    elif indices.ndim > 1:
        source = source.reshape(*view.shape[:axis], indices.size, *view.shape[axis + 1 :])
    _calls.apply("index_copy", view, indices.reshape(-1), source, axis=axis, out=view)


def _without_extra_axes(value: Operand, rank: int) -> Operand:
    while isinstance(value, _tensor.Tensor) and value.ndim > rank and value.shape[0] == 1:
        value = value._view(value._handle.squeeze(0))
    return value


def _fill(view: Tensor, value: Operand) -> None:
    # A recording leaves the broadcast to astype, which does it anew at each replay.
    if isinstance(value, _tensor.Tensor) and not view.device._is_recording:
        value = value._view(value._handle.broadcast_to(view.shape))
    _calls.apply("astype", value, dtype=view.dtype, out=view)


def _parse(x: Tensor, key: Key) -> _Selection:
    items = [_classify(item) for item in (key if isinstance(key, tuple) else (key,))]
    skipped = x.ndim - sum(map(_axes_taken, items))
    if skipped < 0:
        raise InvalidIndexError(f"too many indices for the shape {x.shape}")
    if sum(item is ... for item in items) > 1:
        raise InvalidIndexError("a subscript can have only one ellipsis")

    handle = x._handle
    arrays: list[_Array] = []
    axis = source_axis = 0
    for item in items:
        if item is None:
            handle = handle.expand_dims(axis)
            axis += 1
            continue
        if item is ...:
            axis += skipped
            source_axis += skipped
            continue
        if isinstance(item, slice):
            handle = _slice(handle, axis, item)
            axis += 1
        elif isinstance(item, int):
            try:
                handle = handle.slice(axis, item, item + 1 or INT64_MAX, 1).squeeze(axis)
            except (InvalidError, TypeError):  # the latter for an index past 64 bits
                # Asking for the extent sooner would tie a recording to it.
                _require_in_range(item, source_axis, x)
                raise
        elif item.dtype == DType.bool:
            _require_fitting_mask(item, source_axis, x)
            if item.ndim == 0:
                handle = handle.expand_dims(axis)
            mask = item[None] if item.ndim == 0 else item
            arrays += _arrays_for_mask(x, mask, axis)
            axis += mask.ndim
        else:
            arrays.append(_indices_for(x, item, axis, source_axis))
            axis += 1
        source_axis += _axes_taken(item)
    return _Selection(x._view(handle), arrays, bool(arrays) and _arrays_go_first(items))


def _axes_taken(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return int(item.ndim) if getattr(item, "dtype", None) == DType.bool else 1


def _require_fitting_mask(mask: Tensor | NDArray[Any], axis: int, x: Tensor) -> None:
    """This ties a recording to those extents, since nothing else would check them."""
    extents = [x.shape[each] for each in range(axis, axis + mask.ndim)]
    if any(own not in (extent, 0) for own, extent in zip(mask.shape, extents, strict=True)):
        raise InvalidIndexError(f"a mask of {mask.shape} does not fit {x.shape} from axis {axis}")


def _arrays_for_mask(x: Tensor, mask: Tensor | NDArray[Any], axis: int) -> list[_Array]:
    """One that is still on the host is counted there."""
    if isinstance(mask, _tensor.Tensor):
        return [_Array(mask, axis)]
    return [_Array(_uploaded(x, each), own) for own, each in enumerate(mask.nonzero(), axis)]


def _classify(item: Any) -> int | slice | EllipsisType | Tensor | NDArray[Any] | None:
    if item is None or item is ... or isinstance(item, slice):
        return item
    if isinstance(item, _tensor.Tensor):
        if item.dtype in INTEGERS or item.dtype is DType.bool:
            return item
        kind = item.dtype.name
    elif isinstance(item, int | numpy.integer) and not isinstance(item, bool):
        return int(item)
    else:
        array = numpy.asarray(item)
        if array.dtype.kind in "biu":
            return array
        if array.size == 0 and array.dtype.kind == "f":  # as NumPy reads []
            return array.astype(numpy.int32)
        kind = array.dtype.name if array.dtype.kind == "f" else type(item).__name__
    raise InvalidIndexError(f"cannot index with {kind}")


def _slice(handle: _native.Tensor, axis: int, item: slice) -> _native.Tensor:
    def bound(value: SupportsIndex | None, default: int) -> int:
        return default if value is None else max(INT64_MIN, min(operator.index(value), INT64_MAX))

    step = max(bound(item.step, 1), -INT64_MAX)
    start, stop = (0, INT64_MAX) if step > 0 else (INT64_MAX, INT64_MIN)
    return handle.slice(axis, bound(item.start, start), bound(item.stop, stop), step)


def _require_in_range(index: int, axis: int, x: Tensor) -> None:
    if not -x.shape[axis] <= index < x.shape[axis]:
        raise InvalidIndexError(f"index {index} is out of range for axis {axis} of {x.shape}")


def _indices_for(x: Tensor, indices: Tensor | NDArray[Any], axis: int, source_axis: int) -> _Array:
    """Indices that are still on the host are checked here, where the error can be at once.

    A recording leaves that to the daemon, since the extent may yet change.
    """
    if not isinstance(indices, numpy.ndarray):
        return _Array(x.device.asarray(indices), axis, may_be_bad=True)
    if indices.size > 0 and not x.device._is_recording:
        _require_in_range(int(indices.min()), source_axis, x)
        _require_in_range(int(indices.max()), source_axis, x)
    return _Array(_uploaded(x, indices), axis, may_be_bad=x.device._is_recording)


def _uploaded(x: Tensor, indices: NDArray[Any]) -> Tensor:
    """In a dtype that the device can join with other indices. A bad index stays bad."""
    if indices.itemsize == 8 and x.device._default_integer is DType.int32:
        indices = indices.clip(-(2**31) if indices.dtype.kind == "i" else 0, 2**31 - 1).astype("i4")
    return x.device.asarray(indices)


def _arrays_go_first(items: Sequence[object]) -> bool:
    """NumPy counts integers as arrays too, and puts their axes first unless they are adjacent."""
    places = [
        place
        for place, item in enumerate(items)
        if isinstance(item, int | _tensor.Tensor | numpy.ndarray)
    ]
    return places[-1] - places[0] >= len(places)
