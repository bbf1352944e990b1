"""The examples' models, on tiny random weights. tests/models runs the published ones."""

import numpy as np
import pytest
from embed_sentences import Encoder
from generate_text import Decoder

import gpud
import reference as ref

WORDS, POSITIONS, WIDTH, HEADS, LAYERS = 50, 12, 16, 2, 2
EPS = 1e-3  # large enough that the wrong one would show


def random_weights(tables, layers):
    """`layers` have a weight of the given shape, and a bias of the given length."""
    rng = np.random.default_rng(0)
    shapes = {f"{name}.weight": (rows, WIDTH) for name, rows in tables.items()}
    for name, (weight, bias) in layers.items():
        shapes |= {f"{name}.weight": weight, f"{name}.bias": bias}
    return {name: rng.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}


def norm(x, weights, name):
    return ref.layer_norm(x, WIDTH, weights[f"{name}.weight"], weights[f"{name}.bias"], EPS)


def attend(query, key, value, keep=True):
    heads = zip(*(np.hsplit(each, HEADS) for each in (query, key, value)), strict=True)
    return np.hstack([ref.attention(*head, keep) for head in heads])


def bert_weights():
    tables = {"word": WORDS, "position": POSITIONS, "token_type": 2}
    layers = {"embeddings.LayerNorm": (WIDTH, WIDTH)}
    for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            layers[f"{layer}.attention.{name}"] = ((WIDTH, WIDTH), WIDTH)
        layers[f"{layer}.attention.output.LayerNorm"] = (WIDTH, WIDTH)
        layers[f"{layer}.intermediate.dense"] = ((2 * WIDTH, WIDTH), 2 * WIDTH)
        layers[f"{layer}.output.dense"] = ((WIDTH, 2 * WIDTH), WIDTH)
        layers[f"{layer}.output.LayerNorm"] = (WIDTH, WIDTH)
    return random_weights({f"embeddings.{k}_embeddings": n for k, n in tables.items()}, layers)


def bert_embedding(weights, sentence):
    """Of one sentence, which therefore has no padding."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    rows = {"word": sentence, "position": range(len(sentence)), "token_type": 0}
    x = sum(np.float64(weights[f"embeddings.{k}_embeddings.weight"][n]) for k, n in rows.items())
    x = norm(x, weights, "embeddings.LayerNorm")
    for layer in (f"encoder.layer.{n}" for n in range(LAYERS)):
        parts = [linear(x, f"{layer}.attention.self.{name}") for name in ("query", "key", "value")]
        x = x + linear(attend(*parts), f"{layer}.attention.output.dense")
        x = norm(x, weights, f"{layer}.attention.output.LayerNorm")
        x = x + linear(ref.gelu(linear(x, f"{layer}.intermediate.dense")), f"{layer}.output.dense")
        x = norm(x, weights, f"{layer}.output.LayerNorm")
    return x.mean(0) / np.linalg.norm(x.mean(0))


def test_embeddings_match_numpy_at_one_round_trip_a_batch(relay, device_id):
    weights = bert_weights()
    config = {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "layer_norm_eps": EPS}
    tokens = np.array([[3, 9, 27, 31, 43], [5, 25, 0, 0, 0], [7, 49, 43, 1, 0]])
    with gpud.connect(relay.address, device_id) as device:
        encoder = Encoder(device, config, weights)
        relay.take_round_trips()
        for batch in (tokens, tokens[::-1]):
            expected = [bert_embedding(weights, row[row > 0]) for row in batch]
            ref.assert_close(encoder.embed(batch, batch > 0), expected, 2e-5)
            assert relay.take_round_trips() == 1


def gpt2_weights():
    layers = {"ln_f": (WIDTH, WIDTH)}
    widths = {
        "attn.c_attn": (1, 3),
        "attn.c_proj": (1, 1),
        "mlp.c_fc": (1, 4),
        "mlp.c_proj": (4, 1),
    }
    for n in range(LAYERS):
        layers |= {f"h.{n}.ln_1": (WIDTH, WIDTH), f"h.{n}.ln_2": (WIDTH, WIDTH)}
        for name, (inputs, outputs) in widths.items():
            layers[f"h.{n}.{name}"] = ((inputs * WIDTH, outputs * WIDTH), outputs * WIDTH)
    return random_weights({"wte": WORDS, "wpe": POSITIONS}, layers)


def gpt2_logits(weights, text):
    """For what follows the text, from all of it and no cache."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = np.float64(weights["wte.weight"][text]) + weights["wpe.weight"][: len(text)]
    for n in range(LAYERS):
        parts = np.hsplit(linear(norm(x, weights, f"h.{n}.ln_1"), f"h.{n}.attn.c_attn"), 3)
        x = x + linear(attend(*parts, np.tri(len(text), dtype=bool)), f"h.{n}.attn.c_proj")
        hidden = linear(norm(x, weights, f"h.{n}.ln_2"), f"h.{n}.mlp.c_fc")
        x = x + linear(ref.gelu(hidden, "tanh"), f"h.{n}.mlp.c_proj")
    return weights["wte.weight"] @ norm(x[-1], weights, "ln_f")


def gpt2(device, weights, last_word=None):
    sizes = {"n_layer": LAYERS, "n_head": HEADS, "n_embd": WIDTH, "n_positions": POSITIONS}
    return Decoder(device, sizes | {"layer_norm_epsilon": EPS, "eos_token_id": last_word}, weights)


def test_generation_matches_numpy_at_one_round_trip_a_token(relay, device_id):
    weights, text = gpt2_weights(), [3, 14, 15, 9]
    with gpud.connect(relay.address, device_id) as device:
        decoder = gpt2(device, weights)
        relay.take_round_trips()
        for token in decoder.generate(list(text), 100):
            assert relay.take_round_trips() == 1
            assert token == gpt2_logits(weights, text).argmax()
            text.append(token)
        assert len(text) == POSITIONS + 1

        from_the_cache = decoder.logits(text[-2:-1], POSITIONS - 1)
        ref.assert_close(from_the_cache, gpt2_logits(weights, text[:-1]), 1e-4)


def test_generation_stops_at_the_last_word_and_checks_its_prompt(dev):
    weights = gpt2_weights()
    decoder = gpt2(dev, weights, last_word=gpt2_logits(weights, [1]).argmax())
    assert list(decoder.generate([1], 5)) == []
    with pytest.raises(ValueError, match="1 to 12 tokens, not 0"):
        next(decoder.generate([], 5))
