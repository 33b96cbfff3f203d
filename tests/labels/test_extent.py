import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastspectral import knn_graph, reference
from fastspectral.graph import Adjacency
from fastspectral.labels.extent import EdgeSample, extents
from fastspectral.labels.nodes import parents_of


def extents_of_halves(starts, steps):
    """The first half of the leaves is one node, and the second another."""
    n = len(starts)
    parents = np.r_[n + np.arange(n) * 2 // n, [n + 2] * 3].astype(np.int32)
    volumes = np.r_[np.ones(n), n / 2, n / 2, n]
    return extents(EdgeSample(starts, steps), volumes, parents)[n : n + 2]


@pytest.mark.parametrize("path", ["default", "small_tasks"], indirect=True)
@given(st.integers(0, 2**32 - 1), st.integers(2, 30), st.integers(1, 20))
def test_each_nodes_extent_is_the_references(path, random_tree, leaves_under, seed, n, axes):
    rng = np.random.default_rng(seed)
    starts = rng.normal(0, 5, (n, 1, axes)) + rng.normal(size=(n, 10, axes))
    sample, children = EdgeSample(starts, rng.normal(size=starts.shape)), random_tree(rng, n)
    nodes, parents, own = leaves_under(children), parents_of(children), rng.lognormal(size=n)
    volumes = np.array([own[list(node)].sum() for node in nodes])
    expected = [
        reference.extent(node, nodes[parent], *sample, own)
        for node, parent in zip(nodes, parents, strict=True)
    ]
    assert_allclose(extents(sample, volumes, parents), expected)


def test_a_long_cloud_is_long_through_any_noise():
    rng = np.random.default_rng(0)
    starts, steps = rng.normal(size=(2, 400, 10, 200))
    starts[..., 0] = np.linspace(0, 80, 4000).reshape(400, 10)
    mean_distance, mean_step = 10, np.sqrt(2 / np.pi)
    assert_allclose(extents_of_halves(starts, steps), mean_distance / mean_step, rtol=0.1)


def test_strands_side_by_side_are_long_though_thin_towards_each_other():
    starts, steps = np.zeros((2, 20, 10, 2))
    starts[..., 0], steps[..., 0] = np.tile(np.arange(100), 2).reshape(20, 10), [1, -1] * 5
    starts[..., 1] = np.random.default_rng(0).normal(3 * (np.arange(20)[:, None] // 10), 0.1)
    steps[..., 1] = [0.1, -0.1] * 5
    assert_allclose(extents_of_halves(starts, steps), 25, rtol=0.01)


def test_equal_points_are_one_edge_across():
    assert (extents_of_halves(*np.zeros((2, 4, 10, 3))) == 1).all()


class TestSample:
    X = np.random.default_rng(0).random((200, 3))
    vertices = np.arange(200).reshape(20, 10)

    @pytest.fixture
    def W(self):
        return Adjacency.from_scipy(knn_graph(self.X))

    @pytest.mark.parametrize("form", [np.array, sp.csr_array])
    def test_holds_an_edge_from_each_vertex(self, W, form):
        starts, steps = EdgeSample.of(form(self.X), W, self.vertices)
        assert_allclose(starts.reshape(200, 3), self.X - self.X[0])
        misses = abs((self.X + steps.reshape(200, 3))[:, None] - self.X).max(axis=2)
        assert misses.min(axis=1).max() < 1e-12
        assert W.to_scipy().toarray()[np.arange(200), misses.argmin(axis=1)].all()

    def test_never_fills_in_long_sparse_rows(self, W):
        assert EdgeSample.of(sp.eye_array(200, 10**6, format="csr"), W, self.vertices) is None
