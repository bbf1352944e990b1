"""Addresses that stand for several daemons. tests/python/cluster.py has them on a network."""

import json
import socket

import pytest
from programs import GPUCTL, Daemon, refusal, run

KEY, OTHER_KEY = "k" * 40, "o" * 40


@pytest.fixture
def start_apart(tmp_path):
    daemons = []

    def start_one(*arguments, **env):
        (folder := tmp_path / str(len(daemons))).mkdir()
        daemons.append(Daemon(folder, "--backends=cpu", *arguments, env=env))
        return daemons[-1].address

    yield start_one
    for daemon in daemons:
        daemon.stop()


@pytest.fixture
def dead():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def silent():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


def add_on(*addresses, device="auto"):
    servers = [f"--server={address}" for address in addresses]
    return run(GPUCTL, *servers, "run", "arange", 0, 3, 1, f"--device={device}", "--json")


def chosen(*addresses, **options):
    result = add_on(*addresses, **options)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["first_values"] == [0, 1, 2]
    return json.loads(result.stdout)["server"]


def test_a_job_passes_over_the_dead_and_the_silent(start_apart, dead, silent):
    alive = start_apart()
    assert chosen(f"{dead},{silent}, {alive}") == alive
    assert chosen(dead, alive) == alive


def test_a_job_goes_where_its_device_is(start_apart):
    without, having = start_apart("--devices=cpu:1"), start_apart()
    assert chosen(f"{without},{having}", device="cpu:0") == having


def test_a_key_holds_until_the_next_key_or_scheme(start_apart, dead):
    keyed, plain = start_apart("--keys-only", GPUD_KEYS=KEY), start_apart()
    assert chosen(f"gpud://{KEY}@{dead},{keyed}") == keyed
    assert chosen(f"gpud://{OTHER_KEY}@{dead},{KEY}@{keyed}") == keyed
    assert chosen(f"gpud://{KEY}@{dead},gpud://{plain}") == plain
    assert chosen(f"gpud://{KEY}@{dead}", plain) == plain


def test_each_reason_is_given_when_none_will_serve(start_apart, dead):
    keyed = start_apart("--keys-only", GPUD_KEYS=KEY)
    line = refusal(add_on(f"gpud://{OTHER_KEY}@{keyed},{dead}"))
    assert f"[{keyed}] the server at {keyed} does not hold this key" in line
    assert f"[{dead}] cannot connect" in line
    assert OTHER_KEY not in line


def test_a_reason_that_all_share_keeps_its_kind(start_apart):
    result = add_on(start_apart(), start_apart(), device="cuda:7")
    assert json.loads(result.stdout)["error"]["kind"] == "invalid"
    assert refusal(result).count("there is no device cuda:7") == 2


def test_reports_cover_the_living_and_name_the_dead(start_apart, dead):
    alive = [start_apart(), start_apart()]
    server = f"--server={alive[0]},{dead},{alive[1]}"
    for command in ("devices", "status"):
        result = run(GPUCTL, server, command, "--json")
        assert [device["server"] for device in json.loads(result.stdout)["devices"]] == alive
        assert f"passing over {dead}" in result.stderr
    examined = json.loads(run(GPUCTL, server, "doctor", "--json").stdout)["servers"]
    assert [one["reached"] for one in examined] == [True, False, True]
    assert "none of 2 daemons" in refusal(run(GPUCTL, f"--server={dead},{dead}", "devices"))


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("127.0.0.1:1,", "is not an address"),
        ("127.0.0.1:1,local", "'local' cannot be one of several"),
        (",".join(["127.0.0.1:1"] * 65), "at most 64 addresses"),
    ],
)
def test_a_bad_list_is_refused(address, cause):
    assert cause in refusal(add_on(address))
