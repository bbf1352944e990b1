"""NumPy's version of the functions that it lacks, or spells differently."""

import math
from types import SimpleNamespace

import numpy as np


def erf(x):
    return np.vectorize(math.erf, otypes=[np.float64])(x)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def silu(x):
    return x * sigmoid(x)


def relu(x):
    return np.maximum(x, np.zeros_like(x))


def floor_divide(a, b):
    """With an infinity it is the quotient, as the Array API prefers."""
    quotient = np.floor_divide(a, b)
    if quotient.dtype.kind != "f":
        return quotient
    return np.where(np.isinf(a) | np.isinf(b), np.divide(a, b), quotient)


def rsqrt(x):
    return 1 / np.sqrt(x)


def gelu(x, approximate="none"):
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + erf(x / math.sqrt(2)))


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def log_softmax(x, axis=-1):
    return np.log(softmax(x, axis))


def rms_norm(x, shape, weight=1, eps=2**-23):
    axes = tuple(range(-np.size(shape), 0))
    return x / np.sqrt(np.mean(x * x, axes, keepdims=True) + eps) * weight


def layer_norm(x, shape, weight=1, bias=0, eps=1e-5):
    axes = tuple(range(-np.size(shape), 0))
    return rms_norm(x - x.mean(axes, keepdims=True), shape, weight, eps) + bias


def attention(query, key, value, keep=True, scale=None):
    scores = query @ key.swapaxes(-1, -2) * (scale or query.shape[-1] ** -0.5)
    return softmax(np.where(keep, scores, -np.inf)) @ value


def scaled_dot_product_attention(query, key, value, *, is_causal=False):
    keep = np.tri(query.shape[-2], key.shape[-2], dtype=bool) if is_causal else True
    return attention(query, key, value, keep)


def rotary_embedding(x, positions, *, interleaved=False):
    half, odd = divmod(x.shape[-1], 2)
    if odd:
        raise ValueError("the last axis must hold pairs")
    a, b = (np.s_[..., ::2], np.s_[..., 1::2])
    if not interleaved:
        a, b = np.s_[..., :half], np.s_[..., half:]
    angles = positions[..., None] * 10000.0 ** (-np.arange(half) / half)
    turned = np.empty(x.shape)
    turned[a] = x[a] * np.cos(angles) - x[b] * np.sin(angles)
    turned[b] = x[a] * np.sin(angles) + x[b] * np.cos(angles)
    return turned


def topk(x, k):
    if k > x.shape[-1]:
        raise ValueError("there are too few elements")
    indices = np.argsort(-x, kind="stable")[..., :k]
    return SimpleNamespace(values=np.take_along_axis(x, indices, -1), indices=indices)


def quantized_matmul(x, values):
    return x @ values.T


def apply(norm, x, *others, eps):
    """A norm of the last axis, in the form that asks a recording for no extent."""
    if x.shape[-1] == 0:
        raise ValueError("there is nothing to normalise")
    return {"rms_norm": rms_norm, "layer_norm": layer_norm}[norm](x, x.shape[-1], *others, eps=eps)


def to_bfloat16(x):
    """Rounds float32 to the nearest, ties to even, and gives float32."""
    x = np.asarray(x, np.float32)
    bits = x.view(np.uint32).astype(np.uint64)
    rounded = (bits + 0x7FFF + (bits >> np.uint64(16) & np.uint64(1))).astype(np.uint32)
    return np.where(np.isnan(x), x, (rounded & np.uint32(0xFFFF0000)).view(np.float32))


def assert_same(tensor, expected):
    """In shape, dtype and every value."""
    np.testing.assert_array_equal(np.asarray(tensor), expected, strict=True)


def assert_close(tensor, expected, tolerance=1e-5):
    assert tensor.shape == np.shape(expected)
    np.testing.assert_allclose(np.asarray(tensor), expected, rtol=tolerance, atol=tolerance)


pow = np.power
concat = np.concatenate
permute_dims = np.transpose
cumulative_sum = np.cumsum


def astype(x, dtype):
    return x.astype(dtype)


def __getattr__(name):
    return getattr(np, name)
