"""Stands between one client and a daemon on loopback, to count round trips or to stall them."""

import contextlib
import queue
import socket
import struct
import threading
import time
from collections import Counter

PREFACE_SIZE = 32
FRAME_HEADER = struct.Struct("<IIQQ")  # as in protocol/wire/gpud.capnp


class _Line:
    """One way of a slow link. A piece leaves after the one before it, and they travel together."""

    def __init__(self, target):
        self._pieces, self._free_at = queue.SimpleQueue(), 0
        threading.Thread(target=self._deliver, args=(target,), daemon=True).start()

    def send(self, data, duration, delay):
        self._free_at = max(self._free_at, time.monotonic()) + duration
        self._pieces.put((self._free_at + delay, data))

    def _deliver(self, target):
        with contextlib.suppress(OSError):
            while True:
                arrival, data = self._pieces.get()
                time.sleep(max(arrival - time.monotonic(), 0))
                target.sendall(data)


class Relay:
    def __init__(self, daemon_address, passes_others=False):
        """Later connections are refused, or else passed on without being counted."""
        self._passes_others = passes_others
        host, port = daemon_address.rsplit(":", 1)
        self._daemon_address = (host, int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(60)
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets = [self._listener]
        self._flowing = threading.Event()
        self._flowing.set()
        self._answers_seen = set()
        self._delay, self._seconds_per_byte = 0, 0
        self._lines = {}  # by their target
        self.bytes_uploaded = 0  # of tensors
        self.bytes_passed = Counter()  # of all kinds, "up" and "down"
        self.other_bytes = Counter()  # all that went up but tensors, by round trip
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.cut()
        self._thread.join()
        for each in self._sockets:
            each.close()

    def take_round_trips(self):
        """How often the client has waited for an answer since the last call.

        Each of its frames says how many of the daemon's it has read. That number stands still until
        it waits, so the frames of one round trip share it, whatever the timing.
        """
        seen, self._answers_seen = self._answers_seen, set()
        return len(seen)

    def slow_down(self, bits_per_second, round_trip):
        self._delay, self._seconds_per_byte = round_trip / 2, 8 / bits_per_second

    def _send(self, target, data):
        self._flowing.wait()
        if not self._delay:
            target.sendall(data)
            return
        if target not in self._lines:
            self._lines[target] = _Line(target)
        self._lines[target].send(data, len(data) * self._seconds_per_byte, self._delay)

    @contextlib.contextmanager
    def stalled(self):
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    def cut(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _serve(self):
        with contextlib.suppress(OSError):
            client, _ = self._listener.accept()
            if self._passes_others:
                threading.Thread(target=self._pass_others, daemon=True).start()
            else:
                self._listener.shutdown(socket.SHUT_RDWR)
            self._sockets.append(client)
            daemon = socket.create_connection(self._daemon_address)
            self._sockets.append(daemon)
            for each in (client, daemon):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=self._forward_answers, args=(daemon, client))
            answers.start()
            self._forward_requests(client, daemon)
            answers.join()

    def _pass_others(self):
        with contextlib.suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(self._daemon_address)
                self._sockets += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._forward, args=pair, daemon=True).start()

    def _forward_requests(self, client, daemon):
        with contextlib.suppress(OSError, struct.error), client.makefile("rb") as stream:
            self.bytes_passed["up"] += PREFACE_SIZE
            daemon.sendall(stream.read(PREFACE_SIZE))
            while header := stream.read(FRAME_HEADER.size):
                message_size, payload_size, sequence, acknowledged = FRAME_HEADER.unpack(header)
                if sequence > 0:
                    self._answers_seen.add(acknowledged)
                    self.other_bytes[acknowledged] += FRAME_HEADER.size + message_size
                self.bytes_uploaded += payload_size
                self.bytes_passed["up"] += FRAME_HEADER.size + message_size + payload_size
                self._send(daemon, header + stream.read(message_size + payload_size))
        self.cut()

    def _forward_answers(self, daemon, client):
        self._forward(daemon, client, "down")
        self.cut()

    def _forward(self, source, target, count_as=None):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if count_as:
                    self.bytes_passed[count_as] += len(data)
                self._send(target, data)
