"""This daemon against the recorded clients of each release that speaks its version."""

import json
import socket
import subprocess
from pathlib import Path

import pytest
from conversations import DAEMON_ARGUMENTS, SCHEMA, decode, lasting, numbering, read_frame
from programs import Daemon

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/conversations.jsonl"))
assert RELEASES, "with no recording, every test here would be skipped"
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def next_message(stream):
    while (frame := read_frame(stream)) and not frame[1]:
        pass
    assert frame, "the daemon closed the connection"
    return frame


@each_release
def test_old_requests_get_the_answers_that_they_got(release, tmp_path):
    daemon = Daemon(tmp_path, *DAEMON_ARGUMENTS)
    tokens, stream = {}, None
    try:
        for number, line in enumerate((release / "conversations.jsonl").open(), 1):
            step = json.loads(line)
            if "connect" in step:
                if stream:
                    stream.close()
                with socket.create_connection(daemon.address.split(":"), timeout=60) as connection:
                    stream = connection.makefile("rwb")
                stream.write(bytes.fromhex(step["connect"]))
            elif "send" in step:
                frame = bytes.fromhex(step["bytes"])
                for recorded, current in tokens.items():
                    frame = frame.replace(recorded.encode(), current.encode())
                stream.write(frame)
            else:
                header, message, payload = next_message(stream)
                reply = decode(release, "Reply", message)
                heard = {"expect": lasting(reply), "sequence": header[2], "payload": payload.hex()}
                if token := step.pop("token", None):
                    tokens[token] = reply["welcome"]["session"]
                assert heard == step, f"line {number}"
            stream.flush()
    finally:
        daemon.stop()


@each_release
def test_no_number_has_changed_its_meaning(release):
    current = numbering()
    for kind, names in json.loads((release / "numbering.json").read_text()).items():
        assert current[kind][: len(names)] == names


def layout_of(schema):
    """Each field and enumerant with the types around it, its number, and where it is stored."""
    listing = subprocess.check_output(["capnp", "compile", "-ocapnp", schema], text=True)
    members, scopes = set(), []
    for line in map(str.strip, listing.splitlines()):
        if "{" in line:
            scopes.append(line if line.startswith("union") else line.split("{")[0])
        elif line == "}":
            scopes.pop()
        elif scopes:
            members.add((*scopes, line))
    return members


@each_release
def test_the_schema_has_only_grown(release):
    old = layout_of(release / "gpud.capnp")
    assert len(old) > 150
    assert old - layout_of(SCHEMA) == set()
