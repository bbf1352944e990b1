"""One model over several daemons."""

import re
from contextlib import ExitStack

import numpy as np
import pytest
import tiny_models
from llama_programs import PROGRAMS, decode, embed
from offloaded import fetch, running_daemon, running_server, through
from programs import eventually, run

LIMIT = 8  # MiB
BOTH = "GPUD0,GPUD1"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "llama"
    tiny_models.write_llama(path, depth=24)
    return path


@pytest.fixture
def start(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda *options: stack.enter_context(
            running_daemon(tmp_path_factory.mktemp("daemon"), "--drain-time=0", *options)
        )


def pooled(*daemons, report=""):
    addresses = ",".join(daemon.address for daemon in daemons)
    return through(daemons[0], "all", report) | {"GPUD_SERVER": addresses}


def listed(env):
    """The name, description and free MiB of each."""
    result = run(PROGRAMS / "llama-bench", "--list-devices", env=env)
    return re.findall(r"(GPUD\d+): .*, (\S+ at \S+) \(\d+ MiB, (\d+) MiB free\)", result.stdout)


def test_each_device_has_its_own_name_and_free_memory(start):
    small, large = start("--max-memory=1000"), start("--max-memory=2000")
    devices = listed(through(small, f"cpu:0@{large.address},cpu:0"))
    assert [device[:2] for device in devices] == [
        ("GPUD0", f"cpu:0 at {large.address}"),
        ("GPUD1", f"cpu:0 at {small.address}"),
    ]
    assert 2000 > int(devices[0][2]) > 1000 > int(devices[1][2]) > 500


def test_a_processor_under_three_apis_counts_once(daemon):
    cards = {device["physical_id"] for device in daemon.json("devices")["devices"]}
    assert len(listed(through(daemon, "all"))) == max(len(cards - {"cpu"}), 1)


def test_a_model_too_large_for_either_daemon_runs_across_both(model, daemon, start):
    first, second = start(f"--max-memory={LIMIT}"), start(f"--max-memory={LIMIT}")
    arguments = model, "Hello", "--ctx-size", 256, "--batch-size", 32
    assert embed(*arguments, env=through(first)).returncode != 0
    split = embed(*arguments, env=pooled(first, second), devices=BOTH, logits=True)
    assert split.returncode == 0, split.stderr
    whole = embed(*arguments, env=through(daemon), logits=True)
    np.testing.assert_array_equal(split.values, whole.values)


@pytest.mark.parametrize("flash", [0, 1])
def test_a_token_costs_one_round_trip_to_each_and_no_mask_comes_back(model, start, flash):
    env = pooled(start(), start(), report="counters")

    def counts(tokens):
        options = "--flash-attn", flash, "--n-depth", 512
        log = decode(model, tokens, *options, env=env, devices=BOTH.replace(",", "/"))
        names = "round_trips", "bytes_received"
        return np.array([re.findall(rf"gpud: {name} (\d+)", log) for name in names], int)

    _, few, many = map(counts, (1, 10, 60))  # the first fills the caches of weights
    round_trips, received = (many - few) / 50
    assert round_trips.tolist() == [1, 1]
    assert received[0] < 2 * 4 * tiny_models.WIDTH


@pytest.mark.parametrize("lost", [0, 1])
def test_losing_one_ends_the_program_and_names_it(model, start, tmp_path, lost):
    daemons = [start("--resume-time=600") for _ in range(2)]
    command = [PROGRAMS / "llama-server", "--model", model, "--device", BOTH, "--ctx-size", "256"]
    request = b'{"prompt": [1, 70, 71], "n_predict": 2, "grammar": "root ::= [a-z]+"}'
    with running_server(tmp_path, command, pooled(*daemons)) as server:
        assert fetch(server.port, "/completion", request), server.log.read_text()
        daemons[lost].stop()
        assert fetch(server.port, "/completion", request) is None
        assert server.wait(timeout=60) == 1
    assert f"gpud: cpu:0@{daemons[lost].address}: " in server.log.read_text()
    eventually(lambda: daemons[1 - lost].json("status")["sessions"] == [])  # its memory is free
