"""scikit-learn, through its Array API dispatch. Debian's is too old, so this runs in build/venv."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # read as SciPy is imported

import numpy as np
import pytest
import sklearn
from fixtures import daemon, dev  # noqa: F401
from sklearn import metrics, preprocessing

import gpud

RNG = np.random.default_rng(18)
X, Y = RNG.uniform(0.1, 2, (2, 30, 6))
LABELS, GUESSES = RNG.integers(0, 3, (2, 30))


def check_dispatch(device, function, *arrays):
    """Gives what it returned for tensors."""
    expected = function(*arrays)
    tensors = [device.asarray(array) for array in arrays]
    before = device.counter("launches")
    with sklearn.config_context(array_api_dispatch=True):
        actual = function(*tensors)
    assert device.counter("launches") > before
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-6, atol=1e-9)
    return actual


@pytest.fixture(autouse=True)
def default(dev):  # noqa: F811
    gpud.set_default_device(dev)
    yield dev
    gpud.set_default_device(None)


@pytest.mark.parametrize("name", ["StandardScaler", "MinMaxScaler", "MaxAbsScaler", "Normalizer"])
def test_scalers(default, name):
    scaled = check_dispatch(default, getattr(preprocessing, name)().fit_transform, X)
    assert isinstance(scaled, gpud.Tensor)


@pytest.mark.parametrize(
    "name", ["euclidean_distances", "cosine_distances", "rbf_kernel", "polynomial_kernel"]
)
def test_pairwise_distances(default, name):
    distances = check_dispatch(default, getattr(metrics.pairwise, name), X, Y)
    assert isinstance(distances, gpud.Tensor)


@pytest.mark.parametrize("name", ["r2_score", "mean_squared_error", "mean_absolute_error"])
def test_metrics_of_regression(default, name):
    check_dispatch(default, getattr(metrics, name), X, Y)


@pytest.mark.parametrize("name", ["accuracy_score", "zero_one_loss"])
def test_metrics_of_classification(default, name):
    check_dispatch(default, getattr(metrics, name), LABELS, GUESSES)
