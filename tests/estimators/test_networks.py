"""Large sparse networks in which many edges ignore the communities."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

from fastspectral import SpectralClustering


def planted(n, k, degree, mixing):
    """The share `mixing` of the edges has random ends."""
    rng, y = np.random.default_rng(0), np.arange(n) % k
    starts, ends = rng.integers(n, size=(2, n * degree // 2))
    ends = np.where(rng.random(len(ends)) < mixing, ends, ends - y[ends] + y[starts])
    W = sp.csr_array((np.ones(len(ends)), (starts, ends)), shape=(n, n))
    return W + W.T, y


def score(W, y, k, **parameters):
    model = SpectralClustering(k, affinity="precomputed", random_state=0, **parameters)
    return adjusted_rand_score(y, model.fit_predict(W))


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize(
    ("k", "degree", "mixing"), [(5, 10, 0.35), (5, 20, 0.5), (20, 10, 0.35), (100, 20, 0.5)]
)
def test_faint_communities_are_found(k, degree, mixing, given):
    assert score(*planted(60_000, k, degree, mixing), k if given else "auto") > 0.9


def test_so_are_those_of_a_graph_with_two_sides():
    half, y = planted(30_000, 6, 10, 0.3)
    assert score(sp.block_array([[None, half], [half, None]]), np.r_[y, y], 6) > 0.9


@pytest.mark.parametrize("unit", [1e-20, 1e20])
@pytest.mark.parametrize("laplacian", ["random_walk", "unnormalized"])
def test_neither_the_weights_unit_nor_small_components_matter(unit, laplacian):
    W, y = planted(20_000, 5, 10, 0.35)
    W = sp.block_diag([W, *[1 - np.eye(3)] * 20], "csr") * unit
    assert score(W, np.r_[y, np.zeros(60)], 5, laplacian=laplacian) > 0.9


@pytest.mark.parametrize("degree", [6, 10, 40])
def test_a_random_graph_is_one_cluster(degree):
    assert score(*planted(20_000, 1, degree, 1), "auto") == 1
