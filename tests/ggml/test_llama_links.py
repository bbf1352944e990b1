"""What llama.cpp's server sends and fetches, as matters on a slow link."""

import pytest
import tiny_models
from llama_programs import cost_of, serving
from offloaded import through

DEPTH = 8192
VOCABULARY = 128_000


@pytest.fixture(scope="module")
def wordy(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "wordy"
    tiny_models.write_llama(path, depth=1, vocabulary=VOCABULARY, context=2 * DEPTH)
    return path


def test_a_long_conversation_sends_little_but_its_embeddings(wordy, daemon, tmp_path):
    def complete(count):
        request = {"prompt": prompt, "n_predict": count, "ignore_eos": True, "seed": 1}
        assert post("/completion", **request)["tokens_predicted"] == count

    prompt = [300 + number for number in range(DEPTH)]
    embedding = 4 * tiny_models.WIDTH
    options = "--ctx-size", DEPTH + 256, "--flash-attn", "on", "--backend-sampling"
    with serving(tmp_path, through(daemon), wordy, *options) as (post, relay, _):
        _, of_prompt = cost_of(relay, lambda: complete(1))
        _, few, many = (cost_of(relay, lambda count=n: complete(count)) for n in (5, 5, 25))

    masks = 2 * DEPTH * DEPTH // 2
    assert of_prompt - DEPTH * embedding < 0.02 * masks
    assert many[0] - few[0] == 20
    embedding_of_8b_model = 4 * 4096
    assert (many[1] - few[1]) / 20 - embedding < 24_000 - embedding_of_8b_model


@pytest.mark.parametrize(
    "settings",
    [
        {"temperature": 0},
        {"samplers": ["top_k", "top_p", "min_p", "temperature"], "top_k": 40},
        {"samplers": ["top_p", "temperature"], "top_p": 0.0001},
    ],
)
def test_the_device_samples_only_likely_tokens(wordy, daemon, tmp_path, settings):
    options = "--ctx-size", 256, "--backend-sampling"
    with serving(tmp_path, through(daemon), wordy, *options) as (post, _, _):
        request = {"prompt": [300, 301], "n_predict": 4, "return_tokens": True, "seed": 1}
        tokens = post("/completion", **request | settings)["tokens"]
        for count, token in enumerate(tokens):
            request = {"prompt": [300, 301, *tokens[:count]], "n_predict": 1, "n_probs": 40}
            (local,) = post("/completion", **request, backend_sampling=False)[
                "completion_probabilities"
            ]
            likely = [choice["id"] for choice in local["top_logprobs"]]
            assert token in likely[: 1 if settings.get("temperature") == 0 else 40]
    assert len(tokens) == 4


@pytest.mark.parametrize("flash", ["on", "off"])
def test_a_slot_is_saved_in_few_round_trips_and_restored(daemon, tmp_path, flash):
    def complete(prompt):
        request = {"prompt": prompt, "n_predict": 1, "temperature": 0, "n_probs": 5}
        answer = post("/completion", **request, grammar="root ::= [a-z]+")
        choices = answer["completion_probabilities"][0]["top_logprobs"]
        return answer["timings"]["prompt_n"], [choice["logprob"] for choice in choices]

    tiny_models.write_llama(model := tmp_path / "llama", depth=4)
    options = "--flash-attn", flash, "--slot-save-path", tmp_path
    with serving(tmp_path, through(daemon), model, *options) as (post, relay, _):
        complete("A-few-words")
        round_trips, _ = cost_of(relay, lambda: post("/slots/0?action=save", filename="slot"))
        expected = complete("A-few-words!")
        complete("Quite-another-thing")
        post("/slots/0?action=restore", filename="slot")
        assert complete("A-few-words!") == expected
    assert expected[0] == 1
    assert round_trips < 16
