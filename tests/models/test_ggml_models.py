"""llama.cpp and whisper.cpp with published weights, against their own CPU."""

import re
from functools import cache
from pathlib import Path

import published
import pytest
from offloaded import through
from programs import PREFIX, output_of

import gpud

TEXT = Path("/usr/share/common-licenses/GPL-3")
SENTENCE = "The old computer sends its work to a faster machine in the next room."


def perplexity(recipe, batch, tokens, env=None):
    context = min(tokens, 512)
    log = output_of(
        *(PREFIX / "llama/bin/llama-perplexity", "--model", published.smollm2(recipe)),
        *("--file", TEXT, "--ctx-size", context, "--chunks", tokens // context),
        *("--batch-size", context, "--ubatch-size", batch, "--flash-attn", "on", "--fit", "off"),
        *("--no-warmup", "--device", "GPUD0" if env else "none"),
        env=env,
    ).stderr
    return float(re.search(r"Final estimate: PPL = ([0-9.]+)", log)[1])


perplexity_on_cpu = cache(perplexity)


# Each of these sizes of batch has kernels of its own.
@pytest.mark.parametrize("batch", [1, 16, 512])
@pytest.mark.parametrize("recipe", ["F16", "Q8_0", "Q4_K_M"])
def test_smollm2_keeps_its_perplexity(daemon, device_id, recipe, batch):
    (info,) = (one for one in gpud.list_devices(daemon.address).devices if one.id == device_id)
    tokens = 128 if info.kind == "software" else 2048
    expected = perplexity_on_cpu(recipe, 512, tokens)
    actual = perplexity(recipe, batch, tokens, through(daemon, device_id))
    print(f"\n{device_id}, {recipe}, batches of {batch}: {actual}, and on the CPU {expected}")
    assert expected < 30
    assert actual == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("beams", [1, 5])
def test_whisper_tiny_keeps_its_transcript(daemon, device_id, beams):
    command = PREFIX / "ggml/bin/whisper-cli", "--model", published.whisper_tiny()
    command += published.speech(SENTENCE), "--beam-size", beams, "--no-timestamps"
    offloaded = output_of(*command, env=through(daemon, device_id))
    assert "using GPUD0 backend" in offloaded.stderr
    assert offloaded.stdout == output_of(*command).stdout
    assert "faster machine" in offloaded.stdout
