"""Ctrl-C, and other signals, in every kind of wait."""

import contextlib
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from programs import eventually

import gpud
from reference import assert_same

MORE_THAN_THE_WINDOW = np.arange(4_000_000, dtype=np.int32)


@contextlib.contextmanager
def signal_soon(handler):
    """The signal goes to another thread, so no system call of the waiting one is interrupted."""
    previous = signal.signal(signal.SIGINT, handler)
    timer = threading.Timer(0.15, signal.raise_signal, [signal.SIGINT])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, previous)


def assert_interrupted(wait):
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt), signal_soon(signal.default_int_handler):
        wait()
    assert time.monotonic() - start < 5  # far short of any timeout


def flush_until_the_window_fills(x):
    for _ in range(10_000_000):
        x *= 1
        x.device.flush()


WAITS = {
    "flush": flush_until_the_window_fills,
    "read": lambda x: x.numpy(),
    "sync": lambda x: x.device.sync(),
    "counter": lambda x: x.device.counter("launches"),
    "upload": lambda x: x.device.asarray(MORE_THAN_THE_WINDOW),
    "ops": lambda x: [(-x).shape for _ in range(10_000_000)],
}


@pytest.mark.parametrize("wait", WAITS.values(), ids=WAITS)
def test_the_session_outlives_ctrl_c(relayed, relay, wait):
    x = relayed.arange(3) + 1
    with relay.stalled():
        assert_interrupted(lambda: wait(x))
    assert (x * 2).tolist() == [2, 4, 6]
    relayed.sync()


def test_work_queued_behind_an_interrupted_upload_is_kept(relayed, relay):
    x = relayed.zeros(2)
    with relay.stalled():
        assert_interrupted(lambda: relayed.asarray(MORE_THAN_THE_WINDOW))
        x += 1
        assert_interrupted(x.numpy)
    assert x.tolist() == [1, 1]


def test_an_interrupted_ticket_can_be_waited_for_again(relayed, relay):
    x = relayed.asarray(MORE_THAN_THE_WINDOW)
    relayed.sync()
    with relay.stalled():
        ticket = x.read_begin()
        assert_interrupted(ticket.wait)
    assert_same(ticket.wait(), MORE_THAN_THE_WINDOW)


@pytest.mark.parametrize("reach", [gpud.connect, gpud.list_devices])
def test_ctrl_c_while_connecting(reach):
    # The first attempt waits for a welcome. It fills the backlog, so the second waits for TCP.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as silent:
        for _ in range(2):
            assert_interrupted(lambda: reach(f"127.0.0.1:{silent.getsockname()[1]}"))


def test_ctrl_c_while_another_thread_has_the_session(relayed, relay):
    with ThreadPoolExecutor() as pool:
        with relay.stalled():
            syncing = pool.submit(relayed.sync)
            eventually(relay.take_round_trips)
            assert_interrupted(lambda: relayed.zeros(1))
            assert_interrupted(relayed.close)
        syncing.result()


def test_a_handler_that_returns_lets_the_wait_go_on(relayed, relay):
    x = relayed.arange(2)
    garbage = [x + 1, x.read_begin()]
    with contextlib.ExitStack() as stall:

        def handler(*_):
            garbage.clear()
            with pytest.raises(gpud.InvalidError, match="in the middle of"):
                relayed.sync()
            stall.close()

        stall.enter_context(relay.stalled())
        with signal_soon(handler):
            assert x.tolist() == [0, 1]


def test_a_handler_may_close_the_session(relayed, relay):
    closing_soon = signal_soon(lambda *_: relayed.close())
    with relay.stalled(), closing_soon, pytest.raises(gpud.StateLostError, match="closed"):
        relayed.sync()
