"""Compiles for gpud, and counts what a call costs."""

from contextlib import contextmanager

import torch

import gpud.torch

CLIENT_COUNTERS = ("round_trips", "bytes_sent", "bytes_received")


def compiled(model, dynamic=None, **options):
    """As one graph, or the parts between graphs would run in eager PyTorch unnoticed."""
    return torch.compile(model, backend="gpud", fullgraph=True, dynamic=dynamic, options=options)


@contextmanager
def counting(**options):
    """Gives a dict, which is filled when the block ends."""
    device, counts = gpud.torch.device(options), {}
    before = {name: device.counter(name) for name in CLIENT_COUNTERS}
    yield counts
    counts |= {name: device.counter(name) - value for name, value in before.items()}


def assert_agrees(fast, model, *inputs, tolerance=1e-5):
    actual, expected = fast(*inputs), model(*inputs)
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def bytes_of(model):
    return sum(each.nbytes for each in model.parameters())
