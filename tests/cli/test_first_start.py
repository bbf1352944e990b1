"""What a daemon finds out about a device that is new to it: its speed, and its wrong ops."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from programs import BACKENDS, GPUCTL, NEEDS_GPU, eventually, refusal, run

RECORD = Path("state/verified/cuda-0.json")
ALL_VERIFIED = "every op of cuda:0 has been verified"
SECONDS_TO_VERIFY = 600  # for every op in every dtype, under the sanitizers too


@pytest.fixture(autouse=True)
def as_for_users(monkeypatch):
    monkeypatch.delenv("GPUD_TEST_SKIP_FIRST_START")
    np.save("x.npy", np.ones(3, "f4"))


def run_tanh(daemon):
    return daemon.ctl("run", "tanh", "x.npy", "-d", "cuda:0")


def subjects_of_advice(daemon):
    return {cause.split()[0] for cause, _ in daemon.advice("cuda:0")}


def has_withdrawn_something(daemon):
    return daemon.device("cuda:0")["withdrawn_count"] > 0


def test_a_wrong_op_is_withdrawn_unasked_and_remembered_for_one_driver(start_mock):
    daemon = start_mock("faulty", MOCK_FAULT="tanh")
    daemon.wait_for(ALL_VERIFIED, SECONDS_TO_VERIFY)
    assert "gave wrong results" in refusal(run_tanh(daemon))
    assert subjects_of_advice(daemon) == {"tanh"}
    daemon.stop()

    restarted = start_mock("faulty", MOCK_FAULT="tanh")
    assert subjects_of_advice(restarted) == {"tanh"}  # and nothing is left to check
    restarted.stop()

    upgraded = start_mock("faulty", MOCK_VERSION="2")
    assert "being verified in the background" in upgraded.advice("cuda:0")[0][0]
    assert run_tanh(upgraded).returncode == 0


def test_an_op_that_crashes_the_driver_is_withdrawn_and_the_worker_lives(start_mock):
    daemon = start_mock("faulty", MOCK_FAULT="crash")
    eventually(lambda: has_withdrawn_something(daemon))
    assert "gave wrong results" in refusal(run_tanh(daemon))
    assert daemon.log().count("cuda:0 is ready") == 1


def test_checks_go_on_where_the_last_start_left_them(start_mock):
    daemon = start_mock("faulty", MOCK_FAULT="stall")
    eventually(Path("stalled").exists)
    assert daemon.computes("cuda:0")
    daemon.stop()
    done = json.loads(RECORD.read_text())["checks_done"]
    assert done > 0
    ((cause, _),) = start_mock("faulty", MOCK_FAULT="stall").advice("cuda:0")
    assert int(re.search(r"(\d+) of \d+ checks", cause)[1]) >= done


def test_a_new_worker_is_told_what_could_not_be_saved(start_mock):
    RECORD.parents[1].mkdir()
    RECORD.parent.touch()
    daemon = start_mock("faulty", MOCK_FAULT="tanh")
    eventually(lambda: has_withdrawn_something(daemon))
    run("kill", "-KILL", daemon.wait_for(r"cuda:0 is ready \(worker (\d+)"))
    daemon.wait_for("cuda:0 failed")
    assert "gave wrong results" in refusal(run_tanh(daemon))


def test_a_checker_gives_its_memory_to_a_client(start_mock):
    daemon = start_mock("faulty", MOCK_FAULT="stall")
    checker = eventually(lambda: Path("stalled").exists() and Path("stalled").read_text())
    np.save("large.npy", np.ones(1 << 20, "f4"))
    daemon.ctl("run", "sum", "large.npy", "-d", "cuda:0")
    eventually(lambda: not Path("/proc", checker).exists())
    assert "the checker of" not in daemon.log()  # it is blamed for nothing
    daemon.json("run", "sum", "large.npy", "-d", "cuda:0")


def chosen(daemon):
    return daemon.json("run", "sum", "x.npy")["device"]


def test_auto_passes_over_a_gpu_that_is_slower_than_the_cpu(start_mock):
    assert chosen(start_mock("paced-integrated", MOCK_PACE="1e6")) == "cpu:0"


def test_auto_takes_a_fast_gpu_though_it_is_cold_and_shared_and_keeps_to_it(start_mock):
    daemon = start_mock("paced", MOCK_PACE="1e12")
    assert chosen(daemon) == "cuda:0"
    daemon.stop()
    busy = start_mock("paced", MOCK_PACE="1e6")
    assert chosen(busy) == "cuda:0"
    busy.stop()
    shutil.rmtree("state/speed")
    assert chosen(start_mock("paced", MOCK_PACE="1e6")) == "cpu:0"


def test_a_gpu_that_was_busy_at_its_first_start_is_timed_again_a_day_later(start_mock):
    def chosen_on_the_next_day(pace):
        for record in Path("state/speed").glob("cuda-*.json"):
            fields = json.loads(record.read_text())
            record.write_text(json.dumps(fields | {"unix_time": fields["unix_time"] - 90_000}))
        daemon = start_mock("paced", MOCK_PACE=pace)
        device = chosen(daemon)
        daemon.stop()
        return device

    paces = "1e6", "1e12", "1e6"
    assert [chosen_on_the_next_day(pace) for pace in paces] == ["cpu:0", "cuda:0", "cuda:0"]


@pytest.mark.skipif(not NEEDS_GPU or "cuda" not in BACKENDS, reason="needs an NVIDIA card")
def test_auto_takes_a_real_card_through_cuda():
    result = run(GPUCTL, "--server=local", "run", "sum", "x.npy", "--json")
    assert json.loads(result.stdout)["device"] == "cuda:0"
