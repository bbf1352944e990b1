"""Making tensors. With no `device`, that is a given tensor's, or else the default device."""

from collections.abc import Sequence
from typing import Any, Literal

from ._calls import apply, apply_on, as_tensors, tensors_in
from ._connecting import default_device
from ._device import Device
from ._dtypes import DType, DTypeLike, as_dtype
from ._errors import InvalidError
from ._integers import Integers
from ._manipulation import broadcast_to
from ._tensor import Scalar, Tensor

__all__ = [
    "arange",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "from_dlpack",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    copy: bool | None = None,
) -> Tensor:
    """As Device.asarray. A tensor that has the dtype and the device is kept, unless `copy`."""
    device = device or next((one.device for one in tensors_in(obj)), None) or default_device()
    is_kept = isinstance(obj, Tensor) and obj.device is device
    is_kept = is_kept and (dtype is None or as_dtype(dtype) is obj.dtype)
    if copy is False and not is_kept:
        raise InvalidError("asarray: that needs a copy")
    result = device.asarray(obj, dtype=dtype)
    return result.copy() if copy and is_kept else result


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Tensor:
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"a {type(x).__name__} does not support DLPack")
    return asarray(x, device=device, copy=copy)


def arange(
    start: Scalar,
    /,
    stop: Scalar | None = None,
    step: Scalar = 1,
    *,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
) -> Tensor:
    return (device or default_device()).arange(start, stop, step, dtype=dtype)


def linspace(
    start: Scalar,
    stop: Scalar,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Tensor:
    ends = float(start), float(stop)
    device = device or default_device()
    return apply_on(device, "linspace", *ends, size=num, dtype=dtype, endpoint=endpoint)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
) -> Tensor:
    shape = n_rows, n_rows if n_cols is None else n_cols
    diagonal = max(-shape[0], min(k, shape[1]))
    return apply_on(device or default_device(), "eye", 1, shape=shape, k=diagonal, dtype=dtype)


def full(
    shape: Integers,
    fill_value: Scalar,
    *,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
) -> Tensor:
    return (device or default_device()).full(shape, fill_value, dtype=dtype)


def zeros(
    shape: Integers, *, dtype: DTypeLike | None = None, device: Device | None = None
) -> Tensor:
    return (device or default_device()).zeros(shape, dtype=dtype or DType.float32)


def ones(
    shape: Integers, *, dtype: DTypeLike | None = None, device: Device | None = None
) -> Tensor:
    return (device or default_device()).ones(shape, dtype=dtype or DType.float32)


def full_like(
    x: Tensor,
    /,
    fill_value: Scalar,
    *,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
) -> Tensor:
    return full(x.shape, fill_value, dtype=dtype or x.dtype, device=device or x.device)


def zeros_like(
    x: Tensor, /, *, dtype: DTypeLike | None = None, device: Device | None = None
) -> Tensor:
    return zeros(x.shape, dtype=dtype or x.dtype, device=device or x.device)


def ones_like(
    x: Tensor, /, *, dtype: DTypeLike | None = None, device: Device | None = None
) -> Tensor:
    return ones(x.shape, dtype=dtype or x.dtype, device=device or x.device)


# Zeros cost nothing until they are read.
empty = zeros
empty_like = zeros_like


def tril(x: Tensor, /, *, k: int = 0) -> Tensor:
    return apply("tril", x, k=k)


def triu(x: Tensor, /, *, k: int = 0) -> Tensor:
    return apply("triu", x, k=k)


def meshgrid(*arrays: Tensor, indexing: Literal["xy", "ij"] = "xy") -> list[Tensor]:
    if indexing not in ("xy", "ij"):
        raise InvalidError(f"meshgrid: indexing is 'xy' or 'ij', not {indexing!r}")
    axes: Sequence[int] = range(len(arrays))
    if indexing == "xy" and len(arrays) > 1:
        axes = [1, 0, *axes[2:]]
    shape = [arrays[axis].size for axis in axes]
    return [
        broadcast_to(x.reshape(x.size, *[1] * (len(arrays) - 1 - axis)), shape).copy()
        for x, axis in zip(as_tensors(arrays), axes, strict=True)
    ]
