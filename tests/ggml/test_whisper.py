"""The plugin in a packaged whisper.cpp."""

import json

import pytest
import tiny_models
from offloaded import APIS, check_restart_ends_server, counters_in, fetch, through
from programs import PREFIX, run

PROGRAMS = PREFIX / "ggml/bin"
GREEDY = ("--beam-size", "1", "--best-of", "1", "--no-timestamps", "--threads", "1")
ATTENTIONS = ("--flash-attn", "--no-flash-attn")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    tiny_models.write_whisper(folder / "model.bin")
    tiny_models.write_whisper(folder / "deep.bin", depths=(1, 32), tokens=200)
    tiny_models.write_sound(folder / "sound.wav")
    return folder


def transcribe(files, *options, env=None, model="model.bin"):
    """The log, and each token with its probability."""
    result = run(
        *(PROGRAMS / "whisper-cli", "--model", files / model, files / "sound.wav", *GREEDY),
        *("--no-fallback", "--audio-ctx", 256, "--output-json-full", *options),
        env=env,
    )
    assert result.returncode == 0, result.stderr
    segments = json.loads((files / "sound.wav.json").read_text())["transcription"]
    return result.stderr, [token for segment in segments for token in segment["tokens"]]


@pytest.mark.parametrize("attention", ATTENTIONS)
@pytest.mark.parametrize("api", APIS)
def test_it_gives_the_tokens_of_its_cpu(files, daemon, api, attention):
    _, expected = transcribe(files, attention)
    log, actual = transcribe(files, attention, env=through(daemon, f"{api}:0"))
    assert "using GPUD0 backend" in log
    assert len(expected) > 4
    assert [token["id"] for token in actual] == [token["id"] for token in expected]
    assert [token["p"] for token in actual] == pytest.approx([t["p"] for t in expected], rel=0.02)


@pytest.mark.parametrize("api", APIS)
def test_a_model_in_q4_1_travels_as_one_in_q5_0_does(files, daemon, api):
    counters = {}
    for kind in ("q5_0", "q4_1"):
        run(PROGRAMS / "whisper-quantize", files / "model.bin", files / kind, kind, check=True)
        _, expected = transcribe(files, model=kind)
        log, actual = transcribe(files, env=through(daemon, f"{api}:0", "counters"), model=kind)
        assert [token["id"] for token in actual] == [token["id"] for token in expected]
        counters[kind] = counters_in(log)
    for name in ("round_trips", "bytes_received"):
        assert counters["q4_1"][name] <= 1.1 * counters["q5_0"][name]


def count_long_run(files, daemon, device_id, attention):
    """The counters of 200 tokens, with as many layers as the largest model."""
    env = through(daemon, device_id, report="counters")
    log, tokens = transcribe(files, attention, "--audio-ctx", 32, env=env, model="deep.bin")
    assert len(tokens) == 200
    return counters_in(log)


@pytest.fixture(scope="module", params=ATTENTIONS)
def long_run(files, daemon, request):
    return count_long_run(files, daemon, "cpu:0", request.param)


def test_a_token_costs_one_round_trip(long_run):
    loading = 40
    assert 200 <= long_run["round_trips"] <= 200 + loading


def test_a_token_sends_only_the_views_that_move(files, long_run):
    weights = (files / "deep.bin").stat().st_size
    assert long_run["bytes_sent"] < weights + 200 * 32 * 1000


@pytest.mark.parametrize("attention", ATTENTIONS)
@pytest.mark.parametrize("api", APIS)
def test_200_tokens_build_few_plans(files, daemon, api, attention):
    assert 1 <= count_long_run(files, daemon, f"{api}:0", attention)["plans_built"] <= 12


def test_the_server_exits_when_its_daemon_has_restarted(files, tmp_path):
    body = (
        b'--part\r\nContent-Disposition: form-data; name="file"; filename="sound.wav"\r\n\r\n'
        + (files / "sound.wav").read_bytes()
        + b"\r\n--part--\r\n"
    )
    check_restart_ends_server(
        tmp_path,
        [PROGRAMS / "whisper-server", "--model", files / "model.bin", *GREEDY],
        lambda port: fetch(port, "/inference", body, "multipart/form-data; boundary=part"),
    )
