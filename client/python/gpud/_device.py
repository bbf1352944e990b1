"""A session on one device, and the ways to make its tensors."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, TypeVar, overload

import numpy
from numpy.typing import NDArray

from . import _calls, _host, _kernel, _native, _profile, _program
from ._device_info import DeviceInfo, device_info
from ._dtypes import DType, DTypeLike, as_dtype
from ._errors import InvalidError
from ._integers import Integers, integers
from ._numbers import Arithmetic, Number
from ._tensor import Operand, Scalar, Tensor

__all__ = ["Device"]

_Key = TypeVar("_Key")


class Device:
    """A session, from gpud.connect. Threads may share it; their calls run one at a time.

    It ends at `close`, at the end of its `with` block, or once it and its tensors are dropped. A
    forked child cannot use it, and connects again.
    """

    def __init__(self, session: _native.Session) -> None:
        self._session = session
        self._info = device_info(session.device())
        self._address = session.address()
        self._default_integer = DType.int64 if DType.int64 in self._info.dtypes else DType.int32
        self._fusion = True
        self._timing = False
        self._arithmetic: Arithmetic | None = None  # of the recording in progress

    def __repr__(self) -> str:
        return f"<gpud.Device {self._info.id}: {self._info.name}>"

    def __enter__(self) -> Device:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def info(self) -> DeviceInfo:
        return self._info

    @property
    def address(self) -> str:
        """Of the daemon that the session is on, with no key."""
        return self._address

    @property
    def _is_recording(self) -> bool:
        return self._arithmetic is not None

    # Making tensors

    def asarray(
        self, source: Any, /, *, dtype: DTypeLike | None = None, send_as: DTypeLike | None = None
    ) -> Tensor:
        """Uploads an array, anything with DLPack, or Python's numbers and sequences of them.

        An array keeps its dtype. Python's floats give float32, and its integers int64, or int32 on
        a device without it. `dtype` converts before the upload. The source may be reused at once.

        With `send_as`, float32 travels as float16 or bfloat16, and is rounded so.
        """
        wanted = None if dtype is None else as_dtype(dtype)
        if isinstance(source, Number):
            upload = functools.partial(self.asarray, dtype=wanted, send_as=send_as)
            return Tensor(self, source.derive(upload, source).handle())
        if isinstance(source, list | tuple) and (tensors := list(_calls.tensors_in(source))):
            precise = (_calls.as_precise_as(part, tensors) for part in source)
            parts = [self.asarray(part, dtype=wanted)[None] for part in precise]
            return _calls.apply("concat", *parts)
        if not isinstance(source, Tensor):
            return self._upload(_host.from_any(source, wanted, self._default_integer), send_as)
        if source.device is self:
            return source if wanted is None else source.astype(wanted, copy=False)
        return self.asarray(source.numpy(), dtype=wanted or source.dtype, send_as=send_as)

    @overload
    def upload_cached(  # type: ignore[overload-overlap]
        self, sources: NDArray[Any], /, *, dtype: DTypeLike | None = None
    ) -> Tensor: ...
    @overload
    def upload_cached(  # type: ignore[overload-overlap]
        self, sources: Mapping[_Key, Any], /, *, dtype: DTypeLike | None = None
    ) -> dict[_Key, Tensor]: ...
    @overload
    def upload_cached(
        self, sources: Iterable[Any], /, *, dtype: DTypeLike | None = None
    ) -> list[Tensor]: ...
    def upload_cached(self, sources: Any, /, *, dtype: DTypeLike | None = None) -> Any:
        """As `asarray` for an array, or for each in a list or dict, for data such as weights that
        will be sent again.

        What the daemon has kept for this owner does not travel; one round trip finds it all.
        """
        if isinstance(sources, Mapping):
            return dict(
                zip(sources, self.upload_cached(sources.values(), dtype=dtype), strict=True)
            )
        if isinstance(sources, numpy.ndarray) or hasattr(sources, "__dlpack__"):
            return self.upload_cached([sources], dtype=dtype)[0]
        wanted = None if dtype is None else as_dtype(dtype)
        arrays = [_host.from_any(source, wanted, self._default_integer) for source in sources]
        handles = [self._session.zeros(kind.value, bits.shape) for bits, kind in arrays]
        _native.write_cached(handles, [bits for bits, _ in arrays])
        return [Tensor(self, handle) for handle in handles]

    def from_dlpack(self, source: Any, /) -> Tensor:
        """Uploads another library's array, which must be in host memory."""
        return self._upload(_host.from_dlpack(source))

    def zeros(self, shape: Integers, *, dtype: DTypeLike = DType.float32) -> Tensor:
        return Tensor(self, self._session.zeros(as_dtype(dtype).value, integers(shape)))

    def ones(self, shape: Integers, *, dtype: DTypeLike = DType.float32) -> Tensor:
        return self.full(shape, 1, dtype=dtype)

    def full(
        self, shape: Integers, fill_value: Operand, *, dtype: DTypeLike | None = None
    ) -> Tensor:
        """Without `dtype`, the value decides it as in `asarray`."""
        if isinstance(fill_value, Tensor) and fill_value.device is not self:
            raise InvalidError("full: the value belongs to another session")
        return _calls.apply_on(self, "full", fill_value, shape=integers(shape), dtype=dtype)

    def arange(
        self,
        start: Scalar,
        /,
        stop: Scalar | None = None,
        step: Scalar = 1,
        *,
        dtype: DTypeLike | None = None,
    ) -> Tensor:
        """From start, by step, to short of stop. One number alone is the stop."""
        if stop is None:
            start, stop = 0, start
        return _calls.apply_on(self, "arange", start, stop, step, dtype=dtype)

    def _upload(self, array: _host.HostArray, send_as: DTypeLike | None = None) -> Tensor:
        sent = array.dtype if send_as is None else as_dtype(send_as)
        bits, dtype = array
        return Tensor(self, self._session.upload(dtype.value, bits.shape, bits, sent.value))

    # The session

    def record(self, function: Callable[..., None], /, *examples: Operand) -> _program.Program:
        """Calls `function` with a placeholder for each example, and keeps its ops without running.

        Other tensors that it uses are captured. It cannot read values or return any: results leave
        by being assigned into an argument or a captured tensor. What a replay could not repeat is
        refused; docs/python.md lists it.
        """
        return _program.record(self, function, examples)

    def kernel(
        self, source: str | bytes | os.PathLike[str], /, name: str | None = None
    ) -> _kernel.Kernel:
        """Compiles OpenCL C, CUDA C or GLSL, whichever the device takes, or a Path's contents.

        `name` picks one of several kernels. The session must have connected with `kernels=True`.
        """
        return _kernel.Kernel(self, source, name)

    @property
    def fusion(self) -> bool:
        """On at first. Off, each later op is stored by a kernel of its own."""
        return self._fusion

    @fusion.setter
    def fusion(self, enabled: bool) -> None:
        self._session.set_fusion(bool(enabled))
        self._fusion = bool(enabled)

    @property
    def timing(self) -> bool:
        """Off at first. On, each kernel is waited for, and counts towards "device_nanoseconds"."""
        return self._timing

    @timing.setter
    def timing(self, enabled: bool) -> None:
        self._session.set_timing(bool(enabled))
        self._timing = bool(enabled)

    def profile(self) -> AbstractContextManager[_profile.Profile]:
        """Notes each launch of the work in a `with` block, whose end costs a round trip."""
        return _profile.profiling(self._session)

    def verify(self, op: str, dtype: DTypeLike) -> None:
        """Has the daemon compare an op with its reference. It may raise WrongResultError."""
        self._session.verify(op, as_dtype(dtype).value)

    def counter(self, name: str) -> int:
        """A counter such as "launches" or "round_trips"; docs/library.md lists them."""
        return self._session.counter(name)

    def flush(self) -> None:
        """Sends the work so far without waiting for it."""
        self._session.flush()

    def sync(self) -> None:
        """Waits for all work. Raises the first error since the last sync that no read raised."""
        self._session.sync()

    def cancel(self) -> None:
        """Drops unfinished work, whose results then raise CancelledError. Other tensors stay."""
        self._session.cancel()

    @property
    def is_draining(self) -> bool:
        """Whether a call has heard that the daemon is stopping, and will end the session soon."""
        return self._session.is_draining()

    def close(self) -> None:
        """Ends the session, and drops its tensors and unfinished work."""
        self._session.close()
