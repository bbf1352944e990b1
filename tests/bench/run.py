"""Runs each benchmark beside its baseline, checks the results, and prints the ratios."""

import argparse
import dataclasses
import json
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
import plot
import sharing
import wire
from programs import Daemon

import gpud
import kernels

PARTS = sorted(
    {*kernels.GPU_PARTS, *kernels.CPU_PARTS, *wire.GPU_PARTS, *wire.CPU_PARTS, "sharing"}
)


def list_nvidia_opencl(folder):
    """A GPU container names it in no file. The daemon finds it anyway, but the baselines do not."""
    if Path("/dev/nvidiactl").exists() and "OCL_ICD_VENDORS" not in os.environ:
        (folder / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
        os.environ["OCL_ICD_VENDORS"] = str(folder)


def tuned_devices(address):
    while any(info.is_tuning for info in gpud.list_devices(address).devices):
        time.sleep(0.1)
    return gpud.list_devices(address).devices


def measure(address, info, parts):
    is_cpu = info.kind == "cpu"
    for name, part in (kernels.CPU_PARTS if is_cpu else kernels.GPU_PARTS).items():
        if name in parts:
            with gpud.connect(address, info.id) as device:
                yield from part(device)
    if chosen := [name for name in (wire.CPU_PARTS if is_cpu else wire.GPU_PARTS) if name in parts]:
        yield from wire.measure(info.id, chosen)
    if "sharing" in parts:
        yield from sharing.measure(address, info)


def show(row):
    sign = "≤" if row.is_ceiling else "≥"
    print(
        f"  {row.work:40}{row.value:8.2f}{row.unit:10}{sign} {row.target:<5}"
        f"{'met' if row.is_met else 'SHORT':7}{row.measured:15}{row.baseline}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", help="ids; by default, all but software devices")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the tuning for later runs")
    parser.add_argument("--json", type=Path, help="where to write the rows")
    parser.add_argument("--plot", type=Path, help="where to draw them; needs Matplotlib")
    options = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        list_nvidia_opencl(Path(scratch))
        backends = {f"--backends={device.split(':')[0]}" for device in options.devices}
        daemon = Daemon(folder, *backends)
        try:
            for info in tuned_devices(daemon.address):
                if info.id in options.devices or (not options.devices and info.kind != "software"):
                    print(f"{info.id}: {info.name}, {info.driver}\n  {info.kernels}".strip())
                    for row in measure(daemon.address, info, options.only):
                        show(row)
                        rows.append(row)
        finally:
            daemon.stop()
    if options.json:
        options.json.write_text(json.dumps([dataclasses.asdict(row) for row in rows], indent=1))
    if options.plot:
        plot.draw(rows, options.plot)


if __name__ == "__main__":
    main()
