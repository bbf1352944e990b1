"""What a daemon says of its devices."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _native
from ._dtypes import DType

if TYPE_CHECKING:
    from ._native import _DeviceFields

__all__ = ["Advice", "DeviceInfo", "DeviceList", "UnavailableBackend"]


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
    physical_id: str  # in a list: "cpu", or "gpu0", ..., which one card's entries share
    max_group_size: int  # threads; this limit and the next two are 0 where there is none
    local_memory: int  # bytes that a group shares
    max_binding: int  # bytes of a kernel's operand; longer ones are cut
    advertised: frozenset[str]  # of "f16", "bf16", "f64", "i64" and "matrix_units"
    verified: frozenset[str]  # those that gave right results
    withdrawn_count: int  # pairs of op and dtype that failed Device.verify


@dataclass(frozen=True)
class UnavailableBackend:
    backend: str
    driver: str  # "" if the reason holds for the whole backend
    reason: str


@dataclass(frozen=True)
class Advice:
    """About something that is missing, or slower than it could be."""

    subject: str
    cause: str
    command: str  # for a shell on the daemon's machine, or ""


@dataclass(frozen=True)
class DeviceList:
    devices: tuple[DeviceInfo, ...]
    unavailable: tuple[UnavailableBackend, ...]
    advice: tuple[Advice, ...]


def device_info(fields: _DeviceFields) -> DeviceInfo:
    sets: _DeviceFields = {
        "dtypes": frozenset(dtype for dtype in DType if fields["dtypes"] >> dtype.value & 1)
    }
    features = list(enumerate(_native.feature_names()))
    for key in ("advertised", "verified"):
        sets[key] = frozenset(name for bit, name in features if fields[key] >> bit & 1)
    return DeviceInfo(**fields | sets)
