"""Usage: PYTHONPATH=build/python python3 tests/bench/soak.py [SECONDS]

Keeps 256 clients with keys at work on cpu:0, for ten minutes unless told otherwise, and kills
clients and the worker at random. It fails on a wrong result, a hang, or growth in the daemon.
"""

import os
import random
import selectors
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
import numpy as np
from programs import Daemon

import gpud

PROCESSES, THREADS = 16, 16
KEY = "s" * 32
HANG_SECONDS = 60


def say(word):
    os.write(1, f"{word}\n".encode())


def run_session(address, rng):
    with gpud.connect(address, "cpu:0") as dev:
        weight = np.full((32, 32), rng.integers(8), "f4")
        (remote_weight,) = dev.upload_cached([weight])
        total, expected = dev.zeros((512, 32)), np.zeros((512, 32), "f4")
        for _ in range(rng.integers(1, 40)):
            x = rng.integers(-3, 4, (rng.integers(1, 513), 32)).astype("f4")
            total[: len(x)] += dev.asarray(x) @ remote_weight
            expected[: len(x)] += x @ weight
            say("right" if np.array_equal(total.numpy(), expected) else "wrong")
            yield
            time.sleep(rng.random())


def run_clients(address, seed):
    last_seen = [time.monotonic()] * THREADS

    def work(number):
        rng = np.random.default_rng([seed, number])
        while True:
            try:
                for _ in run_session(address, rng):
                    last_seen[number] = time.monotonic()
            except (gpud.StateLostError, gpud.UnavailableError):
                say("lost")
            except gpud.Error as error:
                say(f"unexpected: {error!r}")

    for number in range(THREADS):
        threading.Thread(target=work, args=(number,), daemon=True).start()
    while time.monotonic() - min(last_seen) < HANG_SECONDS:
        time.sleep(1)
    say("hung")


def footprint(pid):
    """Resident MiB, and descriptors."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 2**20, len(os.listdir(f"/proc/{pid}/fd"))


def soak(daemon, seconds):
    rng, counts, samples = random.Random(1), Counter(), []
    reader, writer = os.pipe()
    command = [sys.executable, "-B", __file__, "--clients", f"gpud://{KEY}@{daemon.address}"]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}

    def spawn():
        return subprocess.Popen([*command, str(rng.getrandbits(32))], stdout=writer, env=env)

    clients = [spawn() for _ in range(PROCESSES)]
    selector = selectors.DefaultSelector()
    selector.register(reader, selectors.EVENT_READ)
    start = last_kill = time.monotonic()
    try:
        while (now := time.monotonic()) < start + seconds:
            time.sleep(1)
            while selector.select(0):
                counts.update(os.read(reader, 1 << 20).decode().splitlines())
            worker = int(daemon.wait_for(r"\(worker (\d+)\)"))
            if rng.random() < 0.2:
                victim = clients.pop(rng.randrange(PROCESSES))
                victim.kill()
                victim.wait()
                clients.append(spawn())
                counts["clients killed"] += THREADS
            if now - last_kill > 15:
                samples.append((*footprint(daemon.process.pid), *footprint(worker)))
                # One worker lives through the middle third, so that a slow leak would show.
                if rng.random() < 0.1 and not 1 < 3 * (now - start) / seconds < 2:
                    os.kill(worker, 9)
                    last_kill = now
                    counts["workers killed"] += 1
    finally:
        for client in clients:
            client.kill()
            client.wait()
    return counts, samples


def main(seconds="600"):
    with tempfile.TemporaryDirectory() as folder:
        options = ("--backends=cpu", "--keys-only", "--resume-time=5")
        daemon = Daemon(Path(folder), *options, env={"GPUD_KEYS": KEY})
        try:
            counts, samples = soak(daemon, float(seconds))
        finally:
            daemon.stop()
    print(dict(counts))
    is_sound = counts["right"] > 0 and counts.keys() <= {
        "right",
        "lost",
        "clients killed",
        "workers killed",
    }
    names = ("supervisor's MiB", "supervisor's descriptors", "worker's MiB", "worker's descriptors")
    for name, series in zip(names, zip(*samples, strict=True), strict=True):
        size = len(series) // 5
        fifths = [statistics.median(series[i * size : (i + 1) * size]) for i in range(5)]
        print(f"{name:26}" + "".join(f"{median:8.0f}" for median in fifths))
        is_sound = is_sound and max(fifths) <= 1.25 * fifths[0]
    sys.exit(0 if is_sound else "The soak failed.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--clients"]:
        run_clients(sys.argv[2], int(sys.argv[3]))
    else:
        main(*sys.argv[1:])
