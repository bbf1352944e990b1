"""Text generation with distilgpt2 and a KV cache, at one round trip for each token.

pip install huggingface_hub safetensors tokenizers
python generate_text.py --server local "The best way to learn a language is"
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

import gpud

MODEL = "distilbert/distilgpt2"


class Decoder:
    """GPT-2. The keys and values of earlier tokens stay on the device."""

    def __init__(
        self, device: gpud.Device, config: dict[str, Any], weights: dict[str, NDArray[Any]]
    ) -> None:
        self.config = config
        self.weights = {
            name.removeprefix("transformer."): device.asarray(array)
            for name, array in weights.items()
            if not name.endswith(".attn.bias")  # a causal mask, which attention does not need
        }
        heads, width = config["n_head"], config["n_embd"]
        shape = (2, heads, config["n_positions"], width // heads)
        self.caches = [device.zeros(shape) for _ in range(config["n_layer"])]

    def generate(self, prompt: list[int], count: int) -> Iterator[int]:
        """Up to `count` tokens, each the likeliest, while the text fits the model's context."""
        context = self.config["n_positions"]
        if not 0 < len(prompt) <= context:
            raise ValueError(f"the prompt must have 1 to {context} tokens, not {len(prompt)}")
        tokens, position = prompt, 0
        for _ in range(min(count, context - len(prompt) + 1)):
            token = int(gpud.argmax(self.logits(tokens, position)))  # the only wait
            if token == self.config["eos_token_id"]:
                return
            yield token
            tokens, position = [token], position + len(tokens)

    def logits(self, tokens: list[int], position: int) -> gpud.Tensor:
        """For what follows `tokens`. The caches must hold the `position` tokens before them."""
        vocabulary = self.weights["wte.weight"]
        x = vocabulary[tokens] + self.weights["wpe.weight"][position : position + len(tokens)]
        for number, cache in enumerate(self.caches):
            layer = f"h.{number}"
            x = x + self.attention(self.norm(x, f"{layer}.ln_1"), cache, position, f"{layer}.attn")
            hidden = self.linear(self.norm(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc")
            x = x + self.linear(gpud.gelu(hidden, approximate="tanh"), f"{layer}.mlp.c_proj")
        return vocabulary @ self.norm(x[-1], "ln_f")

    def attention(self, x: gpud.Tensor, cache: gpud.Tensor, start: int, name: str) -> gpud.Tensor:
        end = start + len(x)
        parts = self.linear(x, f"{name}.c_attn").reshape(len(x), 3, self.config["n_head"], -1)
        parts = gpud.permute_dims(parts, (1, 2, 0, 3))  # query, key and value, by head
        cache[:, :, start:end] = parts[1:]
        keys, values = cache[:, :, :end]
        heads = gpud.scaled_dot_product_attention(
            parts[0], keys, values, is_causal=True, offset=start
        )
        return self.linear(gpud.permute_dims(heads, (1, 0, 2)).reshape(x.shape), f"{name}.c_proj")

    def linear(self, x: gpud.Tensor, name: str) -> gpud.Tensor:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def norm(self, x: gpud.Tensor, name: str) -> gpud.Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return gpud.layer_norm(x, x.shape[-1], weight, bias, self.config["layer_norm_epsilon"])


def load(device: gpud.Device) -> Decoder:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    config = json.loads(Path(hf_hub_download(MODEL, "config.json")).read_text())
    return Decoder(device, config, load_file(hf_hub_download(MODEL, "model.safetensors")))


def main() -> None:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description="Continues a text.")
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=30)
    parser.add_argument("--server")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokens = list(tokenizer.encode(arguments.prompt).ids)
    with gpud.connect(arguments.server, device=arguments.device) as device:
        tokens += list(load(device).generate(tokens, arguments.tokens))
    print(tokenizer.decode(tokens))


if __name__ == "__main__":
    main()
