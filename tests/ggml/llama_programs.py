"""Runs the packaged llama.cpp on tiny models."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from offloaded import fetch, running_server
from programs import PREFIX, run
from relay import Relay

PROGRAMS = PREFIX / "llama/bin"


def embed(model, prompt, *options, env=None, devices="GPUD0", logits=False):
    """The finished program. Its `values` are the last layer's results for all tokens, or else the
    last token's `logits`."""
    kind = [] if logits else ["--embedding", "--pooling", "none", "--embd-normalize", -1]
    with tempfile.TemporaryDirectory() as folder:
        result = run(
            *(PROGRAMS / "llama-debug", "--model", model, "--prompt", prompt, "--threads", 1),
            *("--ctx-size", 512, "--batch-size", 512, "--fit", "off", "--no-warmup", *kind),
            *("--save-logits", "--logits-output-dir", folder),
            *("--device", devices if env else "none", *options),
            env=env,
        )
        saved = Path(folder, f"llamacpp-{model.name}{'' if logits else '-embeddings'}.bin")
        result.values = None
        if saved.exists():
            tokens = saved.with_name(f"{saved.stem}-tokens.bin").stat().st_size // 4
            result.values = np.fromfile(saved, "f4").reshape(1 if logits else tokens, -1)
    return result


def check_same(actual, expected, tolerance=0.01, spare_tokens=0):
    """The `spare_tokens` that differ most are left out."""
    assert (actual.returncode, expected.returncode) == (0, 0), actual.stderr + expected.stderr
    squares = np.sort(((actual.values - expected.values) ** 2).sum(axis=1))
    assert np.isfinite(squares).all()
    error = squares[: len(squares) - spare_tokens].sum() ** 0.5 / np.linalg.norm(expected.values)
    assert error < tolerance, error


def decode(model, tokens, *options, env, devices="GPUD0"):
    """The log of so many tokens, one at a time."""
    result = run(
        *(PROGRAMS / "llama-bench", "--model", model, "--device", devices, "--threads", 1),
        *("--n-prompt", 0, "--n-gen", tokens, "--repetitions", 1, "--no-warmup", *options),
        env=env,
    )
    assert result.returncode == 0, result.stderr
    return result.stderr


@contextmanager
def serving(folder, env, model, *options):
    """A function that posts JSON to llama-server, the relay to its daemon, and its process."""

    def post(path, **request):
        answer = fetch(server.port, path, json.dumps(request).encode(), seconds=600)
        assert answer, server.log.read_text()
        return json.loads(answer)

    command = [PROGRAMS / "llama-server", "--model", model, "--device", "GPUD0", "-t", "1"]
    command += ["--fit", "off", "--parallel", "1", "--cache-ram", "0", *map(str, options)]
    with (
        Relay(env["GPUD_SERVER"]) as relay,
        running_server(folder, command, env | {"GPUD_SERVER": relay.address}) as server,
    ):
        yield post, relay, server


def cost_of(relay, action):
    """Its round trips, and its bytes in both directions."""
    relay.take_round_trips()
    before = relay.bytes_passed.total()
    action()
    return relay.take_round_trips(), relay.bytes_passed.total() - before
