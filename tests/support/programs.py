"""Runs the real programs. tests/run.sh sets the GPUD_TEST_ variables."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

PREFIX = Path(os.environ.get("GPUD_TEST_PREFIX", Path(__file__).parents[2] / "build"))
BACKENDS = os.environ.get("GPUD_TEST_BACKENDS", "opencl vulkan cpu").split()
GPUD = PREFIX / "bin/gpud"
GPUCTL = PREFIX / "bin/gpuctl"


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def run(*command, **options):
    return subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, timeout=120, **options
    )


def refusal(result):
    """The one line that a failed command printed."""
    assert result.returncode == 1, result
    (line,) = result.stderr.splitlines()
    return line


class Daemon:
    def __init__(self, folder, *arguments, program=GPUD, env=None):
        self.log_file = folder / "gpud.log"
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [program, "--listen=127.0.0.1:0", f"--state-dir={folder / 'state'}", *arguments],
                stderr=log,
                env=os.environ | (env or {}),
            )
        self.address = self.wait_for(r"listening on (\S+)\n")

    def log(self):
        return self.log_file.read_text()

    def wait_for(self, pattern):
        return eventually(lambda: re.findall(pattern, self.log()))[-1]

    def ctl(self, *arguments, **options):
        return run(GPUCTL, "--server", self.address, *arguments, **options)

    def json(self, *arguments):
        result = self.ctl(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(timeout=30) == 0, self.log()
