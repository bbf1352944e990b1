"""Sessions for tests."""

import contextlib
import multiprocessing
from multiprocessing.managers import BaseManager

import numpy as np
import onnxruntime
from relay import Relay

import gpud


class _Relay(Relay):
    def get(self, name):
        return getattr(self, name)


class _Elsewhere(BaseManager):
    pass


_Elsewhere.register("Relay", _Relay)


@contextlib.contextmanager
def relay_to(daemon):
    """In a process of its own, since ONNX Runtime holds the GIL while it makes a session."""
    with _Elsewhere(ctx=multiprocessing.get_context("spawn")) as manager:
        relay = manager.Relay(daemon.address)
        yield relay
        relay.cut()


def quiet_options():
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1  # the daemons need the cores too, and idle threads spin
    return options


def whole_session(model, server, device="cpu:0"):
    """A node that ran locally would agree with ONNX Runtime whatever gpud did, so none may."""
    options = quiet_options()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return gpud.onnx.session(model, options, server, device)


def assert_agrees(session, model, feeds):
    expected = onnxruntime.InferenceSession(model, quiet_options()).run(None, feeds)
    for ours, theirs in zip(session.run(None, feeds), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4, strict=True)
