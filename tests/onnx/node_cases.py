"""ONNX's own cases of single nodes, which come with its package."""

import warnings
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx.backend.test.case.node import collect_testcases
from sessions import quiet_options, whole_session

# Their results are drawn by NumPy's generator.
RANDOM = ("test_bernoulli", "test_training_dropout")


@dataclass
class Case:
    name: str
    model: bytes
    feeds: dict
    expected: list
    rtol: float
    atol: float

    def difference_in(self, session):
        """Empty if there is none."""
        for actual, expected in zip(session.run(None, self.feeds), self.expected, strict=True):
            if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
                return f"{actual.dtype}{actual.shape} for {expected.dtype}{expected.shape}"
            if expected.dtype.kind == "f":
                rtol = max(self.rtol, 2 * np.finfo(expected.dtype).eps)
                is_same = np.isclose(actual, expected, rtol, max(self.atol, 1e-6), equal_nan=True)
            else:
                is_same = actual == expected
            if not is_same.all():
                return f"{actual[~is_same][:4]} for {expected[~is_same][:4]}"
        return ""


def _array(value):
    if isinstance(value, onnx.TensorProto):
        value = onnx.numpy_helper.to_array(value)
    is_numeric = isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf"
    return np.asarray(value) if is_numeric else None


def _passes_on_the_cpu(case):
    try:
        return not case.difference_in(onnxruntime.InferenceSession(case.model, quiet_options()))
    except Exception:  # ONNX Runtime's errors have no base of their own
        return False


def collect():
    """Those with numeric tensors that ONNX Runtime's own CPU passes."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        found = collect_testcases(None)
    for test in found:
        inputs, expected = ([_array(value) for value in values] for values in test.data_sets[0])
        if test.name.startswith(RANDOM) or any(array is None for array in inputs + expected):
            continue
        feeds = {one.name: x for one, x in zip(test.model.graph.input, inputs, strict=False)}
        model = test.model.SerializeToString()
        case = Case(test.name, model, feeds, expected, test.rtol, test.atol)
        if _passes_on_the_cpu(case):
            yield case


def outcomes(cases, server, device):
    """The names of the cases that ran and of those declined, and what went wrong in the others."""
    right, declined, wrong = [], [], {}
    for case in cases:
        try:
            problem = case.difference_in(whole_session(case.model, server, device))
        except Exception as error:
            if "fallback to CPU EP has been explicitly disabled" in str(error):
                declined.append(case.name)
                continue
            problem = str(error)
        if problem:
            wrong[case.name] = problem
        else:
            right.append(case.name)
    return right, declined, wrong
