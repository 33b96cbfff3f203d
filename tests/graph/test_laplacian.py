import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csgraph

from fastspectral import degrees, graph_laplacian, reference
from fastspectral._threads import threads
from fastspectral.graph import checked_affinity, connected_components

pytestmark = pytest.mark.parametrize("path", ["default", "small_tasks"], indirect=True)


@st.composite
def graphs(draw):
    """With a diagonal, often with isolated vertices, and with weights over up to 300 magnitudes."""
    rng, n = np.random.default_rng(draw(st.integers(0, 2**32 - 1))), draw(st.integers(1, 80))
    weights = 10 ** (rng.uniform(-1, 1, (n, n)) * draw(st.sampled_from([1, 150])))
    W = weights * (rng.random((n, n)) < draw(st.sampled_from([0.01, 0.05, 1])))
    return W + W.T


containers = st.sampled_from([np.asarray, sp.csr_array, sp.coo_matrix])


@given(graphs(), containers)
def test_degrees_match_the_reference(path, W, container):
    assert_allclose(degrees(container(W)), reference.degrees(W))


@pytest.mark.parametrize("laplacian", ["random_walk", "symmetric", "unnormalized"])
@given(graphs(), containers)
def test_laplacians_match_the_reference(path, laplacian, W, container):
    L = graph_laplacian(container(W), laplacian).toarray()
    assert_allclose(L, reference.graph_laplacian(W, laplacian), equal_nan=False, atol=1e-300)


@given(graphs())
def test_quadratic_form_sums_squared_differences_over_edges(path, W):
    f = np.random.default_rng(0).normal(size=len(W))
    expected = (W * np.subtract.outer(f, f) ** 2).sum() / 2
    assert f @ graph_laplacian(W, "unnormalized") @ f == pytest.approx(expected, rel=1e-6, abs=0)


@given(graphs())
def test_components_are_scipys(path, W):
    with threads(3):
        parts, count = connected_components(*checked_affinity(W)[:2])
    expected_count, expected = csgraph.connected_components(W > 0)
    assert count == expected_count
    assert_array_equal(parts, expected)
