"""Random numbers. A seed gives the same bits on every device, so each draw needs its own.

The seed is from 0 to 2³² - 1. It may be a tensor of no dimensions, or an argument of a program.
"""

import operator

from ._calls import apply_on, device_of
from ._device import Device
from ._dtypes import DType, DTypeLike
from ._errors import InvalidError
from ._integers import Integers
from ._tensor import Operand, Tensor

__all__ = ["rand", "randint", "randn", "random_bits"]


def rand(
    shape: Integers,
    /,
    *,
    seed: Operand,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
) -> Tensor:
    """Uniform, from 0 up to 1."""
    return apply_on(device or device_of(seed), "rand", seed, shape=shape, dtype=dtype)


def randn(
    shape: Integers,
    /,
    *,
    seed: Operand,
    dtype: DTypeLike | None = None,
    device: Device | None = None,
) -> Tensor:
    """Normal, with a mean of 0 and a variance of 1."""
    return apply_on(device or device_of(seed), "randn", seed, shape=shape, dtype=dtype)


def random_bits(shape: Integers, /, *, seed: Operand, device: Device | None = None) -> Tensor:
    """As uint32."""
    return apply_on(device or device_of(seed), "random_bits", seed, shape=shape)


def randint(
    low: int, high: int, shape: Integers, /, *, seed: Operand, device: Device | None = None
) -> Tensor:
    """int32, from `low` up to `high`, which are at most 2²⁴ apart. Chances differ by under 0.4%."""
    low, high = operator.index(low), operator.index(high)
    if not (0 < high - low <= 2**24 and low >= -(2**31) and high <= 2**31):
        raise InvalidError(f"randint: cannot draw from {low} up to {high}")
    return (random_bits(shape, seed=seed, device=device) % (high - low)).astype(DType.int32) + low
