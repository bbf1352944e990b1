"""Recorded conversations with a daemon, read with the schema of their own time.

A folder here holds one release's: its schema, the numbers that are outside the schema, and what its
client said and heard. They are never edited. record.py makes another.
"""

import ctypes
import itertools
import json
import struct
import subprocess
from pathlib import Path

from programs import PREFIX

SCHEMA = Path(__file__).parents[2] / "protocol/wire/gpud.capnp"
DAEMON_ARGUMENTS = "--backends=cpu", "--drain-time=0"
HEADER = struct.Struct("<IIQQ")  # as in gpud.capnp

# What depends on the machine or the moment. Only that these are there is compared.
VARYING = {
    *("software", "session", "message", "name", "vendor", "driver", "memory", "maxAllocation"),
    *("advertised", "verified", "dtypes", "peer", "seconds", "load", "crowding", "memoryFree"),
    *("clock", "spans"),
}
# These are not even always there, or count what another process reported a moment ago.
IGNORED = {"note", "advice", "sessions", "sessionCount", "memoryInUse", "queuedOps"}


def read_frame(stream):
    """Its header's fields, its message and its payload; None at the end."""
    header = stream.read(HEADER.size)
    if len(header) < HEADER.size:
        return None
    fields = HEADER.unpack(header)
    return fields, stream.read(fields[0]), stream.read(fields[1])


def decode(folder, kind, message):
    command = ["capnp", "convert", "binary:json", folder / "gpud.capnp", kind]
    return json.loads(subprocess.check_output(command, input=message))


def lasting(value):
    if isinstance(value, list):
        return [lasting(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = (name for name in value if name not in IGNORED)
    return {name: "*" if name in VARYING else lasting(value[name]) for name in kept}


def numbering():
    """The names of what travels as a plain number, in the order of those numbers."""
    library = ctypes.CDLL(PREFIX / "lib/libgpud.so")

    def names(function, *rest):
        function.restype = ctypes.c_char_p
        found = (function(ctypes.c_size_t(number), *rest) for number in itertools.count())
        return [name.decode() for name in itertools.takewhile(bool, found)]

    return {
        "ops": names(library.gpud_op_name),
        "attributes": names(library.gpud_attribute_name, ctypes.byref(ctypes.c_int())),
        "dtypes": names(library.gpud_dtype_name),
        "features": names(library.gpud_feature_name),
    }
