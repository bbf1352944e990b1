"""Ops that are sent once, and run many times."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from . import _calls, _native
from ._errors import InvalidError
from ._tensor import Operand, Tensor

if TYPE_CHECKING:
    from ._device import Device


class Program:
    """A recorded function, from Device.record."""

    def __init__(self, device: Device, handle: _native.Program) -> None:
        self._device = device
        self._handle = handle

    def __call__(self, *arguments: Operand) -> None:
        """Replays the ops. Arguments are numbers where the examples were; extents may differ."""
        self._handle.replay([_calls.handle_of(self._device, each) for each in arguments])


def record(device: Device, function: Callable[..., object], examples: Sequence[Operand]) -> Program:
    if device._is_recording:
        raise InvalidError("a program is already being recorded")
    handles = [_calls.handle_of(device, example) for example in examples]
    placeholders = _native.begin_recording(device._session, handles)
    try:
        device._is_recording = True
        if function(*(Tensor(device, handle) for handle in placeholders)) is not None:
            raise InvalidError(
                "a recorded function cannot return a value; "
                "assign its result into an argument, as in `out[...] = result`"
            )
    except BaseException:
        _native.drop_recording(device._session)
        raise
    finally:
        device._is_recording = False
    return Program(device, _native.end_recording(device._session))
