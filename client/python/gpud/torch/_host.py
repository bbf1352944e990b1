"""PyTorch's tensors as gpud's dtypes and as bytes."""

import ctypes
from typing import Any

import numpy
import torch
from numpy.typing import NDArray

from .._dtypes import DType

DTYPES = {getattr(torch, dtype.name): dtype for dtype in DType if dtype.block_length == 1}


def bytes_to_read(tensor: torch.Tensor) -> NDArray[Any]:
    """In row-major order. Asking for `data_ptr` would count as a write: see _changes.py."""
    dense = tensor.detach().resolve_neg().contiguous()
    start = torch._C._data_address(dense) + dense.storage_offset() * dense.itemsize
    return _bytes_at(start, dense)


def bytes_to_fill(dense: torch.Tensor) -> NDArray[Any]:
    return _bytes_at(dense.data_ptr(), dense)


def _bytes_at(address: int, owner: torch.Tensor) -> NDArray[Any]:
    """`Tensor.numpy` would forbid resizing the tensor for good."""
    memory: Any = (ctypes.c_char * owner.nbytes).from_address(address)
    memory.owner = owner
    return numpy.frombuffer(memory, numpy.uint8)
