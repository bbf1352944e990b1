"""Where the device's time went."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from . import _native
from ._dtypes import DType
from ._errors import Error

__all__ = ["Launch", "LaunchTensor", "Profile"]


@dataclass(frozen=True)
class LaunchTensor:
    dtype: DType
    shape: tuple[int, ...]
    is_output: bool


@dataclass(frozen=True)
class Launch:
    """One run of one kernel."""

    ops: tuple[str, ...]  # those that it computes, in whole or in part
    commands: tuple[int, ...]  # for each op, as errors number it; a replay's ops share its number
    kernel: str
    shape: tuple[int, ...]  # of the work
    tensors: tuple[LaunchTensor, ...]
    seconds: float  # by the device's clock
    is_recorded: bool  # it ran from a recording, such as a CUDA graph


@dataclass
class Profile:
    """From Device.profile, which fills it as its block ends. It prints as a table."""

    launches: list[Launch] = field(default_factory=list, repr=False)
    omitted_launches: int = 0  # those that a full profile left out
    omitted_seconds: float = 0.0
    _table: str = field(default="The profile has not been taken.", repr=False)

    def __post_init__(self) -> None:
        self._source: tuple[_native.Session, bytes] | None = None

    def __getstate__(self) -> dict[str, object]:
        """A copy has the launches, but no session to make a report with."""
        return vars(self) | {"_source": None}

    @property
    def seconds(self) -> float:
        """Of all launches, the omitted ones too."""
        return sum(launch.seconds for launch in self.launches) + self.omitted_seconds

    def report(self) -> str:
        """As `gpuctl profile` prints it. This measures the device's peaks, for a second or so."""
        return _native.report_of(*self._taken())

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """In Chrome's trace format, with the client, the link and the device on one timeline."""
        Path(path).write_text(_native.trace_of(*self._taken()), encoding="utf-8")

    def _taken(self) -> tuple[_native.Session, bytes]:
        if self._source is None:
            raise RuntimeError("a report needs the profile itself, once its `with` block ends")
        return self._source

    def __str__(self) -> str:
        return self._table


@contextlib.contextmanager
def profiling(session: _native.Session) -> Iterator[Profile]:
    profile = Profile()
    _native.begin_profile(session)
    try:
        yield profile
    except BaseException:
        with contextlib.suppress(Error):  # the session may have ended; the block's error says more
            _native.drop_profile(session)
        raise
    launches, profile.omitted_launches, profile.omitted_seconds, profile._table, journal = (
        _native.end_profile(session)
    )
    profile._source = session, journal
    profile.launches = [
        Launch(
            ops=tuple(name for name, _ in ops),
            commands=tuple(command for _, command in ops),
            kernel=kernel,
            shape=tuple(shape),
            tensors=tuple(
                LaunchTensor(DType(dtype), tuple(extents), is_output)
                for dtype, extents, is_output in tensors
            ),
            seconds=seconds,
            is_recorded=is_recorded,
        )
        for kernel, seconds, is_recorded, shape, ops, tensors in launches
    ]
