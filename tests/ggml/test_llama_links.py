"""What llama.cpp's server sends and fetches, as matters on a slow link."""

import pytest
import tiny_models
from llama_programs import cost_of, serving
from offloaded import APIS, through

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
        # In the first three, the programs are sent, and the inputs that repeat are kept.
        *_, few, many = [cost_of(relay, lambda count=n: complete(count)) for n in (5, 5, 5, 5, 25)]

    masks = 2 * DEPTH * DEPTH // 2
    assert of_prompt - DEPTH * embedding < 0.02 * masks
    assert many[0] - few[0] == 20
    embedding_of_8b_model = 4 * 4096
    assert (many[1] - few[1]) / 20 - embedding < 24_000 - embedding_of_8b_model


@pytest.mark.parametrize("settings", [{"temperature": 0}, {"top_k": 40}, {"top_p": 0.2}])
def test_the_device_samples_the_tokens_that_the_client_would(wordy, daemon, tmp_path, settings):
    def sample(**more):
        request = {"prompt": [300, 301], "n_predict": 8, "return_tokens": True, "seed": 1}
        tokens.append(post("/completion", **request | settings | more)["tokens"])

    tokens, options = [], ("--ctx-size", 256, "--backend-sampling")
    with serving(tmp_path, through(daemon), wordy, *options) as (post, relay, _):
        _, size = cost_of(relay, sample)
        sample(backend_sampling=False)
    assert len(tokens[0]) == 8
    assert tokens[0] == tokens[1]
    assert size < 4 * VOCABULARY


@pytest.mark.parametrize("flash", ["on", "off"])
@pytest.mark.parametrize("api", APIS)
def test_a_slot_is_saved_in_few_round_trips_and_restored(daemon, tmp_path, api, flash):
    def complete(prompt):
        request = {"prompt": prompt, "n_predict": 1, "temperature": 0, "n_probs": 5}
        answer = post("/completion", **request, grammar="root ::= [a-z]+")
        choices = answer["completion_probabilities"][0]["top_logprobs"]
        return answer["timings"]["prompt_n"], [choice["logprob"] for choice in choices]

    tiny_models.write_llama(model := tmp_path / "llama", depth=4)
    options = "--flash-attn", flash, "--slot-save-path", tmp_path
    with serving(tmp_path, through(daemon, f"{api}:0"), model, *options) as (post, relay, _):
        complete("A-few-words")
        round_trips, _ = cost_of(relay, lambda: post("/slots/0?action=save", filename="slot"))
        expected = complete("A-few-words!")
        complete("Quite-another-thing")
        post("/slots/0?action=restore", filename="slot")
        assert complete("A-few-words!") == expected
    assert expected[0] == 1
    assert round_trips < 16
