"""What `gpuctl profile` says of a program, for a block of Python."""

import dataclasses
import json
import pickle

import numpy as np
import pytest


def test_a_report_and_a_trace_cover_the_block_alone(dev, tmp_path):
    x = dev.asarray(np.ones((64, 64), "f4"))
    (x + x).numpy()
    with dev.profile() as profile:
        (x @ x).numpy()
        with pytest.raises(RuntimeError, match="block ends"):
            profile.report()
    launches = dev.counter("launches")
    report = " ".join(profile.report().split())
    assert report.startswith("The block took ")
    assert "The costliest op is matmul, with 100% of that" in report
    assert "It made 2 round trips" in report  # the read, and the profile's own
    assert dev.counter("launches") == launches

    profile.save_trace(tmp_path / "trace.json")
    names = {
        event["name"] for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    }
    assert {"matmul", "reading", "at work", "on the link"} <= names
    assert "add" not in names


def test_a_report_outlasts_its_session(dev):
    with dev.profile() as profile:
        (dev.ones(8) + 1).numpy()
    dev.close()
    assert "could not be measured" in " ".join(profile.report().split())


def test_a_profile_can_be_copied_and_kept(dev):
    with dev.profile() as profile:
        (dev.ones(8) + 1).numpy()
    assert pickle.loads(pickle.dumps(profile)) == profile
    assert dataclasses.asdict(profile)["launches"]
