"""With the real PyTorch, where there is one: scripts/test-models.sh installs it."""

import pytest

import gpud

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("dtype", [each for each in gpud.DType if each.block_length == 1], ids=str)
def test_its_tensors_upload_through_dlpack(dev, dtype):
    source = torch.arange(6).reshape(2, 3).to(getattr(torch, dtype.name)).T
    tensor = dev.asarray(source)
    assert (tensor.dtype, tensor.tolist()) == (dtype, source.tolist())
