"""Drawn models give what ONNX Runtime's CPU gives. GPUD_TEST_DRAWS sets how many of each family."""

import os

import drawn
import drawn_arrays
import drawn_layers
import pytest

DRAWS = int(os.environ.get("GPUD_TEST_DRAWS", "50"))


@pytest.mark.parametrize(
    "family", drawn_arrays.FAMILIES + drawn_layers.FAMILIES, ids=lambda family: family.__name__
)
def test_drawn_models_agree_with_the_cpu(daemon, family):
    compared = sum(drawn.compare(family, seed, daemon.address) for seed in range(DRAWS))
    assert compared > DRAWS * drawn.RUNS * 2 / 3, "ONNX Runtime refused too many"
