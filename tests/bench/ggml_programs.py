"""Runs llama-bench and whisper-bench, through a daemon or by themselves, and reads the times."""

import json
import os
import re
import statistics
from dataclasses import dataclass

from offloaded import through
from programs import PREFIX, output_of


@dataclass(frozen=True)
class Backend:
    llama_device: str
    env: dict
    whisper_says: str = ""  # as it takes this backend, and not its CPU


def offloaded(daemon, device_id):
    return Backend("GPUD0", through(daemon, device_id), "using GPUD0 backend")


def local_vulkan():
    """The packaged whisper.cpp has no Vulkan backend, and borrows llama.cpp's."""
    env = os.environ | {"LD_PRELOAD": str(PREFIX / "llama/lib/libggml.so.0")}
    return Backend("Vulkan0", env, "using Vulkan0 backend")


def local_cpu():
    return Backend("none", dict(os.environ))


def llama_samples(backend, model, *options, threads=4):
    """The seconds of each repetition in each test's last run, by prompt, new tokens and depth."""
    result = output_of(
        *(PREFIX / "llama/bin/llama-bench", "--model", model, "--device", backend.llama_device),
        *("--flash-attn", 1, "--threads", threads, "--output", "json", *options),
        env=backend.env,
    )
    return {
        (test["n_prompt"], test["n_gen"], test["n_depth"]): [ns / 1e9 for ns in test["samples_ns"]]
        for test in json.loads(result.stdout)
    }


def medians_of(samples):
    return {test: statistics.median(seconds) for test, seconds in samples.items()}


def whisper_seconds(backend, model):
    """The time of one run of "encode", "decode" and "batchd", which is a token of five beams."""
    log = output_of(PREFIX / "ggml/bin/whisper-bench", "-t", 4, "-m", model, env=backend.env).stderr
    if backend.whisper_says not in log:
        raise RuntimeError(f"whisper-bench did not say {backend.whisper_says!r}:\n{log}")
    totals = re.findall(r"(encode|decode|batchd) time = +([0-9.]+) ms / +(\d+) runs", log)
    return {name: float(total) / 1e3 / int(runs) for name, total, runs in totals}
