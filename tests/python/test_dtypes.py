"""A dtype beside NumPy's."""

import types

import numpy as np
import pytest

import gpud

SHARED = ["float32", "float16", "float64", "int32", "int64", "int8", "uint8", "bool"]


@pytest.mark.parametrize("name", SHARED)
def test_a_dtype_equals_what_numpys_would(dev, name):
    ours, theirs = dev.zeros(1, dtype=name).dtype, np.dtype(name)
    others = [*SHARED, *map(np.dtype, SHARED), *(np.dtype(one).type for one in SHARED)]
    for other in (*others, float, int, bool, "f4", ">f4", np.int16, np.complex64):
        assert (ours == other) is (other == ours) is (theirs == other), other
        assert (ours != other) is (other != ours) is (theirs != other), other
    assert {theirs: "found"}[ours] == {ours: "found"}[theirs]


@pytest.mark.parametrize("name", SHARED)
def test_numpy_takes_a_dtype_as_its_own(name):
    ours = gpud.DType[name]
    assert np.dtype(ours).name == np.zeros(1, ours).dtype.name == name
    assert np.issubdtype(ours, np.floating) == name.startswith("float")


def test_an_object_is_not_the_dtype_that_it_has():
    class Unwilling:
        @property
        def dtype(self):
            raise RuntimeError("do not ask")

    for other in (Unwilling(), types.SimpleNamespace(dtype=np.dtype("float32"))):
        assert gpud.float32 != other


def test_types_that_numpy_lacks_equal_only_themselves():
    assert gpud.bfloat16 == "bfloat16"
    for other in (np.uint16, np.dtype("float32"), gpud.float16, "nonsense", None, 2, object()):
        assert gpud.bfloat16 != other
        assert other != gpud.bfloat16
    assert gpud.float64 not in (None, 3)
    with pytest.raises(TypeError):
        np.dtype(gpud.q4_0)
    with pytest.raises(gpud.InvalidError, match="counts bits"):
        assert gpud.int8 == "i8"
