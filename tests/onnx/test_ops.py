"""Drawn models give what ONNX Runtime's CPU gives. GPUD_TEST_DRAWS sets how many of each family."""

import os

import drawn
import drawn_arrays
import drawn_layers
import numpy as np
import pytest
from sessions import whole_session

DRAWS = int(os.environ.get("GPUD_TEST_DRAWS", "50"))


@pytest.mark.parametrize(
    "family", drawn_arrays.FAMILIES + drawn_layers.FAMILIES, ids=lambda family: family.__name__
)
def test_drawn_models_agree_with_the_cpu(daemon, family):
    compared = sum(drawn.compare(family, seed, daemon.address) for seed in range(DRAWS))
    assert compared > DRAWS * drawn.RUNS * 2 / 3, "ONNX Runtime refused too many"


def model_of(op, inputs, outputs=1, **attributes):
    """One node, whose shapes are left open. Also gives its feed."""
    draw = drawn.Draw(0, 0, is_for_gpud=True)
    names = [None if values is None else draw.input(values) for values in inputs]
    draw.result(op, *names, outputs=outputs, **attributes)
    model, [feed] = drawn.model_and_feeds([draw])
    return model.SerializeToString(), feed


def ones(*shape, dtype="f4"):
    return np.ones(shape, dtype)


STEPS = [ones(3, 2, 1), ones(1, 1, 1), ones(1, 1, 1), None]

# Broadcasting, or reading only a part, would give each of these some result.
BAD_INPUTS = [
    ("RNN", [*STEPS, np.int32([1])], {"hidden_size": 1}, "sequence_lens must have shape"),
    ("RNN", [*STEPS, np.int32([1, 4])], {"hidden_size": 1}, "index"),
    ("RNN", [*STEPS, np.int32([1, -1])], {"hidden_size": 1}, "index"),
    ("RNN", [*STEPS, None, ones(1, 1, 1)], {"hidden_size": 1}, "initial_h must have shape"),
    ("ReverseSequence", [ones(3, 2), np.int64([1])], {}, "lengths must have shape"),
    ("ReverseSequence", [ones(3, 2), np.int64([1, -1])], {}, "index"),
    ("ScatterND", [ones(4, 3), np.int64([[0], [1]]), ones(3, 2)], {}, "updates must have shape"),
    ("ScatterElements", [ones(3, 3), ones(1, 2, dtype="i8"), ones(2, 1)], {}, "updates must"),
    ("ScatterElements", [ones(0), np.int64([0]), ones(1)], {}, "empty axis"),
    ("Gather", [ones(0), np.int64([0])], {}, "index|empty"),
    ("Gather", [ones(3), np.int64([2**32])], {}, "index"),
    ("GatherND", [ones(3, 2), np.int64([[0]])], {"batch_dims": 1}, "do not suit"),
    ("Unsqueeze", [ones(2), np.int64([0, 0])], {}, "twice"),
    ("Expand", [ones(1), np.int64([-1])], {}, "negative"),
    ("Split", [ones(3), np.int64([1, 1, 1])], {"outputs": 2}, "differ in length"),
    ("Split", [ones(3), np.int64([2, 2**63 - 1])], {"outputs": 2}, "has no"),
    ("Pad", [ones(0), np.int64([1, 1])], {"mode": "reflect"}, "empty axis"),
    ("OneHot", [np.int64([0]), np.int64(-1), ones(2)], {}, "depth"),
    ("Range", [np.int64(0), np.int64(2**40), np.int64(1)], {}, "too long"),
    ("Conv", [ones(1, 1, 4), ones(1, 1, 2)], {"kernel_shape": [3]}, "kernel_shape"),
    ("ConvTranspose", [ones(1, 1, 4), ones(1, 2, 2), ones(1)], {"pads": [0, 1]}, "bias must"),
    ("QuantizeLinear", [ones(2, 1), ones(3)], {}, "scale and zero point must"),
    (
        "MatMulInteger",
        [ones(1, 2, dtype="u1"), ones(2, 1, dtype="u1"), None, np.uint8([1, 2])],
        {},
        "do not suit",
    ),
    (
        "NonMaxSuppression",
        [ones(1, 1, 4), ones(1, 1, 1), np.int64([1]), np.float32([2])],
        {},
        "iou",
    ),
]


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"), BAD_INPUTS, ids=[case[0] for case in BAD_INPUTS]
)
def test_a_bad_input_is_an_error(daemon, op, inputs, attributes, message):
    model, feed = model_of(op, inputs, **attributes)
    session = whole_session(model, daemon.address)
    with pytest.raises(Exception, match=f"gpud: .*({message})"):
        session.run(None, feed)


HALVES = np.full((1, 4), 200, "f2")

# ONNX Runtime's CPU lacks these, or gets them wrong, or no draw would come upon them.
EDGES = [
    ("Range", np.int64([2**60 + 1, 2**60 + 3, 1]), {}, np.int64([2**60 + 1, 2**60 + 2])),
    ("Pad", [ones(2), np.int64([-3, 3])], {}, np.float32([0, 0])),
    ("Mean", [np.float16([6e4]), np.float16([6e4])], {}, np.float16([6e4])),
    ("Gemm", [HALVES, HALVES.T.copy()], {"alpha": 0.25}, np.float16([[4e4]])),
    ("MatMul", [ones(2, 1, 0), ones(0)], {}, np.float32([[0], [0]])),
    ("ReduceMax", [ones(0, dtype="i4")], {}, np.int32([-(2**31)])),
    ("ReduceMean", [np.int32([2**31 - 1, 2**31 - 1])], {}, np.int32([2**31 - 1])),
    ("HardSigmoid", [np.float64([2**-40])], {"alpha": 1.0}, np.float64([0.5 + 2**-40])),
]


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "wanted"), EDGES, ids=[case[0] for case in EDGES]
)
def test_an_edge_gives_what_the_standard_says(daemon, op, inputs, attributes, wanted):
    model, feed = model_of(op, inputs, **attributes)
    [got] = whole_session(model, daemon.address).run(None, feed)
    np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize(
    ("op", "inputs"),
    [("Pow", [np.int64([7]), np.float32([11])]), ("ReduceL2", [np.int32([2**24 + 1])])],
)
def test_integers_that_floats_would_round_stay_local(daemon, op, inputs):
    model, _ = model_of(op, inputs)
    with pytest.raises(Exception, match="fallback to CPU"):
        whole_session(model, daemon.address)
