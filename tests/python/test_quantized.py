"""Quantized dtypes, against the gguf package."""

import numpy as np
import pytest

import gpud

gguf = pytest.importorskip("gguf")

# The package cannot decode the other two.
QUANTIZED = [d for d in gpud.DType if d.block_length > 1 and d not in (gpud.q1_0, gpud.q2_0)]


def random_blocks(dtype, rows):
    """Any bytes whose values are far from the ends of float32's range, and their values."""
    kind = gguf.GGMLQuantizationType[dtype.name.upper()]
    assert gguf.GGML_QUANT_SIZES[kind] == (dtype.block_length, dtype.itemsize)
    blocks = np.random.default_rng(1).integers(256, size=(rows, 2 * dtype.itemsize), dtype="u1")
    with np.errstate(invalid="ignore", over="ignore"):
        values = gguf.dequantize(blocks, kind)
    is_finite = ((abs(values) < 1e20) & ((abs(values) > 1e-30) | (values == 0))).all(axis=1)
    return blocks[is_finite], values[is_finite]


@pytest.mark.parametrize("dtype", QUANTIZED, ids=str)
def test_blocks_decode_as_in_gguf(dev, dtype):
    blocks, values = random_blocks(dtype, 400)
    weight = dev.asarray(blocks, dtype=dtype)
    assert weight.shape == (len(blocks), 2)
    np.testing.assert_array_equal(gpud.dequantize(weight).numpy(), values, strict=True)
    np.testing.assert_array_equal(gpud.dequantize(weight[[5, 0]]).numpy(), values[[5, 0]])
    np.testing.assert_array_equal(weight[::2].numpy(), blocks[::2], strict=True)

    x = np.random.default_rng(2).standard_normal(values.shape[1], "f4")
    error = gpud.quantized_matmul(x, weight).numpy() - values.astype("f8") @ x
    assert (abs(error) <= 1e-5 * abs(values) @ abs(x)).all()


def test_blocks_are_only_uploaded_whole(dev):
    for source in (np.zeros(17, "u1"), np.zeros(18, "f4"), [1.0] * 32):
        with pytest.raises(gpud.InvalidError, match="whole blocks of 18 bytes"):
            dev.asarray(source, dtype=gpud.q4_0)
    (cached,) = dev.upload_cached([np.zeros((3, 18), "u1")], dtype="q4_0")
    assert "q4_0" in repr(cached)
    with pytest.raises(gpud.InvalidError, match="dequantize it first"):
        cached + 1
