import itertools

import numpy as np
import pytest
from programs import BACKENDS

import gpud
from reference import assert_same

VALUES = np.arange(120, dtype=np.float32).reshape(4, 5, 6)
ITEMS = [
    0,
    -1,
    np.int8(2),
    None,
    ...,
    np.s_[:],
    np.s_[1:-1],
    np.s_[::-2],
    np.s_[3:0:-1],
    np.s_[2:2],
    np.s_[-(2**70) : 2**70 : 3],
    [2, -1, 0],
    np.array([[0, 3], [1, 2]], np.uint16),
]


def every_subscript():
    for key in itertools.chain(*(itertools.product(ITEMS, repeat=n) for n in range(4))):
        arrays = sum(isinstance(item, list | np.ndarray) for item in key)
        if arrays <= 1 and sum(item is ... for item in key) <= 1:
            yield key


def test_every_subscript_selects_as_in_numpy(dev):
    x = dev.asarray(VALUES)
    for key in every_subscript():
        assert np.array_equal(x[key].numpy(), VALUES[key]), key


def test_every_subscript_assigns_as_in_numpy(dev):
    for number, key in enumerate(every_subscript()):
        shape = VALUES[key].shape
        source = -np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
        value = [source, -1.5, np.ones(shape[-1:], np.int8)][number % 3]
        x, expected = dev.asarray(VALUES), VALUES.copy()
        x[key] = dev.asarray(value) if isinstance(value, np.ndarray) else value
        expected[key] = value
        assert np.array_equal(x.numpy(), expected), key


def test_indices_may_be_on_the_device_or_empty(dev):
    x = dev.asarray(VALUES)
    assert_same(x[:, dev.asarray([4, -5], dtype=gpud.int8)], VALUES[:, [4, -5]])
    assert_same(x[dev.asarray(2)], VALUES[2])
    assert_same(x[[]], VALUES[[]])


def test_a_slice_is_a_view_and_an_index_list_is_a_copy(dev):
    x = dev.zeros(4)
    view, taken = x[1::2], x[[1, 3]]
    view += 1
    taken += 5
    x[[0, 1]] += 10
    assert x.tolist() == [10, 11, 0, 1]


def test_assignment_takes_lists_extra_axes_and_overlaps(dev):
    x = dev.arange(5)
    x[1:] = x[:-1]
    assert x.tolist() == [0, 0, 1, 2, 3]
    x[:2] = [[7, 8]]
    x[[4, 4]] = np.array([[5.5, 6.5]])
    assert x.tolist() == [7, 8, 1, 2, 6]


def test_iteration_gives_rows(dev):
    assert [row.tolist() for row in dev.asarray([[1, 2], [3, 4]])] == [[1, 2], [3, 4]]
    with pytest.raises(TypeError, match="no length"):
        iter(dev.zeros(()))


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (4, r"index 4 is out of range for axis 0 of \(4, 5, 6\)"),
        ((..., -7), "index -7 is out of range for axis 2"),
        ((0, [0, 5]), "index 5 is out of range for axis 1"),
        ((0, 0, 0, 0), "too many indices"),
        ((..., ...), "only one ellipsis"),
        (1.0, "cannot index with float64"),
        ("a", "cannot index with str"),
        (VALUES[0] > 3, "mask of"),
        (([0, 1], [0, 1, 2]), "do not broadcast"),
    ],
)
def test_a_bad_subscript_is_refused_at_once(dev, key, message):
    x = dev.asarray(VALUES)
    with pytest.raises(gpud.InvalidIndexError, match=message):
        x[key]
    with pytest.raises(IndexError, match=message):
        x[key] = 0
    assert_same(x, VALUES)


def test_other_mistakes_are_refused(dev):
    x = dev.asarray(VALUES)
    with pytest.raises(gpud.InvalidError, match="step"):
        x[::0]
    with pytest.raises(gpud.InvalidError, match="broadcast"):
        x[0] = dev.zeros(5)


def test_an_index_on_the_device_is_checked_by_the_next_read(dev):
    x = dev.asarray(VALUES)
    taken = x[dev.asarray([0, 4])]
    with pytest.raises(gpud.InvalidError, match="take"):
        taken.numpy()
    assert_same(x, VALUES)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_index_arrays_on_the_device_are_each_checked_against_their_own_axis(dev, dtype):
    x = dev.asarray(VALUES)
    rows, columns = np.array([[1, -1, -4], [-5, 4, -2]], dtype)
    assert_same(x[dev.asarray(rows), dev.asarray(columns)], VALUES[rows, columns])
    assert x[dev.asarray([9]), dev.zeros(0, dtype=dtype)].tolist() == []
    dev.sync()
    bad = dev.asarray(rows), dev.asarray(np.array([0, 7, 0], dtype))
    with pytest.raises(gpud.InvalidError, match="index 7 is out of range for an axis of 5"):
        x[bad].numpy()
    x[bad] = 0
    with pytest.raises(gpud.InvalidError, match="index 7 is out of range for an axis of 5"):
        x.numpy()


@pytest.mark.skipif("vulkan" not in BACKENDS, reason="needs a device that can lack int64")
def test_a_device_without_int64_takes_several_index_arrays(start):
    daemon = start("--test-minimal-devices", backend="vulkan")
    with gpud.connect(daemon.address, "vulkan:0") as device:
        assert gpud.int64 not in device.info.dtypes
        x = device.asarray(VALUES)
        for key in (([0, -1], np.array([1, 2], "u8")), VALUES[..., 0] % 4 == 0):
            assert np.array_equal(x[key].numpy(), VALUES[key])
        assert gpud.unique_inverse(x[0, 0] // 4).inverse_indices.tolist() == [0, 0, 0, 0, 1, 1]

        def pick(x):
            x[0, 0] = x[[2**32], [0]][0]

        device.record(pick, x)(x)
        with pytest.raises(gpud.InvalidError, match="out of range"):
            x.numpy()
