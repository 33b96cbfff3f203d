import warnings

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.image import img_to_graph
from sklearn.metrics import adjusted_rand_score, pairwise_distances

from fastspectral import SpectralClustering, knn_graph, reference

each_container = pytest.mark.parametrize("container", [np.asarray, sp.csr_array])


def fit(W, k=2, **parameters):
    return SpectralClustering(k, affinity="precomputed", random_state=0, **parameters).fit(W)


def communities():
    graph = nx.planted_partition_graph(3, 200, 0.1, 0.004, seed=0)
    return nx.to_scipy_sparse_array(graph), np.arange(600) // 200


def network_with_hubs_and_trees():
    """Two camps of 400 with heavy-tailed degrees, then 30 chains of 6 that dangle from them."""
    rng, camps = np.random.default_rng(0), np.arange(800) // 400
    pull = 1 + rng.pareto(2, 800)
    chances = np.outer(pull, pull) * np.where(camps == camps[:, None], 0.008, 0.001)
    graph = nx.Graph(np.triu(rng.random((800, 800)) < chances, 1) * 1.0)
    for chain in range(30):
        nx.add_path(graph, [25 * chain, *range(800 + 6 * chain, 806 + 6 * chain)])
    return nx.to_scipy_sparse_array(graph), camps


def image_graph(side, sharpness):
    """Two discs on a background, weighted as in scikit-learn's examples."""
    rows, columns = np.indices((side, side)) / side
    regions = (np.hypot(rows - 0.3, columns - 0.3) < 0.2) * 1
    regions += (np.hypot(rows - 0.7, columns - 0.7) < 0.23) * 2
    W = img_to_graph(regions + 0.02 * np.random.default_rng(0).normal(size=regions.shape))
    W.data = np.exp(-sharpness * W.data)
    return W, regions.ravel()


@each_container
def test_negative_entries_are_refused_with_the_choices(container):
    with pytest.raises(ValueError, match="(?i)clip.*absolute.*signed"):
        fit(container(np.corrcoef(np.random.default_rng(0).normal(size=(20, 50)))))


@each_container
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("features", [2, 50])
def test_distances_get_a_warning(sheet, container, metric, features):
    with pytest.warns(UserWarning, match="distances"):
        fit(container(pairwise_distances(sheet(100, features), metric=metric)))


@pytest.mark.parametrize("kind", [1e-4, 0.1, 20, "correlation", "complete"])
def test_affinities_with_an_empty_diagonal_get_no_warning(moons, kind):
    rng = np.random.default_rng(0)
    if kind == "correlation":
        W = np.corrcoef(rng.normal(size=(40, 500)) + rng.normal(size=500))
    else:
        W = np.ones((30, 30)) if kind == "complete" else reference.rbf_graph(moons[0], kind)
    np.fill_diagonal(W, 0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit(W)
    assert not caught


@each_container
@pytest.mark.parametrize(
    ("W", "cause"),
    [(np.zeros((5, 5)), "no edges"), (np.eye(5), "no edges"), (np.ones((5, 4)), "square")],
)
def test_a_matrix_that_is_no_graph_is_refused(container, W, cause):
    with pytest.raises(ValueError, match=cause):
        fit(container(W))


def test_stored_zeros_are_not_edges():
    W = sp.csr_array(np.ones((12, 12)))
    W.data = np.kron(np.eye(2), np.ones((6, 6))).ravel()
    model = fit(W)
    assert_array_equal(model.eigenvalues_[:2], 0)
    assert model.affinity_matrix_.nnz == 60


@each_container
@pytest.mark.parametrize("scale", [1, 1e-12])
@pytest.mark.parametrize("diagonal", [0, 1e6])
def test_an_asymmetric_matrix_is_symmetrised_with_a_warning(container, scale, diagonal):
    upper = np.triu(communities()[0].toarray()) * scale
    with pytest.warns(UserWarning, match="not symmetric"):
        model = fit(container(upper + diagonal * np.eye(600)), 3)
    assert_allclose(sp.csr_array(model.affinity_matrix_).toarray(), (upper + upper.T) / 2)


@pytest.mark.parametrize("path", ["default", "multilevel"], indirect=True)
@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize("laplacian", ["random_walk", "symmetric", "unnormalized"])
def test_tiny_components_take_no_cluster_from_the_main_one(path, k, laplacian):
    W, y = communities()
    dust = [np.ones((size, size)) for size in [1] * 50 + [2, 3] * 150]
    model = fit(sp.block_diag([W, *dust]), k, laplacian=laplacian)
    assert adjusted_rand_score(y, model.labels_[:600]) > 0.98
    assert not model.confidence_[600:650].any()
    assert np.isfinite(model.embedding_).all()


@pytest.mark.parametrize("solver", ["auto", "arpack", "amg", "lobpcg", "dense"])
@pytest.mark.parametrize("laplacian", ["random_walk", "symmetric", "unnormalized"])
@pytest.mark.parametrize("assign", ["auto", "kmeans", "cluster_qr", "discretize"])
def test_components_are_kept_whole_or_split_but_never_mixed(solver, laplacian, assign):
    parts = np.repeat([0, 1, 2, 3], [120, 90, 60, 30])
    W = knn_graph(np.random.default_rng(0).normal(size=(300, 3)) + 99 * parts[:, None])
    for k in (2, 4, 6):
        labels = fit(W, k, eigen_solver=solver, laplacian=laplacian, assign_labels=assign).labels_
        assert len(set(labels)) == k
        assert len(set(zip(parts, labels, strict=True))) == max(k, 4)


@pytest.mark.parametrize("scale", [1e-250, 1e-30, 1e30, 1e250, np.float32(1e-35), np.float32(1e37)])
@pytest.mark.parametrize("laplacian", ["random_walk", "unnormalized"])
def test_the_unit_of_the_weights_does_not_matter(scale, laplacian):
    W, y = communities()
    W = W.astype(type(scale)) * scale
    assert adjusted_rand_score(y, fit(W, "auto", laplacian=laplacian).labels_) > 0.98


@pytest.mark.parametrize("scale", [1e-305, 1e306])
def test_weights_at_the_edge_of_float64_are_refused(scale):
    with pytest.raises(ValueError, match="largest weight .* by a constant"):
        fit(communities()[0] * scale, 3)


@pytest.mark.parametrize("n", [1000, 4000, 20_000])
@pytest.mark.parametrize("loyalty", [0.6, 0.9])
def test_noisy_communities_are_found_at_any_size(n, loyalty):
    """Each vertex draws ten edges: within its community of four if loyal, and else anywhere."""
    rng, sources = np.random.default_rng(0), np.arange(n).repeat(10)
    targets = rng.integers(n, size=10 * n)
    targets += (rng.random(10 * n) < loyalty) * (sources % 4 - targets % 4)
    W = sp.csr_array((np.ones(10 * n), (sources, targets)))
    assert adjusted_rand_score(np.arange(n) % 4, fit(W + W.T, 4).labels_) > 0.95


def test_thousands_of_tiny_components_leave_the_main_one_its_detail():
    W, y = communities()
    pairs = sp.kron(sp.eye(6000), np.ones((2, 2)))
    assert adjusted_rand_score(y, fit(sp.block_diag([W, pairs]), 3).labels_[:600]) > 0.98


def test_k_may_exceed_the_vertices_that_have_edges():
    W = sp.block_diag([np.ones((3, 3)), np.zeros((3, 3))])
    assert_array_equal(np.unique(fit(W, 5).labels_), np.arange(5))


@pytest.mark.parametrize("path", ["default", "multilevel"], indirect=True)
def test_networks_with_dangling_trees_are_regularised(path):
    W, camps = network_with_hubs_and_trees()
    model = fit(W)
    assert model.regularization_ > 0
    assert adjusted_rand_score(camps, model.labels_[:800]) > 0.8


def test_meshes_images_and_neighbour_graphs_are_not_regularised():
    rng = np.random.default_rng(0)
    mesh = nx.to_scipy_sparse_array(nx.triangular_lattice_graph(20, 40))
    neighbours = [knn_graph(rng.normal(size=(1000, features))) for features in (2, 50)]
    for W in [mesh, image_graph(30, 5)[0], *neighbours]:
        assert fit(W).regularization_ == 0


@pytest.mark.parametrize("solver", ["dense", "arpack", "amg", "lobpcg"])
def test_regularisation_adds_tau_to_every_degree(solver):
    W = communities()[0].toarray()
    model = fit(W, 3, regularization=5, eigen_solver=solver, eigen_tol=1e-10)
    mass = reference.degrees(W) + 5
    expected = 1 - np.linalg.eigvalsh(W / np.sqrt(np.outer(mass, mass)))[::-1]
    assert model.regularization_ == 5
    assert_allclose(model.eigenvalues_, expected[: len(model.eigenvalues_)], rtol=1e-9)


@pytest.mark.parametrize("sharpness", [5, 20, 100])
@pytest.mark.parametrize(("side", "solver"), [(40, "arpack"), (40, "auto"), (120, "auto")])
def test_images_are_segmented_whatever_the_range_of_weights(sharpness, side, solver):
    W, regions = image_graph(side, sharpness)
    assert adjusted_rand_score(regions, fit(W, 3, eigen_solver=solver).labels_) > 0.99


@pytest.mark.parametrize("stored", [0, 3])
def test_rows_with_too_few_distances_are_named(stored):
    X = sp.csr_array(np.ones((30, 1)) * (np.arange(30) < stored))
    with pytest.raises(ValueError, match=f"row 0 of X stores {stored}"):
        SpectralClustering(2, affinity="precomputed_nearest_neighbors").fit(X)
