"""Tensors of more dimensions than usual, up to the limit, against NumPy."""

import numpy as np
import pytest

import gpud

MOST = 32
# Reversed, no two axes can be merged.
VALUES = np.random.default_rng(3).permutation(3 * 2**10).astype("f4").reshape(*[2] * 10, 3).T / 1024
ROWS = np.array([1, 1, 0])


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def summed_by_index(x):
    sums = x.copy()
    np.add.at(sums, (..., ROWS, slice(None)), x[..., ROWS, :])
    return sums


def of_many_views(x):
    return sum(np.flip(x, -axis) * axis for axis in range(1, 12)) + x


# Each counts axes from the last. The first function serves for NumPy too, if there is no second.
CASES = {
    "many inputs": (of_many_views,),
    "where": (lambda x: np.where(x > 1, x, np.flip(x, -9)),),
    "sum": (lambda x: np.sum(x, axis=(-1, -4, -10), keepdims=True),),
    "var": (lambda x: np.var(x, axis=-11, keepdims=True),),
    "argmax": (lambda x: np.argmax(x, axis=-11),),
    "running sums": (lambda x: np.cumsum(x, axis=-11),),
    "sort": (lambda x: np.sort(x, axis=-11),),
    "roll": (lambda x: np.roll(x, 1, axis=-11),),
    "take": (lambda x: x[..., ROWS, :],),
    "mask": (lambda x: x[x > 2],),
    "matmul": (lambda x: x @ np.flip(x, -3),),
    "einsum": (lambda x: np.einsum("...Ab,...Ab->...A", x, np.flip(x, -3)),),
    "softmax": (lambda x: gpud.softmax(x, -1), lambda x: softmax(x, -1)),
    "index_add": (lambda x: gpud.index_add(x, -2, ROWS, x[..., ROWS, :]), summed_by_index),
    "attention": (
        lambda x: gpud.scaled_dot_product_attention(x, x, x, scale=1.0),
        lambda x: softmax(x @ x.swapaxes(-1, -2), -1) @ x,
    ),
}


def on_device(device, rank):
    x = gpud.permute_dims(device.asarray(VALUES.T), range(VALUES.ndim)[::-1])
    return x.reshape((1,) * (rank - x.ndim) + x.shape)


@pytest.mark.parametrize("name", CASES)
def test_ops(device, name):
    expected = CASES[name][-1](VALUES)
    for rank in (VALUES.ndim, MOST - 2 if name == "attention" else MOST):
        actual = CASES[name][0](on_device(device, rank))
        assert actual.shape[-expected.ndim :] == expected.shape
        np.testing.assert_allclose(actual.numpy().reshape(expected.shape), expected, rtol=2e-5)


def test_tensordot_may_give_more_than_its_inputs_have(dev):
    x = VALUES[0, 0, 0, 0]
    np.testing.assert_allclose(
        gpud.tensordot(dev.asarray(x), dev.asarray(x), axes=1).numpy(), np.tensordot(x, x, 1), 1e-6
    )


def test_a_program_notices_a_late_axis_that_it_asked_about(dev):
    def divide(x):
        x /= x.shape[-1]

    program = dev.record(divide, on_device(dev, MOST))
    program(on_device(dev, MOST)[..., :1, :])
    with pytest.raises(gpud.InvalidError, match="extent of axis 31"):
        program(on_device(dev, MOST)[..., :1])


def test_one_more_is_refused(dev):
    assert gpud.__array_namespace_info__().capabilities()["max dimensions"] == MOST
    with pytest.raises(gpud.InvalidError, match="at most 32 dimensions, not 33"):
        on_device(dev, MOST + 1)
