"""A Debian system with systemd as its init, in namespaces of its own and with no way out."""

import subprocess
from pathlib import Path

from programs import eventually

CHECKOUT = Path(__file__).parents[2]


def call(*command, **options):
    """Gives the output of a command that must succeed, and may take long."""
    result = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, timeout=3600, **options
    )
    assert result.returncode == 0, f"{command}\n{result.stdout[-4000:]}{result.stderr[-4000:]}"
    return result.stdout


class Machine:
    def __init__(self, root):
        options = "--quiet --boot --private-network --register=no --keep-unit --link-journal=no"
        self.nspawn = subprocess.Popen(
            ["systemd-nspawn", *options.split(), "--console=passive", f"--directory={root}"],
            stdout=subprocess.DEVNULL,
        )
        self.init = eventually(self._find_init)
        eventually(lambda: self.succeeds("systemctl is-active multi-user.target"))

    def _find_init(self):
        pid = self.nspawn.pid
        assert self.nspawn.poll() is None
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if subprocess.run(["grep", "-qsx", "systemd", f"/proc/{child}/comm"]).returncode == 0:
                return child
        return None

    def _command(self, script, user):
        inside = ["nsenter", "--all", f"--target={self.init}", "/usr/bin/env", "-i"]
        return [*inside, "/sbin/runuser", "--login", user, "--command", f"set -e\n{script}"]

    def shell(self, script, user="root", **options):
        return call(*self._command(script, user), **options)

    def succeeds(self, script, user="root"):
        command = self._command(script, user)
        return subprocess.run(command, capture_output=True, timeout=120).returncode == 0

    def stop(self):
        self.nspawn.terminate()
        self.nspawn.wait(timeout=120)
