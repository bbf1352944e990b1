"""Ranking and scanning take a few launches, and one plan serves many lengths.

A software device cuts a vocabulary's sort into slices, so tests/unit/slices_test.cpp counts those.
"""

import numpy as np
import pytest
from launches import launches_of
from programs import Daemon

import gpud
import reference as ref

RNG = np.random.default_rng(0)


def crowded(*shape):
    """With many ties."""
    return RNG.integers(-50, 50, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("shape", "k", "most"),
    [
        ((1, 8), 2, 1),
        ((512, 64), 8, 1),
        ((7, 512), 512, 1),
        ((1, 20000), 40, 2),
        ((1, 8000), 8000, 4),
    ],
)
def test_values_and_indices_are_ranked_in_a_few_launches(device, shape, k, most):
    def body(x, values, indices):
        values[...], indices[...] = gpud.topk(x, k)

    x, values = crowded(*shape), device.ones((shape[0], k))
    indices = device.asarray(np.ones((shape[0], k), np.int64))
    assert launches_of(device, body, x, values, indices) <= most
    ref.assert_same(values, ref.topk(x, k).values)
    assert indices.tolist() == ref.topk(x, k).indices.tolist()


def test_argmax_of_a_vocabulary_is_two_launches(device):
    def body(x, out):
        out[...] = gpud.argmax(x, axis=-1)

    x, out = RNG.normal(size=(1, 128000)).astype(np.float32), device.asarray(np.int64([1]))
    assert launches_of(device, body, x, out) <= 2
    assert out.tolist() == x.argmax(-1).tolist()


@pytest.mark.parametrize(("length", "launches"), [(2048, 1), (128000, 3)])
def test_a_scan_takes_in_the_work_after_it(device, length, launches):
    def body(x, out):
        out[...] = gpud.cumulative_sum(x) * 2

    x, out = crowded(length), device.ones(length)
    assert launches_of(device, body, x, out) == launches
    ref.assert_same(out, x.cumsum() * 2)


def test_a_long_scan_keeps_the_sign_of_zero(device):
    sums = gpud.cumulative_sum(device.asarray(np.full(5000, -0.0, np.float32)))
    assert np.signbit(sums.numpy()).all()


def test_one_plan_ranks_and_scans_many_lengths(device):
    def body(x, best, sums):
        best[...] = gpud.topk(x, 5).values
        sums[...] = gpud.cumulative_sum(x)

    array = RNG.permutation(6000).astype(np.float32) - 3000
    x, best, sums = device.asarray(array), device.ones(5), device.ones(6000)
    program = device.record(body, x, best, sums)
    before = device.counter("plans_built")
    for length in (5900, 5121, 5120, 5119, 4200):
        program(x[:length], best, sums[:length])
        ref.assert_same(best, ref.topk(array[:length], 5).values)
        ref.assert_same(sums[:length], array[:length].cumsum())
    assert device.counter("plans_built") == before + 1


@pytest.mark.parametrize("op", ["topk", "sort", "argmax", "index_copy"])
def test_the_cpu_needs_at_most_twice_its_input_as_scratch(tmp_path, op):
    length = 2**22
    daemon = Daemon(tmp_path, "--backends=cpu")
    try:
        with gpud.connect(daemon.address, "cpu:0") as device:
            x = device.asarray(RNG.standard_normal(length, np.float32))
            places = device.asarray(RNG.permutation(length))
            work = {
                "topk": lambda: gpud.apply("topk", x, k=40),
                "sort": lambda: gpud.sort(x),
                "argmax": lambda: gpud.argmax(x),
                "index_copy": lambda: gpud.index_copy(x, 0, places, x),
            }
            before = device.counter("memory")
            result = work[op]()
            assert device.counter("memory") - before - result.nbytes <= 2 * x.nbytes
    finally:
        daemon.stop()
