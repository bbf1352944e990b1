"""Runs each benchmark beside its baseline, checks the results, and prints the ratios."""

import argparse
import dataclasses
import json
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "support"))
sys.path.insert(0, str(Path(__file__).parents[1] / "ggml"))
sys.path.insert(0, str(Path(__file__).parents[1] / "onnx"))
import plot
import sharing
import single_ops
import whole_models
import wire
from measuring import tuned_devices
from programs import Daemon

import gpud

MODULES = single_ops, wire, whole_models
PARTS = sorted({"sharing", *(part for one in MODULES for part in (*one.GPU_PARTS, *one.CPU_PARTS))})


def list_nvidia_opencl(folder):
    """A GPU container names it in no file. The daemon finds it anyway, but the baselines do not."""
    if Path("/dev/nvidiactl").exists() and "OCL_ICD_VENDORS" not in os.environ:
        (folder / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
        os.environ["OCL_ICD_VENDORS"] = str(folder)


def choose(devices, ids):
    if not ids:
        return [info for info in devices if info.kind != "software"]
    by_id = {info.id: info for info in devices}
    if missing := [one for one in ids if one not in by_id]:
        sys.exit(f"the daemon has no {', '.join(missing)}; it has {', '.join(by_id) or 'none'}")
    return [by_id[one] for one in ids]


def measure(address, info, parts):
    is_cpu = info.kind == "cpu"
    for name, part in (single_ops.CPU_PARTS if is_cpu else single_ops.GPU_PARTS).items():
        if name in parts:
            with gpud.connect(address, info.id) as device:
                yield from part(device)
    if chosen := [name for name in (wire.CPU_PARTS if is_cpu else wire.GPU_PARTS) if name in parts]:
        yield from wire.measure(info.id, chosen)
    if "sharing" in parts:
        yield from sharing.measure(address, info)


def measure_models(models, info, parts):
    for name, part in (
        whole_models.CPU_PARTS if info.kind == "cpu" else whole_models.GPU_PARTS
    ).items():
        if name in parts:
            yield from part(models, info.id)


def show(row):
    sign = "≤" if row.is_ceiling else "≥"
    print(
        f"  {row.device:10}{row.work:44}{row.value:8.2f}{row.unit:10}{sign} {row.target:<5}"
        f"{'met' if row.is_met else 'SHORT':7}{row.measured:18}{row.baseline}",
        flush=True,
    )
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", help="ids; by default, all but software devices")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the tuning and the models")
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
            chosen = choose(tuned_devices(daemon.address), options.devices)
            for info in chosen:
                print(f"{info.id}: {info.name}, {info.driver}\n  {info.kernels}".strip())
                rows += map(show, measure(daemon.address, info, options.only))
        finally:
            daemon.stop()
        # These start daemons of their own.
        models = whole_models.WholeModels(folder)
        for info in chosen:
            rows += map(show, measure_models(models, info, options.only))
    if options.json:
        options.json.write_text(json.dumps([dataclasses.asdict(row) for row in rows], indent=1))
    if options.plot:
        plot.draw(rows, options.plot)


if __name__ == "__main__":
    main()
