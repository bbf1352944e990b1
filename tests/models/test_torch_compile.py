"""Published models under torch.compile, against eager PyTorch. See scripts/test-models.sh."""

import warnings

import pytest
import torch
from networks import MODELS, TOLERANCES, assert_close

import gpud.torch


@pytest.fixture(scope="module", params=MODELS)
def published(request):
    """Its name, the model, its inputs, and what PyTorch makes of them."""
    torch.manual_seed(0)
    model, inputs = MODELS[request.param]()
    with torch.no_grad():
        return request.param, model, inputs, model(**inputs)[0]


def test_it_runs_whole_at_one_round_trip(published, daemon, device_id):
    name, model, inputs, expected = published
    options = {"server": daemon.address, "device": device_id}
    torch.compiler.reset()
    fast = torch.compile(model, backend="gpud", fullgraph=True, options=options)
    device = gpud.torch.device(options)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("error", gpud.torch.LocalOpsWarning)
        fast(**inputs)
        before = device.counter("round_trips")
        actual = fast(**inputs)[0]
    assert device.counter("round_trips") - before == 1
    assert_close(name, device_id, actual, expected, TOLERANCES[name])
