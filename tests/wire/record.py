"""Usage: PYTHONPATH=build/python python3 tests/wire/record.py FOLDER

Records what this build's clients say and hear. Run it for a release that adds to the wire. A new
version of the protocol also deletes the older folders.
"""

import contextlib
import json
import re
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
import numpy as np
from conversations import DAEMON_ARGUMENTS, HEADER, SCHEMA, decode, lasting, numbering, read_frame
from programs import GPUCTL, Daemon, run

import gpud


class Recorder:
    """Relays connections, and keeps each one's frames in the order that they passed."""

    def __init__(self, daemon):
        self.daemon = ("127.0.0.1", int(daemon.address.split(":")[1]))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.connections = []
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        while True:
            self.ends = client, daemon = (
                self.listener.accept()[0],
                socket.create_connection(self.daemon),
            )
            daemon.sendall(preface := client.recv(32, socket.MSG_WAITALL))
            self.connections.append((preface, frames := []))
            for side in (("Request", client, daemon, frames), ("Reply", daemon, client, frames)):
                threading.Thread(target=self.forward, args=side, daemon=True).start()

    def forward(self, kind, source, target, frames):
        with contextlib.suppress(OSError):
            stream = source.makefile("rb")
            while frame := read_frame(stream):
                frames.append((kind, *frame))
                target.sendall(HEADER.pack(*frame[0]) + frame[1] + frame[2])
            target.shutdown(socket.SHUT_WR)

    def cut(self):
        for end in self.ends:
            with contextlib.suppress(OSError):  # the daemon may have closed its end already
                end.shutdown(socket.SHUT_RDWR)


def compute(device, cut):
    """Every command but compressed writes and users' kernels. Results are exact anywhere."""
    device.counter("launches")  # while it is sure to be 0
    x = device.asarray(np.arange(12, dtype=np.float32).reshape(3, 4))
    (x @ x.mT + 0.5).numpy()
    gpud.sum(x[::-1, 1:3].astype(gpud.int32) * 3, axis=0, keepdims=True).numpy()
    gpud.where(x > 5, True, x < 1).numpy()
    gpud.rms_norm(device.ones((2, 4)), 4, eps=3.0).numpy()

    def program(given, factor, out):
        turned = gpud.squeeze(gpud.expand_dims(given, axis=0), axis=0).mT[:2]
        wide = gpud.broadcast_to(gpud.reshape(turned, (-1,)), (2, 6))
        out[...] = wide * factor + x[0, 1]

    out = device.zeros((2, 6))
    recorded = device.record(program, x, 1.0, out)
    recorded.reserve(x, 2.0, out)
    recorded(x, 2.0, out)
    out.numpy()
    with device.profile():
        pass  # which kernels run is no part of the protocol

    device.fusion, device.timing = False, True
    device.verify("add", gpud.float32)
    for _ in ("a miss", "a hit"):
        device.upload_cached([np.arange(8, dtype=np.int64)])[0].numpy()
    with contextlib.suppress(gpud.InvalidError):
        gpud.take(x, device.asarray([7]), axis=0).numpy()
    device.sync()
    device.cancel()
    device.sync()
    cut()
    (x + 1).numpy()


def converse(recorder):
    for command in (["devices"], ["status"], ["compile", "--op=add"]):
        run(GPUCTL, "--server", recorder.address, *command)
    with contextlib.suppress(gpud.InvalidError):
        gpud.connect(recorder.address, "cuda:9")
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        several = f"{recorder.address},127.0.0.1:{dead.getsockname()[1]}"
        with gpud.connect(several) as device:
            compute(device, recorder.cut)


def steps_of(folder, frames):
    for kind, header, message, payload in frames:
        if kind == "Request":
            what = next(iter(decode(folder, kind, message))) if message else "acknowledgement"
            yield {"send": what, "bytes": (HEADER.pack(*header) + message + payload).hex()}
        elif message:
            reply = decode(folder, kind, message)
            step = {"expect": lasting(reply), "sequence": header[2], "payload": payload.hex()}
            token = reply.get("welcome", {}).get("session")
            yield step | ({"token": token} if token else {})


def main(folder):
    folder.mkdir()
    schema = SCHEMA.read_text()
    (folder / "gpud.capnp").write_text(
        re.sub(r"\n\s*\n", "\n", re.sub(r" *#.*", "", schema)).lstrip()
    )
    (folder / "numbering.json").write_text(json.dumps(numbering()) + "\n")
    with tempfile.TemporaryDirectory() as state:
        daemon = Daemon(Path(state), *DAEMON_ARGUMENTS)
        converse(recorder := Recorder(daemon))
        time.sleep(1)  # for the last close to pass
        daemon.stop()
    with (folder / "conversations.jsonl").open("w") as file:
        for preface, frames in recorder.connections:
            for step in ({"connect": preface.hex()}, *steps_of(folder, frames)):
                print(json.dumps(step), file=file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
