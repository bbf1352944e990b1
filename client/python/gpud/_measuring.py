"""How long an op takes, on the device and over the link."""

from dataclasses import dataclass
from typing import Any

from . import _calls, _native
from ._tensor import Operand

__all__ = ["Measurement", "Timing", "measure"]


@dataclass(frozen=True)
class Timing:
    """In seconds. All is 0 for what was not measured."""

    median: float
    spread: float  # between the quartiles
    rounds: int


@dataclass(frozen=True)
class Measurement:
    upload: Timing  # of the inputs, with one round trip
    device: Timing  # in kernels, by the device's own clock
    download: Timing  # of the result, with one round trip
    end_to_end: Timing  # all three, with one round trip
    compile_seconds: float  # in the warm-up
    launches: int  # kernels in one call
    input_bytes: int
    output_bytes: int


def measure(
    op: str,
    /,
    *inputs: Operand,
    seconds: float = 0.2,
    with_transfers: bool = True,
    **attributes: Any,
) -> Measurement:
    """Runs a call, as `apply` takes it, once to warm up and then for about `seconds`."""
    device = _calls.device_of(*inputs)
    handles = [_calls.handle_of(device, operand) for operand in inputs]
    try:
        timings, compile_seconds, launches, input_bytes, output_bytes = _native.measure(
            op, handles, _calls.attributes_of(attributes), seconds, bool(with_transfers)
        )
    finally:
        device.timing = device.timing  # the library left it off
    upload, on_device, download, end_to_end = (Timing(*timing) for timing in timings)
    return Measurement(
        upload,
        on_device,
        download,
        end_to_end,
        compile_seconds,
        launches,
        input_bytes,
        output_bytes,
    )
