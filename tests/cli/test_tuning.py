"""The scout and the tuner, on a mock whose kernels are right, wrong at odd sizes, crash or hang."""

import json
import threading
from pathlib import Path

import numpy as np
import pytest
from programs import eventually

RECORD = Path("state/tuning/cuda-0.json")


def listed(daemon):
    return daemon.device("cuda:0")


def tuned(daemon):
    eventually(lambda: not listed(daemon)["is_tuning"])
    return listed(daemon)["kernels"]


def findings():
    return json.loads(RECORD.read_text())["workloads"]["small f32 matmul"]


def multiplies(daemon):
    a = (np.arange(201 * 201).reshape(201, 201) % 7).astype("f4")
    np.save("a.npy", a)
    daemon.json("run", "matmul", "a.npy", "a.npy", "-o", "c.npy", "--device", "cuda:0")
    return np.array_equal(np.load("c.npy"), a @ a)


def test_kernels_that_are_wrong_crash_or_hang_are_passed_over_and_remembered(start_mock):
    driver = "tunable:right,sloppy,crashes,hangs"
    daemon = start_mock(driver, "--hang-timeout=10")
    assert tuned(daemon) == "small f32 matmul: right"
    assert multiplies(daemon)
    rejected = findings()["rejected"]
    assert "wrong result" in rejected.pop("sloppy")
    assert rejected == dict.fromkeys(["crashes", "hangs"], "it crashed or hung")
    daemon.stop()

    restarted = listed(start_mock(driver))
    assert (restarted["is_tuning"], restarted["kernels"]) == (False, "small f32 matmul: right")


def test_requests_do_not_wait_for_tuning(start_mock):
    daemon = start_mock("tunable:hangs")
    assert multiplies(daemon)
    assert listed(daemon)["is_tuning"]


def kernel_of_matmul(device):
    a = (np.arange(201 * 201).reshape(201, 201) % 7).astype("f4")
    x = device.asarray(a)
    with device.profile() as profile:
        assert np.array_equal((x @ x).numpy(), a @ a)
    (kernel,) = {launch.kernel for launch in profile.launches} - {""}
    return kernel


def adds(device):
    return (device.asarray(np.ones(3, "f4")) + 1).numpy().tolist() == [2, 2, 2]


@pytest.fixture
def connect():
    gpud = pytest.importorskip("gpud")
    return lambda daemon: gpud.connect(daemon.address, device="cuda:0")


def test_the_first_session_gets_the_first_sound_kernel_and_keeps_it(start_mock, connect):
    Path("crashes.hold").touch()
    daemon = start_mock("tunable:known,crashes,sloppy,right,quick", MOCK_CUES=".")
    first = connect(daemon)
    eventually(Path("crashes.held").exists)
    assert adds(first)
    assert "keeps the default" not in daemon.log()

    threading.Timer(0.5, Path("crashes.held").unlink).start()
    assert kernel_of_matmul(first) == "right"
    assert tuned(daemon) == "small f32 matmul: quick"
    assert kernel_of_matmul(first) == "right"
    assert kernel_of_matmul(connect(daemon)) == "quick"
    assert findings()["rejected"].keys() == {"crashes", "sloppy"}


def test_a_session_gives_up_on_a_scout_that_hangs(start_mock, connect):
    daemon = start_mock("tunable:known,hangs,right", "--hang-timeout=10")
    first = connect(daemon)
    assert kernel_of_matmul(first) == "default"
    assert "keeps the default kernel for small f32 matmul" in daemon.log()
    daemon.wait_for("small f32 matmul starts with right")
    assert kernel_of_matmul(connect(daemon)) == "right"
    assert kernel_of_matmul(first) == "default"


def test_the_tuner_gives_way_to_a_client_and_drops_the_disturbed_timing(start_mock, connect):
    hold, held = Path("right.hold"), Path("right.held")

    def go_on_to_the_next_launch():
        hold.touch()
        held.unlink()
        eventually(held.exists)

    hold.touch()
    daemon = start_mock("tunable:right", "--log-level=debug", MOCK_CUES=".")
    eventually(held.exists)
    go_on_to_the_next_launch()  # the first that is timed
    assert adds(connect(daemon))
    held.unlink()
    daemon.wait_for("gives way to a client")
    assert findings()["gflops"].keys() == {"default"}
    assert tuned(daemon) == "small f32 matmul: right"


def test_tuning_ends_at_its_time_limit_and_goes_on_at_the_next_start(start_mock):
    daemon = start_mock("tunable:hangs", "--tuning-time=1")
    assert tuned(daemon) == ""
    assert "ran out of time" in daemon.log()
    daemon.stop()
    assert listed(start_mock("tunable:hangs"))["is_tuning"]


def test_a_device_that_is_full_rejects_no_kernel(start_mock):
    daemon = start_mock("tunable:right,full")
    assert tuned(daemon) == ""
    assert "left for the next start" in daemon.log()
    assert not RECORD.exists()


def test_a_time_of_0_tunes_nothing(start_mock):
    assert tuned(start_mock("tunable:right", "--tuning-time=0")) == ""
    assert not RECORD.exists()


@pytest.mark.parametrize("stored", ['{"version": 1, "dev', '{"version": 1, "device": "another"}'])
def test_a_record_that_is_damaged_or_of_another_device_is_made_anew(start_mock, stored):
    RECORD.parent.mkdir(parents=True)
    RECORD.write_text(stored)
    assert tuned(start_mock("tunable:right")) == "small f32 matmul: right"
    assert findings()["chosen"] == "right"


def test_a_state_folder_that_cannot_be_written_still_gets_tuned_kernels(start_mock):
    RECORD.parents[1].mkdir()
    RECORD.parent.touch()
    daemon = start_mock("tunable:right")
    assert tuned(daemon) == "small f32 matmul: right"
    assert "worked out again after a restart" in daemon.log()
