"""Weights travel once, and again whenever they change."""

import copy
import gc

import numpy
import pytest
import torch
from compiling import assert_agrees, bytes_of, compiled, counting
from programs import Daemon

import gpud.torch

X = torch.linspace(-1, 1, 256)[None]


def network():
    return torch.nn.Sequential(
        torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 256)
    )


def settled(model, **options):
    """Compiled, and run until nothing more is looked at than in any later run."""
    fast = compiled(model, **options)
    for _ in range(3):
        assert_agrees(fast, model, X)
    return fast


def test_a_second_start_sends_under_a_hundredth():
    model, sent = network(), []
    torch.nn.init.normal_(model[0].weight, std=0.1)  # the other half may be cached by another test
    for name in ("cpu:0", "cpu"):  # each name has a session of its own
        with counting(device=name) as counts:
            assert_agrees(compiled(model, device=name), model, X)
        sent.append(counts["bytes_sent"] / bytes_of(model))
    assert sent[0] > 0.45
    assert sent[1] < 0.01


def test_no_way_of_changing_a_weight_leaves_a_stale_result():
    model = network()
    fast, layer = settled(model), model[0]
    changes = [
        lambda: layer.weight.mul_(1.1),
        lambda: layer.weight.data[3].add_(1),
        lambda: setattr(layer.weight, "data", torch.randn(256, 256) / 16),
        lambda: setattr(layer, "weight", torch.nn.Parameter(torch.randn(256, 256) / 16)),
        lambda: layer.load_state_dict(torch.nn.Linear(256, 256).state_dict()),
        lambda: layer.load_state_dict(torch.nn.Linear(256, 256).state_dict(), assign=True),
        lambda: layer.weight.detach().numpy().__imul__(2),
    ]
    for change in changes:
        change()
        with counting() as counts:
            for _ in range(3):
                assert_agrees(fast, model, X)
        assert layer.weight.nbytes < counts["bytes_sent"] < 1.1 * layer.weight.nbytes


def test_weights_that_trade_places():
    model = network()
    fast, first, second = settled(model), model[0].weight, model[2].weight
    first.data, second.data = second.data, first.data
    assert_agrees(fast, model, X)


@pytest.mark.parametrize("origin", ["numpy", "torch"])
def test_memory_that_numpy_shares_is_watched_too(origin):
    model = network()
    if origin == "numpy":
        array = numpy.ones(256, numpy.float32)
        model[2].bias.data = torch.from_numpy(array)
    else:
        array = model[2].bias.detach().numpy()
    fast = settled(model)
    array[7] += 1
    assert_agrees(fast, model, X)


def test_weights_are_hashed_only_where_they_must_be(monkeypatch):
    model = torch.nn.Linear(256, 1 << 14)
    model.weight.detach().numpy()
    with pytest.warns(UserWarning, match="deepcopy"):
        settled(model)
    fast = settled(copy.deepcopy(model))
    monkeypatch.delattr(gpud._native, "digest")
    assert_agrees(fast, model, X)


def test_a_change_is_seen_by_every_graph_and_session():
    model = network()
    versions = [settled(model), settled(model, device="cpu")]
    model[2].bias.data.add_(1)
    for fast in versions:
        assert_agrees(fast, model, X)


def test_modules_that_share_a_graph_keep_their_own_weights():
    models = [network(), network()]
    versions = [settled(model) for model in models]
    with counting() as counts:
        for fast, model in [*zip(versions, models, strict=True)] * 2:
            assert_agrees(fast, model, X)
    assert counts["round_trips"] == 4
    assert counts["bytes_sent"] < bytes_of(models[0]) / 20


def test_state_that_is_replaced_at_each_call_costs_no_more_round_trips():
    class Recurrent(torch.nn.Linear):
        def forward(self, x):
            self.state = (super().forward(x) + self.state).tanh()
            return self.state

    ours, theirs = Recurrent(256, 256), Recurrent(256, 256)
    theirs.load_state_dict(ours.state_dict())
    ours.state, theirs.state = torch.zeros(1, 256), torch.zeros(1, 256)
    fast = compiled(ours)
    for _ in range(5):
        with counting() as counts:
            torch.testing.assert_close(fast(X), theirs(X))
    assert counts["round_trips"] == 1


def test_a_deleted_model_gives_its_memory_back(tmp_path):
    daemon = Daemon(tmp_path, "--backends=cpu", "--max-memory=64")
    try:
        device, kept = gpud.torch.device({"server": daemon.address}), network()
        fast = settled(kept, server=daemon.address)
        before = device.counter("free_memory")
        other = torch.nn.Linear(256, 8192)
        settled(other, server=daemon.address)
        assert device.counter("free_memory") < before - 8e6
        del other
        gc.collect()
        fast(X)
        assert device.counter("free_memory") > before - 1e6
    finally:
        daemon.process.kill()
