"""gpuctl top, in a pipe and in a terminal."""

import json
import os
import pty
import select
import subprocess
import termios
import tty
from contextlib import contextmanager

import numpy as np
from programs import GPUCTL, Daemon, eventually, refusal, run


@contextmanager
def watching(*words, **options):
    command = GPUCTL, *words, "top", "--interval=0.1"
    with subprocess.Popen(command, **{"stdout": subprocess.PIPE, "text": True} | options) as top:
        try:
            yield top
        finally:
            top.kill()


def update_with(top, condition):
    return eventually(lambda: condition(json.loads(top.stdout.readline())))


def test_it_shows_traffic_and_the_op_that_is_running(start):
    daemon = start("--backends=cpu")
    np.save("a.npy", np.ones((4000, 4000), "i4"))
    busy = GPUCTL, "-s", daemon.address, "run", "matmul", "a.npy", "a.npy"
    with watching("-s", daemon.address, "--json") as top, subprocess.Popen(busy) as client:
        update_with(top, lambda update: update["devices"][0]["uploaded_bytes"] > 0)
        update_with(top, lambda update: "matmul" in (one["op"] for one in update["sessions"]))
        client.kill()
        update_with(top, lambda update: update["devices"][0]["uploaded_bytes"] == 0)


def test_a_daemon_may_go_and_come_back(daemon, start, tmp_path):
    other = Daemon(tmp_path, "--backends=cpu")
    with watching("-s", daemon.address, "-s", other.address, "--json") as top:
        update_with(top, lambda update: not update["unreachable"])
        other.stop()
        (gone,) = update_with(top, lambda update: update["devices"] and update["unreachable"])
        assert gone["server"] == other.address
        start("--backends=cpu", f"--listen={other.address}")
        update_with(top, lambda update: other.address in (d["server"] for d in update["devices"]))
    assert "cannot" in refusal(run(GPUCTL, "-s", "./no-such-file", "top"))


def test_a_pipe_gets_plain_text_and_its_end_ends_it(daemon):
    shown = daemon.ctl("top", "--interval=0.1", "--count=2").stdout
    assert shown.count("LOAD") == 2
    assert "\x1b" not in shown
    with watching("-s", daemon.address) as top:
        top.stdout.close()
        top.wait(30)


def test_a_narrow_terminal_loses_columns_and_is_left_as_it_was(daemon):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (10, 28))
    env = {k: v for k, v in os.environ.items() if k not in ("LINES", "COLUMNS")} | {"TERM": "vt100"}
    shown = bytearray()

    def has_shown_a_device():
        if select.select([ours], [], [], 1)[0]:
            shown.extend(os.read(ours, 4096))
        return b"cpu:0" in shown

    with watching("-s", daemon.address, stdin=theirs, stdout=theirs, env=env) as top:
        eventually(has_shown_a_device)
        os.write(ours, b"q")
        assert top.wait(30) == 0
    assert b"LOAD" in shown
    assert b"FREE" not in shown
    assert termios.tcgetattr(theirs)[tty.LFLAG] & termios.ECHO
