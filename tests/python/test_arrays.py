"""Values on their way in and out."""

import array
import copy
import ctypes

import numpy as np
import pytest

import gpud
from reference import assert_same, to_bfloat16

NUMPY_DTYPES = ["float32", "float16", "float64", "int32", "int64", "int8", "uint8", "bool"]
LAYOUTS = {
    "contiguous": lambda a: a,
    "fortran": np.asfortranarray,
    "reversed and stepped": lambda a: a[::-1, :, 1::2],
    "broadcast": lambda a: np.broadcast_to(a[0, 0], (5, 4)),
    "empty": lambda a: a[:, :0],
    "no dimensions": lambda a: a[1, 2, 3, ...],
}


def sample(dtype):
    return (np.arange(24).reshape(2, 3, 4) % 7).astype(dtype)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_an_array_comes_back_as_it_went(dev, dtype, layout):
    expected = layout(sample(dtype))
    swapped = layout(sample(np.dtype(dtype).newbyteorder()))
    for source in (expected, swapped):
        tensor = dev.asarray(source)
        assert (tensor.dtype, tensor.shape) == (getattr(gpud, dtype), expected.shape)
        assert_same(tensor, expected)


def test_a_large_array_may_be_reused_at_once(dev):
    source = np.arange(3_000_001, dtype=np.int32)
    tensor = dev.asarray(source)
    source[:] = 0
    assert_same(tensor, np.arange(3_000_001, dtype=np.int32))


def test_bfloat16_is_rounded_going_in_and_read_as_float32(dev):
    values = np.array([1 + 2**-8, 1 + 3 * 2**-8, np.pi, -np.inf, np.nan, 3e38], np.float32)
    tensor = dev.asarray(values, dtype=gpud.bfloat16)
    assert (tensor.dtype, tensor.dtype.itemsize) == (gpud.bfloat16, 2)
    assert_same(tensor, to_bfloat16(values))


@pytest.mark.parametrize("dtype", ["int16", "uint16", "uint32", "uint64"])
def test_integers_keep_their_extremes(dev, dtype):
    extremes = [np.iinfo(dtype).min, np.iinfo(dtype).max]
    assert_same(dev.asarray(extremes, dtype=dtype), np.array(extremes, dtype))
    with pytest.raises(gpud.InvalidError, match="fit"):
        dev.asarray([extremes[0] - 1], dtype=dtype)


@pytest.mark.parametrize("dtype", ["complex64", "object", "U3", "datetime64[s]", "i4,i4"])
def test_a_dtype_that_gpud_lacks_is_named(dev, dtype):
    with pytest.raises(gpud.UnsupportedError, match=r"gpud has no dtype .*; it has float32"):
        dev.asarray(np.zeros(2, dtype))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (1.5, np.float32(1.5)),
        (True, np.True_),
        ([[1, 2], [3, 4]], np.array([[1, 2], [3, 4]], np.int64)),
        ((1, 2.5), np.array([1, 2.5], np.float32)),
        ([], np.zeros(0, np.float32)),
        (range(3), np.arange(3)),
        (np.float64(0.1), np.float64(0.1)),
        (array.array("d", [0.1]), np.array([0.1])),
    ],
)
def test_python_values_get_the_default_dtypes(dev, source, expected):
    assert_same(dev.asarray(source), expected)


@pytest.mark.parametrize("dtype", [gpud.float64, "float64", np.float64, np.dtype(">f8")])
def test_a_requested_dtype_loses_nothing_on_the_way(dev, dtype):
    assert_same(dev.asarray([0.1], dtype=dtype), np.array([0.1]))


@pytest.mark.parametrize(
    ("source", "dtype", "error", "message"),
    [
        ([1, 300], gpud.uint8, gpud.InvalidError, "300 does not fit uint8"),
        ([2**70], None, gpud.InvalidError, "fit in 64 bits"),
        ([[1], [2, 3]], None, gpud.InvalidError, "do not form an array"),
        ([1j], None, gpud.InvalidError, "real numbers"),
        ("12", None, TypeError, "cannot make a tensor of a str"),
        (None, None, TypeError, "cannot make a tensor of a NoneType"),
        ([1], "i8", gpud.InvalidError, "bytes to NumPy"),
    ],
)
def test_bad_values_are_refused(dev, source, dtype, error, message):
    with pytest.raises(error, match=message):
        dev.asarray(source, dtype=dtype)


def test_a_tensor_is_kept_converted_or_moved(dev, daemon):
    tensor = dev.asarray([1.5, 2.5], dtype=gpud.bfloat16)
    assert dev.asarray(tensor) is tensor
    assert dev.asarray(tensor, dtype=gpud.int8).tolist() == [1, 2]
    with gpud.connect(daemon.address, device="cpu:0") as other:
        moved = other.asarray(tensor)
        assert (moved.device, moved.dtype, moved.tolist()) == (other, gpud.bfloat16, [1.5, 2.5])


class Foreign:
    """Another library's array, which has DLPack from before 1.0 and nothing else."""

    def __init__(self, values, *, device=1, type_code=None):
        self.values, self.device, self.type_code = values, device, type_code

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self):
        capsule = self.values.__dlpack__()
        if self.type_code is not None:
            prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            after_data_device_and_rank = tensor + ctypes.sizeof(ctypes.c_void_p) + 12
            ctypes.c_uint8.from_address(after_data_device_and_rank).value = self.type_code
        return capsule


@pytest.mark.parametrize("dtype", ["float32", "float16", "int64", "uint8"])
def test_dlpack_is_read_through_its_strides(dev, dtype):
    for values in (sample(dtype)[::-1, :, 1::2], sample(dtype)[1, 2, 3, ...], sample(dtype)[:0]):
        assert_same(dev.from_dlpack(values), values)
        assert_same(dev.asarray(Foreign(values)), values)


def test_dlpack_carries_bfloat16_and_bool(dev):
    tensor = dev.from_dlpack(Foreign(np.array([0x3FC0, 0xC000], np.uint16), type_code=4))
    assert (tensor.dtype, tensor.tolist()) == (gpud.bfloat16, [1.5, -2])
    tensor = dev.from_dlpack(Foreign(np.array([0, 1], np.uint8), type_code=6))
    assert_same(tensor, np.array([False, True]))


def test_dlpack_that_cannot_be_read_is_refused(dev):
    with pytest.raises(gpud.UnsupportedError, match="not in host memory"):
        dev.from_dlpack(Foreign(np.zeros(2), device=2))
    with pytest.raises(gpud.UnsupportedError, match="no dtype"):
        dev.from_dlpack(Foreign(np.zeros(2, np.uint8), type_code=10))  # an 8-bit float
    with pytest.raises(TypeError, match="does not support DLPack"):
        dev.from_dlpack([1])


def test_tensors_are_made_on_the_device(dev):
    assert_same(dev.zeros((2, 3)), np.zeros((2, 3), np.float32))
    assert_same(dev.ones(2, dtype=gpud.int8), np.ones(2, np.int8))
    assert_same(dev.full((), 2.5), np.float32(2.5))
    assert_same(dev.full([2], 7), np.array([7, 7]))
    assert_same(dev.full(1, True), np.array([True]))
    assert_same(dev.full(1, 0.1, dtype=gpud.float64), np.array([0.1]))
    assert_same(dev.arange(4), np.arange(4))
    assert_same(dev.arange(5, 0, -2, dtype=gpud.int32), np.array([5, 3, 1], np.int32))
    assert_same(dev.arange(0, 1, 0.25), np.array([0, 0.25, 0.5, 0.75], np.float32))


def test_a_tensor_describes_itself_without_waiting(relayed, relay):
    x = relayed.zeros((2, 3, 4), dtype=gpud.float16).mT
    assert (x.shape, x.strides, x.ndim, x.size, len(x)) == ((2, 4, 3), (12, 1, 4), 3, 24, 2)
    assert repr(x) == "<gpud.Tensor float16[2, 4, 3] on cpu:0>"
    relayed.sync()
    assert relay.take_round_trips() == 1


def test_one_element_converts_to_a_number(dev):
    x = dev.asarray([0.0, 2.5])
    assert (x[1].item(), float(x[1]), int(x[1:]), bool(x[0])) == (2.5, 2.5, 2, False)
    assert "abc"[gpud.argmax(x)] == "b"
    with pytest.raises(gpud.InvalidError, match="not one number"):
        bool(x)
    with pytest.raises(TypeError, match="not an integer"):
        range(x[0])


def test_numpy_may_ask_for_a_dtype_but_not_for_a_view(dev):
    assert_same(np.asarray(dev.arange(2), np.float16), np.array([0, 1], np.float16))
    with pytest.raises(ValueError, match="without a copy"):
        dev.arange(2).__array__(copy=False)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, gpud.copy, lambda x: +x])
def test_a_copy_has_its_own_memory(dev, duplicate):
    x = dev.arange(3)
    y = duplicate(x)
    x += 1
    assert (x.tolist(), y.tolist()) == ([1, 2, 3], [0, 1, 2])


@pytest.mark.parametrize("send_as", [gpud.float16, gpud.bfloat16])
@pytest.mark.parametrize("count", [0, 1, 300_001])
def test_float32_travels_in_half_the_bytes_when_asked(relay, relayed, send_as, count):
    values = np.random.default_rng(count).normal(0, 3e4, count).astype(np.float32)
    tensor = relayed.asarray(values, send_as=send_as)
    assert tensor.dtype is gpud.float32
    arrived = tensor.numpy()
    assert (relay.bytes_uploaded, relay.take_round_trips()) == (2 * count, 1)
    np.testing.assert_array_equal(arrived, relayed.asarray(values).astype(send_as).numpy())


@pytest.mark.parametrize(("dtype", "send_as"), [("int32", "float16"), ("float32", "int8")])
def test_only_float32_travels_as_another_dtype(dev, dtype, send_as):
    with pytest.raises(gpud.InvalidError, match="cannot be sent as"):
        dev.asarray(np.ones(3, dtype), send_as=send_as)


def test_a_narrowed_upload_during_a_recording_is_made_at_once(dev):
    made = []
    out = dev.zeros(2)

    def body(x):
        made.append(dev.asarray([0.1, 2049.0], send_as=gpud.float16))
        x += made[0]

    dev.record(body, out)
    assert made[0].tolist() == [0.0999755859375, 2048.0]
