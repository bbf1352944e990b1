"""Tells that a tensor has not been written, without reading it.

A tensor's version misses writes through `.data`. But storage can be marked as copy-on-write, and
PyTorch removes the mark before it lets anything write. With one owner, that copies nothing.
"""

import itertools
import weakref
from collections.abc import Sequence

import torch

_is_marked = torch._C._is_cow_tensor
_counter = itertools.count(1)
_stamps: weakref.WeakKeyDictionary[torch.UntypedStorage, int] = weakref.WeakKeyDictionary()
_latest_stamp = 0


def stamp_of(tensor: torch.Tensor) -> int | None:
    """The same number for as long as its storage is not written. None if there is no telling."""
    global _latest_stamp
    storage = tensor.untyped_storage()
    if not storage.resizable():  # NumPy, a file or another process may share it
        return None
    if not _is_marked(tensor) or storage not in _stamps:
        _latest_stamp = _stamps[storage] = next(_counter)
        try:
            torch._lazy_clone(tensor.detach())
        except RuntimeError:  # its allocator is not PyTorch's own
            return None
    return _stamps[storage]


def joint_stamp_of(tensors: Sequence[torch.Tensor]) -> object | None:
    """Likewise for many, with no Python for each. It also changes when any storage is marked."""
    if not all(map(_is_marked, tensors)):
        return None
    storages = list(map(id, map(torch.Tensor.untyped_storage, tensors)))
    return _latest_stamp, storages, list(map(torch.Tensor.storage_offset, tensors))
