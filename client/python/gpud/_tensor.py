"""The tensor, and Python's operators on it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy
from numpy.typing import NDArray

from . import _calls, _indexing, _native, _numbers
from ._dtypes import INTEGERS, DType, DTypeLike, as_dtype
from ._errors import InvalidError
from ._host import HostArray
from ._integers import Integers, integers
from ._recorded_shape import RecordedShape
from ._ticket import Ticket

if TYPE_CHECKING:
    from ._device import Device

__all__ = ["Tensor"]

_Operator: TypeAlias = "Callable[[Tensor, Operand], Tensor]"

_DTYPES = list(DType)


def _require_bool(*operands: Operand) -> None:
    for operand in operands:
        value = operand.example if isinstance(operand, _numbers.Number) else operand
        dtype = value.dtype if isinstance(value, Tensor) else numpy.asarray(value).dtype
        if dtype.name != "bool":
            raise InvalidError(f"&, |, ^ and ~ take only bool, not {dtype}: gpud has no bit ops")


def _operator(op: str, *, reflected: bool = False, in_place: bool = False) -> _Operator:
    is_logical = op.startswith("logical_")

    def method(self: Tensor, other: Operand) -> Tensor:
        if not isinstance(other, Tensor | int | float | numpy.generic | numpy.ndarray):
            return NotImplemented
        if is_logical:
            _require_bool(self, other)
        inputs = (other, self) if reflected else (self, other)
        return _calls.apply(op, *inputs, out=self if in_place else None)

    return method


def _operators(op: str) -> tuple[_Operator, _Operator, _Operator]:
    return _operator(op), _operator(op, reflected=True), _operator(op, in_place=True)


class Tensor:
    """A view of a device's memory. Ops on it return at once; only reading its values waits."""

    __slots__ = ("__weakref__", "_device", "_handle")

    # Makes `array + tensor` run on the device, where NumPy would download the tensor.
    __array_ufunc__ = None

    def __init__(self, device: Device, handle: _native.Tensor) -> None:
        """Not for users: see Device.asarray."""
        self._device = device
        self._handle = handle

    @property
    def device(self) -> Device:
        return self._device

    @property
    def dtype(self) -> DType:
        return _DTYPES[self._handle.dtype()]

    @property
    def shape(self) -> tuple[int, ...]:
        if self._device._is_recording:
            return cast("tuple[int, ...]", RecordedShape(self._handle))
        return tuple(self._handle.shape())

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        return tuple(self._handle.strides())

    @property
    def ndim(self) -> int:
        return self._handle.rank()

    @property
    def size(self) -> int:
        return math.prod(self._handle.shape())

    def __repr__(self) -> str:
        return f"<gpud.Tensor {self.dtype}{list(self.shape)} on {self._device.info.id}>"

    # Views and conversions

    def _view(self, handle: _native.Tensor) -> Tensor:
        return Tensor(self._device, handle)

    @property
    def T(self) -> Tensor:
        """The transpose of a matrix."""
        if self.ndim != 2:
            raise InvalidError(f"T needs a matrix, not the shape {self.shape}; see mT")
        return self.mT

    @property
    def mT(self) -> Tensor:
        """A view with the last two axes swapped."""
        if self.ndim < 2:
            raise InvalidError(f"mT needs two dimensions or more, not the shape {self.shape}")
        return self._view(self._handle.permute([*range(self.ndim - 2), -1, -2]))

    def reshape(self, *shape: Integers) -> Tensor:
        """Takes a shape or its extents, of which one may be -1. Copies only where NumPy would."""
        return self._view(self._handle.reshape(integers(shape[0] if len(shape) == 1 else shape)))

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Tensor:
        if not copy and as_dtype(dtype) is self.dtype:
            return self
        return _calls.apply("astype", self, dtype=dtype)

    def __copy__(self) -> Tensor:
        return _calls.apply("copy", self)

    def __deepcopy__(self, memo: object) -> Tensor:
        return self.__copy__()

    # Reading

    def read_begin(self) -> Ticket:
        """Sends the work so far, and starts to download the values without waiting for them."""
        _calls.require_not_recording_elsewhere(self._device)
        return Ticket(self._handle, HostArray.empty(self.shape, self.dtype))

    def numpy(self) -> NDArray[Any]:
        """Waits for the values. bfloat16 arrives as float32."""
        return self.read_begin().wait()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidError("a tensor's values cannot reach NumPy without a copy")
        return numpy.asarray(self.numpy(), dtype)

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise InvalidError(f"a tensor of the shape {self.shape} is not one number")
        return self.numpy().item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if self.dtype not in INTEGERS or self.ndim != 0:
            raise TypeError(f"{self!r} is not an integer")
        return operator.index(self.item())

    # Indexing

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a tensor of no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: _indexing.Key) -> Tensor:
        return _indexing.select(self, key)

    def __setitem__(self, key: _indexing.Key, value: Operand | list[Any]) -> None:
        _indexing.assign(self, key, value)

    # Operators

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("pow")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")
    __and__, __rand__, __iand__ = _operators("logical_and")
    __or__, __ror__, __ior__ = _operators("logical_or")
    __xor__, __rxor__, __ixor__ = _operators("logical_xor")

    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")

    def __pos__(self) -> Tensor:
        return self.__copy__()

    def __neg__(self) -> Tensor:
        return _calls.apply("negative", self)

    def __abs__(self) -> Tensor:
        return _calls.apply("abs", self)

    def __invert__(self) -> Tensor:
        _require_bool(self)
        return _calls.apply("logical_not", self)


Scalar: TypeAlias = bool | int | float | numpy.number[Any] | numpy.bool_
Operand: TypeAlias = Tensor | Scalar | NDArray[Any]
