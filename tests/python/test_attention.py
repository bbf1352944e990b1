"""What attention over a cache costs, in launches, plans and kernels."""

import numpy as np
import pytest

import gpud
import reference as ref

RNG = np.random.default_rng(0)
HEADS, KEY_HEADS, WIDTH = 4, 2, 32


@pytest.fixture
def gpu(device):
    if device.info.id.startswith("cpu"):
        pytest.skip("the CPU has no attention kernel")
    return device


def layer(queries, keys, values, mask, out):
    """As in llama.cpp, all are stored in order of tokens."""
    by_head = [gpud.permute_dims(x, (1, 0, 2)) for x in (queries, keys, values)]
    result = gpud.scaled_dot_product_attention(*by_head, mask, enable_gqa=True, fast=True)
    out[...] = gpud.permute_dims(result, (1, 0, 2))


class Layer:
    def __init__(self, device, queries, room, cache="float16"):
        self.device = device
        self.queries = RNG.normal(size=(queries, HEADS, WIDTH)).astype(np.float32)
        if cache == "q8_0":
            blocks = RNG.integers(256, size=(2, room, KEY_HEADS, 34), dtype="u1")
            blocks[..., :2] = np.float16([0.01]).view("u1")
            self.cache = device.asarray(blocks, dtype=cache)
            self.values = blocks[..., 2:].view("i1") * float(np.float16(0.01))
        else:
            self.values = RNG.normal(size=(2, room, KEY_HEADS, WIDTH)).astype(cache)
            self.cache = device.asarray(self.values)
        self.out = device.ones(self.queries.shape)
        self.program = None

    def launches_for(self, length):
        """Checks the result too."""
        keep = RNG.random((len(self.queries), length)) < 0.5
        mask = self.device.asarray(np.where(keep, 0, -np.inf).astype(np.float16))
        keys, values = self.cache[0, :length], self.cache[1, :length]
        arguments = self.device.asarray(self.queries), keys, values, mask, self.out
        self.program = self.program or self.device.record(layer, *arguments)
        before = self.device.counter("launches")
        self.program(*arguments)
        launches = self.device.counter("launches") - before

        cache = self.values[:, :length].astype(float).repeat(HEADS // KEY_HEADS, 2).swapaxes(1, 2)
        expected = ref.attention(self.queries.swapaxes(0, 1), *cache, keep).swapaxes(0, 1)
        np.testing.assert_allclose(self.out.numpy(), expected, atol=5e-3)
        return launches


@pytest.mark.parametrize(("queries", "cache"), [(1, "float16"), (70, "float16"), (1, "q8_0")])
def test_attention_over_a_short_cache_is_one_launch(gpu, queries, cache):
    assert Layer(gpu, queries, 256, cache).launches_for(256) == 1


def test_a_long_cache_takes_two_launches_and_grows_with_no_new_plan_or_kernel(gpu):
    def counts():
        return [gpu.counter(name) for name in ("plans_built", "compilations")]

    attention = Layer(gpu, 1, 2048)  # the longest sum that lavapipe takes in one launch
    assert attention.launches_for(768) == 2
    before = counts()
    assert {attention.launches_for(length) for length in range(896, 2049, 128)} == {2}
    assert counts() == before
