"""What a daemon says of its devices."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._dtypes import DType

if TYPE_CHECKING:
    from ._native import _DeviceFields


@dataclass(frozen=True)
class DeviceInfo:
    id: str  # "cuda:0"
    name: str
    vendor: str
    driver: str
    kind: str  # "gpu", "integrated_gpu", "cpu" or "software"
    state: str  # "starting", "ready" or "failed"
    reason: str  # why it is not ready, or ""
    memory: int  # bytes
    max_allocation: int  # bytes in one tensor
    is_tuning: bool  # later sessions may get faster kernels
    kernels: str  # for people: those that tuning chose, or ""
    note: str  # why it is slower than it could be, or ""
    dtypes: frozenset[DType]  # those that it computes with


@dataclass(frozen=True)
class UnavailableBackend:
    backend: str
    driver: str  # "" if the reason holds for the whole backend
    reason: str


@dataclass(frozen=True)
class DeviceList:
    devices: tuple[DeviceInfo, ...]
    unavailable: tuple[UnavailableBackend, ...]


def device_info(fields: _DeviceFields) -> DeviceInfo:
    dtypes = frozenset(dtype for dtype in DType if fields[-1] >> dtype.value & 1)
    return DeviceInfo(*fields[:-1], dtypes)
