import time

import numpy as np
import pytest
from programs import Daemon

import gpud
from reference import assert_close, assert_same, gelu

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def test_a_program_takes_new_tensors_extents_and_numbers(relayed, relay):
    w = normal(4, 3)
    weights = relayed.asarray(w)

    def layer(x, scale, out):
        out[...] = gpud.gelu(x @ weights + w[0]) * scale

    example = relayed.zeros((2, 3))
    program = relayed.record(layer, normal(2, 4), 1.0, example)
    for rows, scale in ((2, 0.5), (7, -2.0), (1, 3)):
        x, out = normal(rows, 4), relayed.zeros((rows, 3))
        program(x, scale, out)
        assert_close(out, gelu(x @ w + w[0]) * scale)
        assert relay.take_round_trips() == 1
    assert not example.numpy().any()


def test_subscripts_follow_the_arguments(dev):
    def shuffle(x, rows, out):
        out[:, 0] = 7
        out[:, 1:] = x[-1, None, :0:-1]
        out[rows] += x[rows]

    program = dev.record(shuffle, dev.zeros((2, 3)), [0], dev.zeros((2, 3)))
    x, out = normal(5, 4), dev.zeros((6, 4))
    program(x, [3, 1], out)
    expected = np.tile(np.r_[np.float32(7), x[-1, :0:-1]], (6, 1))
    expected[[3, 1]] += x[[3, 1]]
    assert_same(out, expected)


def test_a_program_updates_what_it_captured(dev):
    state = dev.zeros(2, dtype=gpud.float64)

    def step(amount):
        state[0] += amount
        state[1] = amount

    program = dev.record(step, 0.0)
    for amount in (0.5, 0.1):
        program(amount)
    assert state.tolist() == [0.5 + 0.1, 0.1]


def fails(x):
    raise KeyError("mine")


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x + 1, gpud.InvalidError, "cannot return a value"),
        (lambda x: x.numpy(), gpud.InvalidError, "record"),
        (lambda x: x.device.record(fails, x), gpud.InvalidError, "already being recorded"),
        (fails, KeyError, "mine"),
    ],
)
def test_a_failed_recording_leaves_the_session_as_it_was(dev, function, error, message):
    x = dev.zeros(2)
    with pytest.raises(error, match=message):
        dev.record(function, x)
    x[:] = 3
    assert x.tolist() == [3, 3]


def test_arguments_that_do_not_fit_are_errors(dev):
    def add(x, out):
        out += x

    program = dev.record(add, dev.zeros(2), dev.zeros(2))
    out = dev.zeros(2)
    with pytest.raises(gpud.InvalidError, match="argument"):
        program(out)
    program(dev.zeros(3), out)
    with pytest.raises(gpud.InvalidError, match="add"):
        out.numpy()


def test_replays_between_idle_spells_hold_no_more_memory(dev):
    x, y = dev.ones((1024, 1024)), dev.zeros((1024, 1024))

    def body():
        y[...] = gpud.softmax(x)

    program = dev.record(body)
    held = []
    for _ in range(3):
        for _ in range(4):
            program()
        held.append(dev.counter("memory"))
        dev.ones(1 << 19).numpy()
        dev.sync()
        time.sleep(2.2)  # the pool gives that tensor's memory back
    assert held[2] <= held[1]


def test_a_reservation_runs_nothing_and_refuses_what_does_not_fit_the_ops(dev):
    y = dev.zeros(2)

    def body(x, scale):
        y[...] = y + x * scale

    program = dev.record(body, dev.ones(2), 1.0)
    program.reserve(dev.ones(2), 2.0)
    with pytest.raises(gpud.InvalidError):
        program.reserve(dev.ones(3), 2.0)
    program(dev.ones(2), 3.0)
    assert y.numpy().tolist() == [3, 3]


@pytest.fixture
def cramped(tmp_path):
    """Gives sessions whose one owner has 128 MiB."""
    daemon = Daemon(tmp_path, "--backends=cpu", "--max-memory=128")
    yield lambda: gpud.connect(daemon.address, "cpu:0")
    daemon.stop()


def test_a_layer_is_replayed_at_many_lengths_in_the_memory_of_one(cramped):
    with cramped() as dev:
        x, bias = dev.zeros((1088, 4096)), dev.ones(4096)

        def layer(rows):
            rows[...] = rows[::-1] + bias  # it needs a temporary as large as the rows

        program = dev.record(layer, x)
        for length in range(1088, 1088 - 32, -1):
            for _ in range(3):
                program(x[:length])
        assert x[0, 0].item() == 96


def test_a_refused_replay_leaves_later_ones_their_plan(cramped):
    def body(x, out):
        out[...] = gpud.max(gpud.cumulative_sum(x, axis=1))

    with cramped() as dev:
        x, out = gpud.broadcast_to(dev.ones(()), (1 << 20, 64)), dev.zeros(())
        program = dev.record(body, x[:20000], out)
        with pytest.raises(gpud.OutOfMemoryError):
            program.reserve(x, out)
        before = dev.counter("plans_built")
        for rows in range(20000, 20040):
            program(x[:rows], out)
        assert out.item() == 64
        assert dev.counter("plans_built") == before + 1


def test_a_small_reservation_does_not_hold_a_large_plans_memory(cramped):
    def body(x, out):
        out[...] = gpud.max(gpud.cumulative_sum(x, axis=1))

    with cramped() as dev:
        x, out = gpud.broadcast_to(dev.ones(()), (1 << 17, 64)), dev.zeros(())
        program = dev.record(body, x, out)
        free = dev.counter("free_memory")
        program(x, out)
        program.reserve(x[: 1 << 14], out)
        assert free - dev.counter("free_memory") < 16 << 20


def test_a_program_with_too_many_tables_is_refused(cramped):
    def body(x, out):
        for side in range(1 << 20, (1 << 20) - 6, -1):
            out += gpud.sum(gpud.apply("upsample_bilinear2d", x, size=(1, side)))

    with cramped() as dev:
        arguments = dev.ones((1, 1, 1, 2)), dev.zeros(())
        with pytest.raises(gpud.OutOfMemoryError, match="64 MiB of tables"):
            dev.record(body, *arguments).reserve(*arguments)


def test_a_reservation_holds_its_memory_until_the_program_goes(cramped):
    def body(x, out):
        out[...] = gpud.max(gpud.cumulative_sum(gpud.cumulative_sum(x, axis=0), axis=1))

    def ones(dev, mebibytes):
        return gpud.broadcast_to(dev.ones(()), (mebibytes * 256, 1024))

    def has_room(dev, mebibytes):
        try:
            return dev.zeros(mebibytes << 18)[0].item() == 0
        except gpud.OutOfMemoryError:
            return False

    with cramped() as dev, cramped() as other:
        out = dev.zeros(())
        program = dev.record(body, ones(dev, 1), out)
        program.reserve(ones(dev, 16), out)
        assert not has_room(other, 100)
        with pytest.raises(gpud.OutOfMemoryError):
            program.reserve(ones(dev, 200), out)
        assert out.item() == 0
        dev.sync()
        assert not has_room(other, 100)

        taken = []
        with pytest.raises(gpud.OutOfMemoryError):  # noqa: PT012
            for _ in range(128):
                taken.append(other.zeros(1 << 18))
                other.sync()
        program(ones(dev, 16), out)
        assert out.item() == 16 << 18

        del taken, program
        dev.sync()
        assert has_room(other, 120)


@pytest.mark.parametrize("error", [gpud.InvalidError, gpud.CancelledError])
@pytest.mark.parametrize("is_captured", [False, True])
def test_a_replay_that_fails_spoils_only_the_row_that_it_writes(dev, error, is_captured):
    cache = dev.ones((6, 4))

    def store(x, rows):
        (cache if is_captured else rows)[3] = gpud.sum(x, axis=(0, 1))

    program = dev.record(store, dev.ones((1, 1, 4)), cache)
    dev.sync()
    if error is gpud.InvalidError:
        program(dev.ones((1, 1, 5)), cache)
    else:
        program(gpud.broadcast_to(dev.ones(4), (1 << 18, 1 << 18, 4)), cache)
        dev.cancel()
    for others in (cache[:3], cache[4:]):
        assert others.numpy().all()
    for spoiled in (cache[3], cache[3, 1], cache[2:4] + 1):
        with pytest.raises(error):
            spoiled.numpy()
    program(dev.ones((2, 1, 4)), cache)
    assert cache[:, 0].tolist() == [1, 1, 1, 2, 1, 1]


def test_a_wrong_shape_amid_a_batch_spoils_only_what_is_computed_from_it(dev):
    def add(x, y, out):
        out[...] = x + y

    program = dev.record(add, dev.ones(2), dev.ones(2), dev.zeros(2))
    rows = dev.ones((3, 2))
    before = rows * 2
    program(rows[0], dev.ones(3), rows[1])
    apart, after = rows[::2] * 3, rows * 4
    derived = gpud.sum(after[0])
    after[0] = rows[1] = 5
    assert (before.tolist(), apart.tolist()) == ([[2, 2]] * 3, [[3, 3]] * 2)
    assert (rows[:, 0].tolist(), after[0].tolist()) == ([1, 5, 1], [5, 5])
    for spoiled in (derived, after[2]):
        with pytest.raises(gpud.InvalidError, match="add"):
            spoiled.numpy()
