"""Usage: GGML_BACKEND_PATH=PLUGIN python3 tests/bench/offloading.py COMMAND...

Runs a ggml program twice against a new daemon, and says what it sent each time.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from programs import Daemon
from relay import Relay


def main(command):
    device = os.environ.get("GPUD_DEVICE", "cpu:0")
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Path(folder), f"--devices={device}")
        try:
            for start in ("first", "second"):
                with Relay(daemon.address, passes_others=True) as relay:
                    env = os.environ | {"GPUD_SERVER": relay.address}
                    subprocess.run(command, env=env, check=True)
                commands = relay.other_bytes.values()
                print(
                    f"{start} start: {len(commands)} round trips, {relay.bytes_uploaded:,} bytes of"
                    f" tensors, {sum(commands):,} of commands; in the median round trip"
                    f" {statistics.median(commands):,.0f}"
                )
        finally:
            daemon.stop()


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
