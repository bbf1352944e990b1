"""Runs the packaged programs with the plugin."""

import os
import re
import socket
import subprocess
import urllib.request
from contextlib import contextmanager

from programs import BACKENDS, NEEDS_GPU, PREFIX, Daemon, eventually

# Software drivers take long to compile a model's kernels.
APIS = BACKENDS if NEEDS_GPU or os.environ.get("GPUD_TEST_FULL") else ["cpu"]


def through(daemon, device="cpu:0", report=""):
    return os.environ | {
        "GGML_BACKEND_PATH": str(PREFIX / "lib/libggml-gpud.so"),
        "GPUD_SERVER": daemon.address,
        "GPUD_DEVICE": device,
        "GPUD_REPORT": report,
    }


def counters_in(log):
    """Those that GPUD_REPORT printed."""
    return {name: int(count) for name, count in re.findall(r"gpud: (\w+) (\d+)$", log, re.M)}


@contextmanager
def running_daemon(folder, *arguments):
    daemon = Daemon(folder, "--backends=cpu", *arguments)
    try:
        yield daemon
    finally:
        daemon.stop()


def fetch(port, path, body=None, content_type="application/json", seconds=60):
    """The answer, or None for an error or no answer."""
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}{path}", body, {"Content-Type": content_type}
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=seconds
        ) as response:
            return response.read()
    except OSError:
        return None


@contextmanager
def running_server(folder, command, env):
    """The process, with its `port` and its `log` file, once it has loaded its model."""
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    log = folder / "server.log"
    with log.open("w") as file:
        server = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            env=env,
            stdout=file,
            stderr=file,
        )
    server.port, server.log = port, log
    try:
        eventually(lambda: server.poll() is not None or fetch(port, "/health"))
        yield server
    finally:
        server.kill()
        server.wait()


def check_restart_ends_server(folder, command, ask):
    """`ask(port)` makes a request. A supervisor can restart only a server that has exited."""
    with (
        running_daemon(folder, "--drain-time=0") as daemon,
        running_server(folder, command, through(daemon)) as server,
    ):
        assert ask(server.port), server.log.read_text()
        daemon.stop()
        with running_daemon(folder, f"--listen={daemon.address}"):
            assert ask(server.port) is None
            assert server.wait(timeout=10) == 1
        assert "gpud: ending the program" in server.log.read_text()
