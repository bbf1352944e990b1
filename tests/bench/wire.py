"""The wire, beside bare TCP. gpud_bench_wire does the timing."""

import json
import subprocess

from measuring import Row
from programs import PREFIX

GPU_PARTS = ("latency", "bulk", "memory", "idle")
CPU_PARTS = ("latency", "bulk", "links", "keys", "idle")

BULK_BYTES = 2**28
LINKS = {
    "": ("", 0.9),
    "shaped": (" at 1 Gbit/s", 0.97),
    "far": (" at 1 Gbit/s and 30 ms", 0.9),
    "tls": (" with TLS at 1 Gbit/s", 0.95),
}


def microseconds(seconds):
    return f"{seconds * 1e6:,.0f} µs"


def latency_row(device, work, gpud, bare, direct=None):
    bare_text = f"bare round trip, {microseconds(bare)}"
    direct_text = "" if direct is None else f"direct calls, {microseconds(direct)}"
    if work == "small job":
        above = (gpud - bare - (direct or 0)) * 1e6
        baseline = "; ".join(filter(None, (bare_text, direct_text)))
        return Row(
            "upload, add, read", device, microseconds(gpud), baseline, above, 15, " µs more", True
        )
    if work == "small job, far":
        return Row(
            "the same at 30 ms", device, microseconds(gpud), bare_text, gpud / bare, 1.1, "×", True
        )
    if work == "connecting":  # the relay does not delay TCP's own handshake
        return Row(
            "connecting with a key",
            device,
            microseconds(gpud),
            bare_text,
            gpud / bare + 1,
            4,
            "×",
            True,
        )
    if work == "cached weights":
        return Row(
            "1,000 cached weights", device, microseconds(gpud), bare_text, gpud / bare, 2, "×", True
        )
    work = f"1,000 adds, {work}"
    if direct is not None:
        target = 1.05 if work.endswith("replayed") else 1.5
        return Row(work, device, microseconds(gpud), direct_text, gpud / direct, target, "×", True)
    target = 3 if work.endswith("replayed") else 20
    return Row(work, device, microseconds(gpud), bare_text, gpud / bare, target, "×", True)


def rows_of(device, work, **figures):
    direction, _, link = work.partition(", ")
    if work == "memory":
        for side, limit in (("daemon", 64), ("client", 8)):
            growth = figures[side] / 2**20
            yield Row(
                f"{side}'s memory, 4 GiB up", device, "", "before", growth, limit, " MiB more", True
            )
    elif work == "idle":
        yield Row("8 idle clients", device, "", "one core", 100 * figures["gpud"], 1, "%", True)
    elif direction in ("up", "down"):
        (suffix, target), ours, bare = LINKS[link], figures["gpud"], figures["bare"]
        rates = [f"{BULK_BYTES / seconds / 1e9:.3g} GB/s" for seconds in (ours, bare)]
        yield Row(
            f"256 MiB {direction}{suffix}",
            device,
            rates[0],
            f"bare TCP, {rates[1]}",
            bare / ours,
            target,
        )
    else:
        yield latency_row(device, work, **figures)


def measure(device, parts):
    """Each part gets new processes, or one's buffers would hide the next one's use of memory."""
    for part in parts:
        command = [PREFIX / "bin/gpud_bench_wire", device, part]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout
        for line in output.splitlines():
            yield from rows_of(device, **json.loads(line))
