"""Ops that are sent once, and run many times."""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy

from . import _calls, _native
from ._errors import InvalidError
from ._numbers import Arithmetic, Number
from ._tensor import Operand, Tensor

if TYPE_CHECKING:
    from ._device import Device

__all__ = ["Program"]


class Program:
    """A recorded function, from Device.record."""

    def __init__(self, device: Device, handle: _native.Program, arithmetic: Arithmetic) -> None:
        self._device = device
        self._handle = handle
        self._arithmetic = arithmetic
        self._written = [i for i in range(arithmetic.argument_count) if handle.writes(i)]

    def __call__(self, *arguments: Operand) -> None:
        """Replays the ops. Arguments are numbers where the examples were; extents may differ."""
        self._handle.replay(self._handles_for(arguments))

    def reserve(self, *arguments: Operand) -> None:
        """Takes the memory that such a replay needs, and keeps it while the program lives.

        It runs nothing, and raises OutOfMemoryError if there is no room.
        """
        self._handle.reserve(self._handles_for(arguments))

    def _handles_for(self, arguments: Sequence[Operand]) -> list[_native.Tensor]:
        _calls.require_not_recording_elsewhere(self._device)
        if len(arguments) != (count := self._arithmetic.argument_count):
            raise InvalidError(
                f"the program takes {count} argument{'s' * (count != 1)}, not {len(arguments)}"
            )
        for position in self._written:
            if not isinstance(arguments[position], Tensor):
                raise InvalidError(
                    f"the program writes into argument {position + 1}, so that must be a tensor; "
                    "make one with Device.asarray"
                )
        values = self._arithmetic.run(arguments)
        return [_calls.handle_of(self._device, value) for value in values]


def record(device: Device, function: Callable[..., object], examples: Sequence[Operand]) -> Program:
    _calls.require_not_recording_elsewhere(device)
    arithmetic = Arithmetic(len(examples))
    _native.begin_recording(device._session)
    try:
        _calls.this_thread.recording_on = device
        device._arithmetic = arithmetic
        if function(*_placeholders(device, arithmetic, examples)) is not None:
            raise InvalidError(
                "a recorded function cannot return a value; "
                "assign its result into an argument, as in `out[...] = result`"
            )
        _require_nothing_kept(device)
    except BaseException:
        _native.drop_recording(device._session)
        raise
    finally:
        _calls.this_thread.recording_on = device._arithmetic = None
    return Program(device, _native.end_recording(device._session), arithmetic)


def _placeholders(
    device: Device, arithmetic: Arithmetic, examples: Sequence[Operand]
) -> list[Tensor | Number]:
    made: list[Tensor | Number] = []
    for position, example in enumerate(examples):
        handle = _native.add_argument(device._session, _calls.handle_of(device, example))
        if isinstance(example, int | float | numpy.number | numpy.bool_):
            made.append(Number(device, arithmetic, position, example, handle))
        else:
            made.append(Tensor(device, handle))
    return made


def _require_nothing_kept(device: Device) -> None:
    try:
        _native.check_recording(device._session)
        return
    except InvalidError:
        gc.collect()  # the function's locals may only be waiting in a cycle
    _native.check_recording(device._session)
