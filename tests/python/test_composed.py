"""The ops that the library composes, against NumPy."""

import numpy as np
import pytest

import gpud

RNG = np.random.default_rng(18)
MAGNITUDES = [
    0,
    1e-30,
    1e-8,
    1e-3,
    0.5,
    0.999,
    1,
    1.001,
    2.5,
    19,
    21,
    89,
    1e10,
    3e38,
    np.inf,
    np.nan,
]
EDGES = np.float32([sign * value for value in MAGNITUDES for sign in (1, -1)])

UNARY = {
    **{
        name: getattr(np, name)
        for name in ["square", "reciprocal", "trunc", "isinf", "tan", "sinh", "cosh"]
    },
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
    },
    "signbit": np.signbit,
    "softplus": lambda x: np.logaddexp(x, 0),
    "mish": lambda x: x * np.tanh(np.logaddexp(x, 0)),
    "hardsigmoid": lambda x: np.clip((x + 3) / 6, 0, 1),
    "hardswish": lambda x: x * np.clip((x + 3) / 6, 0, 1),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "leaky_relu": lambda x: np.where(x > 0, x, x / 100),
    "celu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "selu": lambda x: 1.05070098 * np.where(x > 0, x, 1.67326324 * np.expm1(x)),
    "relu6": lambda x: np.clip(x, 0, 6),
    "softsign": lambda x: x / (1 + abs(x)),
    "logsigmoid": lambda x: -np.logaddexp(-x, 0),
}


def check(actual, expected, rtol=0):
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual.numpy(), expected, rtol=rtol, atol=2e-38 if rtol else 0)


def exactly(function, *inputs, dtype="f4"):
    with np.errstate(all="ignore"):
        return function(*(x.astype("f8") for x in inputs)).astype(dtype)


def test_functions_are_close_from_the_least_numbers_to_the_greatest(device):
    x = device.asarray(EDGES)
    for name, function in UNARY.items():
        print(name)
        check(getattr(gpud, name)(x), exactly(function, EDGES), rtol=4e-6)
    for name in ("hypot", "logaddexp"):
        expected = exactly(getattr(np, name), EDGES[:, None], EDGES)
        actual = getattr(gpud, name)(x[:, None], x).numpy()
        np.testing.assert_allclose(actual, expected, rtol=4e-6, atol=1e-7 * (name == "logaddexp"))


def test_a_half_is_rounded_only_at_the_end(dev):
    x = RNG.uniform(-10, 10, 1000).astype("f2")
    result = gpud.asinh(dev.asarray(x))
    assert result.dtype == gpud.float16
    assert (result.numpy() != exactly(np.arcsinh, x, dtype="f2")).mean() < 0.01


def test_a_composed_function_is_one_launch(device):
    x = device.ones(1000)
    before = device.counter("launches")
    result = gpud.softplus(x)
    assert device.counter("launches") == before + 1
    assert result.shape == (1000,)


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_bits(dev, dtype):
    limits = np.iinfo(dtype)
    a = np.array([limits.min, limits.max, 0, 1, 77], dtype)
    x = dev.asarray(a)
    for function in (lambda v: ~v, lambda v: v & 5 | v >> 2 ^ v << 3, lambda v: v ^ limits.max):
        np.testing.assert_array_equal(function(x).numpy(), function(a), strict=True)


CALLS = {
    "roll": lambda f, x: f.roll(x, (2, -7), axis=(0, 2)),
    "roll of all": lambda f, x: f.roll(x, 3),
    "tile": lambda f, x: f.tile(x, (2, 1, 1, 3)),
    "tril": lambda f, x: f.tril(x, k=1),
    "triu": lambda f, x: f.triu(x, k=-1),
    "sort": lambda f, x: f.sort(x, axis=1),
    "searchsorted": lambda f, x: f.searchsorted(f.sort(x[0].ravel()), x, side="right"),
    "searchsorted from the left": lambda f, x: f.searchsorted(f.sort(x[0].ravel()), x),
    "nonzero": lambda f, x: f.stack(f.nonzero(x)),
    "repeat": lambda f, x: f.repeat(x, 2, axis=1),
    "repeat by counts": lambda f, x: f.repeat(x, abs(x[0, 0]), axis=2),
    "count_nonzero": lambda f, x: f.count_nonzero(x, axis=(0, 2)),
    "diff": lambda f, x: f.diff(x, n=2, axis=1, prepend=x[:, :1]),
    "tensordot": lambda f, x: f.tensordot(x, x[..., 0], axes=([1, 0], [1, 0])),
    "flip": lambda f, x: f.flip(x, axis=(0, -1)),
    "moveaxis": lambda f, x: f.moveaxis(x, (0, 2), (1, 0)),
    "meshgrid": lambda f, x: f.stack(f.meshgrid(x[0, 0], x[0, :, 0], x[:, 0, 0])),
}


def test_arrangements_and_searches(device):
    a = RNG.integers(-3, 4, (3, 4, 5), "i4")
    x = device.asarray(a)
    for name, call in CALLS.items():
        print(name)
        check(call(gpud, x), call(np, a))
    check(gpud.argsort(x, descending=True), np.argsort(-a, kind="stable"))
    check(gpud.vecdot(x, x[0], axis=-2), (a * a[0]).sum(-2))
    check(gpud.cumulative_prod(x, axis=1), np.cumprod(a, 1))
    check(gpud.std(x, axis=0, correction=1), a.std(0, ddof=1), rtol=1e-6)
    check(gpud.eye(3, 4, k=1, device=device), np.eye(3, 4, 1))
    check(gpud.linspace(-3e38, 3e38, 4, device=device), np.linspace(-3e38, 3e38, 4), rtol=1e-6)


def test_long_running_products_are_carried_from_chunk_to_chunk(device):
    a = (RNG.integers(0, 2, (2, 5000), "i4") * 2 + 1) * np.int32([[1], [-1]])
    actual = gpud.cumulative_prod(device.asarray(a), axis=1, dtype="int32")
    check(actual, np.cumprod(a, 1, dtype="i4"))


def test_unique(device):
    a = RNG.integers(0, 9, (6, 7)).astype("f4")
    expected = np.unique(a, return_index=True, return_inverse=True, return_counts=True)
    found = gpud.unique_all(device.asarray(a))
    for actual, wanted in zip(found, expected, strict=True):
        check(actual.ravel(), wanted.ravel())
    check(gpud.unique_values(device.asarray([np.nan, 0.0, -0.0, np.nan])), [0, np.nan, np.nan])


def test_a_shape_that_depends_on_values_costs_one_round_trip(dev):
    x = dev.asarray([3, 0, 3, 1])
    for call in (
        gpud.nonzero,
        gpud.unique_all,
        gpud.unique_values,
        lambda v: v[v > 0],
        lambda v: v.repeat(v),
    ):
        before = dev.counter("round_trips")
        call(x)
        assert dev.counter("round_trips") == before + 1
    with pytest.raises(gpud.InvalidError, match="depends on values"):
        dev.record(lambda v: gpud.nonzero(v) and None, x)
    with pytest.raises(gpud.InvalidError, match="negative"):
        gpud.repeat(x, x - 1)
    with pytest.raises(gpud.InvalidError, match="too large"):
        gpud.repeat(x, [2**62] * 4)


def test_a_program_is_not_replayed_with_an_extent_that_a_composition_built_in(dev):
    def rolling(x, out):
        out[...] = gpud.roll(gpud.softplus(x), 1, axis=1)

    program = dev.record(rolling, dev.zeros((2, 3)), dev.zeros((2, 3)))
    a, out = RNG.normal(size=(5, 3)).astype("f4"), dev.zeros((5, 3))
    program(a, out)
    check(out, np.roll(np.logaddexp(a, 0), 1, 1), rtol=1e-6)
    with pytest.raises(gpud.InvalidError):
        program(dev.zeros((2, 4)), dev.zeros((2, 4)))


def test_a_composition_writes_over_its_input(dev):
    x = dev.arange(5)
    gpud.apply("roll", x, shift=1, out=x)
    assert x.tolist() == [4, 0, 1, 2, 3]


def test_errors_name_the_composition(dev):
    with pytest.raises(gpud.InvalidError, match=r"^tril: needs two dimensions"):
        gpud.tril(dev.ones(3))
    with pytest.raises(gpud.InvalidError, match=r"^bitwise_invert: .*not defined for f32"):
        gpud.bitwise_invert(dev.ones(3))
    with pytest.raises(gpud.InvalidError, match="composed of other ops"):
        dev.verify("tan", gpud.float32)
    with pytest.raises(
        gpud.InvalidError, match=r"^unknown op 'sofplus'; the nearest is 'softplus'$"
    ):
        gpud.apply("sofplus", dev.ones(3))
