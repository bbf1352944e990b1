"""The backend of torch.compile(model, backend="gpud"). docs/pytorch.md is the guide."""

from ._backend import backend
from ._connection import device
from ._graph import LocalOpsWarning

__all__ = ["LocalOpsWarning", "backend", "device"]
