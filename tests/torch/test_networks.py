"""Whole models: their results, and what a run costs."""

import sys

import compile_model
import pytest
import torch
from compiling import assert_agrees, compiled, counting
from programs import run
from tiny_networks import Bert, ResNet, Vit, WhisperEncoder

import gpud.torch


def python_calls_in(function, *inputs):
    """Of gpud's own functions."""
    called = []
    sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame.f_code))
    try:
        function(*inputs)
    finally:
        sys.setprofile(None)
    return sum(code.co_filename.startswith(gpud.__path__[0]) for code in called)


@pytest.mark.parametrize("network", [ResNet, Bert, Vit, WhisperEncoder])
def test_a_run_is_one_replay_at_one_round_trip(network):
    model = network().eval()
    fast = compiled(model)
    for _ in range(2):
        assert_agrees(fast, model, *network.inputs())
    inputs = network.inputs()
    with counting() as counts:
        assert_agrees(fast, model, *inputs)
    assert counts["round_trips"] == 1
    assert counts["bytes_sent"] < sum(each.nbytes for each in inputs) + 1000
    assert python_calls_in(fast, *inputs) < 30


def test_each_backend(device_id):
    model = WhisperEncoder().eval()
    assert_agrees(compiled(model, device=device_id), model, *model.inputs(), tolerance=1e-4)
    assert gpud.torch.device({"device": device_id}).info.id == device_id


@pytest.mark.parametrize(("network", "dtype"), [(ResNet, torch.float16), (Vit, torch.bfloat16)])
def test_sixteen_bits_and_channels_last(network, dtype):
    model = network().eval().to(dtype, memory_format=torch.channels_last)
    images = model.inputs()[0].to(dtype, memory_format=torch.channels_last)
    assert_agrees(compiled(model), model, images, tolerance=8 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("network", [Bert, ResNet])
def test_new_shapes_settle_on_one_program(network):
    model = network().eval()
    fast = compiled(model, dynamic=True)
    # PyTorch itself may compile again for one of the first shapes.
    for shape in ((2, 33), (3, 41), (4, 50), (5, 35), (6, 37), (2, 60)):
        assert_agrees(fast, model, *network.inputs(*shape))
    with torch.compiler.set_stance("fail_on_recompile"):
        for shape in ((7, 44), (8, 62), (3, 41)):
            inputs = network.inputs(*shape)
            with counting() as counts:
                assert_agrees(fast, model, *inputs)
            assert counts["round_trips"] == 1
            assert counts["bytes_sent"] < sum(each.nbytes for each in inputs) + 3000
        assert python_calls_in(fast, *network.inputs(7, 44)) < 30


@pytest.mark.parametrize("norm_first", [False, True])
def test_pytorchs_own_encoder_layer(norm_first):
    layer = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, norm_first=norm_first)
    layer.eval()
    padding, future = torch.arange(5) >= torch.tensor([[3], [5]]), torch.ones(5, 5).triu(1).bool()

    def model(x):
        return layer(x), layer(x, src_key_padding_mask=padding), layer(x, src_mask=future)

    assert_agrees(compiled(model), model, torch.randn(2, 5, 8))


def test_layers_reach_gpuds_own_ops():
    def model(x):
        x = torch.nn.functional.interpolate(x, scale_factor=2, mode="bilinear")
        x = torch.nn.functional.layer_norm(torch.nn.functional.max_pool2d(x, 2), [8])[0]
        x = torch.nn.functional.scaled_dot_product_attention(x, x, x)
        return torch.nn.functional.gelu(x).softmax(-1)

    fast, x = compiled(model), torch.randn(1, 2, 8, 8)
    with gpud.torch.device().profile() as profile:
        assert_agrees(fast, model, x)
    ops = {op for launch in profile.launches for op in launch.ops}
    assert ops - {"copy"} == {
        "upsample_bilinear2d",
        "max_pool2d",
        "layer_norm",
        "scaled_dot_product_attention",
        "gelu",
        "softmax",
    }


def test_importing_gpud_leaves_pytorch_out():
    script = "import gpud, sys; sys.exit('torch' in sys.modules)"
    assert run(sys.executable, "-c", script).returncode == 0


def test_the_example(capsys):
    compile_model.main()
    assert "1 round trip" in capsys.readouterr().out
