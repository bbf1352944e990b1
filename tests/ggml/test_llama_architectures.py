"""Each kind of model gives the right values, at one round trip and a few KB for a token."""

import pytest
from architectures import WRITERS
from llama_programs import PROGRAMS, check_same, decode, embed
from offloaded import APIS, counters_in, through
from programs import run

# An architecture, then perhaps a type for its weights, and after a slash one for its cache.
CASES = [
    *WRITERS,
    "gpt-oss MXFP4_MOE",
    *(f"llama {recipe}" for recipe in ("Q2_K", "Q3_K_M", "Q4_1", "IQ3_S", "IQ4_XS", "TQ1_0")),
    "gemma3/q8_0",
    "llama/q4_1",
    "llama/iq4_nl",
]


@pytest.fixture(scope="module", params=CASES)
def case(request, tmp_path_factory):
    """A model, its options, and the error that its types allow."""
    weights, _, cache = request.param.partition("/")
    architecture, _, recipe = weights.partition(" ")
    path = tmp_path_factory.mktemp("models") / architecture
    WRITERS[architecture](path)
    if recipe:
        run(PROGRAMS / "llama-quantize", path, path := path.with_name(recipe), recipe, check=True)
    options = ["--cache-type-k", cache, "--cache-type-v", cache] if cache else []
    return path, ["--flash-attn", "1", *options], 0.04 if recipe or cache else 0.01


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("batch", [512, 1])
def test_it_gives_the_values_of_its_cpu(case, daemon, api, batch):
    model, options, tolerance = case
    prompt = "Words enough for more than one chunk of a scan." if batch > 1 else "A few words"
    arguments = model, prompt * 2, *options, "--ubatch-size", batch
    # Rounding may settle a near tie between two experts either way.
    spare_tokens = max(len(prompt) // 10, 2) if b"_exps." in model.read_bytes() else 0
    actual = embed(*arguments, env=through(daemon, f"{api}:0"))
    check_same(actual, embed(*arguments), tolerance, spare_tokens)


@pytest.mark.parametrize("api", APIS)
def test_it_gives_the_logits_of_its_cpu(case, daemon, api):
    model, options, tolerance = case
    arguments = model, "A few words", *options, "--ubatch-size", 1
    actual = embed(*arguments, env=through(daemon, f"{api}:0"), logits=True)
    check_same(actual, embed(*arguments, logits=True), tolerance)


@pytest.mark.parametrize("api", APIS)
def test_no_weight_or_op_stays_on_the_client(case, daemon, api):
    model, options, _ = case
    program = PROGRAMS / "llama-debug", "--model", model, "--prompt", "Hello", "--fit", "off"
    result = daemon.ctl(
        "exec", "--device", f"{api}:0", "--", *program, "--ubatch-size", 1, *options
    )
    assert result.returncode == 0, result.stderr
    remarks = [line for line in result.stderr.splitlines() if line.startswith("gpuctl: ")]
    assert remarks == []


@pytest.mark.parametrize("api", APIS)
def test_a_token_costs_one_round_trip_and_few_bytes(case, daemon, api):
    model, options, _ = case
    env = through(daemon, f"{api}:0", report="counters")
    # The first run fills the daemon's cache of weights.
    _, few, many = (counters_in(decode(model, n, *options, env=env)) for n in (1, 10, 30))
    assert many["round_trips"] - few["round_trips"] == 20
    for direction in ("bytes_sent", "bytes_received"):
        assert many[direction] - few[direction] < 20 * 4096
