"""Ranking, scatters and depthwise convolutions on the CPU, beside NumPy and ONNX Runtime."""

import os

import everyday_layers
import numpy
import workloads
from measuring import Contender, Row, race

import gpud

LENGTHS = 128_000, 2**22
REST_SECONDS = 0.1  # ONNX Runtime's threads spin for about 55 ms after their turn, and hold a core


def compare(device, work, baseline, ours, theirs):
    def verify(result):
        numpy.testing.assert_allclose(result.numpy(), theirs(), rtol=1e-4, atol=1e-4)

    contender = workloads.contender(ours, verify, device)
    seconds = race(contender, Contender(theirs), rest=REST_SECONDS)
    contender.verify()
    figures = (
        f"{name}{time * 1e6:,.0f} µs"
        for name, time in zip(("", f"{baseline}, "), seconds, strict=True)
    )
    return Row(work, device.info.id, *figures, seconds[0] / seconds[1], 2, is_ceiling=True)


def beside_numpy(device, length):
    random = numpy.random.default_rng(1)
    values, indices = random.standard_normal(length, "f4"), random.permutation(length)
    target = values.copy()
    x, places, out = map(device.asarray, (values, indices, target))

    def top_in_numpy():
        return -numpy.sort(-numpy.partition(values, -40)[-40:])

    def scatter_in_numpy():
        target[indices] = values
        return target

    for name, ours, theirs in (
        ("top 40", lambda: gpud.apply("topk", x, k=40), top_in_numpy),
        ("sort", lambda: gpud.sort(x), lambda: numpy.sort(values)),
        ("argmax", lambda: gpud.argmax(x), values.argmax),
        ("scatter", lambda: gpud.apply("index_copy", out, places, x, out=out), scatter_in_numpy),
    ):
        yield compare(device, f"{name} of {length:,}", f"NumPy {numpy.__version__}", ours, theirs)


def beside_onnx_runtime(device, channels, window, stride, side):
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    random = numpy.random.default_rng(1)
    shapes = (1, channels, side, side), (channels, 1, window, window), channels
    image, weight, bias = (random.standard_normal(shape, "f4") for shape in shapes)
    sizes = {"group": channels, "strides": [stride] * 2, "pads": [window // 2] * 4}
    graph = helper.make_graph(
        [helper.make_node("Conv", ["x", "w", "b"], ["y"], **sizes)],
        "depthwise",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, image.shape)],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weight, "w"), numpy_helper.from_array(bias, "b")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    inputs = [device.asarray(array) for array in (image, weight, bias)]
    return compare(
        device,
        f"depthwise {window}×{window}, stride {stride}, {channels}×{side}×{side}",
        "ONNX Runtime",
        lambda: gpud.conv2d(*inputs, stride, window // 2, groups=channels),
        lambda: session.run(None, {"x": image})[0],
    )


def measure(device):
    for length in LENGTHS:
        yield from beside_numpy(device, length)
    for layer in everyday_layers.DEPTHWISE:
        yield beside_onnx_runtime(device, *layer)
