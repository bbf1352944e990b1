"""A user's own kernel. docs/own-kernels.md is the guide."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from . import _calls, _native
from ._dtypes import DType
from ._errors import InvalidError
from ._integers import Integers, integer, integers
from ._numbers import Number
from ._tensor import Operand, Tensor

if TYPE_CHECKING:
    from ._device import Device

__all__ = ["Kernel", "KernelParameter"]


class KernelParameter(NamedTuple):
    name: str  # empty if the compiler does not tell
    is_tensor: bool
    is_written: bool  # it is not const or readonly
    dtype: DType | None  # None takes any


class Kernel:
    """From Device.kernel. It has a `name`, `parameters`, and the compiler's warnings in `log`."""

    def __init__(
        self, device: Device, source: str | bytes | os.PathLike[str], name: str | None
    ) -> None:
        file_name = "kernel"
        if isinstance(source, os.PathLike):
            file_name = os.fsencode(Path(source).name).decode(errors="replace")
            source = Path(source).read_bytes()
        elif isinstance(source, str):
            source = source.encode(errors="replace")
        self._device = device
        self._handle = _native.compile_kernel(device._session, source, name or "", file_name)
        self.name = self._handle.name()
        self.log = self._handle.log()
        self.parameters = tuple(
            KernelParameter(label, is_tensor, is_written, None if dtype < 0 else DType(dtype))
            for label, is_tensor, is_written, dtype in self._handle.parameters()
        )

    def __repr__(self) -> str:
        return f"<gpud.Kernel {self.name} on {self._device.info.id}>"

    def __call__(
        self,
        *arguments: Operand,
        grid: int | Sequence[int],
        group: Integers | None = None,
        local_bytes: int = 0,
    ) -> None:
        """Runs it, with a tensor or a number for each parameter. Arrays are uploaded.

        `grid` counts threads along x, or along x, y and z. It is rounded up to whole groups if
        `group` or the source gives their size; otherwise that is chosen to divide it.
        `local_bytes` is the size of each `__local` pointer, or of `extern __shared__` memory.
        """
        _calls.require_not_recording_elsewhere(self._device)
        for position, (parameter, one) in enumerate(zip(self.parameters, arguments, strict=False)):
            if parameter.is_written and not isinstance(one, Tensor | Number | int | float):
                raise InvalidError(
                    f"{self.name}: argument {position + 1} may be written, so it must be a tensor; "
                    "make one with Device.asarray"
                )
        if integer(local_bytes) < 0:
            raise InvalidError(f"{self.name}: local_bytes cannot be {local_bytes}")
        extents = grid if isinstance(grid, Sequence) else [grid]
        self._handle.run(
            [_calls.handle_of(self._device, one) for one in arguments],
            [_calls.handle_of(self._device, extent) for extent in extents],
            () if group is None else integers(group),
            integer(local_bytes),
        )
