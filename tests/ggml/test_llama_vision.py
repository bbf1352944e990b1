"""Each kind of image encoder runs whole on the device, and gives the values of llama.cpp's CPU."""

import os
import re

import numpy as np
import pytest
import tiny_models
from llama_programs import PROGRAMS
from offloaded import APIS
from programs import run
from vision_models import ENCODERS, write_image

ENV = os.environ | {"MTMD_DEBUG_EMBEDDINGS": "1"}


def values_in(result):
    """The ends of the first embedding, and then the mean, deviation and extremes of all."""
    assert result.returncode == 0, result.stderr
    report = result.stderr.split("MTMD_DEBUG_EMBEDDINGS ===")[1]
    values = np.float32(re.findall(r"[ =](-?\d+\.\d{6})\b", report.partition("sum=")[0]))
    assert len(values) == 36
    return values


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("encoder", ENCODERS)
def test_an_image_is_encoded_on_the_device(daemon, tmp_path, encoder, api):
    tiny_models.write_llama(tmp_path / "model", vocabulary=200)
    ENCODERS[encoder](tmp_path / "encoder")
    write_image(tmp_path / "image.ppm")
    command = (
        *(PROGRAMS / "llama-mtmd-cli", "--model", "model", "--mmproj", "encoder", "--verbose"),
        *("--image", "image.ppm", "--prompt", "Hello", "--n-predict", 1, "--threads", 1),
        *("--chat-template", "chatml", "--fit", "off"),
    )
    local = run(*command, "--device", "none", "--no-mmproj-offload", env=ENV, cwd=tmp_path)
    offloaded = daemon.ctl("exec", "--device", f"{api}:0", "--", *command, env=ENV, cwd=tmp_path)
    expected = values_in(local)
    assert np.linalg.norm(values_in(offloaded) - expected) < 0.01 * np.linalg.norm(expected)
    assert "CLIP using GPUD0 backend" in offloaded.stderr
    assert "\ngpuctl: " not in offloaded.stderr
