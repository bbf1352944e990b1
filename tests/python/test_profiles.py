"""Profiles, and the counters that the client keeps."""

import re

import numpy as np
import pytest
from programs import eventually

import gpud


def ops_of(profile):
    return [op for launch in profile.launches for op in launch.ops]


def rows_of(profile):
    """The table's milliseconds, launches and text, without its heading."""
    rows = (
        re.fullmatch(r" *(\S+) +\S+% +(\d+)  (.*)", row) for row in str(profile).split("\n")[1:]
    )
    return [(float(row[1]), int(row[2]), row[3]) for row in rows]


def test_a_profile_holds_the_launches_of_its_block_alone(daemon, device_id):
    with gpud.connect(daemon.address, device_id) as dev:
        dev.fusion = False
        x = dev.asarray(np.ones((3, 5), "f4"))
        before = gpud.negative(x)
        launches = dev.counter("launches")
        with dev.profile() as profile:
            y = before + x
            z = y * x
        assert len(profile.launches) == dev.counter("launches") - launches
        assert not gpud.abs(z).numpy().any()

    add, multiply = profile.launches
    assert (add.ops, multiply.ops) == (("add",), ("multiply",))
    assert add.commands < multiply.commands
    assert add.kernel
    assert np.prod(add.shape) == 15
    assert [(t.dtype, np.prod(t.shape)) for t in add.tensors if t.is_output] == [(gpud.float32, 15)]
    assert profile.seconds == add.seconds + multiply.seconds > 0


def test_a_replays_ops_share_its_command(dev):
    dev.fusion = False
    x, out = dev.ones(4), dev.zeros(4)

    def body(a):
        gpud.apply("add", gpud.exp(a), a, out=out)

    program = dev.record(body, x)
    with dev.profile() as profile:
        program(x)
    assert sorted(ops_of(profile)) == ["add", "exp"]
    assert len({command for launch in profile.launches for command in launch.commands}) == 1


def test_the_table_sums_by_kernel_and_ops_and_puts_the_costliest_first(dev):
    dev.fusion = False
    small, large = dev.ones(4), dev.ones(1 << 16)
    with dev.profile() as profile:
        kept = [small + small, gpud.exp(large), small + small, small + small]
    *rows, total = rows_of(profile)
    assert {row[2].split()[-1]: row[1] for row in rows} == {"add": 3, "exp": 1}
    assert rows[0][0] >= rows[1][0]
    assert total == (pytest.approx(profile.seconds * 1e3, abs=1e-3), len(kept), "in all")


def test_a_full_profile_says_what_it_left_out(dev):
    dev.fusion = False
    x = dev.asarray(np.zeros(4, "f4"))
    launches = dev.counter("launches")
    with dev.profile() as profile:
        for _ in range(66_000):
            x += x
    assert 30_000 < len(profile.launches) <= 65_536
    assert len(profile.launches) + profile.omitted_launches == dev.counter("launches") - launches
    assert rows_of(profile)[-2][1:] == (
        profile.omitted_launches,
        "left out, since the profile was full",
    )
    with dev.profile() as empty:
        pass
    assert (empty.launches, empty.omitted_launches, rows_of(empty)) == ([], 0, [(0, 0, "in all")])


def test_profiles_do_not_nest_and_a_failed_block_leaves_nothing_behind(dev):
    x = dev.ones(4)

    def nest():
        with dev.profile():
            gpud.exp(x).numpy()
            with dev.profile():
                pass

    with pytest.raises(gpud.InvalidError, match="already being profiled"):
        nest()
    with dev.profile() as profile:
        gpud.negative(x).numpy()
    assert ops_of(profile) == ["negative"]


def test_the_clients_counters_agree_with_a_relay(relayed, relay):
    values = np.arange(300_000, dtype="f4")
    x = relayed.asarray(values[:100])
    (x + 1).numpy()
    for ticket in [(x * n).read_begin() for n in range(3)]:
        ticket.wait()
    relayed.sync()
    relayed.asarray(values).numpy()
    assert relayed.counter("round_trips") == relay.take_round_trips() == 4

    def agrees():
        relayed.sync()  # a heartbeat may have passed the relay since the last answer
        counted = {"up": relayed.counter("bytes_sent"), "down": relayed.counter("bytes_received")}
        return counted == relay.bytes_passed

    eventually(agrees)
    assert min(relay.bytes_passed.values()) > values.nbytes

    names = "round_trips", "bytes_sent", "bytes_received"
    first = [relayed.counter(name) for name in names]
    with relay.stalled():
        assert [relayed.counter(name) for name in names] == first
