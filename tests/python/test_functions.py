"""That each function hands its arguments to the right op. The conformance suite checks the ops."""

import ast
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import gpud
import reference as ref

X = np.random.default_rng(0).normal(size=(2, 4, 5, 6)).astype(np.float32)
M, V = X[0, 0], X[1, 0, 0]


def windows(x, size, stride, padding, dilation, border=0):
    """Of the last len(size) axes, as [..., positions..., window...]."""
    rank = len(size)
    x = np.pad(x, [(0, 0)] * (x.ndim - rank) + [(p, p) for p in padding], constant_values=border)
    spans = [(n - 1) * d + 1 for n, d in zip(size, dilation, strict=True)]
    every = sliding_window_view(x, spans, tuple(range(-rank, 0)))
    return every[(..., *(slice(None, None, step) for step in (*stride, *dilation)))]


def rotated(pairs, angles):
    turned = (pairs[0] + 1j * pairs[1]) * np.exp(1j * angles)
    return turned.real, turned.imag


# What gpud and NumPy spell alike, where f is either, and x, m and v are X, M and V.
ALIKE = [
    "f.clip(x, -0.5, v)",
    "f.where(x > 0, 1.5, x)",
    "f.gelu(x)",
    "f.gelu(x, approximate='tanh')",
    "f.astype(x * 9, 'int8')",
    "f.sum(x)",
    "f.sum(x, axis=())",
    "f.sum(x > 0, axis=(0, -1), dtype='int32', keepdims=True)",
    "f.prod(x, axis=1, keepdims=True)",
    *(
        f"f.{name}(x, axis=-2, keepdims=True)"
        for name in ("mean", "var", "min", "max", "argmin", "argmax")
    ),
    "f.argmax(x)",
    "f.any(x > 1, axis=1, keepdims=True)",
    "f.all(x > -1, axis=1, keepdims=True)",
    "f.cumulative_sum(v)",
    "f.cumulative_sum(x, axis=1, dtype='float64')",
    "f.reshape(m.T, (3, -1))",
    "x.reshape(8, -1)",
    "f.permute_dims(x, (2, 0, 3, 1))",
    "f.broadcast_to(v, (3, 6))",
    "f.expand_dims(m, axis=-2)",
    "f.squeeze(x[:1, :, :1], axis=(0, -2))",
    "f.concat([m, v[None]])",
    "f.concat([m, m[:, :2]], axis=-1)",
    "f.concat([m, v], axis=None)",
    "f.stack([m, -m], axis=-1)",
    "f.take(v, [5, -1, 0])",
    "f.take(x, [[1], [3]], axis=2)",
    "f.take_along_axis(m, f.argmax(m, axis=0, keepdims=True), axis=0)",
    "f.matmul(x, v)",
    "f.softmax(x)",
    "f.softmax(x, axis=(1, 2))",
    "f.log_softmax(x, axis=0)",
    "f.layer_norm(x, 6, v, -v, 0.5)",
    "f.layer_norm(x, (5, 6), bias=m)",
    "f.rms_norm(x, 6)",
    "f.rms_norm(x, (5, 6), m, 0.5)",
]

UNLIKE = {
    "clip(x, max=0.5)": lambda: np.minimum(X, 0.5),
    "clip(x, min=0.5)": lambda: np.maximum(X, 0.5),
    "clip(x)": lambda: X,
    "var(x, axis=0, correction=0.5)": lambda: X.var(0, ddof=0.5),
    "cumulative_sum(v, include_initial=True)": lambda: np.cumsum([0, *V]),
    "topk(x, 2).values": lambda: np.sort(X)[..., :-3:-1],
    "topk(x, 3, axis=1, largest=False)[0]": lambda: np.sort(X, 1)[:, :3],
    "topk(x, 3, axis=1, largest=False).indices": lambda: np.argsort(X, 1)[:, :3],
    "matrix_transpose(x)": lambda: X.swapaxes(-1, -2),
    "as_strided(m[1], (2, 3), (1, 2))": lambda: M[1].reshape(3, 2).T,
    "as_strided(m[1], 3, 7, 1)": lambda: np.diagonal(M, 1)[:3],
    "pad(x, (1, 2, 3, 0))": lambda: np.pad(X, [(0, 0), (0, 0), (3, 0), (1, 2)]),
    "pad(m, (-1, 2, 0, -2), value=9)": lambda: np.c_[M[:-2, 1:], np.full((3, 2), 9)],
    "index_copy(m[:, :2], 1, [1, 0], m[:, 2:4])": lambda: M[:, [3, 2]],
    "rotary_embedding(m, range(5), base=100)": lambda: np.hstack(
        rotated(np.hsplit(M, 2), np.outer(range(5), 100 ** (-np.arange(3) / 3)))
    ),
    "rotary_embedding(v, 3, v[:2], interleaved=True, rotary_dim=4)": lambda: np.r_[
        np.transpose(rotated((V[:4:2], V[1:4:2]), 3 * V[:2])).ravel(), V[4:]
    ],
    "scaled_dot_product_attention(x, x, -x, v[:5] > v[0] - 0.1, scale=2)": lambda: ref.attention(
        X, X, -X, V[:5] > V[0] - 0.1, 2
    ),
    "scaled_dot_product_attention(m[2:], m, m, is_causal=True, offset=2)": lambda: ref.attention(
        M[2:], M, M, np.tri(3, 5, 2, bool)
    ),
    "scaled_dot_product_attention(x, x[:, :2], x[:, 2:], enable_gqa=True)": lambda: ref.attention(
        X, X[:, [0, 0, 1, 1]], X[:, [2, 2, 3, 3]]
    ),
    "conv1d(x[0], x[1, :2, :, :2], v[:2], 2, 1, 3)": lambda: (
        np.einsum("ncwk,ock->now", windows(X[0], [2], [2], [1], [3]), X[1, :2, :, :2]) + V[:2, None]
    ),
    "conv1d(m, m[:, None], groups=5)": lambda: (M * M).sum(1, keepdims=True),
    "conv2d(x, x[:, :, :2, :3], v[:2], (1, 2), (0, 1), (2, 1))": lambda: (
        np.einsum("nchwij,ocij->nohw", windows(X, (2, 3), (1, 2), (0, 1), (2, 1)), X[..., :2, :3])
        + V[:2, None, None]
    ),
    "conv2d(x[0], x[1, :, None], groups=4)": lambda: (X[0] * X[1]).sum((1, 2), keepdims=True),
    "max_pool1d(m, 2, 3, 1, 2)": lambda: windows(M, [2], [3], [1], [2], -np.inf).max(-1),
    "max_pool2d(x, 2)": lambda: windows(X, (2, 2), (2, 2), (0, 0), (1, 1)).max((-1, -2)),
    "max_pool2d(x, 2, 3, 1, 2)": lambda: windows(X, (2, 2), (3, 3), (1, 1), (2, 2), -np.inf).max(
        (-1, -2)
    ),
    "avg_pool1d(m, 3, 2, 1)": lambda: windows(M, [3], [2], [1], [1]).mean(-1),
    "avg_pool2d(x, (2, 3), 2, 1)": lambda: windows(X, (2, 3), (2, 2), (1, 1), (1, 1)).mean((4, 5)),
    "interpolate(x, scale_factor=(2, 0.5))": lambda: X.repeat(2, 2)[..., ::2],
    "interpolate(x, (5, 3), mode='bilinear')": lambda: (X[..., ::2] + X[..., 1::2]) / 2,
    "interpolate(x, 2, mode='bilinear', align_corners=True)": lambda: X[..., ::4, ::5],
    "apply('sum', m, axis=0, out=v)": lambda: M.sum(0),
}

REFUSED = {
    "gelu(x, approximate='fast')": "'none' or 'tanh'",
    "add(x, v[:5])": r"add: .*\[5\]",
    "sum(x, axis=4)": "axis 4",
    "sum(x, axis=2**64)": "64 bits",
    "x.T": "needs a matrix",
    "v.mT": "two dimensions",
    "squeeze(x[:1, :1], (0, -4))": "repeat",
    "squeeze(x, 4)": "out of range",
    "as_strided(v, 2, 1, -1)": "negative",
    "concat([])": "nothing to join",
    "pad(x, (1, 2, 3))": "not a pair",
    "pad(x, (1, 1), mode='reflect', value=1)": "only for the mode",
    "pad(x, (-4, -3))": "crop more",
    "layer_norm(x, 5)": r"does not end in \(5,\)",
    "scaled_dot_product_attention(x, x[:, :2], x[:, :2])": "enable_gqa",
    "interpolate(x)": "either size or scale_factor",
    "interpolate(x, 2, mode='area')": "one of nearest, bilinear, bicubic",
    "interpolate(x, 2, align_corners=True)": "not for the mode",
    "interpolate(x, scale_factor=1.5)": "whole extents",
    "apply('fft', x)": "fft",
    "apply('exp', x, colour=1)": "colour",
}


@pytest.fixture
def evaluate(dev):
    names = {"f": gpud, "x": dev.asarray(X), "m": dev.asarray(M), "v": dev.asarray(V)}
    return lambda call: eval(call, {name: getattr(gpud, name) for name in gpud.__all__} | names)


@pytest.mark.parametrize("call", ALIKE)
def test_a_function_that_numpy_shares(evaluate, call):
    ref.assert_close(evaluate(call), eval(call, {"f": ref, "x": X, "m": M, "v": V}))


@pytest.mark.parametrize("call", UNLIKE)
def test_a_function_of_its_own(evaluate, call):
    ref.assert_close(evaluate(call), UNLIKE[call]())


@pytest.mark.parametrize("call", REFUSED)
def test_a_bad_call_says_what_is_wrong(evaluate, call):
    with pytest.raises(gpud.InvalidError, match=REFUSED[call]):
        evaluate(call)


@pytest.mark.parametrize("call", ["sum(m > 0, ", "prod(m, ", "cumulative_sum(v, ", "matmul(m, v, "])
def test_a_requested_dtype_is_passed_on(evaluate, call):
    assert evaluate(f"{call}dtype=float16)").dtype is gpud.float16


def test_every_op_has_a_function():
    spelled_otherwise = {
        "gelu_tanh",
        *(f"upsample_{mode}2d" for mode in ("nearest", "bilinear", "bicubic")),
        *(f"{mode}_pad" for mode in ("reflection", "replication", "circular")),
    }
    assert set(gpud.op_names()) - set(gpud.__all__) == spelled_otherwise


def test_the_stub_declares_what_the_extension_has():
    def declared(node):
        return {n.name: n for n in node.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}

    def public(names):
        return {name for name in names if not name.startswith("_")}

    stub = declared(ast.parse(Path(gpud.__file__).with_name("_native.pyi").read_text()))
    assert set(stub) == public(dir(gpud._native))
    for name, node in stub.items():
        if isinstance(node, ast.ClassDef):
            assert public(declared(node)) == public(dir(getattr(gpud._native, name)))
