"""ONNX's own cases, with nothing left to ONNX Runtime's CPU."""

import os

import node_cases
import pytest
from programs import NEEDS_GPU

SAMPLE_STEP = 100  # software drivers take long to compile


@pytest.fixture(scope="module")
def cases():
    return list(node_cases.collect())


def test_most_run_and_none_is_wrong(cases, daemon, device_id):
    is_whole = device_id == "cpu:0" or NEEDS_GPU or os.environ.get("GPUD_TEST_FULL")
    step = 1 if is_whole else SAMPLE_STEP
    right, declined, wrong = node_cases.outcomes(cases[::step], daemon.address, device_id)
    print(f"\n{device_id}: {len(right)} right, {len(declined)} declined, {len(wrong)} wrong")
    assert not wrong
    assert len(right) >= 1050 // step
