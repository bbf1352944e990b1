"""Timings and checks of one op."""

import numpy as np
import pytest

import gpud


def test_an_op_is_timed_in_phases_and_its_inputs_are_kept(daemon, device_id):
    values = np.arange(6000, dtype="f4").reshape(2, 3000)
    with gpud.connect(daemon.address, device_id) as dev:
        x = dev.asarray(values)
        found = gpud.measure("multiply", x, 2.0, seconds=0)
        assert (found.launches, found.input_bytes, found.output_bytes) == (1, 24000, 24000)
        for timing in (found.upload, found.device, found.download, found.end_to_end):
            assert timing.rounds == 3
            assert timing.median > 0
        assert gpud.measure("multiply", x, 2.0, seconds=0).compile_seconds == 0
        np.testing.assert_array_equal(x.numpy(), values)


def test_attributes_and_no_transfers(dev):
    found = gpud.measure("sum", dev.ones((4, 8)), axis=1, seconds=0, with_transfers=False)
    assert (found.output_bytes, found.upload.rounds, found.device.rounds) == (16, 0, 3)
    with pytest.raises(gpud.InvalidError, match="0 or more"):
        gpud.measure("sum", dev.ones(1), seconds=float("nan"))


def test_the_devices_clock_runs_only_while_timing_is_on(dev):
    x = dev.ones(1000)
    (x + x).numpy()
    assert dev.counter("device_nanoseconds") == 0
    dev.timing = True
    gpud.measure("add", x, x, seconds=0)
    before = dev.counter("device_nanoseconds")
    (x + x).numpy()
    assert dev.counter("device_nanoseconds") > before > 0


def test_verify(dev):
    dev.verify("softmax", gpud.float16)
    with pytest.raises(gpud.InvalidError, match="bool"):
        dev.verify("subtract", gpud.bool)
