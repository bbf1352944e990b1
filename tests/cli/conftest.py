import shutil

import pytest
from programs import BACKENDS, GPUD, PREFIX, WINDOWS, Daemon, windows_home


@pytest.fixture
def start(tmp_path):
    """Starts daemons that share one state folder."""
    daemons = []

    def start_one(*arguments, **options):
        daemons.append(Daemon(tmp_path, *arguments, **options))
        return daemons[-1]

    yield start_one
    for daemon in daemons:
        daemon.stop()


@pytest.fixture
def start_mock(start, tmp_path):
    """Starts a daemon whose cuda module is mocks/backend.cpp."""
    program = tmp_path / "bin/gpud"
    program.parent.mkdir()
    shutil.copy(GPUD, program)
    (tmp_path / "lib/gpud").mkdir(parents=True)
    for library in (PREFIX / "lib").glob("*.so*"):
        (tmp_path / "lib" / library.name).symlink_to(library)
    (tmp_path / "lib/gpud/cpu.so").symlink_to(PREFIX / "lib/gpud/cpu.so")
    (tmp_path / "lib/gpud/cuda.so").symlink_to(PREFIX / "lib/mocks/backend.so")

    def start_one(drivers, *arguments, wrapper=(), **env):
        if not drivers.startswith(("faulty", "paced")):
            arguments = (*arguments, "--test-skip-self-test")
        if drivers.startswith("tunable"):
            # On a busy machine, threads that wait for each other would drown the mock's delays.
            env["OPENBLAS_NUM_THREADS"] = "1"
        return start(
            *arguments, program=program, env={"MOCK_DRIVERS": drivers} | env, wrapper=wrapper
        )

    return start_one


@pytest.fixture
def start_shimmed(start):
    """Starts a daemon whose OpenCL drivers are behind mocks/opencl_shim.cpp."""
    if "opencl" not in BACKENDS:
        pytest.skip("needs the opencl backend")

    def start_one(behaviour, *arguments):
        env = {"LD_PRELOAD": str(PREFIX / "lib/mocks/opencl_shim.so"), "MOCK_OPENCL": behaviour}
        return start("--backends=opencl,cpu", "--tuning-time=0", *arguments, env=env)

    return start_one


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    shared = Daemon(tmp_path_factory.mktemp("daemon"), "--backends=" + ",".join(BACKENDS))
    yield shared
    shared.stop()


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "xdg"))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Lists the temporary files that gpuctl has made since."""
    if WINDOWS:
        folder = windows_home() / "Temp"
    else:
        folder = tmp_path
        monkeypatch.setenv("TMPDIR", str(folder))
    before = set(folder.iterdir())
    return lambda: set(folder.glob("gpuctl-*")) - before
