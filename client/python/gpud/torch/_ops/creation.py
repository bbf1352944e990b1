"""Tensors from nothing, and copies. Random ones are left to PyTorch, so that its seeds hold."""

from collections.abc import Sequence

from ..._tensor import Tensor
from .call import Call, Number, Value, cast, translates


@translates("full")
def full(call: Call, size: Sequence[int], value: Number, **_: object) -> Tensor:
    return call.full(size, value)


@translates("full_like fill.Scalar fill.Tensor copy")
def fill(call: Call, x: Tensor, value: Value, _non_blocking: bool = False, **_: object) -> Tensor:
    return call.full(x.shape, value)


@translates("scalar_tensor")
def scalar_tensor(call: Call, value: Number, **_: object) -> Tensor:
    return call.full((), value)


@translates("empty.memory_format empty_strided empty_permuted")
def empty(call: Call, size: Sequence[int], _layout: object = None, **_: object) -> Tensor:
    return call.full(size, 0)


@translates("arange.start_step")
def arange(call: Call, start: Number, stop: Number, step: Number = 1, **_: object) -> Tensor:
    return call("arange", start, stop, step, dtype=call.dtype)


@translates("iota", "prims")
def iota(call: Call, length: int, *, start: int, step: int, **_: object) -> Tensor:
    return call("arange", start, start + length * step, step, dtype=call.dtype)


@translates("convert_element_type", "prims")
@translates("_to_copy clone lift_fresh_copy alias detach")
def same_values(_call: Call, x: Tensor, _dtype: object = None, **_: object) -> Tensor:
    """Nothing in a graph is written twice, so a copy may share its memory."""
    return x


@translates("cat")
def cat(call: Call, tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """An empty vector joins anything."""
    parts = [x for x in tensors if x.shape != (0,)] or tensors[:1]
    return call("concat", *(cast(x, call.dtype) for x in parts), axis=dim)
