import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastspectral import knn_graph, reference
from fastspectral.graph import Adjacency, Hierarchy, Laplacian
from fastspectral.labels import confidence_in, diffusion, settled_borders
from fastspectral.labels.diffusion import diffuse


def hierarchy_of(W, tau=0.0):
    return Hierarchy(Laplacian.of(Adjacency.from_scipy(W), "random_walk", tau))


def assert_reference_leads(W, labels, k, tau):
    hierarchy = hierarchy_of(W, tau)
    steps = [diffusion._steps(hierarchy, 0, k), *[1] * diffusion._PLAIN_STEPS]
    shares = reference.diffuse(W.toarray(), labels, steps, tau=tau)
    leaders, leads = diffuse(hierarchy, 0, labels, k)
    assert_allclose(leads, np.diff(np.sort(shares))[:, -1], atol=1e-4)
    assert_array_equal(leaders[leads > 1e-3], shares.argmax(axis=1)[leads > 1e-3])


@pytest.fixture
def strip():
    """The places of points along a strip, and their graph."""
    X = np.random.default_rng(0).random((3000, 2)) * [4, 1]
    return X[:, 0], hierarchy_of(knn_graph(X, affinity="local_scaling"))


@pytest.mark.parametrize("k", [2, 16, 17, 40])
@given(st.integers(0, 2**32 - 1), st.integers(1, 5))
def test_leaders_and_leads_are_the_references(k, seed, features):
    X = np.random.default_rng(seed).normal(size=(300, features))
    W, labels = knn_graph(X), (X[:, 0].argsort().argsort() ** 2 * k // 300**2).astype(np.int32)
    assert_reference_leads(W, labels, k, 0.0)


@given(st.integers(0, 2**32 - 1), st.integers(2, 20), st.floats(0.1, 10))
def test_they_are_the_references_in_a_regularized_network(seed, k, tau):
    W = nx.to_scipy_sparse_array(nx.barabasi_albert_graph(300, 2, seed), dtype=float)
    assert_reference_leads(W, np.arange(300, dtype=np.int32) % k, k, tau)


@pytest.mark.parametrize("path", ["small_tasks"], indirect=True)
@given(st.integers(0, 2**32 - 1), st.sampled_from([0, 0.1, 3]))
def test_two_shares_for_each_vertex_are_exact_for_two_clusters(path, seed, tau):
    X = np.random.default_rng(seed).normal(size=(300, 3))
    W, labels = knn_graph(X), (X[:, 0] + X[:, 1] ** 3 > 1).astype(np.int32)
    hierarchy = hierarchy_of(W, tau)
    steps = [1] * (diffusion._steps(hierarchy, 0, 2) + diffusion._PLAIN_STEPS)
    shares = reference.diffuse(W.toarray(), labels, steps, tau=tau)
    leaders, leads = diffuse(hierarchy, 0, labels, 2)
    assert_allclose(leads * (2 * leaders - 1), shares[:, 1] - shares[:, 0], atol=1e-4)


@pytest.mark.parametrize("path", ["small_tasks"], indirect=True)
def test_two_shares_for_each_vertex_mend_strays_among_many_clusters(path):
    W = nx.to_scipy_sparse_array(nx.planted_partition_graph(40, 50, 0.3, 0.002, 0), dtype=float)
    truth = np.arange(2000, dtype=np.int32) // 50
    labels = np.where(np.arange(2000) % 5, truth, truth[::-1])
    assert_array_equal(diffuse(hierarchy_of(W), 0, labels, 40)[0], truth)


@pytest.mark.parametrize("k", [2, 12])
def test_finer_levels_change_only_near_borders_and_lose_no_label_by_it(monkeypatch, strip, k):
    places, hierarchy = strip
    depth = hierarchy.depth_for(len(places) - 1)
    labels = hierarchy.picked(places * k // 4, depth).astype(np.int32)
    leaders = diffuse(hierarchy, depth, labels, k)[0]
    assert (leaders != hierarchy.lifted(hierarchy.picked(leaders, depth), depth)).any()
    monkeypatch.setattr(diffusion.top, "near_borders", lambda W, _: np.ones(W.n, bool))
    assert_array_equal(diffuse(hierarchy, depth, labels, k)[0], leaders)


@pytest.mark.parametrize("tau", [0.01, 0.3, 1, 3])
def test_regularization_does_not_turn_the_shares_negative(tau):
    X = np.random.default_rng(0).random((3000, 2)) * [4, 1]
    labels = (X[:, 0] > 2).astype(np.int32)
    assert np.mean(diffuse(hierarchy_of(knn_graph(X), tau), 0, labels, 2)[0] == labels) > 0.98


def test_a_small_cluster_that_leaks_most_of_its_label_stays_whole():
    """Each of its 10 vertices has two thirds of its weight on the 150 others."""
    labels = (np.arange(160) < 10).astype(np.int32)
    W = np.where(np.equal.outer(labels, labels), 1, 0.12)
    assert_array_equal(diffuse(hierarchy_of(W), 0, labels, 2)[0], labels)


@pytest.mark.parametrize("depth", [0, 1])
def test_stray_labels_give_way_on_any_level(strip, depth):
    places, hierarchy = strip
    assert hierarchy.depth_for(len(places) - depth) == depth
    labels = hierarchy.picked(places > 2, depth).astype(np.int32)
    labels[::10] ^= 1
    leaders, clear = diffuse(hierarchy, depth, labels, 2)[0], abs(places - 2) > 0.3
    assert np.mean(leaders[clear] == (places > 2)[clear]) > 0.99


def test_confidence_is_low_on_a_border_and_zero_for_a_stray(strip):
    places, hierarchy = strip
    labels = (places > 2).astype(np.int32)
    labels[stray := abs(places - 1).argmin()] = 1
    confidence = confidence_in(hierarchy, labels, 2)
    assert confidence[stray] == 0
    assert confidence[abs(places - 2) < 0.02].mean() < 0.5
    assert confidence[places > 3].min() > 0.9


def test_a_cluster_that_diffusion_would_erode_keeps_its_vertices(strip):
    places, hierarchy = strip
    labels = (places > 0.5).astype(np.int32)
    labels[::4] = 0
    assert np.mean(diffuse(hierarchy, 0, labels, 2)[0] == 0) < 0.3 < np.mean(labels == 0)
    assert np.mean(settled_borders(hierarchy, 0, labels, 2, None, 0.3)[0] == 0) >= 0.3
