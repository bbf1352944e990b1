"""What translations are written with.

A translation takes a Call and then the op's own arguments, with gpud's tensors for PyTorch's. Its
result is converted to the dtype that PyTorch gives. If it raises UnsupportedError or InvalidError,
the op runs locally.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch.fx import Node

from ..._calls import apply_on
from ..._device import Device
from ..._dtypes import FLOATS, SIGNED, DType
from ..._errors import UnsupportedError
from ..._integers import INT64_MAX
from ..._manipulation import broadcast_to
from ..._tensor import Tensor
from .._host import DTYPES
from .._nodes import example_of, is_number, tensors_of

Number = bool | int | float
Value = Tensor | Number
_Translation = TypeVar("_Translation", bound=Callable[..., Any])

TRANSLATIONS: dict[str, Callable[..., Any]] = {}
HALVES = (DType.float16, DType.bfloat16)


def translates(names: str, namespace: str = "aten") -> Callable[[_Translation], _Translation]:
    """The names are between spaces, each with its overload unless that is the default."""

    def register(translation: _Translation) -> _Translation:
        for name in names.split():
            TRANSLATIONS[f"{namespace}.{name if '.' in name else name + '.default'}"] = translation
        return translation

    return register


class Call:
    def __init__(self, device: Device, node: Node) -> None:
        self.device = device
        self._node = node

    def __call__(self, op: str, /, *inputs: Value | None, **attributes: Any) -> Tensor:
        """Applies one of gpud's ops, leaving out the inputs that are None."""
        return apply_on(self.device, op, *(x for x in inputs if x is not None), **attributes)

    @property
    def dtype(self) -> DType:
        """Of the first result."""
        return DTYPES[tensors_of(self._node)[0].dtype]

    @property
    def common_dtype(self) -> DType:
        """What PyTorch promotes the first two arguments to."""
        return DTYPES[torch.result_type(*map(_stand_in, self._node.args[:2]))]

    def needs(self, result: int) -> bool:
        return any(user.args[1] == result for user in self._node.users)

    def promoted(self, *values: Value) -> list[Any]:
        """In the result's dtype. As in PyTorch, a number is not rounded to 16 bits first."""
        dtype = self.dtype
        if dtype is DType.bool or any(getattr(x, "dtype", None) is not dtype for x in values):
            dtype = widened(dtype)
        return [cast(x, dtype) for x in values]

    def full(self, shape: Sequence[int], value: Value, dtype: DType | None = None) -> Tensor:
        """A view, since the op `full` would make each shape a program of its own."""
        dtype = dtype or self.dtype
        return broadcast_to(self("astype", cast(value, dtype), dtype=dtype), tuple(shape))

    def positions(self, count: int, axes_after: int = 0) -> Tensor:
        return self.device.arange(count).reshape([count, *[1] * axes_after])


def _stand_in(argument: Any) -> Any:
    if not isinstance(argument, Node):
        return argument
    example = example_of(argument)
    if is_number(argument):
        return 0.0 if isinstance(example, float | torch.SymFloat) else 0
    return torch.empty([0] * example.ndim, dtype=example.dtype, device="meta")


def widened(dtype: DType) -> DType:
    """What to compute in, over several steps. gpud has no arithmetic on bool."""
    return DType.float32 if dtype in HALVES else DType.uint8 if dtype is DType.bool else dtype


def cast(value: Any, dtype: DType) -> Any:
    """An integer that does not fit wraps, as in PyTorch."""
    if isinstance(value, Tensor):
        return value.astype(dtype, copy=False)
    require(not isinstance(value, complex), "gpud has no complex numbers")
    if dtype is DType.bool or dtype in FLOATS:
        return bool(value) if dtype is DType.bool else float(value)
    span = 1 << 8 * dtype.itemsize
    least = -span // 2 if dtype in SIGNED else 0
    return (int(value) - least) % span + least


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise UnsupportedError(otherwise)


def sliced(
    x: Tensor, axis: int, start: int | None = None, stop: int | None = None, step: int = 1
) -> Tensor:
    """With a negative step, the whole axis is the default too."""
    first, last = (0, INT64_MAX) if step > 0 else (INT64_MAX, -INT64_MAX - 1)
    bounds = first if start is None else start, last if stop is None else stop
    return x._view(x._handle.slice(axis, *bounds, step))
