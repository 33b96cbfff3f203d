import dask
import pytest
from sklearn.datasets import make_moons


@pytest.fixture(autouse=True)
def _few_representatives():
    with dask.config.set({"fastspectral.representatives": 3000}):
        yield


@pytest.fixture(scope="session")
def moons():
    return make_moons(30_000, noise=0.05, random_state=0)
