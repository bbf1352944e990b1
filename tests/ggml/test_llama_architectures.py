"""Each kind of model gives the right values, at one round trip and a few KB for a token."""

import os

import pytest
import tiny_models
from llama_programs import PROGRAMS, check_same, decode, embed
from offloaded import counters_in, through
from programs import BACKENDS, NEEDS_GPU

# Software drivers take long to compile a model's kernels.
APIS = BACKENDS if NEEDS_GPU or os.environ.get("GPUD_TEST_FULL") else ["cpu"]


@pytest.fixture(scope="module", params=["llama3", "qwen3vl", "qwen35"])
def model(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / request.param
    getattr(tiny_models, f"write_{request.param}")(path)
    return path


@pytest.mark.parametrize("api", APIS)
def test_it_gives_the_values_of_its_cpu(model, daemon, api):
    arguments = model, "A few words"
    check_same(embed(*arguments, env=through(daemon, f"{api}:0")), embed(*arguments))


def test_no_weight_or_op_stays_on_the_client(model, daemon):
    program = PROGRAMS / "llama-debug", "--model", model, "--prompt", "Hello", "--fit", "off"
    result = daemon.ctl("exec", "--device", "cpu:0", "--", *program)
    assert result.returncode == 0, result.stderr
    remarks = [line for line in result.stderr.splitlines() if line.startswith("gpuctl: ")]
    assert remarks == []


def test_a_token_costs_one_round_trip_and_few_bytes(model, daemon):
    env = through(daemon, report="counters")
    # The first run fills the daemon's cache of weights.
    _, few, many = (counters_in(decode(model, n, "--flash-attn", 1, env=env)) for n in (1, 10, 60))
    assert many["round_trips"] - few["round_trips"] == 50
    for direction in ("bytes_sent", "bytes_received"):
        assert many[direction] - few[direction] < 50 * 4096
