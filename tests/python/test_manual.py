"""docs/operations.md against the library's own tables."""

import re
from pathlib import Path

import pytest

import gpud

MANUAL = Path(__file__).parents[2] / "docs/operations.md"


def documented_ops():
    """Each op in a table, with the names under "Attributes" or after the word "attribute"."""
    ops = {}
    for table in re.findall(r"^\| Ops? \|.*\n(?:\|.*\n)+", MANUAL.read_text(), re.MULTILINE):
        heading, _, *rows = (line.split("|")[1:-1] for line in table.splitlines())
        for row in rows:
            cells = dict(zip(map(str.strip, heading), row, strict=True))
            attributes = re.findall(r"`(\w+)`", cells.get("Attributes", ""))
            attributes += re.findall(r"attribute `(\w+)`", cells.get("Result", ""))
            for op in re.findall(r"`(\w+)`", row[0]):
                ops.setdefault(op, set()).update(attributes)
    return ops


@pytest.mark.skipif(not MANUAL.parent.exists(), reason="a bundle has no docs")
def test_the_manual_lists_every_op_with_its_attributes():
    assert documented_ops() == {op: set(gpud.op_attributes(op)) for op in gpud.op_names()}


def test_an_unknown_op_has_no_attributes_to_list():
    with pytest.raises(gpud.InvalidError, match="unknown op"):
        gpud.op_attributes("plus")
