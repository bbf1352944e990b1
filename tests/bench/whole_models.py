"""llama.cpp and whisper.cpp through gpud, beside ggml's own backend on the same hardware."""

import math
import os
import statistics
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import ggml_programs
import shaped_models
import slow_link
from measuring import Row, target_for, tuned_devices
from programs import Daemon

MAIN = "8B Q4_K_M"
NEW_TOKENS = 64
WHISPER_ROUNDS = 3

# A test is its prompt, its new tokens, and the tokens before those.
GENERATING, PROMPT = (0, NEW_TOKENS, 0), (512, 0, 0)

# Each has its targets for CUDA, OpenCL and Vulkan.
USUAL = (1.1, 0.9, 0.8)
LLAMA_TESTS = {
    MAIN: {
        GENERATING: (1.3, 1.1, 1.05),
        PROMPT: (1.5, 1.2, 1.0),
        (0, NEW_TOKENS, 8192): USUAL,
        (512, 0, 8192): USUAL,
        **{(batch, 0, 0): USUAL for batch in (4, 16, 64)},
    },
    "8B Q8_0": dict.fromkeys((GENERATING, PROMPT), USUAL),
    "8B f16": dict.fromkeys((GENERATING, PROMPT), USUAL),
    "1B Q4_K_M": dict.fromkeys((GENERATING, PROMPT), (1.0, 0.8, 0.7)),
    "MoE Q4_K_M": {GENERATING: (0.9, 0.7, 0.7), PROMPT: (0.7, 0.5, 0.5)},
}

# Under Vulkan, NVIDIA's driver lowers the clock while a model loads or kernels compile, and takes
# two seconds of work to raise it. This is more, since a round may be judged at the lower clock.
WARMING_SECONDS = 4

WHISPER_TESTS = {
    "encode": ("encoding", (1.0, 0.9, 0.7)),
    "decode": ("decoding", (1.0, 0.8, 0.8)),
    "batchd": ("five beams", (1.0, 0.8, 0.8)),
}


def used_memory():
    """In MiB, of the first NVIDIA card."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.run(query, capture_output=True, check=True).stdout)


def peak_memory(work):
    """How much more of the card was in use during the work, at most."""
    samples, is_done = [used_memory()], threading.Event()

    def watch():
        while not is_done.wait(0.02):
            samples.append(used_memory())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        is_done.set()
        watcher.join()
    return max(samples) - samples[0]


def name_of(test):
    prompt, _, depth = test
    work = "generating" if prompt == 0 else f"{'prompt' if prompt > 64 else 'batch'} of {prompt}"
    return f"{work}, after {depth:,}" if depth else work


def llama_row(work, device_id, test, ours, baseline, theirs, target):
    rates = [f"{sum(test[:2]) / seconds[test]:,.0f} tokens/s" for seconds in (ours, theirs)]
    work, baseline = f"{work}, {name_of(test)}", f"{baseline}, {rates[1]}"
    return Row(work, device_id, rates[0], baseline, theirs[test] / ours[test], target)


class WholeModels:
    def __init__(self, folder):
        """The folder keeps the models, and the tuning."""
        self.folder = folder
        self.on_vulkan = cache(lambda measure, *work: measure(ggml_programs.local_vulkan(), *work))

    def path_of(self, model):
        return shaped_models.path_of(model, self.folder)

    @contextmanager
    def serving(self, device_id, empty_folder=None):
        """A daemon with that device alone. It is tuned, or else as at its very first start."""
        env = {}
        if empty_folder:
            caches = {"CUDA_CACHE_PATH": empty_folder, "__GL_SHADER_DISK_CACHE_PATH": empty_folder}
            env = caches | {"GPUD_TEST_SKIP_FIRST_START": ""}
        options = f"--backends={device_id.split(':')[0]}", f"--devices={device_id}"
        daemon = Daemon(Path(empty_folder or self.folder), *options, "--weight-cache=0", env=env)
        try:
            if not empty_folder:
                tuned_devices(daemon.address)
            yield ggml_programs.offloaded(daemon, device_id)
        finally:
            daemon.stop()

    def sample_llama(self, backend, model, tests, rounds=1, **options):
        """The last of so many rounds, in one process, of tests that have the same depth."""
        (depth,) = {depth for *_, depth in tests}
        prompts = ",".join(str(prompt) for prompt, *_ in tests)
        depths = ",".join([str(depth)] * rounds)
        choice = "--n-prompt", prompts, "--n-gen", NEW_TOKENS, "--n-depth", depths
        return ggml_programs.llama_samples(backend, self.path_of(model), *choice, **options)

    def time_llama(self, backend, model, tests):
        """A first process compiles the kernels, and shows how many rounds will warm the card."""
        samples = {}
        for depth in sorted({depth for *_, depth in tests}):
            alike = [test for test in tests if test[2] == depth]
            first = self.sample_llama(backend, model, alike).values()
            round_seconds = sum(len(seconds) * statistics.median(seconds) for seconds in first)
            rounds = math.ceil(WARMING_SECONDS / round_seconds) + 1
            samples |= self.sample_llama(backend, model, alike, rounds)
        return ggml_programs.medians_of(samples)

    def time_whisper(self, backend, model):
        path = self.path_of(model)
        rounds = [ggml_programs.whisper_seconds(backend, path) for _ in range(WHISPER_ROUNDS)]
        return {name: statistics.median(one[name] for one in rounds) for name in WHISPER_TESTS}

    def llama(self, device_id):
        with self.serving(device_id) as backend:
            for model, tests in LLAMA_TESTS.items():
                theirs = self.on_vulkan(self.time_llama, model, tuple(tests))
                ours = self.time_llama(backend, model, tests)
                for test, targets in tests.items():
                    target = target_for(device_id, *targets)
                    yield llama_row(model, device_id, test, ours, "ggml Vulkan", theirs, target)

    def whisper(self, device_id):
        with self.serving(device_id) as backend:
            for model in ("Whisper base", "Whisper medium"):
                theirs = self.on_vulkan(self.time_whisper, model)
                ours = self.time_whisper(backend, model)
                for test, (name, targets) in WHISPER_TESTS.items():
                    yield Row(
                        f"{model}, {name}",
                        device_id,
                        f"{1e3 * ours[test]:.3g} ms",
                        f"ggml Vulkan, {1e3 * theirs[test]:.3g} ms",
                        theirs[test] / ours[test],
                        target_for(device_id, *targets),
                    )

    def first_start(self, device_id):
        """With no tuning, and no kernel in any cache. The first session opens at once."""
        tests, repetitions = (GENERATING, PROMPT), 9
        choice = "--n-prompt", 512, "--n-gen", NEW_TOKENS, "--repetitions", repetitions

        def time_session(backend):
            return ggml_programs.llama_samples(backend, self.path_of(MAIN), *choice, "--no-warmup")

        with tempfile.TemporaryDirectory() as empty, self.serving(device_id, empty) as backend:
            first = time_session(backend)
        with self.serving(device_id) as backend:
            tuned = time_session(backend)
        ours, theirs = map(ggml_programs.medians_of, (first, tuned))
        for test in tests:
            yield llama_row("first session", device_id, test, ours, "tuned", theirs, 0.9)
        seconds = sum(first[test][0] for test in tests)
        yield Row(
            "first prompt and tokens, after loading", device_id, "", "", seconds, 20, " s", True
        )

    def footprint(self, device_id):
        """The daemon starts within the measurement, so its driver's own memory counts."""

        def work(backend):
            self.sample_llama(backend, MAIN, (GENERATING, PROMPT))

        def work_offloaded():
            with self.serving(device_id) as backend:
                work(backend)

        self.path_of(MAIN)
        theirs = peak_memory(lambda: work(ggml_programs.local_vulkan()))
        ours = peak_memory(work_offloaded)
        figures = f"{ours:,} MiB", f"ggml Vulkan, {theirs:,} MiB"
        ceiling = round(1.15 + 512 / theirs, 2)
        yield Row(f"{MAIN}, peak memory", device_id, *figures, ours / theirs, ceiling, "×", True)

    def link(self, device_id):
        one_layer, width = self.path_of("8B, one layer"), shaped_models.LLAMA_3_8B.width
        with self.serving(device_id) as backend:
            yield from slow_link.traffic(self.folder, backend.env, one_layer, width)
            yield from slow_link.client_memory(self.folder, backend.env, self.path_of(MAIN))

    def llama_on_cpu(self, device_id):
        model, threads = "1B Q4_K_M", len(os.sched_getaffinity(0))
        theirs = self.sample_llama(ggml_programs.local_cpu(), model, [GENERATING], threads=threads)
        with self.serving(device_id) as backend:
            ours = self.sample_llama(backend, model, [GENERATING], threads=1)
        ours, theirs = map(ggml_programs.medians_of, (ours, theirs))
        yield llama_row(model, device_id, GENERATING, ours, "llama.cpp's CPU", theirs, 3)


GPU_PARTS = {
    "llama": WholeModels.llama,
    "whisper": WholeModels.whisper,
    "first-start": WholeModels.first_start,
    "footprint": WholeModels.footprint,
    "link": WholeModels.link,
}
CPU_PARTS = {"llama": WholeModels.llama_on_cpu, "link": WholeModels.link}
