"""The plugin in a packaged llama.cpp."""

import json

import pytest
import tiny_models
from llama_programs import PROGRAMS, check_same, decode, embed
from offloaded import (
    check_restart_ends_server,
    counters_in,
    fetch,
    running_daemon,
    running_server,
    through,
)
from programs import BACKENDS

import gpud


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    tiny_models.write_llama(folder / "llama")
    tiny_models.write_qwen35(folder / "qwen35")
    return folder


def test_every_device_gives_the_values_of_its_cpu(models, daemon, device_id):
    arguments = (models / "llama", "Hello")
    check_same(embed(*arguments, env=through(daemon, device_id)), embed(*arguments))


@pytest.mark.parametrize(
    "options",
    [
        "--flash-attn off",
        "--flash-attn on --cache-type-k bf16 --cache-type-v bf16",
        "--flash-attn on --cache-type-k q8_0 --cache-type-v q8_0",
        "--gpu-layers 2",
    ],
)
def test_options_that_change_the_graph(models, daemon, options):
    arguments = (models / "llama", "Hello", *options.split())
    check_same(embed(*arguments, env=through(daemon)), embed(*arguments))


@pytest.mark.parametrize("tokens", [2, 100])
def test_a_model_that_writes_in_place(models, daemon, tokens):
    arguments = (models / "qwen35", "x" * (tokens - 1))
    check_same(embed(*arguments, env=through(daemon)), embed(*arguments))


def test_every_memory_limit_gives_the_right_values_or_a_failure(models, tmp_path):
    arguments = (models / "llama", "a long input " * 35, "--flash-attn", "off")
    expected = embed(*arguments)
    outcomes = set()
    for mebibytes in range(1, 21):
        with running_daemon(tmp_path, f"--max-memory={mebibytes}") as daemon:
            result = embed(*arguments, env=through(daemon))
        if result.returncode == 0:
            check_same(result, expected)
            outcomes.add("right")
        else:
            assert "gpud: " in result.stderr
            assert result.values is None
            assert "ending the program" not in result.stderr
            outcomes.add("graph" if "graph_compute" in result.stderr else "buffer")
    assert outcomes == {"buffer", "graph", "right"}


def test_a_token_costs_one_round_trip(models, daemon):
    env = through(daemon, report="counters")
    # The first run fills the daemon's cache of weights.
    _, few, many = (counters_in(decode(models / "llama", n, env=env)) for n in (1, 10, 60))
    assert many["round_trips"] - few["round_trips"] == 50


@pytest.mark.parametrize("flash", [0, 1])
def test_200_tokens_build_few_plans(models, daemon, device_id, flash):
    env = through(daemon, device_id, report="counters")
    counters = counters_in(decode(models / "llama", 200, "--flash-attn", flash, env=env))
    assert 1 <= counters["plans_built"] <= 4


@pytest.mark.parametrize("flash", [0, 1])
@pytest.mark.parametrize("quantization", [None, "Q4_0"])
@pytest.mark.parametrize("api", [backend for backend in BACKENDS if backend != "cpu"])
def test_a_layer_takes_few_launches_for_a_token(tmp_path, daemon, api, quantization, flash):
    env = through(daemon, f"{api}:0", report="counters")
    tokens = 4

    def launches(depth):
        model = tmp_path / f"llama-{depth}"
        tiny_models.write_llama(model, depth, heads=4, quantization=quantization)
        return counters_in(decode(model, tokens, "--flash-attn", flash, env=env))["launches"]

    assert 1 <= (launches(depth=4) - launches(depth=2)) / 2 / tokens <= 15


def test_the_report_has_a_profile_only_if_asked(models, daemon):
    logs = {
        report: decode(models / "llama", 2, env=through(daemon, report=report))
        for report in ("", "counters", "profile", "other")
    }
    assert [report for report, log in logs.items() if counters_in(log)] == ["counters", "profile"]
    assert [report for report, log in logs.items() if "matmul" in log] == ["profile"]
    assert [report for report, log in logs.items() if "GPUD_REPORT" in log] == ["other"]


def test_the_server_refuses_only_the_request_that_is_too_large(models, tmp_path):
    def complete(prompt):
        request = {"prompt": prompt, "n_predict": 8, "temperature": 0, "cache_prompt": False}
        body = json.dumps(request | {"grammar": "root ::= [a-z]{8}"}).encode()
        answer = fetch(server.port, "/completion", body)
        return answer and json.loads(answer)["content"]

    command = [PROGRAMS / "llama-server", "--model", models / "llama", "--device", "GPUD0"]
    command += ["-t", "1", "--fit", "off", "--parallel", "1", "--flash-attn", "off"]
    small, large = "Hello", "x" * 500
    with (
        running_daemon(tmp_path, "--max-memory=32") as daemon,
        running_server(tmp_path, command, through(daemon)) as server,
    ):
        expected = complete(small)
        assert expected, server.log.read_text()
        with gpud.connect(daemon.address, device="cpu:0") as neighbour:
            taken = []
            while neighbour.counter("free_memory") > 768 << 10:
                taken.append(neighbour.zeros(32 << 10))
            assert complete(large) is None
            assert "--max-memory" in server.log.read_text()
            assert complete(small) == expected
            taken.clear()
            neighbour.sync()
            assert complete(large)


def test_the_server_exits_when_its_daemon_has_restarted(models, tmp_path):
    body = json.dumps({"prompt": "Hello", "n_predict": 2, "grammar": "root ::= [a-z]+"}).encode()
    check_restart_ends_server(
        tmp_path,
        [PROGRAMS / "llama-server", "--model", models / "llama", "--device", "GPUD0", "-t", "1"],
        lambda port: fetch(port, "/completion", body),
    )
