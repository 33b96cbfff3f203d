import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastspectral import knn_graph, rbf_graph, reference

each_path = pytest.mark.parametrize("path", ["default", "small_tasks"], indirect=True)
metrics = st.sampled_from(["euclidean", "cosine", "correlation", "manhattan"])
clouds = st.builds(
    lambda seed, n, features: np.random.default_rng(seed).standard_t(2, (n, features)),
    st.integers(0, 2**32 - 1),
    st.integers(13, 200),
    st.integers(3, 8),
)


def dense(W):
    """W as an array, once it has shown the form that every graph is promised."""
    assert isinstance(W, sp.csr_array)
    assert W.has_canonical_format
    assert (W.data > 0).all()
    assert not W.diagonal().any()
    assert_array_equal(W.toarray(), W.toarray().T)
    return W.toarray()


@each_path
@given(clouds, st.integers(1, 12), metrics)
def test_neighbour_graph_matches_the_reference(path, X, k, metric):
    W = dense(knn_graph(X, k, metric=metric))
    assert_array_equal(W, reference.knn_graph(X, k, metric=metric))


@each_path
@given(clouds, st.integers(1, 12), metrics)
def test_local_scaling_matches_the_reference(path, X, k, metric):
    W = dense(knn_graph(X, k, affinity="local_scaling", metric=metric))
    assert_allclose(W, reference.local_scaling_graph(X, k, metric=metric), rtol=1e-4)


@pytest.mark.parametrize("scale", [1e-150, 1e-6, 1e6, 1e150])
def test_local_scaling_ignores_the_units(moons, scale):
    W = dense(knn_graph(moons[0] * scale, affinity="local_scaling"))
    assert_allclose(W, reference.local_scaling_graph(moons[0]), rtol=1e-4)


@pytest.mark.parametrize("affinity", ["nearest_neighbors", "local_scaling"])
@pytest.mark.parametrize("step", [0.1, 3, 100])
def test_ties_and_duplicates_give_every_point_its_edges(affinity, step):
    X = (np.random.default_rng(0).normal(size=(300, 2)) / step).round()
    assert np.count_nonzero(dense(knn_graph(X, 6, affinity=affinity)), axis=1).min() >= 6


@each_path
@given(clouds, st.floats(0, 0.5), st.sampled_from([0, 1e-12, 1e-3, 1]))
def test_rbf_drops_only_weights_that_are_small_in_both_rows(path, X, gamma, cutoff):
    X = X.clip(-5, 5)
    W, full = dense(rbf_graph(X, gamma, cutoff=cutoff)), reference.rbf_graph(X, gamma)
    bars = cutoff * np.minimum.outer(full.max(axis=1), full.max(axis=1))
    assert_allclose(W[W > 0], full[W > 0], rtol=1e-9)
    assert (W > 0)[full > bars].all()
    assert (W == 0)[full < 0.99 * bars].all()


def test_an_outlier_keeps_its_nearest_rbf_edges(moons):
    X = np.r_[moons[0], [[6, 0]]]
    assert 0 < dense(rbf_graph(X, 20))[-1].max() < 1e-100


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_gamma_is_in_the_units_of_the_data(moons, scale):
    W = dense(rbf_graph(moons[0] * scale, 20 / scale**2))
    assert_allclose(W, reference.rbf_graph(moons[0], 20), atol=1e-11)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((-1, 0), "gamma"), ((np.nan, 0), "gamma"), ((1e9, 0), "gamma"), ((1, 2), "cutoff")],
)
def test_a_wrong_rbf_argument_is_named(moons, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        rbf_graph(moons[0], arguments[0], cutoff=arguments[1])
