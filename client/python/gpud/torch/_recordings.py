"""A stage as programs: one recording for each set of shapes, numbers and weights."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import Node

from .. import _native
from .._calls import apply
from .._device import Device
from .._errors import InvalidError, InvalidIndexError
from .._manipulation import permute_dims
from .._tensor import Tensor
from ._changes import joint_stamp_of
from ._host import DTYPES, bytes_to_fill, bytes_to_read
from ._nodes import example_of, has_fixed_shape, memory_order
from ._stages import Stage
from ._translating import translate
from ._weights import Weight, Weights

# For each stage. The bytes are those of inputs and results.
_MOST_RECORDINGS = 128
_MOST_BYTES = 256 << 20


class _Result:
    """A tensor to bring back, with its axes in memory as PyTorch would have them."""

    def __init__(self, device: Device, node: Node, shape: Sequence[int]) -> None:
        self._dtype = example_of(node).dtype
        self._order = memory_order(node)
        self._shape = tuple(shape)
        self.buffer = device.zeros([shape[axis] for axis in self._order], dtype=DTYPES[self._dtype])

    def store(self, value: Tensor) -> None:
        apply("copy", permute_dims(value, self._order), out=self.buffer)

    def begin_read(self) -> tuple[torch.Tensor, _native.Read]:
        host = torch.empty_permuted(self._shape, self._order, dtype=self._dtype, device="cpu")
        return host, _native.Read(self.buffer._handle, bytes_to_fill(host))


class Recording:
    """Its inputs and results stay in one place, so the daemon need not bind its launches again."""

    def __init__(
        self,
        device: Device,
        cache: _native.ProgramCache,
        stage: Stage,
        inputs: Sequence[Any],
        weights: Sequence[Weight],
    ) -> None:
        self._inputs = {
            place: device.zeros(tuple(value.shape), dtype=DTYPES[value.dtype])
            for place, value in enumerate(inputs)
            if isinstance(value, torch.Tensor)
        }
        given = {node: self._inputs.get(i, inputs[i]) for i, node in enumerate(stage.inputs)}
        given |= {node: weight.copy for node, weight in zip(stage.weights, weights, strict=True)}
        self._results = {
            place: _Result(device, stage.outputs[place], shape)
            for place, shape in _result_shapes(device, stage, given).items()
        }
        self._numbers: list[Any] = []

        def record() -> None:
            values = translate(device, stage, given)
            for place, result in self._results.items():
                result.store(values[place])
            self._numbers = [None if isinstance(value, Tensor) else value for value in values]

        _begin_recording(device, record)
        self._program = cache.end_recording()
        self.buffers = [*self._inputs.values(), *(each.buffer for each in self._results.values())]
        self.nbytes = sum(buffer.nbytes for buffer in self.buffers)

    def run(self, inputs: Sequence[Any]) -> list[Any]:
        for place, buffer in self._inputs.items():
            buffer._handle.write(bytes_to_read(inputs[place]))
        self._program.replay([])
        outputs = list(self._numbers)
        reads = [(place, *result.begin_read()) for place, result in self._results.items()]
        for place, host, read in reads:
            try:
                read.wait()
            except InvalidError as error:  # all but the indices was checked while recording
                raise InvalidIndexError(*error.args) from None
            outputs[place] = host
        return outputs


def _begin_recording(device: Device, body: Callable[[], None]) -> None:
    """Leaves the recording in progress, unless it raises."""
    _native.begin_recording(device._session)
    try:
        body()
    except BaseException:
        _native.drop_recording(device._session)
        raise


def _result_shapes(device: Device, stage: Stage, given: dict[Node, Any]) -> dict[int, Any]:
    """Results need their memory before the recording, so varying ones take a rehearsal."""
    tensors = {
        place: node
        for place, node in enumerate(stage.outputs)
        if isinstance(example_of(node), torch.Tensor)
    }
    if all(map(has_fixed_shape, tensors.values())):
        return {place: tuple(map(int, example_of(node).shape)) for place, node in tensors.items()}
    shapes: dict[int, Any] = {}

    def rehearse() -> None:
        values = translate(device, stage, given)
        shapes.update({place: values[place].shape for place in tensors})

    _begin_recording(device, rehearse)
    _native.drop_recording(device._session)
    return shapes


class Recordings:
    """Those of one stage on one session, with the most recently used last."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._cache = _native.ProgramCache(device._session)
        self._cache.share_across_shapes()
        self._by_key: dict[tuple[tuple[Weight, ...], tuple[Any, ...]], Recording] = {}
        self._weights: tuple[Weight, ...] = ()
        self._stamp: object | None = None

    def use_weights(self, held: Weights, tensors: Sequence[torch.Tensor]) -> None:
        stamp = joint_stamp_of(tensors)
        if stamp is None or stamp != self._stamp:
            self._stamp = None
            self._weights = tuple(held.update(tensors, self._weights))
            # One that was just sent counts as state until a later call finds it unchanged.
            if all(w.stamp is not None and not w.was_just_sent for w in self._weights):
                self._stamp = stamp

    def for_inputs(self, stage: Stage, inputs: Sequence[Any]) -> Recording:
        # As text, 0.0 differs from -0.0, and a NaN equals itself.
        sizes = tuple(x.shape if isinstance(x, torch.Tensor) else repr(x) for x in inputs)
        key = self._weights, sizes
        recording = self._by_key.pop(key, None)
        if recording is None:
            self._make_room()
            recording = Recording(self._device, self._cache, stage, inputs, self._weights)
        self._by_key[key] = recording
        return recording

    def forget(self, orphans: set[Weight]) -> None:
        for key in [key for key in self._by_key if not orphans.isdisjoint(key[0])]:
            del self._by_key[key]
        for weight in orphans:
            self._cache.forget(weight.copy._handle)
        if not orphans.isdisjoint(self._weights):
            self._weights, self._stamp = (), None

    def _make_room(self) -> None:
        while (
            len(self._by_key) >= _MOST_RECORDINGS
            or sum(each.nbytes for each in self._by_key.values()) > _MOST_BYTES
        ):
            for buffer in self._by_key.pop(next(iter(self._by_key))).buffers:
                self._cache.forget(buffer._handle)
