"""Turns Python's values into a call of an op."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy

from . import _native, _numbers, _tensor
from ._dtypes import DType, as_dtype
from ._errors import InvalidError
from ._integers import INT64_MAX, UINT64_MAX, integer, integers

if TYPE_CHECKING:
    from ._device import Device
    from ._tensor import Operand, Tensor

__all__ = ["apply", "op_attributes", "op_names"]

_Meaning = TypeVar("_Meaning")

_REAL_ATTRIBUTES = frozenset(_native.real_attribute_names())


class _ThreadState(threading.local):
    recording_on: Device | None = None


this_thread = _ThreadState()


def require_not_recording_elsewhere(device: Device) -> None:
    """Work on another session would be done once, and never by a replay."""
    if this_thread.recording_on not in (None, device):
        raise InvalidError("a recorded function can use only the session that records it")


def op_names() -> list[str]:
    """The ops that `apply` takes."""
    return _native.op_names()


def op_attributes(op: str, /) -> list[str]:
    """The names of the attributes that `apply` takes for an op."""
    if op not in op_names():
        raise InvalidError(f"unknown op {op!r}")
    return _native.op_attribute_names(op)


def apply(op: str, /, *inputs: Operand, out: Tensor | None = None, **attributes: Any) -> Tensor:
    """Any op, by the names in docs/operations.md. An attribute that is None takes its default.

    `out` receives the result. It has the result's dtype and shape, and may overlap the inputs.
    """
    return apply_on(device_of(*inputs, out), op, *inputs, out=out, **attributes)


def apply_on(
    device: Device, op: str, /, *inputs: Operand, out: Tensor | None = None, **attributes: Any
) -> Tensor:
    require_not_recording_elsewhere(device)
    try:
        handles = [handle_of(device, operand, inputs) for operand in inputs]
    except InvalidError:
        if not _is_in_uint64(inputs, attributes.get("dtype")):
            raise
        handles = [handle_of(device, _as_uint64_if_large(operand)) for operand in inputs]
    given = attributes_of(attributes)
    if out is None:
        return _tensor.Tensor(device, _native.apply(op, handles, given))
    _native.apply_into(out._handle, op, handles, given)
    return out


def _is_in_uint64(inputs: tuple[Operand, ...], dtype: Any) -> bool:
    dtypes = [dtype, *(one.dtype for one in inputs if isinstance(one, _tensor.Tensor))]
    return any(one is not None and as_dtype(one) is DType.uint64 for one in dtypes)


def _as_uint64_if_large(operand: Operand) -> Operand:
    """No scalar holds such a number, so it is uploaded."""
    is_large = isinstance(operand, int | numpy.integer) and INT64_MAX < int(operand) <= UINT64_MAX
    return numpy.asarray(operand, numpy.uint64) if is_large else operand


def choice_of(function: str, name: str, choices: Mapping[str, _Meaning]) -> _Meaning:
    """What a mode stands for."""
    if name not in choices:
        raise InvalidError(f"{function}: the mode is one of {', '.join(choices)}, not {name!r}")
    return choices[name]


def present(*inputs: Operand | None) -> list[Operand]:
    return [one for one in inputs if one is not None]


def tensors_in(source: Any) -> Iterator[Tensor]:
    """The source itself, or those in its nested lists."""
    if isinstance(source, _tensor.Tensor):
        yield source
    elif isinstance(source, list | tuple):
        # Looking at the types first passes quickly over a list of numbers.
        for kind in set(map(type, source)) & {_tensor.Tensor, list, tuple}:
            for item in source:
                if type(item) is kind:
                    yield from tensors_in(item)


def device_of(*operands: object) -> Device:
    """That of the first tensor, or else the default one."""
    for operand in operands:
        if isinstance(operand, _tensor.Tensor):
            return operand.device
    from ._connecting import default_device  # which imports this module

    return default_device()


def handle_of(device: Device, operand: Operand, others: Iterable[object] = ()) -> _native.Tensor:
    """A number becomes a scalar, which travels inside its command. An array is uploaded."""
    if isinstance(operand, _tensor.Tensor):
        return operand._handle
    if isinstance(operand, _numbers.Number):
        return operand.handle()
    if isinstance(operand, bool | numpy.bool_):
        return device._session.bool_scalar(bool(operand))
    if isinstance(operand, int | numpy.integer):
        return device._session.int_scalar(integer(operand))
    if isinstance(operand, float | numpy.floating):
        return device._session.float_scalar(float(operand))
    return device.asarray(as_precise_as(operand, others))._handle


def as_tensors(operands: Sequence[Operand]) -> list[Tensor]:
    """Uploads those that are not tensors, to the device of one that is."""
    return [
        one
        if isinstance(one, _tensor.Tensor)
        else device_of(*operands).asarray(as_precise_as(one, operands))
        for one in operands
    ]


def as_precise_as(values: Any, others: Iterable[object]) -> Any:
    """Python's floats give float32, which would lose digits beside a tensor of float64."""
    if not isinstance(values, float | list | tuple):
        return values
    dtypes = {one.dtype for one in others if isinstance(one, _tensor.Tensor)}
    if DType.float64 not in dtypes or any(True for _ in tensors_in(values)):
        return values
    array = numpy.asarray(values)
    return array if array.dtype.kind == "f" else values


def attributes_of(attributes: dict[str, Any]) -> list[_native.Attribute]:
    return [_attribute(name, value) for name, value in attributes.items() if value is not None]


def _attribute(name: str, value: Any) -> _native.Attribute:
    if name in _REAL_ATTRIBUTES:
        return _native.Attribute(name, float(value))
    return _native.Attribute(name, [as_dtype(value).value] if name == "dtype" else integers(value))
