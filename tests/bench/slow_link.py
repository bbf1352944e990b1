"""What llama-server sends over a slow link, and the memory that it takes of its own machine."""

import re
from pathlib import Path

from llama_programs import cost_of, serving
from measuring import Row

DEPTH = 8192
OPTIONS = "--ctx-size", DEPTH + 256, "--flash-attn", "on", "--backend-sampling", "--no-warmup"
WI_FI = {"bits_per_second": 100e6, "round_trip": 4e-3}


def complete(post, prompt_length, count):
    prompt = [300 + number for number in range(prompt_length)]
    # An embedding that comes again need not travel, so the tokens must differ as real ones do.
    evenly = {"temperature": 1000, "top_p": 1, "min_p": 0, "ignore_eos": True, "seed": 1}
    tokens = post("/completion", prompt=prompt, n_predict=count, return_tokens=True, **evenly)
    if len(set(tokens["tokens"])) < 0.8 * count:
        raise RuntimeError(f"the model repeats itself: {tokens['tokens']}")


def at_most(work, device_id, value, ceiling, unit):
    return Row(work, device_id, "", "", value, ceiling, unit, True)


def traffic(folder, env, model, width):
    """What travels hardly depends on a model's count of layers."""
    device_id = env["GPUD_DEVICE"]
    with serving(folder, env, model, *OPTIONS) as (post, relay, _):
        _, of_prompt = cost_of(relay, lambda: complete(post, DEPTH, 1))
        relay.slow_down(**WI_FI)
        counts = 5, 5, 5, 5, 45  # the first three warm up
        *_, few, many = [cost_of(relay, lambda n=n: complete(post, DEPTH, n)) for n in counts]
    round_trips, size = ((more - less) / 40 for less, more in zip(few, many, strict=True))
    yield at_most(f"a token after {DEPTH:,}, round trips", device_id, round_trips, 1, "")
    yield at_most("the same, both ways", device_id, size / 1e3, 24, " KB")
    embeddings, masks = 4 * width * DEPTH, 2 * DEPTH * DEPTH // 2
    share = 100 * (of_prompt - embeddings) / masks
    yield at_most("its prompt less embeddings, over f16 masks", device_id, share, 2, "%")


def client_memory(folder, env, model):
    with serving(folder, env, model, *OPTIONS) as (post, _, server):
        complete(post, 512, 8)
        status = Path(f"/proc/{server.pid}/status").read_text()
    mebibytes = int(re.search(r"RssAnon:\s+(\d+)", status)[1]) / 1024
    yield at_most("the client's anonymous memory", env["GPUD_DEVICE"], mebibytes, 400, " MiB")
