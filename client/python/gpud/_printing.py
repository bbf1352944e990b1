"""A tensor's values as NumPy would print them, of which only those that show are fetched."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy

from . import _calls

if TYPE_CHECKING:
    from ._tensor import Tensor


def printed(x: Tensor) -> str:
    options = numpy.get_printoptions()
    is_summary = x.size > options["threshold"]
    edge = options["edgeitems"]
    for axis, extent in enumerate(x.shape):
        if is_summary and extent > 2 * edge + 1:
            # NumPy puts its ellipsis in place of the one element that is left between the edges.
            before = (slice(None),) * axis
            ends = x[(*before, slice(edge + 1))], x[(*before, slice(extent - edge, None))]
            x = _calls.apply("concat", *ends, axis=axis)
    threshold = 0 if is_summary else None
    return numpy.array2string(x.numpy(), threshold=threshold)
