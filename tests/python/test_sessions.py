"""Connecting, errors, reads in flight and threads."""

import dataclasses
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from programs import GPUCTL, GPUD, eventually, run

import gpud
from reference import assert_close, softmax


def test_the_listing_agrees_with_gpuctl(daemon, dev):
    listed = gpud.list_devices(daemon.address)
    printed = daemon.json("devices")
    assert [(d.id, d.name, d.kind) for d in listed.devices] == [
        (d["id"], d["name"], d["kind"]) for d in printed["devices"]
    ]
    assert [u.reason for u in listed.unavailable] == [u["reason"] for u in printed["unavailable"]]
    assert dataclasses.replace(dev.info, physical_id="cpu") in listed.devices
    assert dev.info.dtypes == set(gpud.DType)
    assert gpud.__version__ in run(GPUCTL, "--version").stdout


def test_the_default_address_is_in_the_environment(relay, monkeypatch):
    monkeypatch.setenv("GPUD_SERVER", relay.address)
    with gpud.connect(device="cpu:0") as dev:
        dev.sync()
        assert relay.take_round_trips() == 1


def test_local_starts_a_daemon_that_ends_with_the_block(tmp_path, monkeypatch):
    wrapper = tmp_path / "gpud"
    wrapper.write_text(f'#!/bin/sh\necho $$ >"$0.pid"\nexec "{GPUD}" --backends=cpu "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("GPUD_DAEMON", str(wrapper))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with gpud.connect("local") as dev:
        x = dev.arange(3)
        assert x.tolist() == [0, 1, 2]
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "gpud.pid").read_text()), 0)
    with pytest.raises(gpud.StateLostError, match="closed"):
        x.numpy()


def test_a_tensor_keeps_its_session(daemon):
    assert (gpud.connect(daemon.address, "cpu:0").arange(2) + 1).tolist() == [1, 2]


def test_upload_compute_and_read_are_one_round_trip(relayed, relay):
    x, w = np.eye(3, dtype=np.float32), np.arange(6, dtype=np.float32).reshape(3, 2)
    y = gpud.softmax(relayed.asarray(x) @ relayed.asarray(w), axis=-1)
    assert_close(y, softmax(x @ w))
    assert relay.take_round_trips() == 1
    assert y[0, 0].item() < y[0, 1].item()
    assert relay.take_round_trips() == 2


def test_a_chain_is_one_launch_unless_fusion_is_off(dev):
    def launches():
        x = dev.asarray([1.0, 2.0])
        before = dev.counter("launches")
        for _ in range(5):
            x = x * 2 + 1
        assert x.tolist() == [63, 95]
        return dev.counter("launches") - before

    assert dev.fusion
    assert launches() == 1
    dev.fusion = False
    assert not dev.fusion
    assert launches() == 10


def test_reads_in_flight_share_a_round_trip_and_keep_their_moment(relayed, relay):
    x = relayed.zeros(2, dtype=gpud.bfloat16)
    tickets = []
    with relay.stalled():
        for _ in range(3):
            x += 1
            tickets.append(x.read_begin())
        assert not tickets[0].poll()
    tickets[1].abandon()
    eventually(tickets[2].poll)
    assert (tickets[2].wait().tolist(), tickets[0].wait().tolist()) == ([3, 3], [1, 1])
    assert relay.take_round_trips() == 1
    with pytest.raises(gpud.InvalidError, match="abandoned"):
        tickets[1].wait()


def test_flush_sends_the_batch(relayed, relay):
    relayed.zeros(1)
    relayed.flush()
    eventually(relay.take_round_trips)


def test_errors_that_leave_the_session_open(dev, daemon):
    with pytest.raises(gpud.OutOfMemoryError):
        dev.zeros(dev.info.max_allocation + 1, dtype=gpud.uint8)
    with pytest.raises(gpud.InvalidError, match="nonsense"):
        dev.counter("nonsense")
    with gpud.connect(daemon.address, "cpu:0") as other:
        for mix in (lambda x: x + dev.zeros(1), lambda x: dev.full(1, x)):
            with pytest.raises(gpud.InvalidError, match="session"):
                mix(other.zeros(1))
    failed = dev.zeros(2)[dev.asarray([2])]
    with pytest.raises(gpud.InvalidError, match="take"):
        dev.sync()
    with pytest.raises(gpud.InvalidError, match="take"):
        eventually(failed.read_begin().poll)
    assert dev.ones(1).item() == 1


def test_errors_of_connecting(daemon):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(gpud.UnavailableError, match="cannot connect"):
            gpud.connect(f"127.0.0.1:{closed.getsockname()[1]}")
    with pytest.raises(gpud.Error, match="abacus"):
        gpud.connect(daemon.address, device="abacus:0")
    with pytest.raises(gpud.InvalidError, match="not an address"):
        gpud.list_devices("127.0.0.1:99999")
    with pytest.raises(gpud.InvalidError, match="timeout"):
        gpud.connect(daemon.address, timeout=float("nan"))


def test_a_server_of_something_else_is_a_protocol_error():
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        attempt = pool.submit(gpud.connect, f"127.0.0.1:{listener.getsockname()[1]}")
        with listener.accept()[0] as client:
            client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            assert isinstance(attempt.exception(), gpud.ProtocolError)


def test_silence_is_a_timeout_and_then_the_state_is_lost(relay):
    with gpud.connect(relay.address, "cpu:0", timeout=1) as dev, relay.stalled():
        with pytest.raises(gpud.TimeoutError, match="1 s"):
            dev.sync()
        with pytest.raises(gpud.StateLostError):
            dev.zeros(1)


def test_threads_share_a_session(dev):
    def count_to_100(start):
        x = dev.full(1000, start)
        for step in range(100):
            x = x + 1
            assert x[step].item() == start + step + 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_to_100, range(0, 4000, 1000)))


def test_a_waiting_thread_holds_up_neither_python_nor_freeing(relayed, relay):
    x = relayed.ones(2)
    garbage = [x + 1, x.read_begin(), relayed.record(lambda: None)]
    relayed.sync()
    relay.take_round_trips()
    with ThreadPoolExecutor() as pool:
        with relay.stalled():
            reading = pool.submit(x.tolist)
            eventually(relay.take_round_trips)
            garbage.clear()
            assert not reading.done()
        assert reading.result() == [1, 1]


def test_the_interpreter_exits_while_daemon_threads_are_in_calls(daemon):
    script = f"""
import threading, time, gpud

class SlowToExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

def work(x):
    while True:
        x.numpy()

x = gpud.connect("{daemon.address}", "cpu:0").zeros(9)
for _ in range(2):
    threading.Thread(target=work, args=[x], daemon=True).start()
time.slow = SlowToExit()
"""
    result = run(sys.executable, "-c", script)
    assert (result.returncode, result.stderr) == (0, "")
