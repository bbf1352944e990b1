"""Daemons that die, restart, are missing or are too small."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from compiling import assert_agrees, bytes_of, compiled
from killing import dying_in_a_request, kill
from programs import BACKENDS

import gpud.torch

X = torch.linspace(-1, 1, 512)[None]


def in_use(daemons, server):
    address = gpud.torch.device({"server": server}).address
    return next(daemon for daemon in daemons if daemon.address == address)


def test_a_kill_between_requests_moves_to_the_other_daemon(start):
    daemons, model = [start(), start()], torch.nn.Linear(512, 512)
    server = ",".join(daemon.address for daemon in daemons)
    fast = compiled(model, server=server)
    assert_agrees(fast, model, X)
    kill(first := in_use(daemons, server))
    model.bias.data.add_(1)
    assert_agrees(fast, model, X)
    assert in_use(daemons, server) is not first


def test_a_kill_during_a_request_repeats_it_once(start):
    def function(calls, x):
        calls += 1
        return (x.T * x) @ weight

    daemons, weight, calls = [start(), start()], torch.nn.Parameter(torch.eye(512)), torch.zeros(())
    server = ",".join(daemon.address for daemon in daemons)
    fast = compiled(function, server=server)
    fast(calls, X)
    first = in_use(daemons, server)
    with dying_in_a_request(first):
        torch.testing.assert_close(fast(calls, X * 2), 4 * X.T * X)
    assert calls == 2
    assert in_use(daemons, server) is not first


def test_it_waits_for_a_restart_and_takes_the_weights_from_the_cache(start):
    daemon, model = start(), torch.nn.Linear(512, 1024)
    fast = compiled(model, server=daemon.address)
    assert_agrees(fast, model, X)
    kill(daemon)
    (restart := threading.Timer(2.5, start, [f"--listen={daemon.address}"])).start()
    assert_agrees(fast, model, X)
    restart.join()
    sent = gpud.torch.device({"server": daemon.address}).counter("bytes_sent")
    assert sent < bytes_of(model) / 100


def test_with_no_daemon_it_gives_up(start):
    daemon = start()
    fast = compiled(torch.neg, server=daemon.address, reconnect_seconds=0.3)
    fast(X)
    kill(daemon)
    with pytest.raises(RuntimeError, match=daemon.address):
        fast(X)
    began = time.monotonic()
    with pytest.raises(ConnectionError, match=daemon.address):
        gpud.torch.device({"server": daemon.address, "device": "cpu"})
    assert time.monotonic() - began < 10  # it has never had this one, so it does not wait


def test_too_little_memory_fails_only_that_call(start):
    def function(x):
        return model(x)

    model = torch.nn.Linear(512, 512)
    fast = compiled(function, dynamic=True, server=start("--max-memory=16").address)
    with pytest.raises(torch.OutOfMemoryError, match="max-memory"):
        fast(torch.zeros(8192, 512))
    # Each of these fits, though not beside what is kept for the others.
    for rows in range(1000, 1006):
        assert_agrees(fast, model, torch.randn(rows, 512))


@pytest.mark.skipif("vulkan" not in BACKENDS, reason="cpu:0 lacks no dtype")
def test_what_a_device_lacks_runs_here(start):
    def function(x, rows):
        return torch.nn.functional.embedding(rows, x.T).sin(), rows * 2, x.double().exp()

    fast = compiled(
        function,
        server=start("--test-minimal-devices", backend="vulkan").address,
        device="vulkan:0",
    )
    with pytest.warns(gpud.torch.LocalOpsWarning, match="exp.*float64.*mul.*i64") as told:
        assert_agrees(fast, function, X, torch.tensor([3, 500]))
    assert not any("embedding" in str(each.message) for each in told)


def test_threads_share_a_model():
    model = torch.nn.Linear(512, 512)
    fast = compiled(model)
    fast(X)

    def agrees(scale):
        with torch.no_grad():
            assert_agrees(fast, model, X * scale)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(agrees, range(1, 5)))
        list(pool.map(agrees, [1, 2, 3, 4] * 20))
