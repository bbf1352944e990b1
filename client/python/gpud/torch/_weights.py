"""The copies that one session has of models' weights."""

import warnings
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray

from .. import _native
from .._device import Device
from .._tensor import Tensor
from ._changes import stamp_of
from ._host import DTYPES, bytes_to_read

_Key = tuple[Any, ...]

_SLOW_TO_HASH = 16 << 20  # bytes, which take over a millisecond
_HASHING_ADVICE = (
    "gpud hashes this model's weights at every call, since a file or NumPy shares their memory; "
    "compile copy.deepcopy(model) to save that time"
)


class Weight:
    def __init__(self, copy: Tensor, key: _Key, storage: weakref.ref[torch.UntypedStorage]) -> None:
        self.copy = copy
        self.key = key
        self.storage = storage
        self.stamp: int | None = None
        self.digest: int | None = None  # of what the copy holds
        self.was_just_sent = False


class Weights:
    """One graph may serve many modules, and one module many graphs, so these go by their memory."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._by_key: dict[_Key, Weight] = {}
        self._freed: list[object] = []  # the collector adds to this, at any time
        self._has_advised = False

    def update(self, tensors: Sequence[torch.Tensor], last_used: Sequence[Weight]) -> list[Weight]:
        """Sends those that are new or have changed."""
        weights = [
            self._weight_for(tensor, last_used[place] if last_used else None)
            for place, tensor in enumerate(tensors)
        ]
        changed: list[tuple[Weight, NDArray[Any], int | None, int]] = []
        for weight, tensor in dict(zip(weights, tensors, strict=True)).items():
            stamp = stamp_of(tensor)
            if stamp is None or stamp != weight.stamp:
                data = bytes_to_read(tensor)
                if (digest := _native.digest(data)) != weight.digest:
                    weight.stamp = weight.digest = None
                    changed.append((weight, data, stamp, digest))
                    continue
            weight.stamp, weight.was_just_sent = stamp, False

        self._send([(weight, data) for weight, data, _, _ in changed])
        for weight, _, stamp, digest in changed:
            weight.stamp, weight.digest, weight.was_just_sent = stamp, digest, True
        if not self._has_advised:
            hashed = (x for x, weight in zip(tensors, weights, strict=True) if weight.stamp is None)
            if sum(x.nbytes for x in hashed) >= _SLOW_TO_HASH:
                self._has_advised = True
                warnings.warn(_HASHING_ADVICE, stacklevel=1)
        return weights

    def take_orphans(self) -> set[Weight]:
        """Gives up those whose tensors are gone."""
        if not self._freed:
            return set()
        self._freed.clear()
        orphans = {weight for weight in self._by_key.values() if weight.storage() is None}
        for weight in orphans:
            del self._by_key[weight.key]
        return orphans

    def _weight_for(self, tensor: torch.Tensor, last_used: Weight | None) -> Weight:
        storage = tensor.untyped_storage()
        key = (tensor.dtype, tensor.shape, tensor.stride(), tensor.storage_offset(), id(storage))
        weight = self._by_key.get(key)
        if weight is not None and weight.storage() is storage:
            return weight
        reference = weakref.ref(storage, self._freed.append)
        # A tensor that replaces another takes over its copy, and so the recordings that use it.
        if weight is None and last_used is not None and self._is_spare(last_used, key):
            weight = self._by_key.pop(last_used.key)
        if weight is None:
            copy = self._device.zeros(tuple(tensor.shape), dtype=DTYPES[tensor.dtype])
            weight = Weight(copy, key, reference)
        weight.key, weight.storage, weight.stamp = key, reference, None
        self._by_key[key] = weight
        return weight

    def _is_spare(self, weight: Weight, key: _Key) -> bool:
        is_held = self._by_key.get(weight.key) is weight
        return is_held and weight.storage() is None and weight.key[:2] == key[:2]

    @staticmethod
    def _send(writes: list[tuple[Weight, NDArray[Any]]]) -> None:
        """What changes at every call is state, which would only fill the cache and wait for it."""
        lasting = [(weight, data) for weight, data in writes if not weight.was_just_sent]
        _native.write_cached([w.copy._handle for w, _ in lasting], [data for _, data in lasting])
        for weight, data in writes:
            if weight.was_just_sent:
                weight.copy._handle.write(data)
