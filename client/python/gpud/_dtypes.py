"""Element types."""

import enum
from typing import Any, TypeAlias

import numpy

from ._errors import UnsupportedError


class DType(enum.Enum):
    """The values are the numbers of gpud.h."""

    float32 = 0
    float16 = 1
    bfloat16 = 2
    float64 = 3
    int32 = 4
    int64 = 5
    int8 = 6
    uint8 = 7
    bool = 8

    def __repr__(self) -> str:
        return f"gpud.{self.name}"

    def __str__(self) -> str:
        return self.name

    @property
    def itemsize(self) -> int:
        """In bytes."""
        return STORAGE[self].itemsize


DTypeLike: TypeAlias = DType | str | type[Any] | numpy.dtype[Any]

# How NumPy holds each type's bits.
STORAGE: dict[DType, numpy.dtype[Any]] = {
    dtype: numpy.dtype("uint16" if dtype is DType.bfloat16 else dtype.name) for dtype in DType
}

INTEGERS = frozenset({DType.int32, DType.int64, DType.int8, DType.uint8})


def as_dtype(dtype: DTypeLike) -> DType:
    """Takes a DType, its name, or NumPy's equivalent."""
    if isinstance(dtype, DType):
        return dtype
    # Strings are not NumPy's to read: its "i8" and "f16" count bytes, and gpud's messages bits.
    name = dtype if isinstance(dtype, str) else numpy.dtype(dtype).name
    if name not in DType.__members__:
        raise UnsupportedError(f"gpud has no dtype {name}; it has {', '.join(DType.__members__)}")
    return DType[name]
