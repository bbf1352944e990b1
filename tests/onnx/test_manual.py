"""Run as a program, this prints the manual's table of ops."""

from pathlib import Path

import onnxruntime
import pytest

import gpud

PAGE = Path(__file__).parents[2] / "docs/onnx-ops.md"


def table():
    gpud.onnx.add_provider(onnxruntime.SessionOptions())
    device = next(one for one in onnxruntime.get_ep_devices() if one.ep_name == gpud.onnx.PROVIDER)
    by_attributes = {}
    for key, attributes in sorted(device.ep_metadata.items()):
        if key.startswith("op."):
            by_attributes.setdefault(attributes, []).append(key.removeprefix("op."))
    rows = ["| Ops | Attributes |", "| --- | --- |"]
    for attributes, ops in by_attributes.items():
        names = ", ".join(f"`{one}`".replace("|", "/") for one in attributes.split())
        rows.append(f"| {', '.join(ops)} | {names or 'None'} |")
    return "\n".join(rows) + "\n"


@pytest.mark.skipif(not PAGE.exists(), reason="a bundle has no manual")
def test_the_manual_lists_the_providers_ops():
    assert PAGE.read_text().endswith(table())


if __name__ == "__main__":
    print(table(), end="")
