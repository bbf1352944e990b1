"""Arrays in this process's memory, on their way to a device or from one."""

from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from . import _native
from ._dtypes import INTEGERS, STORAGE, DType, as_dtype
from ._errors import InvalidError, UnsupportedError

DLPACK_CPU = 1


class HostArray(NamedTuple):
    bits: NDArray[Any]  # C-contiguous, and of STORAGE[dtype]
    dtype: DType

    @staticmethod
    def empty(shape: tuple[int, ...], dtype: DType) -> "HostArray":
        return HostArray(numpy.empty(shape, STORAGE[dtype]), dtype)

    def astype(self, dtype: DType) -> "HostArray":
        """Converts exactly as a device would."""
        if dtype is self.dtype:
            return self
        result = HostArray.empty(self.bits.shape, dtype)
        _native.convert(self.dtype.value, self.bits, dtype.value, result.bits)
        return result

    def numpy(self) -> NDArray[Any]:
        """NumPy has no bfloat16, and float32 holds it exactly. Blocks are given as bytes."""
        if self.dtype.block_length > 1:
            return numpy.atleast_1d(self.bits).view(numpy.uint8)
        return (self.astype(DType.float32) if self.dtype is DType.bfloat16 else self).bits


def from_numpy(array: NDArray[Any]) -> HostArray:
    """Takes any layout and byte order."""
    dtype = as_dtype(array.dtype.name)
    if dtype is DType.bfloat16:  # as ml_dtypes adds it to NumPy
        array = array.view(numpy.uint16)
    return HostArray(numpy.asarray(array, STORAGE[dtype], order="C"), dtype)


def from_dlpack(source: Any) -> HostArray:
    if not hasattr(source, "__dlpack__"):
        raise TypeError(f"a {type(source).__name__} does not support DLPack")
    if source.__dlpack_device__()[0] != DLPACK_CPU:
        raise UnsupportedError("the array is not in host memory; copy it to the CPU first")
    try:
        capsule = source.__dlpack__(max_version=(1, 0))
    except TypeError:  # an exporter from before DLPack 1.0
        capsule = source.__dlpack__()
    try:
        array, is_bfloat16 = _native.view_dlpack(capsule)
    except (TypeError, RuntimeError) as error:
        raise UnsupportedError("gpud has no dtype like this DLPack array's") from error
    if is_bfloat16:
        return HostArray(numpy.asarray(array, order="C"), DType.bfloat16)
    return from_numpy(array)


def from_python(values: Any, dtype: DType | None, default_integer: DType) -> HostArray:
    """Numbers and nested sequences of them, which have no dtype until they are given one."""
    try:
        array = numpy.asarray(values)
    except ValueError as error:
        raise InvalidError(f"the values do not form an array: {error}") from error
    if array.dtype.kind == "f" and dtype is DType.uint64:
        # NumPy takes a list for floats if only some of its integers are past int64's range.
        whole = numpy.asarray(values, object)
        if all(isinstance(value, int) and value >= 0 for value in whole.flat):
            array = whole.astype(numpy.uint64)
    if array.dtype.kind not in "biuf":
        raise InvalidError(f"{values!r:.60} is not made of real numbers that fit in 64 bits")
    given = from_numpy(array)
    if dtype is None:
        dtype = {"b": DType.bool, "f": DType.float32}.get(array.dtype.kind, default_integer)
    result = given.astype(dtype)
    if given.dtype in INTEGERS and dtype in INTEGERS:
        limits = numpy.iinfo(STORAGE[dtype])
        ends = (int(given.bits.min(initial=0)), int(given.bits.max(initial=0)))
        wrapped = [end for end in ends if not limits.min <= end <= limits.max]
        if wrapped:
            raise InvalidError(f"{wrapped[0]} does not fit {dtype}")
    return result


def from_blocks(source: Any, dtype: DType) -> HostArray:
    array = numpy.ascontiguousarray(source)
    if array.dtype != numpy.uint8 or array.shape[-1] % dtype.itemsize != 0:
        raise InvalidError(
            f"{dtype} is uploaded as uint8, in rows of whole blocks of {dtype.itemsize} bytes;"
            f" this is {array.dtype} of shape {array.shape}"
        )
    return HostArray(array.view(STORAGE[dtype]), dtype)


def from_any(source: Any, dtype: DType | None, default_integer: DType) -> HostArray:
    if dtype is not None and dtype.block_length > 1:
        return from_blocks(source, dtype)
    if isinstance(source, numpy.ndarray | numpy.generic):
        array = from_numpy(numpy.asarray(source))
    elif hasattr(source, "__dlpack__"):
        array = from_dlpack(source)
    elif isinstance(source, int | float | list | tuple | range):
        return from_python(source, dtype, default_integer)
    else:
        converted = numpy.asarray(source)
        if converted.dtype.kind in "OSU":
            raise TypeError(f"cannot make a tensor of a {type(source).__name__}")
        array = from_numpy(converted)
    return array.astype(dtype or array.dtype)
