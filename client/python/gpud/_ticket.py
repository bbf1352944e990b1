"""Reads that do not wait."""

from typing import Any

from numpy.typing import NDArray

from . import _native
from ._errors import InvalidError
from ._host import HostArray

__all__ = ["Ticket"]


class Ticket:
    """A read in flight, from Tensor.read_begin. Dropping it abandons the read."""

    def __init__(self, tensor: _native.Tensor, destination: HostArray) -> None:
        self._pending: tuple[_native.Read, HostArray] | None = (
            _native.Read(tensor, destination.bits),
            destination,
        )

    def poll(self) -> bool:
        """Whether the values have all arrived. Raises the read's error."""
        read, _ = self._require_pending()
        return read.poll()

    def wait(self) -> NDArray[Any]:
        """The values as they were when the read began. May be called again if interrupted."""
        read, destination = self._require_pending()
        read.wait()
        return destination.numpy()

    def abandon(self) -> None:
        """Lets go of the read and its memory."""
        self._pending = None

    def _require_pending(self) -> tuple[_native.Read, HostArray]:
        if (pending := self._pending) is None:
            raise InvalidError("the read was abandoned")
        return pending
