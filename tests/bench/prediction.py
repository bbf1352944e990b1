"""Usage: python3 tests/bench/prediction.py [DEVICE]

Sets the end-to-end times that `gpuctl compare` predicts beside those it measures, on links that tc
shapes in a network namespace of this script's own. docs/performance.md has the figures.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
from programs import Daemon

TARGET = 0.2
JOBS = {
    "matmul": "128x128x128,256x256x256,512x512x512,1024x1024x1024",
    "multiply": "16384,262144,1048576",
    "sum": "64x1024,1024x1024",
}


def shape_loopback(rate):
    """Ethernet's packets, and a burst of a few, as a real link of that rate has."""
    subprocess.run(["ip", "link", "set", "lo", "up", "mtu", "1500"], check=True)
    bucket = ["tbf", "rate", rate, "burst", "8kb", "latency", "100ms"]
    subprocess.run(["tc", "qdisc", "replace", "dev", "lo", "root", *bucket], check=True)


def errors_on(daemon, device):
    options = "--device", device, "--upload-weights"
    for op, shapes in JOBS.items():
        for result in daemon.json("compare", op, "--shape", shapes, *options)["results"]:
            predicted, measured = result["predicted_seconds"], result["end_to_end_seconds"]
            error = predicted / measured - 1
            times = f"{predicted * 1e3:9.2f} ms{measured * 1e3:9.2f} ms"
            print(f"  {op:9}{result['shape']:16}{times}{error:+8.1%}", flush=True)
            yield abs(error)


def main(device="cpu:0"):
    with tempfile.TemporaryDirectory() as folder:
        for rate in ("100mbit", "1gbit"):
            shape_loopback(rate)
            print(f"{rate}: predicted, measured")
            daemon = Daemon(Path(folder), f"--backends={device.split(':')[0]}", "--tuning-time=0")
            try:
                worst = max(errors_on(daemon, device))
            finally:
                daemon.stop()
            print(f"  at worst {worst:.1%}: {'met' if worst <= TARGET else 'SHORT'}")


if __name__ == "__main__":
    if sys.argv[1:2] != ["--in-namespace"]:
        again = [sys.executable, "-B", __file__, "--in-namespace", *sys.argv[1:]]
        os.environ["PATH"] += ":/usr/sbin"
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *again])
    main(*sys.argv[2:])
