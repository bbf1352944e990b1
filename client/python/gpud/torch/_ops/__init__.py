"""Each of ATen's ops that gpud can run, as a few of gpud's."""

from . import creation, elementwise, images, indexing, layers, reductions, views
from .call import TRANSLATIONS, Call

__all__ = [
    "TRANSLATIONS",
    "Call",
    "creation",
    "elementwise",
    "images",
    "indexing",
    "layers",
    "reductions",
    "views",
]
