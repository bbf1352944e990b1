"""Sessions for tests."""

import onnxruntime

import gpud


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
