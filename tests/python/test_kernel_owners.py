"""Who may send kernels, and whom a bad one hurts."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest
from programs import BACKENDS, GPUCTL, NEEDS_GPU, Daemon, eventually, run

import gpud

SOURCES = Path(__file__).parent / "kernels"
MULTIPLY = Path(__file__).parents[2] / "examples/kernels/multiply"
ENDINGS = {"opencl": ".cl", "vulkan": ".comp"}
KEYS = {name: name[0] * 32 for name in ("rogue", "neighbour", "guest")}
TIME_LIMIT = 5


class Owners:
    """A daemon whose keys for `rogue` and `neighbour` may send kernels."""

    def __init__(self, folder, backends):
        self.key_file = folder / "keys"
        self.grant("rogue", "neighbour")
        self.daemon = Daemon(
            folder,
            f"--backends={','.join(backends)}",
            f"--key-file={self.key_file}",
            f"--hang-timeout={TIME_LIMIT}",
            "--tuning-time=0",
        )
        devices = gpud.list_devices(self.daemon.address).devices
        self.software = [one.id for one in devices if one.kind == "software"]

    def grant(self, *names):
        entries = (f"{name}:{key}" + ":kernels" * (name in names) for name, key in KEYS.items())
        draft = self.key_file.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_text("\n".join(entries))
        draft.replace(self.key_file)

    def address_of(self, name):
        return f"gpud://{KEYS[name]}@{self.daemon.address}"

    def connect(self, name, device, kernels=True):
        return gpud.connect(self.address_of(name), device, kernels=kernels)


@pytest.fixture(scope="module")
def owners(tmp_path_factory):
    backends = [backend for backend in BACKENDS if backend in ENDINGS]
    if NEEDS_GPU or not backends:
        pytest.skip("only for PoCL and lavapipe: a bad kernel can hold up a real GPU")
    started = Owners(tmp_path_factory.mktemp("owners"), backends)
    try:
        if not started.software:
            pytest.skip("needs PoCL or lavapipe")
        yield started
    finally:
        started.daemon.stop()


def multiply_on(dev):
    return dev.kernel(MULTIPLY.with_suffix(ENDINGS[dev.info.id.split(":")[0]]))


class Bystanders:
    """On one device: another owner with kernels and without, and the rogue's own plain session."""

    def __init__(self, owners, device):
        sessions = [owners.connect(name, device, False) for name in ("guest", "rogue")]
        sessions.append(owners.connect("neighbour", device))
        self.multiply = multiply_on(sessions[-1])
        self.tensors = [dev.asarray(np.arange(64, dtype=np.float32)) for dev in sessions]
        self.check()

    def check(self):
        *plain, own = self.tensors
        squares = own.device.zeros(64)
        self.multiply(squares, own, own, grid=64)
        for result in (squares, *(x * x for x in plain)):
            np.testing.assert_array_equal(result.numpy(), np.arange(64) ** 2)


@pytest.fixture(scope="module")
def bystanders(owners):
    return [Bystanders(owners, device) for device in owners.software]


def misbehave(owners, device, name):
    """Gives the error that ends the session, and the seconds until then."""
    dev, second = owners.connect("rogue", device), owners.connect("rogue", device)
    if device.startswith("opencl"):
        kernel, grid = dev.kernel(SOURCES / "rogues.cl", name), 1
    else:
        kernel, grid = dev.kernel(SOURCES / f"{name}.comp"), (65535, 65535)
    x = dev.asarray(np.zeros(2, np.int32))
    start = time.monotonic()
    kernel(x, grid=grid)
    with pytest.raises(gpud.StateLostError) as lost:
        x.numpy()
    seconds = time.monotonic() - start
    with pytest.raises(gpud.StateLostError):
        second.sync()
    return str(lost.value), seconds


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("stray", r"its worker .*(SEGV|Segmentation).*begun kernel for .*key rogue"),
        ("endless", rf"did not end within {TIME_LIMIT} s \(gpud --hang-timeout\)"),
    ],
)
def test_a_bad_kernel_costs_only_its_owners_sessions(owners, bystanders, name, cause):
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(misbehave, owners, device, name) for device in owners.software]
        while wait(runs, timeout=0.3).not_done:
            for others in bystanders:
                others.check()
    for ended in runs:
        message, seconds = ended.result()
        assert re.search(cause, message), message
        assert seconds < TIME_LIMIT + 10
    for others in bystanders:
        others.check()
    assert all(one["restarts"] == 0 for one in owners.daemon.json("status")["devices"])
    for device in owners.software:
        with owners.connect("rogue", device) as dev:
            x = dev.asarray([3.0] * 64)
            multiply_on(dev)(x, x, x, grid=64)
            assert x.numpy().tolist() == [9] * 64


def test_no_right_no_kernel(owners):
    for address in (owners.address_of("guest"), owners.daemon.address):
        with pytest.raises(gpud.DeniedError, match="gpud key add --kernels"):
            gpud.connect(address, owners.software[0], kernels=True)
    with pytest.raises(gpud.DeniedError, match="does not hold this key"):
        gpud.connect(f"gpud://{'x' * 32}@{owners.daemon.address}", kernels=True)
    assert "kernels of key guest" not in owners.daemon.log()


def test_status_shows_each_owner_its_own_sessions(owners, bystanders):
    def seen_by(name):
        result = run(GPUCTL, "--server", owners.address_of(name), "status", "--json")
        return [one["key"] for one in json.loads(result.stdout)["sessions"]]

    eventually(lambda: seen_by("neighbour") == ["neighbour"] * len(bystanders))
    assert set(seen_by("guest")) == {"guest"}


def test_a_key_that_loses_the_right_loses_those_sessions(owners):
    dev = owners.connect("rogue", owners.software[0])
    owners.grant("neighbour")
    try:
        with pytest.raises(gpud.DeniedError, match="may no longer send kernels"):
            eventually(dev.sync, 10)
    finally:
        owners.grant("rogue", "neighbour")
