"""The examples, with the published weights, against transformers. See scripts/test-models.sh."""

import sys

import embed_sentences
import generate_text
import numpy as np
import pytest
import torch
from programs import run
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

import gpud

EMBEDDING_TOLERANCE = 1e-5  # absolute, on unit vectors
LOGIT_TOLERANCE = 1e-3  # absolute, on values of up to about 100

SENTENCES = [
    "A cat sleeps on the warm windowsill.",
    "The kitten is having a nap.",
    "Stocks fell sharply on Monday, after the central bank raised its rates for a third time.",
    "Naïve café owners don't read 200-page manuals!",
]
PROMPT = "The best way to learn a language is"
NEW_TOKENS = 16


@pytest.fixture(scope="module")
def expected_embeddings():
    batch = AutoTokenizer.from_pretrained(embed_sentences.MODEL)(
        SENTENCES, padding=True, return_tensors="pt"
    )
    with torch.no_grad():
        states = AutoModel.from_pretrained(embed_sentences.MODEL)(**batch).last_hidden_state
    mask = batch.attention_mask[..., None]
    return torch.nn.functional.normalize((states * mask).sum(1) / mask.sum(1)).numpy()


@pytest.fixture(scope="module")
def expected_generation():
    """The prompt's tokens, the new ones, each step's logits, and the whole text."""
    tokenizer = AutoTokenizer.from_pretrained(generate_text.MODEL)
    prompt = tokenizer(PROMPT, return_tensors="pt")
    output = AutoModelForCausalLM.from_pretrained(generate_text.MODEL).generate(
        **prompt,
        max_new_tokens=NEW_TOKENS,
        do_sample=False,
        output_logits=True,
        return_dict_in_generate=True,
    )
    tokens = output.sequences[0].tolist()
    logits = torch.cat(output.logits).numpy()
    return tokens[:-NEW_TOKENS], tokens[-NEW_TOKENS:], logits, tokenizer.decode(tokens)


def test_embeddings(relay, device_id, expected_embeddings):
    with gpud.connect(relay.address, device_id) as device:
        encoder = embed_sentences.load(device)
        device.sync()
        relay.take_round_trips()
        embeddings = encoder.embed(*embed_sentences.tokenize(SENTENCES))
        assert relay.take_round_trips() == 1
    error = np.abs(embeddings - expected_embeddings).max()
    print(f"\n{device_id}: embeddings differ by at most {error:.1e}")
    assert error <= EMBEDDING_TOLERANCE


def test_generation(relay, device_id, expected_generation):
    prompt, expected_tokens, expected_logits, _ = expected_generation
    with gpud.connect(relay.address, device_id) as device:
        decoder = generate_text.load(device)
        device.sync()
        relay.take_round_trips()
        assert list(decoder.generate(prompt, NEW_TOKENS)) == expected_tokens
        assert relay.take_round_trips() == NEW_TOKENS

        logits = [decoder.logits(prompt, 0).numpy()]
        for position, token in enumerate(expected_tokens[:-1], len(prompt)):
            logits.append(decoder.logits([token], position).numpy())
    error = np.abs(logits - expected_logits).max()
    print(
        f"\n{device_id}: logits of up to {np.abs(logits).max():.0f} differ by at most {error:.1e}"
    )
    assert error <= LOGIT_TOLERANCE


def test_the_examples_run_as_commands(daemon, expected_embeddings, expected_generation):
    def output_of(example, *arguments):
        result = run(sys.executable, example.__file__, "--server", daemon.address, *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    printed = [float(line[:6]) for line in output_of(embed_sentences, *SENTENCES).splitlines()]
    assert printed == pytest.approx(expected_embeddings @ expected_embeddings[0], abs=1e-3)
    text = output_of(generate_text, PROMPT, "--tokens", NEW_TOKENS)
    assert text == expected_generation[-1] + "\n"
