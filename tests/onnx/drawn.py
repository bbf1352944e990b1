"""Small models that are drawn from a seed, and their comparison with ONNX Runtime's CPU."""

import random

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from sessions import quiet_options, whole_session

# The second run has the shapes of the first, so it replays that program. The third has others.
RUNS = 3

# The client computes with no tensor of this many elements.
TOO_MANY_TO_KNOW = 65


class Draw:
    """A model, and one run's inputs. A seed gives the same nodes for every run."""

    def __init__(self, seed, run, is_for_gpud):
        self.is_for_gpud = is_for_gpud  # a family may spell the same thing otherwise for the CPU
        self._seed = seed
        self._choices = random.Random(seed)
        self._extents = random.Random(f"{seed} {run // 2}")
        self.varying = np.random.default_rng([seed, run])
        self.opset = 21
        self.nodes, self.outputs, self.tensors = [], [], {}
        self.tolerance = None  # absolute, where that of the dtype does not do
        self._names = 0

    def between(self, least, most):
        return least + int(self._choices.random() * (most - least + 1))

    def several(self, count, least, most):
        return [self.between(least, most) for _ in range(count)]

    def one_of(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def word_of(self, text):
        return self.one_of(*text.split())

    def flag(self):
        return self.between(0, 1)

    def axis(self, rank):
        return self.between(-rank, rank - 1)

    def axes(self, rank, least=1):
        chosen = self._choices.sample(range(rank), self.between(least, rank))
        return [axis - rank * self.flag() for axis in chosen]

    def extent(self, least=1, most=5):
        """It changes for the last run, so no attribute may depend on it."""
        return self._extents.randint(least, most)

    def shape(self, rank, least=1, most=5):
        return [self.extent(least, most) for _ in range(rank)]

    def name(self):
        self._names += 1
        return f"v{self._names}"

    def tensor(self, shape, dtype="f4", least=-3, most=3):
        """Integers include `most`."""

        def fill(generator):
            if np.dtype(dtype).kind == "f":
                return generator.uniform(least, most, shape).astype(dtype)
            if np.dtype(dtype).kind == "b":
                return generator.integers(0, 2, shape).astype(dtype)
            limits = np.iinfo(dtype)
            bounds = max(least, limits.min), min(most, limits.max)
            return generator.integers(*bounds, shape, dtype, endpoint=True)

        steady = np.random.default_rng([self._seed, self._names, 0])
        return self.given(fill(self.varying if self.between(0, 2) else steady), dtype)

    def given(self, values, dtype="i8"):
        """As a constant, an input, or what the client or the device computes from one."""
        values = np.asarray(values, dtype)
        way = self.one_of("constant", "constant", "input", "input", "client", "device")
        name = self._declare(values, may_be_constant=way in ("constant", "client"))
        if way == "client":  # ONNX Runtime cannot fold what depends on a dynamic shape
            model = self.input(np.zeros(values.shape, "f4"))
            return self.node("Expand", name, self.node("Shape", model))
        if way == "device":
            copies = self.node(
                "Expand", name, self.constant([TOO_MANY_TO_KNOW] + [1] * values.ndim)
            )
            return self.node("Gather", copies, self.constant(1))
        return name

    def constant(self, values, dtype="i8"):
        return self._declare(np.asarray(values, dtype), may_be_constant=True)

    def input(self, values):
        return self._declare(np.asarray(values), may_be_constant=False)

    def _declare(self, values, may_be_constant):
        name = self.name()
        self.tensors[name] = values, may_be_constant
        return name

    def node(self, op, *inputs, outputs=1, **attributes):
        """Inputs and attributes that are None are left out."""
        names = [self.name() for _ in range(outputs)]
        inputs = [name or "" for name in inputs]
        while inputs and not inputs[-1]:
            inputs.pop()
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def result(self, op, *inputs, **attributes):
        names = self.node(op, *inputs, **attributes)
        self.outputs += [names] if isinstance(names, str) else names
        return names

    def graph(self, inputs, body):
        """`inputs` has a dtype and a rank for each. `body` takes their names, and gives outputs."""
        outer, self.nodes = self.nodes, []
        names = [self.name() for _ in inputs]
        outputs = [self.node("Identity", name) for name in body(*names)]
        declared = [_declaration(name, *form) for name, form in zip(names, inputs, strict=True)]
        inner, self.nodes = self.nodes, outer
        return helper.make_graph(inner, self.name(), declared, _untyped(outputs))


def _declaration(name, dtype, rank):
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, [None] * rank)


def _untyped(names):
    return [helper.make_empty_tensor_value_info(name) for name in names]


def _draws(family, seed, is_for_gpud):
    draws = [Draw(seed, run, is_for_gpud) for run in range(RUNS)]
    for draw in draws:
        family(draw)
    return draws


def model_and_feeds(draws):
    first = draws[0]
    constants, inputs = [], []
    for name, (values, may_be_constant) in first.tensors.items():
        if may_be_constant and all(np.array_equal(values, d.tensors[name][0]) for d in draws):
            constants.append(numpy_helper.from_array(values, name))
        else:
            inputs.append(_declaration(name, values.dtype, values.ndim))
    graph = helper.make_graph(first.nodes, "drawn", inputs, _untyped(first.outputs), constants)
    opsets = [helper.make_opsetid("", first.opset)]
    feeds = [{given.name: draw.tensors[given.name][0] for given in inputs} for draw in draws]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def _expected(model, feeds):
    """None for a run that ONNX Runtime refuses."""
    options = quiet_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    results = [None] * len(feeds)
    try:
        local = onnxruntime.InferenceSession(model.SerializeToString(), options)
        for run, feed in enumerate(feeds):
            results[run] = local.run(None, feed)
    except Exception as error:
        if "ONNXRuntimeError" not in str(error):
            raise
    return results


def _assert_close(got, wanted, tolerance):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), (got.shape, wanted.shape)
    if got.dtype.kind != "f" and tolerance is None:
        np.testing.assert_array_equal(got, wanted)
        return
    relative = {2: 4e-3, 4: 1e-4, 8: 1e-6}[got.itemsize] if got.dtype.kind == "f" else 0
    np.testing.assert_allclose(got.astype("f8"), wanted, relative, tolerance or relative)


def compare(family, seed, server):
    """Gives the number of runs that ONNX Runtime had an answer for."""
    draws = _draws(family, seed, is_for_gpud=True)
    model, feeds = model_and_feeds(draws)
    expected = _expected(*model_and_feeds(_draws(family, seed, is_for_gpud=False)))
    answered = [
        (feed, wanted) for feed, wanted in zip(feeds, expected, strict=True) if wanted is not None
    ]
    feed = feeds[0]
    if not feed:  # ONNX Runtime would work it all out while loading
        return 0
    try:
        session = whole_session(model.SerializeToString(), server) if answered else None
        for feed, wanted in answered:
            for pair in zip(session.run(None, feed), wanted, strict=True):
                _assert_close(*pair, draws[0].tolerance)
    except Exception as error:
        shapes = {name: values.shape for name, values in feed.items()}
        text = f"{error}\nseed {seed}, inputs of {shapes}\n{onnx.printer.to_text(model)}"
        raise AssertionError(text) from None
    return len(answered)
