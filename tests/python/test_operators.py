import operator

import numpy as np
import pytest

import gpud
from reference import assert_close, assert_same

A = np.array([[1.5, 2], [3, 0.5]], np.float32)
B = np.array([[2, 2], [0.25, 4]], np.float32)
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


@pytest.mark.parametrize("name", [*ARITHMETIC, *COMPARISONS, "matmul"])
def test_either_side_may_be_an_array_or_a_number(dev, name):
    function = getattr(operator, name)
    numbers = [] if name == "matmul" else [2, 1.5, np.float64(2), np.int16(3)]
    for other in [dev.asarray(B), B, *numbers]:
        on_host = np.asarray(other, np.float32)
        for result, expected in (
            (function(dev.asarray(A), other), function(A, on_host)),
            (function(other, dev.asarray(A)), function(on_host, A)),
        ):
            assert isinstance(result, gpud.Tensor)
            assert result.dtype.name == expected.dtype.name
            assert_close(result, expected)


@pytest.mark.parametrize("name", [*ARITHMETIC, "matmul"])
def test_in_place_operators_write_through_views(dev, name):
    x = dev.asarray(np.stack([A, A]))
    view = x[1]
    assert getattr(operator, f"i{name}")(view, dev.asarray(B)) is view
    assert_close(x, np.stack([A, getattr(operator, name)(A, B)]))


def test_in_place_operators_keep_the_dtype_and_shape(dev):
    x = dev.arange(2)
    with pytest.raises(gpud.InvalidError, match="divide"):
        x /= 2
    with pytest.raises(gpud.InvalidError, match="add"):
        x += dev.zeros((2, 2), dtype=gpud.int64)
    assert x.tolist() == [0, 1]


def test_unary_operators(dev):
    x = dev.asarray([-1, 2])
    assert ((-x).tolist(), abs(x).tolist()) == ([1, -2], [1, 2])


@pytest.mark.parametrize("name", ["and", "or", "xor"])
def test_bit_operators_take_bool_and_no_floats(dev, name):
    function, in_place = getattr(operator, f"__{name}__"), getattr(operator, f"i{name}")
    p, q = np.array([False, False, True, True]), np.array([False, True, False, True])
    assert_same(function(True, ~dev.asarray(p)), function(True, ~p))
    assert_same(in_place(dev.asarray(p), dev.asarray(q)), function(p, q))
    for operands in ((dev.ones(4), True), (dev.asarray(p), 1.0)):
        with pytest.raises(gpud.InvalidError, match="not defined for f32"):
            function(*operands)


def test_a_number_takes_the_type_of_the_tensor(dev):
    assert (dev.ones(1, dtype=gpud.float16) * 0.5).dtype is gpud.float16
    assert (dev.ones(1, dtype=gpud.uint8) + 1).dtype is gpud.uint8
    assert (dev.ones(1, dtype=gpud.int32) * 0.5).dtype is gpud.float32
    assert (dev.zeros(1, dtype=gpud.float64) + 0.1).item() == 0.1
    assert (dev.zeros(1, dtype=gpud.int64) + (2**63 - 1)).item() == 2**63 - 1
    for number in (256, 2**63):
        with pytest.raises(gpud.InvalidError, match=str(number)):
            dev.ones(1, dtype=gpud.uint8) + number


def test_floor_division_with_an_infinity_is_the_quotient(dev):
    a, b = np.float32([[np.inf, -np.inf, 2, -2, -2], [2, 2, -np.inf, np.inf, -np.inf]])
    assert str((dev.asarray(a) // b).tolist()) == "[inf, -inf, -0.0, -0.0, 0.0]"


def test_other_types_are_left_to_python(dev):
    x = dev.zeros(2)
    assert operator.eq(x, None) is False
    with pytest.raises(TypeError, match="unsupported operand"):
        x + "1"
    with pytest.raises(TypeError, match="unhashable"):
        hash(x)
