"""Element types."""

import builtins
import enum
from typing import Any, TypeAlias

import numpy

from . import _native
from ._errors import InvalidError, UnsupportedError

__all__ = ["DType"]

_IN_NUMPY = {
    name: numpy.dtype(name)
    for name in (
        "bool",
        "float16",
        "float32",
        "float64",
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    )
}
_AMBIGUOUS_NAMES = ("f16", "i8", "u8")


def _ambiguous(name: str) -> InvalidError:
    return InvalidError(
        f"{name!r} counts bits to gpud and bytes to NumPy; use a name such as 'int8'"
    )


class DType(enum.Enum):
    """Equal to whatever names the same type in NumPy. The values are the numbers of gpud.h."""

    float32 = 0
    float16 = 1
    bfloat16 = 2
    float64 = 3
    int32 = 4
    int64 = 5
    int8 = 6
    uint8 = 7
    bool = 8
    # An element of these is a block of values, as in GGUF files.
    q4_0 = 9
    q5_0 = 10
    q5_1 = 11
    q8_0 = 12
    q4_k = 13
    q5_k = 14
    q6_k = 15
    q4_1 = 16
    q2_k = 17
    q3_k = 18
    tq1_0 = 19
    tq2_0 = 20
    iq1_s = 21
    iq1_m = 22
    iq2_xxs = 23
    iq2_xs = 24
    iq2_s = 25
    iq3_xxs = 26
    iq3_s = 27
    iq4_nl = 28
    iq4_xs = 29
    mxfp4 = 30
    nvfp4 = 31
    q1_0 = 32
    q2_0 = 33

    int16 = 34
    uint16 = 35
    uint32 = 36
    uint64 = 37

    def __repr__(self) -> str:
        return f"gpud.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> builtins.bool:
        if isinstance(other, DType):
            return other is self
        # NumPy would read None as float64, and ask any other object for its `dtype`.
        if not isinstance(other, str | type | numpy.dtype):
            return NotImplemented
        if isinstance(other, str) and other in DType.__members__:
            return other == self.name
        if isinstance(other, str) and other in _AMBIGUOUS_NAMES:
            raise _ambiguous(other)
        try:
            theirs = numpy.dtype(other)
        except (TypeError, ValueError, SyntaxError):
            return NotImplemented
        return builtins.bool(theirs.isnative and theirs.name == self.name)

    def __hash__(self) -> int:
        return hash(_IN_NUMPY.get(self._name_, self._name_))

    @property
    def dtype(self) -> numpy.dtype[Any]:
        """NumPy's equivalent. NumPy looks for this attribute, and so takes a DType as its own."""
        if self.name not in _IN_NUMPY:
            raise AttributeError(f"NumPy has no {self.name}")
        return _IN_NUMPY[self.name]

    def promoted(self, other: "DType") -> "DType":
        """The dtype of an op on tensors of both."""
        return DType(_native.promote_dtypes(self.value, other.value))

    @property
    def itemsize(self) -> int:
        """In bytes."""
        return _native.dtype_size(self.value)

    @property
    def block_length(self) -> int:
        """The values in an element, which is 1 unless the type is quantized."""
        return _native.dtype_block_length(self.value)


DTypeLike: TypeAlias = DType | str | type[Any] | numpy.dtype[Any]


def _storage_of(dtype: DType) -> numpy.dtype[Any]:
    if dtype.block_length > 1:
        return numpy.dtype((numpy.void, dtype.itemsize))
    return numpy.dtype("uint16" if dtype is DType.bfloat16 else dtype.name)


# How NumPy holds each type's bits.
STORAGE = {dtype: _storage_of(dtype) for dtype in DType}

SIGNED = frozenset({DType.int8, DType.int16, DType.int32, DType.int64})
UNSIGNED = frozenset({DType.uint8, DType.uint16, DType.uint32, DType.uint64})
INTEGERS = SIGNED | UNSIGNED
FLOATS = frozenset({DType.float16, DType.bfloat16, DType.float32, DType.float64})

# As gpuctl and the error messages have them, such as "f16".
_BY_SHORT_NAME = {_native.dtype_name(dtype.value): dtype for dtype in DType}


def as_dtype(dtype: DTypeLike) -> DType:
    """Takes a DType, its name in Python or in gpuctl, or NumPy's equivalent."""
    if isinstance(dtype, DType):
        return dtype
    # Strings are not NumPy's to read: its "i8" and "f16" count bytes, and gpud's messages bits.
    name = dtype if isinstance(dtype, str) else numpy.dtype(dtype).name
    if name in ("i8", "u8"):
        raise _ambiguous(name)
    if name in _BY_SHORT_NAME:
        return _BY_SHORT_NAME[name]
    if name not in DType.__members__:
        raise UnsupportedError(f"gpud has no dtype {name}; it has {', '.join(DType.__members__)}")
    return DType[name]
