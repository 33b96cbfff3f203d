"""Components, subgraphs and the union of neighbour lists, against SciPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csgraph

from fastspectral._components import connected_components
from fastspectral._threads import threads
from fastspectral.graph import Adjacency
from fastspectral.graph.union import union_graph

any_task_size = pytest.mark.parametrize("path", ["default", "small_tasks"], indirect=True)
seeds = st.integers(0, 2**32 - 1)


def random_graph(seed, degree, n=200):
    rng = np.random.default_rng(seed)
    return sp.csr_array((rng.random((n, n)) < degree / n) * rng.random((n, n)) * (1 - np.eye(n)))


@any_task_size
@given(seeds, st.floats(0, 4))
def test_components_need_each_edge_in_one_direction_only(path, seed, degree):
    W = Adjacency.viewing(given := random_graph(seed, degree))
    count, expected = csgraph.connected_components(given, directed=False)
    with threads(2):
        parts, found = connected_components(W.indptr, W.indices)
    assert found == count
    assert_array_equal(parts, expected)


@pytest.mark.parametrize("end", range(30))
def test_any_one_edge_joins_two_cliques(end):
    dense = np.kron(np.eye(2), 1 - np.eye(30))
    dense[40, end] = 1
    W = Adjacency.from_scipy(dense)
    assert connected_components(W.indptr, W.indices)[1] == 1


@pytest.mark.parametrize("chosen", ["linked", "reversed", "even"])
def test_a_subgraph_has_the_edges_among_its_vertices(chosen):
    dense = (half := random_graph(0, 1).toarray()) + half.T
    linked = np.flatnonzero(dense.any(axis=1))
    vertices = {"linked": linked, "reversed": linked[::-1], "even": np.arange(0, 200, 2)}[chosen]
    found = Adjacency.from_scipy(dense).among(vertices).to_scipy().toarray()
    assert_array_equal(found, dense[np.ix_(vertices, vertices)])


@any_task_size
@pytest.mark.parametrize("k", [1, 3, 7, 8, 9, 16, 17, 30])
def test_the_union_weakens_the_edges_that_one_end_lists(path, k):
    rng = np.random.default_rng(k)
    lists = (rng.random((40, 40)) + np.eye(40)).argsort(axis=1)[:, :k].astype(np.int32)
    listed = np.zeros((40, 40))
    np.put_along_axis(listed, lists, 1, axis=1)
    with threads(2):
        W = union_graph(lists, np.ones((40, k), np.float32), 0.5)
    assert_array_equal(W.to_scipy().toarray(), (listed + listed.T) / 2)
