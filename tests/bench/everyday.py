"""Layers of many shapes beside eager PyTorch, each by the device's clock."""

import math
import os
import statistics
from functools import cache
from types import SimpleNamespace

import everyday_layers
import numpy
import workloads
from measuring import Row, target_for

import gpud

ROUNDS = 5
CHECKED_ELEMENTS = 4096
TOLERANCES = {"float32": 1e-3, "float16": 2e-2}  # of the result's norm

GPUD = SimpleNamespace(**vars(gpud), linear=lambda x, weight, bias: x @ weight.mT + bias)


@cache
def torch_as_gpud():
    import torch

    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    respelled = {
        "softmax": lambda x, axis: torch.softmax(x, axis),
        "log_softmax": lambda x, axis: torch.log_softmax(x, axis),
        "cumulative_sum": torch.cumsum,
        "sort": lambda x: torch.sort(x, stable=True)[0],
    }
    return SimpleNamespace(**vars(torch) | vars(torch.nn.functional) | respelled)


def inputs_of(layer, upload, tile):
    """Both sides repeat one list of values. Weights are scaled, so that sums stay in range."""
    values = upload(workloads.host_random().astype(layer.dtype))
    for number, shape in enumerate(layer.inputs):
        if isinstance(shape, everyday_layers.Indices):
            yield upload(numpy.random.default_rng(1).integers(shape.below, size=shape.shape))
            continue
        count = math.prod(shape)
        scale = math.prod(shape[1:]) ** -0.5 if number == 1 else 1
        yield (
            tile(values, (count // len(values) + 2,))[number : number + count].reshape(shape)
            * scale
        )


def sample_of(result):
    flat = result.reshape((-1,))
    return flat[:: max(flat.shape[0] // CHECKED_ELEMENTS, 1)]


def in_pytorch(layer):
    """Its seconds, and a sample of its result. The device is kept busy until all is queued."""
    import torch

    inputs = list(inputs_of(layer, lambda array: torch.from_numpy(array).cuda(), torch.tile))
    result = sample_of(layer.function(torch_as_gpud(), *inputs)).double().cpu().numpy()
    times = []
    for _ in range(ROUNDS):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(1_000_000)
        start.record()
        layer.function(torch_as_gpud(), *inputs)
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1e3)
    return statistics.median(times), result


def in_gpud(device, layer):
    inputs = list(inputs_of(layer, device.asarray, gpud.tile))
    device.timing = True
    totals = []
    for _ in range(2 + ROUNDS):  # the first compiles
        result = layer.function(GPUD, *inputs)
        totals.append(device.counter("device_nanoseconds") / 1e9)
    device.timing = False
    return statistics.median(numpy.diff(totals[1:])), sample_of(result).numpy().astype(float)


def measure(device):
    seed = int(os.environ.get("GPUD_BENCH_SEED", "1"))
    least, ratios = target_for(device.info.id, 0.4, 0.25, 0.2), []
    for layer in everyday_layers.draw(seed):
        (theirs, expected), (ours, actual) = in_pytorch(layer), in_gpud(device, layer)
        error = numpy.linalg.norm(actual - expected) / numpy.linalg.norm(expected)
        assert error < TOLERANCES[layer.dtype], f"{layer.name} is off by {error}"
        ratios.append(theirs / ours)
        times = f"{ours * 1e6:,.0f} µs", f"PyTorch, {theirs * 1e6:,.0f} µs"
        yield Row(f"{layer.kind}, {layer.name}", device.info.id, *times, ratios[-1], least)
    mean, target = statistics.geometric_mean(ratios), target_for(device.info.id, 0.9, 0.7, 0.55)
    yield Row(f"{len(ratios)} layers of seed {seed}", device.info.id, "", "PyTorch", mean, target)
