import networkx as nx
import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from fastspectral import SpectralClustering, pipeline
from fastspectral.labels import LeafGraph, find_leaves, leaf_depth, leaves


def graph_and_hierarchy(X, **parameters):
    model = SpectralClustering(2, random_state=0, **parameters).fit(X)._model
    return model.graph, pipeline.hierarchy_of(model)


def test_local_moves_bring_back_vertices_that_the_cells_misplace():
    W = nx.to_scipy_sparse_array(nx.ring_of_cliques(60, 5), dtype=float)
    graph, hierarchy = graph_and_hierarchy(W, affinity="precomputed")
    rows = graph.first_rows()
    cells = ((rows < 150) ^ (rows % 20 == 3)).astype(np.int32)
    found = find_leaves(graph, hierarchy, 0, cells, 2, np.random.default_rng(0))
    assert len(set(zip(rows // 5, found, strict=True))) == 60


def test_the_leaf_graph_adds_up_the_vertices(touching_blobs):
    graph, hierarchy = graph_and_hierarchy(touching_blobs[0])
    own = (np.arange(graph.W.n) // 100).astype(np.int32)
    members, found = np.eye(12)[own], LeafGraph.of(graph, hierarchy, 0, own)
    sums = members.T @ graph.W.to_scipy() @ members
    sums /= sums.sum()
    assert_allclose(found.volumes, sums.sum(axis=1), rtol=1e-5)
    assert_allclose(found.links.toarray(), sums * (1 - np.eye(12)), rtol=1e-5)
    assert_allclose(found.densities, graph.densities @ members / 100, atol=1e-4)


def test_many_points_in_a_plane_form_leaves_on_a_coarser_level(monkeypatch, touching_blobs):
    monkeypatch.setattr(leaves, "_LEVEL_SIZE", 600)
    assert leaf_depth(graph_and_hierarchy(touching_blobs[0])[1], 3) > 0


def test_a_small_world_forms_leaves_on_its_own_vertices(monkeypatch):
    monkeypatch.setattr(leaves, "_LEVEL_SIZE", 1500)
    G = nx.planted_partition_graph(4, 750, 12 / 750, 4 / 2250, seed=0)
    W = nx.to_scipy_sparse_array(G, dtype=float)
    model = SpectralClustering(4, affinity="precomputed", random_state=0).fit(W)
    assert leaf_depth(pipeline.hierarchy_of(model._model), 4) == 0
    assert adjusted_rand_score(np.arange(3000) // 750, model.labels_) > 0.9
