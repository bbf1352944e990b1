"""Sentence embeddings with all-MiniLM-L6-v2, at one round trip for each batch.

pip install huggingface_hub safetensors tokenizers
python embed_sentences.py --server local "A cat sleeps." "A kitten naps." "Stocks fell."
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray

import gpud

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder:
    """BERT, with the mean of its tokens as a sentence's embedding."""

    def __init__(
        self, device: gpud.Device, config: dict[str, Any], weights: dict[str, NDArray[Any]]
    ) -> None:
        self.device = device
        self.config = config
        self.weights = {name: device.asarray(array) for name, array in weights.items()}

    def embed(self, tokens: NDArray[Any], is_token: NDArray[Any]) -> NDArray[Any]:
        """Takes [sentences, length], with `is_token` false at padding. Gives unit vectors."""
        mask = self.device.asarray(is_token, dtype=gpud.bool)
        x = (
            self.weights["embeddings.word_embeddings.weight"][tokens]
            + self.weights["embeddings.position_embeddings.weight"][: tokens.shape[1]]
            + self.weights["embeddings.token_type_embeddings.weight"][0]
        )
        x = self.norm(x, "embeddings.LayerNorm")
        for number in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            x = x + self.attention(x, mask, f"{layer}.attention")
            x = self.norm(x, f"{layer}.attention.output.LayerNorm")
            hidden = gpud.gelu(self.linear(x, f"{layer}.intermediate.dense"))
            x = x + self.linear(hidden, f"{layer}.output.dense")
            x = self.norm(x, f"{layer}.output.LayerNorm")

        total = gpud.sum(x * mask[..., None], axis=1)  # which points the same way as the mean
        unit = total * gpud.rsqrt(gpud.sum(total * total, axis=-1, keepdims=True))
        return unit.numpy()  # the only wait

    def attention(self, x: gpud.Tensor, mask: gpud.Tensor, name: str) -> gpud.Tensor:
        by_head = (*x.shape[:2], self.config["num_attention_heads"], -1)
        query, key, value = (
            gpud.permute_dims(self.linear(x, f"{name}.self.{part}").reshape(by_head), (0, 2, 1, 3))
            for part in ("query", "key", "value")
        )
        heads = gpud.scaled_dot_product_attention(query, key, value, mask[:, None, None, :])
        joined = gpud.permute_dims(heads, (0, 2, 1, 3)).reshape(x.shape)
        return self.linear(joined, f"{name}.output.dense")

    def linear(self, x: gpud.Tensor, name: str) -> gpud.Tensor:
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def norm(self, x: gpud.Tensor, name: str) -> gpud.Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return gpud.layer_norm(x, x.shape[-1], weight, bias, self.config["layer_norm_eps"])


def load(device: gpud.Device) -> Encoder:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    config = json.loads(Path(hf_hub_download(MODEL, "config.json")).read_text())
    return Encoder(device, config, load_file(hf_hub_download(MODEL, "model.safetensors")))


def tokenize(sentences: list[str]) -> tuple[NDArray[Any], NDArray[Any]]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()  # to the longest sentence
    batch = tokenizer.encode_batch(sentences)
    return numpy.array([s.ids for s in batch]), numpy.array([s.attention_mask for s in batch])


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints how alike each is to the first sentence.")
    parser.add_argument("sentences", nargs="+")
    parser.add_argument("--server")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()

    with gpud.connect(arguments.server, device=arguments.device) as device:
        embeddings = load(device).embed(*tokenize(arguments.sentences))
    for sentence, similarity in zip(arguments.sentences, embeddings @ embeddings[0], strict=True):
        print(f"{similarity:6.3f}  {sentence}")


if __name__ == "__main__":
    main()
