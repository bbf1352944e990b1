"""Fixtures for the suites that use the Python package."""

import pytest
from killing import kill
from programs import BACKENDS, Daemon
from relay import Relay

import gpud


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    backends = ",".join({*BACKENDS, "cpu"})
    shared = Daemon(tmp_path_factory.mktemp("daemon"), f"--backends={backends}")
    yield shared
    shared.stop()


@pytest.fixture
def own_daemon(tmp_path, device_id):
    """For what other sessions would change: earlier tests may have left some in the shared one."""
    started = Daemon(tmp_path, f"--backends={device_id.split(':')[0]}")
    yield started
    started.stop()


@pytest.fixture
def start(tmp_path):
    """Starts a daemon. All have one state folder, as a daemon that restarts does."""
    daemons = []

    def start_one(*arguments, backend="cpu"):
        daemons.append(Daemon(tmp_path, f"--backends={backend}", *arguments))
        return daemons[-1]

    yield start_one
    for daemon in daemons:
        kill(daemon)


@pytest.fixture
def relay(daemon):
    with Relay(daemon.address) as started:
        yield started


@pytest.fixture
def dev(daemon):
    """For what the package does itself. The CPU compiles nothing, so it is the quickest."""
    with gpud.connect(daemon.address, device="cpu:0") as device:
        yield device


@pytest.fixture
def relayed(relay):
    with gpud.connect(relay.address, device="cpu:0") as device:
        relay.take_round_trips()
        yield device


@pytest.fixture(params=BACKENDS)
def device_id(request):
    return f"{request.param}:0"


@pytest.fixture
def device(daemon, device_id):
    with gpud.connect(daemon.address, device_id) as connected:
        yield connected
