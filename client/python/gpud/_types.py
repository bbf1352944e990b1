"""The Array API's questions about dtypes."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy

from ._dtypes import FLOATS, INTEGERS, SIGNED, UNSIGNED, DType, DTypeLike, as_dtype
from ._errors import InvalidError
from ._tensor import Scalar, Tensor

__all__ = ["can_cast", "finfo", "iinfo", "isdtype", "result_type"]

Kind = DTypeLike | tuple[DTypeLike, ...]

_KINDS = {
    "bool": {DType.bool},
    "signed integer": SIGNED,
    "unsigned integer": UNSIGNED,
    "integral": INTEGERS,
    "real floating": FLOATS,
    "complex floating": set(),
    "numeric": INTEGERS | FLOATS,
}


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(given: Tensor | DTypeLike) -> DType:
    return given.dtype if isinstance(given, Tensor) else as_dtype(given)


def finfo(type: Tensor | DTypeLike, /) -> FloatInfo:
    dtype = _dtype_of(type)
    if dtype not in FLOATS:
        raise InvalidError(f"finfo: {dtype} is not a float")
    if dtype is DType.bfloat16:
        greatest = (2 - 2**-7) * 2.0**127
        return FloatInfo(16, 2**-7, greatest, -greatest, 2**-126, dtype)
    facts = numpy.finfo(dtype.dtype)
    greatest = float(facts.max)
    return FloatInfo(
        facts.bits, float(facts.eps), greatest, -greatest, float(facts.smallest_normal), dtype
    )


def iinfo(type: Tensor | DTypeLike, /) -> IntegerInfo:
    dtype = _dtype_of(type)
    if dtype not in INTEGERS:
        raise InvalidError(f"iinfo: {dtype} is not an integer")
    facts = numpy.iinfo(dtype.dtype)
    return IntegerInfo(facts.bits, facts.max, facts.min, dtype)


def isdtype(dtype: DTypeLike, kind: Kind) -> bool:
    """A kind is a dtype, a name such as "integral" or "real floating", or a tuple of those."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(kind, str) and kind in _KINDS:
        return as_dtype(dtype) in _KINDS[kind]
    return as_dtype(dtype) is as_dtype(kind)


def result_type(*arrays_and_dtypes: Tensor | DTypeLike | Scalar) -> DType:
    """That of an op on such operands. A number counts only if it is of a higher kind."""
    numbers: list[Any] = [one for one in arrays_and_dtypes if isinstance(one, int | float)]
    typed: list[Any] = [one for one in arrays_and_dtypes if not isinstance(one, int | float)]
    if not typed:
        raise InvalidError("result_type needs a tensor or a dtype")
    dtype = functools.reduce(DType.promoted, map(_dtype_of, typed))
    if dtype not in FLOATS and any(isinstance(number, float) for number in numbers):
        return DType.float32
    has_integer = any(not isinstance(number, bool) for number in numbers)
    return DType.int64 if dtype is DType.bool and has_integer else dtype


def can_cast(from_: Tensor | DTypeLike, to: DTypeLike, /) -> bool:
    """Whether promotion alone would convert so, within one kind of dtype."""
    source, target = _dtype_of(from_), as_dtype(to)
    is_one_kind = any({source, target} <= kind for kind in (FLOATS, INTEGERS, {DType.bool}))
    return is_one_kind and source.promoted(target) is target
