"""One exception class for each kind of error, classed by what the caller can do next."""

import builtins

__all__ = [
    "CancelledError",
    "DeniedError",
    "Error",
    "InternalError",
    "InvalidError",
    "InvalidIndexError",
    "OutOfMemoryError",
    "ProtocolError",
    "StateLostError",
    "TimeoutError",
    "UnavailableError",
    "UnsupportedError",
    "WrongResultError",
]


class Error(Exception):
    """The base of gpud's exceptions."""


class InvalidError(Error, ValueError):
    """Fix the request. The session goes on."""


class InvalidIndexError(InvalidError, IndexError):
    """A subscript that does not fit its tensor."""


class UnsupportedError(Error):
    """Use another device or dtype. The session goes on."""


class OutOfMemoryError(Error, MemoryError):
    """Free tensors, or ask for less. The session goes on."""


class UnavailableError(Error, ConnectionError):
    """The session did not open. Connect again later."""


class TimeoutError(Error, builtins.TimeoutError):
    """The daemon went silent, and the session has ended. Connect again."""


class StateLostError(Error):
    """The session has ended, and its tensors are gone. Connect and upload again."""


class ProtocolError(Error):
    """The two sides do not understand each other. Upgrade the older one."""


class InternalError(Error):
    """A fault in gpud or a driver. The session goes on."""


class WrongResultError(Error):
    """Only from Device.verify: the device does not agree with the reference."""


class DeniedError(Error, PermissionError):
    """Get a key, or a right for this one."""


class CancelledError(Error):
    """Device.cancel dropped the work that was to produce it. The session goes on."""


# The extension looks classes up here by gpud_status_name.
BY_KIND: dict[str, type[Error]] = {
    "invalid": InvalidError,
    "unsupported": UnsupportedError,
    "out_of_memory": OutOfMemoryError,
    "unavailable": UnavailableError,
    "timeout": TimeoutError,
    "state_lost": StateLostError,
    "protocol": ProtocolError,
    "internal": InternalError,
    "wrong_result": WrongResultError,
    "denied": DeniedError,
    "cancelled": CancelledError,
}
