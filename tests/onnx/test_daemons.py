"""Daemons that die, restart, are missing or are too small."""

import threading

import numpy as np
import onnxruntime
import pytest
import small_models
from killing import dying_in_a_request, kill
from sessions import assert_agrees, quiet_options, whole_session

import gpud

MODEL = small_models.dense(512)


def rows(count):
    return {"x": np.random.default_rng(count).random((count, 512), "f4")}


def on_two(start):
    """A session, and the daemon that it uses, which is the only one when it is made."""
    first, second = start(), start()
    kill(second)
    session = whole_session(MODEL, f"{first.address},{second.address}")
    assert_agrees(session, MODEL, rows(1))
    start(f"--listen={second.address}")
    return session, first


def test_a_kill_between_requests_moves_to_the_other_daemon(start):
    session, first = on_two(start)
    kill(first)
    assert_agrees(session, MODEL, rows(1))


def test_a_kill_during_a_request_repeats_it(start):
    session, first = on_two(start)
    with dying_in_a_request(first):
        assert_agrees(session, MODEL, rows(2))


def test_it_waits_for_a_restart(start):
    daemon = start()
    session = whole_session(MODEL, daemon.address)
    kill(daemon)
    (restart := threading.Timer(1, start, [f"--listen={daemon.address}"])).start()
    assert_agrees(session, MODEL, rows(3))
    restart.join()


def test_with_no_daemon_nothing_runs_here_instead(start):
    daemon, options = start(), quiet_options()
    gpud.onnx.add_provider(options, server=daemon.address, reconnect_seconds=0.3)
    session = onnxruntime.InferenceSession(MODEL, options, enable_fallback=False)
    kill(daemon)
    with pytest.raises(Exception, match=f"gpud: .*{daemon.address}"):
        session.run(None, rows(1))
    with pytest.raises(RuntimeError, match=f"gpud: .*{daemon.address}"):
        gpud.onnx.session(MODEL, server=daemon.address)


def test_too_little_memory_fails_only_that_run(start):
    session = whole_session(MODEL, start("--max-memory=16").address)
    with pytest.raises(Exception, match=r"gpud: .*max-memory"):
        session.run(None, rows(8192))
    # Each of these fits, though not beside what is kept for the others.
    for count in range(1000, 1006):
        assert_agrees(session, MODEL, rows(count))


def test_an_unknown_option_is_refused(daemon):
    gpud.onnx.add_provider(options := quiet_options(), server=daemon.address, devise="cpu:0")
    with pytest.raises(RuntimeError, match="no option devise"):
        onnxruntime.InferenceSession(MODEL, options, enable_fallback=False)
