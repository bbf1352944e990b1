"""The numbers that a recorded function is given, and what it computes from them.

A device would work out `1 - rate` in float32. So arithmetic on such a number is only noted, and
Python does it again at each replay, exactly as it would without a recording. Each result that an op
uses becomes one more argument of the program.
"""

from __future__ import annotations

import copy
import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy

from . import _calls, _native, _tensor
from ._errors import InvalidError

if TYPE_CHECKING:
    from ._device import Device


class _Slot(NamedTuple):
    """A position among a replay's values: its arguments, and then the result of each step."""

    position: int


class Arithmetic:
    """The steps from a function's arguments to those of its program."""

    def __init__(self, argument_count: int) -> None:
        self.argument_count = argument_count
        self._steps: list[tuple[Callable[..., Any], list[Any]]] = []
        self._sent = list(range(argument_count))

    def add_step(self, function: Callable[..., Any], operands: list[Any]) -> _Slot:
        self._steps.append((function, operands))
        return _Slot(self.argument_count + len(self._steps) - 1)

    def send(self, slot: _Slot) -> None:
        self._sent.append(slot.position)

    def run(self, arguments: Sequence[Any]) -> list[Any]:
        values = list(arguments)
        for function, operands in self._steps:
            given = (values[one.position] if isinstance(one, _Slot) else one for one in operands)
            values.append(function(*given))
        return [values[position] for position in self._sent]


def _require_type(number: Any, recorded: type) -> None:
    if type(number) is not recorded:
        raise InvalidError(
            f"the recorded function asked for the type of a number that was {recorded.__name__}, "
            f"and these arguments make it {type(number).__name__}; record it again for them"
        )


def _unary(function: Callable[..., Any]) -> Callable[..., Number]:
    return lambda self, *others: self.derive(function, self, *others)


def _binary(function: Callable[[Any, Any], Any], *, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Number, other: Any) -> Any:
        if isinstance(other, _tensor.Tensor):
            return NotImplemented
        return self.derive(function, *((other, self) if reflected else (self, other)))

    return method


def _both_ways(function: Callable[[Any, Any], Any]) -> tuple[Callable[..., Any], ...]:
    return _binary(function), _binary(function, reflected=True)


class Number:
    """Stands for a number while a function is recorded."""

    def __init__(
        self,
        device: Device,
        arithmetic: Arithmetic,
        position: int,
        example: Any,
        placeholder: _native.Tensor,
    ) -> None:
        """`placeholder` is that of the argument which the number is, or was computed from. Holding
        it lets the library see a number that the function keeps."""
        self.example = example
        self._device = device
        self._arithmetic = arithmetic
        self._slot = _Slot(position)
        self._placeholder = placeholder
        self._has_own_placeholder = position < arithmetic.argument_count

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance(rate, float)` takes the branch that it would take unrecorded.

        A replay must then give the same type, unless it was only this package that asked.
        """
        if sys._getframe(1).f_globals.get("__package__") != __package__:
            self._arithmetic.add_step(_require_type, [self._slot, type(self.example)])
        return type(self.example)

    def __repr__(self) -> str:
        return f"<a recorded function's number, such as {self.example!r}>"

    def handle(self) -> _native.Tensor:
        if not self._has_own_placeholder:
            self._require_recording(self)
            example = _calls.handle_of(self._device, self.example)
            self._placeholder = _native.add_argument(self._device._session, example)
            self._arithmetic.send(self._slot)
            self._has_own_placeholder = True
        return self._placeholder

    def derive(self, function: Callable[..., Any], *operands: Any) -> Number:
        """What `function` gives for the operands at each replay."""
        for one in operands:
            if isinstance(one, Number):
                self._require_recording(one)
        example = function(*(one.example if isinstance(one, Number) else one for one in operands))
        # The function may go on to change an array that it used here.
        noted = [one._slot if isinstance(one, Number) else copy.copy(one) for one in operands]
        position = self._arithmetic.add_step(function, noted).position
        return Number(self._device, self._arithmetic, position, example, self._placeholder)

    def _require_recording(self, number: Number) -> None:
        if number._arithmetic is not self._device._arithmetic:
            raise InvalidError("the number belongs to a recording that has ended")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or any(isinstance(x, _tensor.Tensor) for x in inputs):
            return NotImplemented
        return self.derive(ufunc, *inputs)

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise InvalidError(
            "a recorded function cannot branch on a number that it is given, convert it or index "
            "with it, since a replay may give another; use gpud.where or NumPy's functions, or "
            "pass the result as an argument"
        )

    __bool__ = __int__ = __float__ = __complex__ = __index__ = __hash__ = __array__ = _refuse

    def _in_place(self, other: object) -> Any:
        if isinstance(self.example, numpy.ndarray):
            raise InvalidError(
                "a recorded function cannot change an array that it computed from one of its "
                "numbers; write `a = a + b` for `a += b`"
            )
        return NotImplemented  # Python then makes a new number

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = _in_place
    __ipow__ = __iand__ = __ior__ = __ixor__ = __ilshift__ = __irshift__ = _in_place

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv)
    __mod__, __rmod__ = _both_ways(operator.mod)
    __pow__, __rpow__ = _both_ways(operator.pow)
    __and__, __rand__ = _both_ways(operator.and_)
    __or__, __ror__ = _both_ways(operator.or_)
    __xor__, __rxor__ = _both_ways(operator.xor)
    __lshift__, __rlshift__ = _both_ways(operator.lshift)
    __rshift__, __rrshift__ = _both_ways(operator.rshift)

    __eq__ = _binary(operator.eq)
    __ne__ = _binary(operator.ne)
    __lt__ = _binary(operator.lt)
    __le__ = _binary(operator.le)
    __gt__ = _binary(operator.gt)
    __ge__ = _binary(operator.ge)

    __pos__ = _unary(operator.pos)
    __neg__ = _unary(operator.neg)
    __abs__ = _unary(abs)
    __invert__ = _unary(operator.invert)
    __round__ = _unary(round)
    __floor__ = _unary(math.floor)
    __ceil__ = _unary(math.ceil)
    __trunc__ = _unary(math.trunc)
