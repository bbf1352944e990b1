"""Small requests beside another session's long work."""

import threading
import time

import numpy as np
from measuring import Row

import gpud

SECONDS = 5


def small_request_times(device, is_over):
    ones, times = np.ones(16, "f4"), []
    while not is_over():
        began = time.perf_counter()
        result = (device.asarray(ones) + device.asarray(ones)).numpy()
        times.append(time.perf_counter() - began)
        assert (result == 2).all()
        time.sleep(0.002)
    return times


def after(seconds):
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


def beside_a_full_queue(busy, other):
    a, c = (busy.ones((4096, 4096), dtype=gpud.float16) for _ in range(2))
    is_over, done = after(SECONDS + 1), []

    def keep_full():
        ahead = None
        while not is_over():
            for _ in range(1000):
                gpud.apply("matmul", a, a, out=c)
            behind, ahead = ahead, c[0, 0].read_begin()
            if behind:
                done.append(behind.wait())
        ahead.wait()

    feeder = threading.Thread(target=keep_full)
    alone = np.percentile(small_request_times(other, after(0.5)), 99)
    feeder.start()
    time.sleep(0.3)
    p99 = np.percentile(small_request_times(other, is_over), 99)
    feeder.join()
    assert c[0, 0].item() == 4096
    baseline = f"alone, {alone * 1e3:.2f} ms"
    measured = f"{len(done)},000 matmuls"
    yield Row(
        "p99 beside f16 matmuls", busy.info.id, measured, baseline, p99 * 1e3, 10, " ms", True
    )


def during_a_long_op(busy, other):
    """The op would take well over a minute, and is cancelled after one."""
    a = busy.ones((12288, 12288), dtype=gpud.float16)
    small_request_times(other, after(0.5))
    ticket = (a @ a)[0, 0].read_begin()
    times = small_request_times(other, after(60))
    assert not ticket.poll()
    began = time.perf_counter()
    busy.cancel()
    busy.sync()
    cancelling = time.perf_counter() - began
    name, count = busy.info.id, f"{len(times)} served"
    yield Row("longest wait in a long op", name, count, "a minute", max(times), 1, " s", True)
    yield Row("cancelling it", name, "", "", cancelling, 1, " s", True)


def measure(address, info):
    if info.kind == "cpu":
        return
    with gpud.connect(address, info.id) as busy, gpud.connect(address, info.id) as other:
        part = during_a_long_op if info.kind == "software" else beside_a_full_queue
        yield from part(busy, other)
