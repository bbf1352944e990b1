import warnings

import pytest
import torch
from fixtures import *  # noqa: F403

import gpud.torch

# The daemons need the cores too, and PyTorch's idle threads spin.
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def _whole_on_the_device(daemon, monkeypatch):
    """An op that ran locally would agree with PyTorch whatever gpud did, so that is an error."""
    monkeypatch.setenv("GPUD_SERVER", daemon.address)
    monkeypatch.setenv("GPUD_DEVICE", "cpu:0")
    monkeypatch.setattr(gpud.torch._graph, "_reported", set())
    torch.compiler.reset()
    torch.manual_seed(0)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("error", gpud.torch.LocalOpsWarning)
        yield
