"""What work costs, in plans, waits, recordings and launches."""

from itertools import takewhile

import numpy as np
import pytest
from launches import launches_of

import gpud
import reference as ref

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


@pytest.fixture
def gpu(device):
    if device.info.id.startswith("cpu"):
        pytest.skip("the CPU has no launches to save")
    return device


def chain(f, x, scale, out):
    """It is several launches, so that it is worth recording."""
    for _ in range(3):
        x = x * scale - f.max(x, axis=0)
    out[...] = x


def counting(f, start, stop, out):
    out[...] = f.arange(start, stop, dtype="float32")


def taking(f, table, indices, out):
    chain(f, f.take(table, indices, axis=0), 1.0, out)


def resizing(f, x, out):
    if f is ref:
        out[...] = x.repeat(2, -1).repeat(2, -2)
    else:
        out[...] = f.interpolate(x, (8, 8), mode="nearest")


# Each gives a body, and its arguments at a step. A pair is a buffer and a subscript of it.
CHANGES = {
    "scalars": (chain, lambda step: [(0, np.s_[:12]), 0.5 + step / 8, (1, np.s_[:12])]),
    "offsets": (chain, lambda step: [(0, step), 0.5, (1, 40 - step)]),
    "buffers": (chain, lambda step: [(step % 2, np.s_[:12]), 0.5, (2 + step % 2, np.s_[:12])]),
    "extents": (chain, lambda step: [(0, np.s_[: 33 + step]), 0.5, (1, np.s_[: 33 + step])]),
    "arange": (counting, lambda step: [step + 0.5, step + 16.5, (1, 0)]),
    "take": (taking, lambda step: [(0, ...), np.int32([step, -1, 3]), (1, np.s_[:3])]),
    "resize": (resizing, lambda step: [(0, np.s_[step : step + 4, :4]), (1, np.s_[:8, :8])]),
}


class Functions:
    """gpud's, and those of a device."""

    def __init__(self, device):
        self.arange = device.arange

    def __getattr__(self, name):
        return getattr(gpud, name)


@pytest.mark.parametrize(("body", "arguments_at"), CHANGES.values(), ids=CHANGES)
def test_a_replay_with_new_arguments_plans_nothing_and_waits_for_nothing(
    device, body, arguments_at
):
    arrays = [RNG.integers(-3, 4, (64, 16)).astype(np.float32) for _ in range(4)]
    tensors = [device.asarray(array) for array in arrays]

    def arguments(buffers, step):
        return [buffers[a[0]][a[1]] if type(a) is tuple else a for a in arguments_at(step)]

    def counts():
        return np.array([device.counter(n) for n in ("plans_built", "host_waits", "recordings")])

    def counts_of(steps):
        device.sync()  # as a client that reads results does, so that index checks do not pile up
        before = counts()
        for step in steps:
            program(*arguments(tensors, step))
            body(ref, *arguments(arrays, step))
        return (counts() - before).tolist()

    program = device.record(lambda *given: body(Functions(device), *given), *arguments(tensors, 0))
    assert counts_of([0])[0] == 1
    assert counts_of(range(1, 16))[:2] == [0, 0]
    assert counts_of(range(16, 30)) == [0, 0, 0]
    for tensor, array in zip(tensors, arrays, strict=True):
        ref.assert_close(tensor, array)


def test_a_plan_that_repeats_is_recorded_once_and_still_profiled(device):
    x, out = device.ones((12, 16)), device.zeros((12, 16))
    program = device.record(lambda a: chain(gpud, a, 0.5, out), x)
    before = device.counter("recordings")
    for _ in range(5):
        program(x)
    with device.profile() as profile:
        program(x)
    assert device.counter("recordings") == before + 1
    assert {op for one in profile.launches for op in one.ops} >= {"max", "multiply", "subtract"}


def test_a_program_is_recorded_in_its_first_run(gpu):
    x, out = gpu.ones((12, 16)), gpu.zeros((12, 16))
    gpu.fusion = False
    for factor in (2, 3):  # a turn may end anywhere in the first, which compiles the kernels
        program = gpu.record(lambda a, factor=factor: chain(gpud, a * factor, 0.5, out), x)
        before = gpu.counter("recordings")
        program(x)
    assert gpu.counter("recordings") == before + 1


def test_long_launches_let_another_session_come_between_them(own_daemon, device_id):
    def adding(size):
        x = device.zeros(size)

        @device.record
        def program():
            for _ in range(3):
                gpud.apply("add", x, 1, out=x)

        for _ in range(2):
            program()
        return program

    def is_recorded(program):
        with device.profile() as profile:
            program()
        return any(launch.is_recorded for launch in profile.launches)

    with gpud.connect(own_daemon.address, device_id) as device:
        device.fusion = False
        recorded = list(takewhile(is_recorded, (adding(2**power) for power in range(10, 28))))
        with gpud.connect(own_daemon.address, device_id):
            assert is_recorded(recorded[0])
            assert not is_recorded(recorded[-1])


def test_a_row_of_one_constant_is_normalised_in_the_launch_that_makes_it(device):
    assert gpud.softmax(device.ones((4, 8))).tolist() == [[0.125] * 8] * 4
    assert gpud.layer_norm(device.ones((4, 8)), 8).tolist() == [[0] * 8] * 4


def test_a_read_of_queued_work_is_a_host_wait(device):
    before = device.counter("host_waits")
    assert (device.ones(4) + 1).tolist() == [2] * 4
    assert device.counter("host_waits") > before


@pytest.mark.parametrize("interleaved", [False, True])
def test_rope_is_one_launch(gpu, interleaved):
    def body(x, positions, out):
        out[...] = gpud.rotary_embedding(x, positions, interleaved=interleaved)

    x, positions, out = normal(3, 4, 64), np.int32([[5], [6], [7]]), gpu.ones((3, 4, 64))
    assert launches_of(gpu, body, x, positions, out) == 1
    ref.assert_close(out, ref.rotary_embedding(x, positions, interleaved=interleaved), 1e-4)


def test_a_residual_add_with_a_norm_and_its_weight_is_one_launch(gpu):
    def body(stream, update, weight, out):
        stream += update
        out[...] = gpud.rms_norm(stream, 256) * weight

    x, update, weight = normal(2, 256), normal(2, 256), normal(256)
    stream, out = gpu.asarray(x), gpu.ones((2, 256))
    assert launches_of(gpu, body, stream, update, weight, out) == 1
    ref.assert_close(stream, x + update)
    ref.assert_close(out, ref.rms_norm(x + update, 256, weight))


def test_a_cast_into_a_slice_of_a_cache_is_one_launch(device):
    def body(key, slot):
        slot[...] = gpud.astype(key, "float16")

    key, cache = normal(4, 64), device.ones((4, 10, 64), dtype="float16")
    assert launches_of(device, body, key, cache[:, 7]) == 1
    ref.assert_same(cache[:, 7], key.astype(np.float16))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_a_gather_checks_its_indices_in_its_own_launch(gpu, dtype):
    def body(table, tokens, out):
        out[...] = table[tokens] * 2

    table, out = normal(50, 64), gpu.ones((2, 2, 64))
    tokens = np.array([[7, -1], [0, -50]], dtype)
    assert launches_of(gpu, body, table, tokens, out) == 1
    ref.assert_same(out, table[tokens] * 2)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_casts_into_indexed_caches_are_one_launch_each_and_share_a_check(gpu, dtype):
    keys, caches = normal(3, 1, 64), [gpu.ones((10, 64), dtype="float16") for _ in range(3)]

    def body(keys, position):
        for layer, cache in enumerate(caches):
            cache[position] = gpud.astype(keys[layer], "float16")

    assert launches_of(gpu, body, keys, np.array([7], dtype)) == len(caches) + 1
    for key, cache in zip(keys, caches, strict=True):
        ref.assert_same(cache[7:8], key.astype(np.float16))


def test_a_chain_into_a_reduction_is_one_launch(gpu):
    def body(x, y, out):
        out[...] = gpud.sum(gpud.abs(x - y) * 2 + 1, axis=-1)

    x, y, out = normal(8, 100), normal(8, 100), gpu.ones(8)
    assert launches_of(gpu, body, x, y, out) == 1
    ref.assert_close(out, (abs(x - y) * 2 + 1).sum(-1))


@pytest.mark.parametrize("length", [50, 5000])
def test_the_indices_of_topk_come_from_the_same_pass_as_its_values(device, length):
    def only_values(x, values):
        gpud.apply("topk", x, k=4, out=values)

    def both(x, values, indices):
        values[...], indices[...] = gpud.topk(x, 4)

    x, values, indices = normal(2, length), device.ones((2, 4)), device.ones((2, 4), dtype="int32")
    alone = launches_of(device, only_values, x, values)
    assert launches_of(device, both, x, values, indices) <= alone + 1
    ref.assert_same(values, ref.topk(x, 4).values)
    assert indices.tolist() == ref.topk(x, 4).indices.tolist()
