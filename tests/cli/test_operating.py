"""The configuration file, health, metrics, logs and gpuctl status."""

import http.client
import json
import re
from pathlib import Path

import numpy as np
import pytest
from programs import GPUD, eventually, refusal, run

METRICS = "--metrics=127.0.0.1:0"


def fetch(daemon, path, method="GET"):
    connection = http.client.HTTPConnection(daemon.wait_for(r"metrics on (\S+)\n"), timeout=30)
    connection.request(method, path)
    response = connection.getresponse()
    return response.status, response.read().decode()


def readiness(daemon):
    daemon.json("devices")
    return fetch(daemon, "/readyz")


def metrics(daemon):
    lines = fetch(daemon, "/metrics")[1].splitlines()
    assert all(
        re.fullmatch(r'# (HELP|TYPE) .+|\w+(\{device="[\w:]+"\})? [\d.e+-]+', x) for x in lines
    )
    return {name: float(value) for name, value in (x.split() for x in lines if x[0] != "#")}


def test_version_1_of_the_configuration_and_flags_outrank_it(start):
    Path("etc").mkdir()
    Path("etc/keys").write_text("pi:" + "k" * 32)
    config = """version = 1
        listen = "127.0.0.1:1"  # the fixture's flag wins
        backends = ["cpu"]
        key-file = "keys"
        max_memory = 1
        hang-timeout = 4.5
        allow-kernels = false
    """
    Path("etc/gpud.toml").write_text(config, "utf-8-sig", newline="\r\n")
    daemon = start("--config=etc/gpud.toml")
    assert [d["id"] for d in daemon.json("devices")["devices"]] == ["cpu:0"]
    np.save("x.npy", np.zeros(1 << 18))
    assert "--max-memory" in refusal(daemon.ctl("run", "sum", "x.npy"))
    assert run(GPUD, "key", "list", "--config=etc/gpud.toml").stdout.split()[0] == "pi"


@pytest.mark.parametrize(
    ("config", "told"),
    [
        ("\nmax_memroy = 1", "gpud.toml:2: there is no option 'max-memroy'"),
        ("test-validate = true", "there is no option"),
        ("max-ops = -20", "gpud.toml:1: --max-ops: it takes a whole number"),
        ("max-ops = 3", "not in range"),
        ("drain-time = nan", "a number of seconds"),
        ('insecure = "false"', "takes true or false"),
        ("max-ops = true", "takes a value"),
        ("max-ops = 20\nmax_ops = 30", "set twice"),
        ("[limits]\nmax-ops = 20", "no tables"),
        ("devices = []", "must be"),
        ("listen = 127.0.0.1", "gpud.toml:1: "),
        ("version = 2", "only version = 1"),
    ],
)
def test_a_bad_configuration_is_named(config, told):
    Path("gpud.toml").write_text(config)
    assert told in refusal(run(GPUD, "key", "list", "--config=gpud.toml"))


def test_health_and_metrics(start):
    daemon = start("--backends=cpu", METRICS)
    assert readiness(daemon) == (200, "ready\n")
    assert fetch(daemon, "/healthz?probe") == (200, "alive\n")
    assert fetch(daemon, "/healthz", "HEAD") == (200, "")
    assert (fetch(daemon, "/")[0], fetch(daemon, "/metrics", "POST")[0]) == (404, 405)
    np.save("x.npy", np.zeros(100))
    daemon.json("run", "sum", "x.npy")
    eventually(lambda: metrics(daemon)['gpud_downloaded_bytes_total{device="cpu:0"}'] == 8)
    found = metrics(daemon)
    assert found['gpud_uploaded_bytes_total{device="cpu:0"}'] == 800
    assert found["gpud_ready"] == found['gpud_sessions_opened_total{device="cpu:0"}'] == 1


@pytest.mark.parametrize(
    ("drivers", "required", "told"),
    [
        ("refuses", "gpu", "--require gpu is not met; cuda:0 is failed: the card is too old"),
        ("software", "cuda", "cuda:0 is software"),
        ("card", "gpu,vulkan", "vulkan: gpud was built without this backend"),
    ],
)
def test_a_node_whose_gpu_is_broken_is_not_ready(start_mock, drivers, required, told):
    daemon = start_mock(drivers, METRICS, "--require", required)
    status, reason = readiness(daemon)
    assert status == 503
    assert told in reason
    assert told in daemon.log()
    assert fetch(daemon, "/healthz")[0] == 200


def test_only_the_chosen_devices_are_served(start_mock):
    daemon = start_mock("a b", METRICS, "--devices=cuda:1", "--require=gpu")
    assert readiness(daemon)[0] == 200
    assert [d["id"] for d in daemon.json("devices")["devices"]] == ["cuda:1"]
    np.save("x.npy", np.zeros(1))
    assert "there is no device cpu:0" in refusal(daemon.ctl("run", "sum", "x.npy", "-d", "cpu:0"))


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_logs_escape_what_others_wrote(start_mock, log_format):
    name = 'a "b"\n\x1b[2J\u009b\\'
    daemon = start_mock("card", f"--log-format={log_format}", MOCK_NAME=name)
    daemon.json("devices")
    assert daemon.log().replace("\n", "").isprintable()
    if log_format == "json":
        lines = [json.loads(line) for line in daemon.log().splitlines()]
        assert any(line["message"].endswith(name) and line["level"] == "info" for line in lines)
    else:
        assert r'a "b"\n\u001b[2J\u009b\\' + "\n" in daemon.log()
