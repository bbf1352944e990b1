"""The Array API's questions about the library and its devices."""

from ._connecting import default_device
from ._device import Device
from ._dtypes import DType
from ._native import max_rank
from ._types import Kind, isdtype


class NamespaceInfo:
    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": max_rank(),
        }

    def default_device(self) -> Device:
        return default_device()

    def devices(self) -> list[Device]:
        """Any other is a session that gpud.connect has yet to open."""
        return [default_device()]

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType | None]:
        integer = (device or default_device())._default_integer
        return {
            "real floating": DType.float32,
            "complex floating": None,
            "integral": integer,
            "indexing": integer,
        }

    def dtypes(self, *, device: Device | None = None, kind: Kind | None = None) -> dict[str, DType]:
        """Only those that the standard names."""
        return {
            dtype.name: dtype
            for dtype in (device or default_device()).info.dtypes
            if isdtype(dtype, ("bool", "integral", DType.float32, DType.float64))
            and (kind is None or isdtype(dtype, kind))
        }
