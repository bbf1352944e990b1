"""Starting and stopping gpud, and how it finds and numbers devices."""

import json
import socket
from pathlib import Path

import numpy as np
import pytest
from programs import BACKENDS, GPUCTL, GPUD, PREFIX, eventually, refusal, run

needs_opencl = pytest.mark.skipif("opencl" not in BACKENDS, reason="needs the opencl backend")


def names_by_id(daemon):
    devices = daemon.json("devices")["devices"]
    return {d["id"]: d["name"] for d in devices if d["id"] != "cpu:0"}


def reasons(daemon, backend):
    entries = daemon.json("devices")["unavailable"]
    return {Path(e["driver"]).stem: e["reason"] for e in entries if e["backend"] == backend}


def auto_device(daemon):
    np.save("x.npy", np.zeros(0))
    return daemon.json("run", "copy", "x.npy")["device"]


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and ") Z " not in stat.read_text()


def test_every_backend_has_a_ready_device(daemon):
    states = {d["id"]: d["state"] for d in daemon.json("devices")["devices"]}
    table = daemon.ctl("devices").stdout
    for backend in BACKENDS:
        assert states[f"{backend}:0"] == "ready"
        assert f"\n{backend}:0 " in table


def test_several_daemons_are_listed_together(daemon, start):
    other = start("--backends=cpu")
    devices = daemon.json("--server", other.address, "devices")["devices"]
    assert {d["server"] for d in devices} == {daemon.address, other.address}


def test_bad_addresses(daemon):
    assert "Address already in use" in refusal(run(GPUD, "--listen", daemon.address))
    assert "is not an address" in refusal(run(GPUD, "--listen", "127.0.0.1:99999"))
    assert "is not an address" in refusal(run(GPUCTL, "--server", "127.0.0.1:x", "devices"))


def test_http_gets_an_answer_that_people_can_read(daemon):
    host, port = daemon.address.split(":")
    with socket.create_connection((host, int(port)), timeout=30) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\nHost: gpud\r\nAccept: */*\r\nUser-Agent: test\r\n\r\n")
        answer = browser.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 400")
    assert b"speaks the gpud protocol" in answer
    assert daemon.json("devices")["devices"]


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_workers_end_with_the_daemon(start, ending):
    daemon = start("--backends=cpu")
    worker = daemon.wait_for(r"\(worker (\d+)\)")
    getattr(daemon.process, ending)()
    assert daemon.process.wait() == {"terminate": 0, "kill": -9}[ending]
    daemon.process.returncode = 0
    eventually(lambda: not is_running(worker))


def test_gpus_are_numbered_first_and_ids_are_remembered(start_mock):
    first = start_mock("software slow")
    assert names_by_id(first) == {"cuda:0": "slow", "cuda:1": "software"}
    assert auto_device(first) == "cuda:0"
    first.stop()
    second = start_mock("late software")
    assert names_by_id(second) == {"cuda:1": "software", "cuda:2": "late"}
    assert auto_device(second) == "cuda:2"
    assert json.loads(Path("state/devices.json").read_text())["version"] == 1


def test_version_1_of_the_stored_ids(start_mock):
    Path("state").mkdir()
    stored = '{"version": 1, "devices": {"cuda": {"a": 3}}}'
    Path("state/devices.json").write_text(stored, encoding="utf-8-sig")
    assert names_by_id(start_mock("a b")) == {"cuda:0": "b", "cuda:3": "a"}


@pytest.mark.parametrize(
    "stored",
    ["", '{"version": 1, "dev', '{"version": 1, "devices": {"cuda": {"a": 0, "b": 0}}}'],
)
def test_damaged_ids_are_made_afresh(start_mock, stored):
    Path("state").mkdir()
    Path("state/devices.json").write_text(stored)
    daemon = start_mock("a b")
    assert names_by_id(daemon) == {"cuda:0": "a", "cuda:1": "b"}
    assert "afresh" in daemon.log()


def test_a_newer_release_keeps_its_ids(start_mock):
    Path("state").mkdir()
    Path("state/devices.json").write_text('{"version": 2}')
    assert names_by_id(start_mock("a")) == {"cuda:0": "a"}
    assert Path("state/devices.json").read_text() == '{"version": 2}'


def test_a_state_folder_that_cannot_be_written(start_mock):
    Path("state").write_text("a file is in the way")
    daemon = start_mock("a")
    assert names_by_id(daemon) == {"cuda:0": "a"}
    assert "will not be remembered" in daemon.log()


def test_two_cards_of_one_model_and_a_driver_listed_twice(start_mock):
    assert names_by_id(start_mock("twins twins")) == {"cuda:0": "twins", "cuda:1": "twins"}


def test_auto_prefers_the_cpu_to_software_and_broken_devices(start_mock):
    daemon = start_mock("software refuses")
    assert auto_device(daemon) == "cpu:0"
    broken = daemon.json("devices")["devices"][0]
    assert (broken["state"], broken["reason"]) == ("failed", "the card is too old")
    line = refusal(daemon.ctl("run", "copy", "x.npy", "--device", "cuda:0"))
    assert "cuda:0 is unavailable: the card is too old" in line
    assert "built without this backend" in reasons(daemon, "vulkan")[""]


@needs_opencl
def test_no_opencl_driver(start, tmp_path):
    env = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    daemon = start("--backends=opencl,cpu", env=env)
    assert "pocl-opencl-icd" in reasons(daemon, "opencl")[""]
    assert "pocl-opencl-icd" in daemon.ctl("devices").stdout
    assert auto_device(daemon) == "cpu:0"


@needs_opencl
def test_bad_opencl_drivers_harm_no_other(daemon, start, tmp_path):
    for fault in ("crash", "hang", "broken"):
        Path(f"{fault}.icd").write_text(f"{PREFIX}/lib/mocks/icd_{fault}.so\r\n")
    installed = [icd.read_text() for icd in Path("/etc/OpenCL/vendors").glob("*.icd")]
    for number, library in enumerate([*installed, "libnvidia-opencl.so.1"]):
        Path(f"real{number}.icd").write_text(library)
    env = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    troubled = start("--backends=opencl,cpu", "--probe-timeout=10", env=env)

    np.save("x.npy", np.ones(3))
    assert troubled.json("run", "sum", "x.npy", "-d", "cpu:0")["first_values"] == [3]
    assert "timed out" not in troubled.log()
    assert troubled.ctl("--timeout=3", "run", "copy", "x.npy").returncode == 0  # auto waits
    found = reasons(troubled, "opencl")
    assert "signal 11" in found["icd_crash"]
    assert "timed out after 10 s" in found["icd_hang"]
    assert "symbol_of_a_missing_dependency" in found["icd_broken"]
    assert names_by_id(troubled)["opencl:0"] == names_by_id(daemon)["opencl:0"]


@pytest.mark.skipif("vulkan" not in BACKENDS, reason="needs the vulkan backend")
def test_a_vulkan_driver_that_does_not_load(start, tmp_path):
    manifest = {"file_format_version": "1.0.0", "ICD": {"library_path": "/none.so"}}
    Path("icd.json").write_text(json.dumps(manifest))
    daemon = start("--backends=vulkan", env={"VK_DRIVER_FILES": str(tmp_path / "icd.json")})
    assert "`graphics` driver capability and the GLVND and EGL" in reasons(daemon, "vulkan")["icd"]
