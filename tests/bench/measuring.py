"""Timing beside a baseline, and the rows that come of it."""

import math
import statistics
import time
from dataclasses import dataclass

import gpud

ROUNDS = 5
ROUND_SECONDS = 0.1


@dataclass
class Row:
    work: str
    device: str
    measured: str  # gpud's own figure, with its unit
    baseline: str  # what it is beside, with that one's figure
    value: float
    target: float
    unit: str = "×"
    is_ceiling: bool = False  # the value should be at most the target

    @property
    def is_met(self):
        return self.value <= self.target if self.is_ceiling else self.value >= self.target


def tuned_devices(address):
    while any(info.is_tuning for info in gpud.list_devices(address).devices):
        time.sleep(0.1)
    return gpud.list_devices(address).devices


def target_for(device_id, cuda, opencl, vulkan):
    return {"cuda": cuda, "opencl": opencl, "vulkan": vulkan}[device_id.split(":")[0]]


@dataclass
class Contender:
    start: object  # starts the work once
    wait: object = lambda: None  # until all that was started is done

    def seconds(self, repeats):
        began = time.perf_counter()
        for _ in range(repeats):
            self.start()
        self.wait()
        return (time.perf_counter() - began) / repeats


def race(*contenders, rest=0.0):
    """The median seconds of each. They take turns, so that all meet the same clock speeds.

    `rest` is for one's threads to stop spinning before the next one's start.
    """
    repeats = []
    for contender in contenders:
        contender.seconds(1)
        repeats.append(math.ceil(ROUND_SECONDS / contender.seconds(2)))
    times = [[] for _ in contenders]
    for _ in range(ROUNDS):
        for contender, count, taken in zip(contenders, repeats, times, strict=True):
            time.sleep(rest)
            taken.append(contender.seconds(count))
    return [statistics.median(taken) for taken in times]
