"""What the kernel benchmarks run on gpud, and how each result is checked."""

import functools
import math

import numpy
from measuring import Contender

import gpud

TOLERANCES = {gpud.float32: 1e-4, gpud.float16: 2e-3, gpud.bfloat16: 2e-2}


@functools.cache
def host_random():
    return numpy.random.default_rng(1).standard_normal(4_194_301, numpy.float32)  # a prime


def random(device, shape, dtype=gpud.float32, seed=0):
    """Normal values that repeat, which saves sending gigabytes."""
    values = device.asarray(numpy.roll(host_random(), 1009 * seed)).astype(dtype)
    count = math.prod(shape)
    repeated = gpud.broadcast_to(values, (-(-count // values.size), values.size))
    return gpud.reshape(gpud.reshape(repeated, (-1,))[:count], shape)


def exact(tensor):
    return tensor.numpy().astype(numpy.float64)


def sample(length):
    """Both ends of an axis, and some of what is between."""
    return numpy.linspace(0, length - 1, 7).astype(numpy.int32)


def check(result, expected, dtype):
    error = numpy.abs(exact(result) - expected).max() / numpy.abs(expected).max()
    if not error <= TOLERANCES[dtype]:
        raise RuntimeError(f"{result.device.info.id} gave a result that is off by {error:.2g}")


def contender(compute, verify, device):
    """Its own verify() checks the last result that it timed."""
    last = [None]

    def start():
        last[0] = None
        last[0] = compute()
        device.flush()  # or the device would idle while the batch fills

    made = Contender(start, device.sync)
    made.verify = lambda: verify(last[0])
    return made


def matmul(device, side, dtype, transposed=""):
    a, b = (random(device, (side, side), dtype, seed) for seed in (1, 2))
    a, b = a.mT if "A" in transposed else a, b.mT if "B" in transposed else b
    some = sample(side)
    return contender(
        lambda: a @ b,
        lambda c: check(c[some][:, some], exact(a[some]) @ exact(b[:, some]), dtype),
        device,
    )


def quantized_matvec(device, count, depth, dtype, fast=False):
    """Any byte or two of the weight make a small factor, so those are finite wherever they lie."""
    size = depth // dtype.block_length * dtype.itemsize
    least, most = (0x70, 0x80) if dtype == gpud.mxfp4 else (0x10, 0x30)
    rows = numpy.random.default_rng(1).integers(least, most, (1024, size), "u1")
    weight = gpud.take(device.asarray(rows, dtype=dtype), numpy.arange(count) % 1024, axis=0)
    x, some = random(device, (depth,)), sample(count)

    def verify(y):
        expected = exact(gpud.dequantize(weight[some])) @ exact(x)
        check(y[some], expected, gpud.bfloat16 if fast else gpud.float32)

    return contender(lambda: gpud.quantized_matmul(x, weight, fast=fast), verify, device)


def matvec(device, side, transposed):
    a, x = random(device, (side, side), gpud.float16), random(device, (side,), gpud.float16, 1)
    a, some = a.mT if transposed else a, sample(side)
    return contender(
        lambda: a @ x, lambda y: check(y[some], exact(a[some]) @ exact(x), a.dtype), device
    )


def chain(module, x):
    """Ten element-wise ops."""
    y = module.maximum((x * 1.5 + 0.25) * x - 2.0, 0.0)
    return module.abs((y + x) * 0.5 - 1.0) * x


def softmax(x):
    powers = numpy.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def by_rows(x, compute, reference):
    some = sample(x.shape[0])
    return contender(
        compute, lambda y: check(y[some], reference(exact(x[some])), x.dtype), x.device
    )


def layer_norm(x):
    weight, bias = (random(x.device, x.shape[-1:], seed=seed) for seed in (1, 2))

    def reference(rows):
        centred = rows - rows.mean(-1, keepdims=True)
        return centred / numpy.sqrt(rows.var(-1, keepdims=True) + 1e-5) * exact(weight) + exact(
            bias
        )

    return by_rows(x, lambda: gpud.layer_norm(x, x.shape[-1:], weight, bias), reference)


def total(x):
    """x is as random() made it."""
    repeats, rest = divmod(x.size, host_random().size)
    expected = repeats * host_random().sum(dtype=float) + host_random()[:rest].sum(dtype=float)
    return contender(lambda: gpud.sum(x), lambda y: check(y, expected, x.dtype), x.device)


def attention(device, shape):
    q, k, v = (random(device, shape, gpud.float16, seed) for seed in (1, 2, 3))
    some = sample(shape[-2])

    def verify(y):
        scores = exact(q[-1, -1][some]) @ exact(k[-1, -1]).T / math.sqrt(shape[-1])
        check(y[-1, -1][some], softmax(scores) @ exact(v[-1, -1]), y.dtype)

    return contender(lambda: gpud.scaled_dot_product_attention(q, k, v), verify, device)
