"""Python's integers, checked for the library's 64-bit arguments."""

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

from ._errors import InvalidError, InvalidIndexError

INT64_MIN = -(2**63)
INT64_MAX = 2**63 - 1
UINT64_MAX = 2**64 - 1

Integers: TypeAlias = int | Sequence[int]


def integer(value: Any) -> int:
    number = operator.index(value)
    if not INT64_MIN <= number <= INT64_MAX:
        raise InvalidError(f"{number} does not fit in 64 bits")
    return number


def integers(values: Any) -> list[int]:
    """One integer stands for a list of one."""
    try:
        items = iter(values)
    except TypeError:
        return [integer(values)]
    return [integer(item) for item in items]


def axis_number(axis: int, rank: int) -> int:
    """The axis, counted from the front."""
    if not -rank <= integer(axis) < rank:
        raise InvalidIndexError(f"axis {axis} is out of range for {rank} dimensions")
    return axis % rank
