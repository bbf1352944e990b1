"""The tensor, and Python's operators on it."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy
from numpy.typing import NDArray

from . import _calls, _indexing, _native, _numpy, _printing
from ._dtypes import INTEGERS, DType, DTypeLike, as_dtype
from ._errors import InvalidError
from ._host import DLPACK_CPU, HostArray
from ._integers import Integers, integers
from ._recorded_shape import RecordedShape
from ._ticket import Ticket

if TYPE_CHECKING:
    from ._device import Device

__all__ = ["Tensor", "read"]

ARRAY_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")
_DLPACK_OTHER_DEVICE = 12

_Operator: TypeAlias = "Callable[[Tensor, Operand], Tensor]"

_DTYPES = list(DType)


def _operator(op: str, *, reflected: bool = False, in_place: bool = False) -> _Operator:
    def method(self: Tensor, other: Operand) -> Tensor:
        if not isinstance(
            other, Tensor | int | float | numpy.generic | numpy.ndarray | list | tuple
        ):
            return NotImplemented
        inputs = (other, self) if reflected else (self, other)
        return _calls.apply(op, *inputs, out=self if in_place else None)

    return method


def _operators(op: str) -> tuple[_Operator, _Operator, _Operator]:
    return _operator(op), _operator(op, reflected=True), _operator(op, in_place=True)


def _as_in_numpy(name: str) -> Callable[..., Tensor]:
    def method(self: Tensor, *arguments: Any, **options: Any) -> Any:
        return _numpy.FUNCTIONS[name](self, *arguments, **options)

    method.__name__ = name
    method.__doc__ = f"As numpy.{name}, on the device."
    return method


def read(*tensors: Tensor) -> tuple[NDArray[Any], ...]:
    """The values of them all, in one round trip."""
    return tuple(ticket.wait() for ticket in [x.read_begin() for x in tensors])


class Tensor:
    """A view of a device's memory. Ops on it return at once; only reading its values waits."""

    __slots__ = ("__weakref__", "_device", "_handle")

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

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __repr__(self) -> str:
        """It reads nothing, since debuggers and logs call it unasked."""
        return f"<gpud.Tensor {self.dtype}{list(self.shape)} on {self._device.info.id}>"

    def __str__(self) -> str:
        has_values = not self._device._is_recording and self.dtype.block_length == 1
        return _printing.printed(self) if has_values else repr(self)

    def __format__(self, spec: str) -> str:
        return format(self.numpy(), spec) if spec else str(self)

    # Other libraries

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *ARRAY_API_VERSIONS):
            raise InvalidError(f"gpud has no version {api_version!r} of the Array API")
        return sys.modules[__package__]

    def __array_ufunc__(self, ufunc: numpy.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _numpy.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return _numpy.call_function(function, arguments, options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_OTHER_DEVICE, 0

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Only as a copy in host memory, which the caller must ask for."""
        if dl_device is None or dl_device[0] != DLPACK_CPU or copy is False:
            raise BufferError("a tensor is in the daemon's memory; ask for a copy on the CPU")
        return self.numpy().__dlpack__()

    def to_device(self, device: Device, /, *, stream: None = None) -> Tensor:
        """Between two sessions, the values travel through this process."""
        return device.asarray(self)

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

    def copy(self) -> Tensor:
        return _calls.apply("copy", self)

    __copy__ = copy

    def flatten(self) -> Tensor:
        return self.copy().ravel()

    def transpose(self, *axes: Any) -> Tensor:
        """Takes the axes, or a sequence of them. With none, it reverses them."""
        order = axes[0] if len(axes) == 1 else axes or None
        return cast("Tensor", _numpy.FUNCTIONS["transpose"](self, order))

    ravel = _as_in_numpy("ravel")
    squeeze = _as_in_numpy("squeeze")
    swapaxes = _as_in_numpy("swapaxes")
    sum = _as_in_numpy("sum")
    prod = _as_in_numpy("prod")
    mean = _as_in_numpy("mean")
    var = _as_in_numpy("var")
    std = _as_in_numpy("std")
    min = _as_in_numpy("min")
    max = _as_in_numpy("max")
    argmin = _as_in_numpy("argmin")
    argmax = _as_in_numpy("argmax")
    any = _as_in_numpy("any")
    all = _as_in_numpy("all")
    cumsum = _as_in_numpy("cumsum")
    cumprod = _as_in_numpy("cumprod")
    argsort = _as_in_numpy("argsort")
    nonzero = _as_in_numpy("nonzero")
    clip = _as_in_numpy("clip")
    round = _as_in_numpy("round")
    take = _as_in_numpy("take")
    repeat = _as_in_numpy("repeat")
    dot = _as_in_numpy("dot")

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

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.dtype not in INTEGERS or self.ndim != 0:
            raise TypeError(f"{self!r} is not an integer")
        return operator.index(self.item())

    # Indexing

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a tensor of no dimensions has no length")
        return self.shape[0]

    def __contains__(self, value: Operand) -> bool:
        return bool(_calls.apply("any", self == value))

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
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("bitwise_right_shift")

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
        return _calls.apply("bitwise_invert", self)


Scalar: TypeAlias = bool | int | float | numpy.number[Any] | numpy.bool_
Operand: TypeAlias = Tensor | Scalar | NDArray[Any]
