"""gpuctl doctor"""

import json
import os
import re
import socket
import threading
from pathlib import Path

import pytest
from programs import BACKENDS, GPUCTL, PREFIX, in_namespaces, not_on_windows, run


def failed_step(address, **options):
    result = run(GPUCTL, "--server", address, "--timeout=5", "doctor", "--json", **options)
    (server,) = json.loads(result.stdout)["servers"]
    assert (result.returncode, server["reached"]) == (1, False)
    assert server["advice"][0]["command"]
    return server["failed_step"]


def test_a_daemon_that_cannot_be_reached_gets_the_step_that_failed():
    assert failed_step("127.0.0.1:x") == "parse"
    assert failed_step("local", env=os.environ | {"GPUD_DAEMON": "/none"}) == "start"
    assert failed_step("no..name") == "resolve"  # too malformed to be sent to a name server
    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        other.settimeout(30)
        address = f"127.0.0.1:{other.getsockname()[1]}"
        assert failed_step(address) == "connect"
        other.listen()
        threading.Thread(target=lambda: other.accept()[0].sendall(b"220 ready\r\n" * 9)).start()
        assert failed_step(address) == "greet"


def test_each_daemon_is_examined_whatever_becomes_of_the_others(daemon):
    result = run(GPUCTL, "--server=127.0.0.1:x", "--server", daemon.address, "doctor")
    assert result.returncode == 1
    assert "cannot be reached (step 'parse')" in result.stdout
    assert f"{daemon.address}: reached; ready: " in result.stdout


@pytest.mark.skipif("opencl" not in BACKENDS, reason="needs the opencl backend")
def test_missing_and_broken_opencl_drivers(start, tmp_path):
    env = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    text = start("--backends=opencl,cpu", env=env).ctl("doctor").stdout
    assert "\n  $ sudo apt-get install pocl-opencl-icd\n" in text

    library = tmp_path / "it's broken.so"
    library.symlink_to(PREFIX / "lib/mocks/icd_broken.so")
    Path("broken.icd").write_text(str(library))
    ((cause, command),) = start("--backends=opencl,cpu", env=env).advice("opencl")
    assert "symbol_of_a_missing_dependency" in cause
    assert "symbol_of_a_missing_dependency" in run("sh", "-c", command).stdout


def test_a_card_that_cuda_lists_and_vulkan_does_not(start_mock):
    daemon = start_mock("card", "--backends=cuda,vulkan", MOCK_VENDOR="NVIDIA")
    cause, command = daemon.advice("vulkan")[-1]
    assert "does not list card, which is cuda:0" in cause
    assert "`graphics` driver capability and the GLVND and EGL libraries" in cause
    assert "NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics" in command


@pytest.mark.skipif("opencl" not in BACKENDS, reason="needs the opencl backend")
@pytest.mark.parametrize(
    ("vendor", "driver"),
    [("AMD", "radeonsi"), ("Intel", "iris"), ("Arm", "panfrost"), ("Broadcom", "v3d")],
)
def test_a_card_that_mesas_opencl_serves_only_when_told_to(start_mock, vendor, driver):
    daemon = start_mock("card", "--backends=cuda,opencl", MOCK_VENDOR=vendor)
    cause, command = daemon.advice("opencl")[-1]
    assert "does not list card" in cause
    assert f"mesa-opencl-icd && RUSTICL_ENABLE={driver} gpud" in command


@pytest.mark.skipif("opencl" not in BACKENDS, reason="needs the opencl backend")
def test_mesas_opencl_is_installed_and_lists_nothing(start, tmp_path):
    library = tmp_path / "libRusticlOpenCL.so.1"
    # Any that loads from another folder, and has no platform.
    library.symlink_to(re.search(r"/\S*/libm[.-]\S*", Path("/proc/self/maps").read_text())[0])
    Path("rusticl.icd").write_text(str(library))
    env = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    ((cause, command),) = start("--backends=opencl,cpu", env=env).advice("opencl")
    assert "RUSTICL_ENABLE" in cause
    assert command.startswith("RUSTICL_ENABLE=radeonsi,")


def test_a_device_that_is_slower_than_it_should_be(start_mock):
    daemon = start_mock("tunable:right", "--tuning-time=0", OPENBLAS_CORETYPE="Prescott")
    assert daemon.advice("cuda:0")[0][1] == "gpud --tuning-time 600"
    if "avx2" in Path("/proc/cpuinfo").read_text():
        assert "OPENBLAS_CORETYPE=" in daemon.advice("cpu:0")[0][1]


WSL2_KERNEL = "6.6.87.2-microsoft-standard-WSL2"


def on_kernel(release, has_dxg):
    """The start of a command that finds that kernel's release, and a /dev with or without dxg."""
    Path("osrelease").write_text(release + "\n")
    Path("dev/shm").mkdir(parents=True)
    if has_dxg:
        Path("dev/dxg").touch()
    script = """
        for name in null urandom; do touch dev/$name; mount --bind /dev/$name dev/$name; done
        mount --rbind dev /dev; mount --bind osrelease /proc/sys/kernel/osrelease; exec "$@"
    """
    return [*in_namespaces("mount"), "sh", "-ec", script, "sh"]


@pytest.mark.parametrize(
    ("release", "has_dxg", "causes"),
    [
        (WSL2_KERNEL, True, ["untested"]),
        ("4.19.128-microsoft-standard", False, ["untested", "no /dev/dxg"]),
        ("6.12.0-my-own", True, ["untested"]),
        ("4.4.0-19041-Microsoft", False, []),  # WSL1
        ("6.8.0-1021-azure", False, []),
    ],
)
def test_wsl2_is_known_by_its_kernel_or_its_gpu_device(start, release, has_dxg, causes):
    daemon = start("--backends=cpu", wrapper=on_kernel(release, has_dxg))
    for (found, _), cause in zip(daemon.advice("wsl2"), causes, strict=True):
        assert cause in found
    assert bool(daemon.advice("wsl2 network")) == bool(causes)


def test_the_way_into_wsl2_names_the_daemons_port(start):
    daemon = start("--backends=cpu", wrapper=on_kernel(WSL2_KERNEL, True))
    port = daemon.address.rpartition(":")[2]
    listen, mirrored, forwarded = (command for _, command in daemon.advice("wsl2 network"))
    assert listen == f"gpud --listen 0.0.0.0:{port} --share NAME"
    assert f"-LocalPorts {port} " in mirrored
    assert f"listenport={port} connectport={port} " in forwarded


@not_on_windows("daemon of its own")
def test_a_private_daemon_in_wsl2_has_no_port_to_open():
    command = GPUCTL, "--server=local", "doctor"
    env = os.environ | {"GPUD_BACKENDS": "cpu"}
    text = run(*on_kernel(WSL2_KERNEL, True), *command, env=env).stdout
    assert "\nwsl2: " in text
    assert "wsl2 network" not in text


def test_no_linux_driver_is_advised_for_a_card_in_wsl2(start_mock):
    wrapper = on_kernel(WSL2_KERNEL, True)
    daemon = start_mock(
        "card", "--backends=cuda,opencl,vulkan", wrapper=wrapper, MOCK_VENDOR="NVIDIA"
    )
    for backend in ("opencl", "vulkan"):
        cause, command = daemon.advice(backend)[-1]
        assert (cause.endswith("so use cuda:0"), command) == (True, "")


def test_a_missing_cuda_driver_in_wsl2_is_windowss_to_install(start):
    module = PREFIX / "lib/gpud/cuda.so"
    if not module.exists() or "libcuda.so.1 => not found" not in run("ldd", module).stdout:
        pytest.skip("needs the cuda backend, and no driver for it")
    daemon = start("--backends=cuda,cpu", wrapper=on_kernel(WSL2_KERNEL, True))
    ((cause, command),) = daemon.advice("cuda")
    assert "on Windows, and none inside WSL2" in cause
    assert command.startswith("/usr/lib/wsl/lib/nvidia-smi ")
