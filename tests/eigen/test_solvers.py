"""Every solver, held to the reference and to spectra that are known in closed form."""

from importlib import import_module

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

from fastspectral import eigenpairs, reference

each_solver = pytest.mark.parametrize(
    ("solver", "path"),
    [
        ("dense", "default"),
        ("auto", "default"),
        ("arpack", "default"),
        ("arpack", "no_factor"),
        ("amg", "multilevel"),
        ("lobpcg", "multilevel"),
    ],
    indirect=["path"],
)
LAPLACIANS = ["random_walk", "symmetric", "unnormalized"]
each_laplacian = pytest.mark.parametrize("laplacian", LAPLACIANS)
each_tolerance = pytest.mark.parametrize("tolerance", ["auto", 1e-10])


def assert_spectrum(values, expected, tolerance, norm=2):
    share = 0.01 if tolerance == "auto" else tolerance
    assert_allclose(values, expected, rtol=0, atol=share * abs(expected[-1]) + 1e-13 * norm)


def assert_eigenpairs(W, k, laplacian, solver, tolerance):
    values, U = eigenpairs(
        sp.csr_array(W), k, laplacian=laplacian, eigen_solver=solver, eigen_tol=tolerance
    )
    form = "unnormalized" if laplacian == "unnormalized" else "symmetric"
    A, expected = reference.graph_laplacian(W, form), reference.eigenpairs(W, k, laplacian=form)[0]
    norm = 2 * A.max()
    assert_spectrum(values, expected, tolerance, norm)
    assert (U.max(axis=0) >= -U.min(axis=0)).all()
    V = U * np.sqrt(reference.masses(W))[:, None] if laplacian == "random_walk" else U
    assert_allclose(V.T @ V, np.eye(k), atol=1e-3 if tolerance == "auto" else 1e-8)
    assert_spectrum(np.diag(V.T @ A @ V), expected, tolerance, norm)
    if tolerance != "auto":
        assert_allclose(A @ V, V * values, rtol=0, atol=1e-8 * norm)


def neighbour_graph(n, features=2, seed=0):
    return reference.local_scaling_graph(np.random.default_rng(seed).normal(size=(n, features)), 8)


def with_weights(W, magnitudes):
    logs = np.triu(np.random.default_rng(0).uniform(-magnitudes, 0, W.shape))
    return W * 10 ** (logs + logs.T)


def with_vertex_scales(W, magnitudes):
    scales = 10 ** np.random.default_rng(0).uniform(-magnitudes / 2, 0, len(W))
    return W * np.outer(scales, scales)


def pieces(*graphs):
    return sp.block_diag(graphs).toarray()


AWKWARD = {
    "star": lambda: nx.to_numpy_array(nx.star_graph(300)),
    "complete": lambda: np.ones((280, 280)),
    "bipartite": lambda: nx.to_numpy_array(nx.complete_bipartite_graph(100, 180)),
    "hypercube": lambda: nx.to_numpy_array(nx.hypercube_graph(8)),
    "tree": lambda: nx.to_numpy_array(nx.balanced_tree(3, 5)),
    "barbell": lambda: nx.to_numpy_array(nx.barbell_graph(100, 100)),
    "hubs": lambda: nx.to_numpy_array(nx.barabasi_albert_graph(350, 2, seed=0)),
    "equal pieces": lambda: pieces(*[neighbour_graph(100)] * 3),
    "isolated vertices": lambda: pieces(neighbour_graph(300), np.zeros((2, 2)), np.ones((2, 2))),
    "unequal pieces": lambda: pieces(neighbour_graph(150), 1e-30 * neighbour_graph(150, 3)),
    "nearly apart": lambda: pieces(*[neighbour_graph(100)] * 3) + 1e-14,
    "tiny weights": lambda: 1e-200 * neighbour_graph(300),
    "huge weights": lambda: 1e200 * neighbour_graph(300),
    "10 magnitudes": lambda: with_weights(neighbour_graph(300), 10),
    "250 magnitudes": lambda: with_weights(neighbour_graph(300), 250),
    "faint vertices": lambda: with_vertex_scales(neighbour_graph(300), 40),
}


@each_solver
@each_tolerance
@settings(max_examples=10)
@given(
    st.builds(neighbour_graph, st.integers(9, 400), st.integers(1, 8), st.integers(0, 2**32 - 1)),
    st.integers(1, 20),
    st.sampled_from(LAPLACIANS),
)
def test_neighbour_graphs_match_the_reference(solver, path, tolerance, W, k, laplacian):
    assert_eigenpairs(W, min(k, len(W)), laplacian, solver, tolerance)


@each_solver
@pytest.mark.parametrize("laplacian", ["random_walk", "unnormalized"])
@pytest.mark.parametrize("graph", AWKWARD)
def test_awkward_graphs_match_the_reference(solver, path, laplacian, graph):
    assert_eigenpairs(AWKWARD[graph](), 7, laplacian, solver, "auto")


@pytest.mark.parametrize("path", ["multilevel+small_tasks"], indirect=True)
@pytest.mark.parametrize("k", [2, 5, 12, 30])
def test_many_small_tasks_match_the_reference(path, k):
    assert_eigenpairs(neighbour_graph(400), k, "random_walk", "auto", "auto")


@pytest.mark.parametrize("laplacian", ["random_walk", "unnormalized"])
@pytest.mark.parametrize("k", [3, 5, 14])
def test_modes_that_coarsening_loses_or_reorders_are_found(k, laplacian):
    W = nx.to_scipy_sparse_array(nx.barabasi_albert_graph(3000, 1, seed=1))
    expected = eigenpairs(W, k, laplacian=laplacian, eigen_solver="arpack", eigen_tol=1e-8)[0]
    assert_spectrum(eigenpairs(W, k, laplacian=laplacian, eigen_solver="amg")[0], expected, "auto")


@pytest.mark.parametrize("tolerance", [0.01, 0.1])
@pytest.mark.parametrize("k", [8, 12, 18])
def test_arpack_invents_no_modes_in_a_flat_spectrum(k, tolerance):
    X = make_blobs(300, 100, centers=3, cluster_std=12, random_state=3)[0]
    W = reference.knn_graph(X, 10)
    expected = reference.eigenpairs(W, k)[0]
    for seed in range(10):
        values = eigenpairs(W, k, eigen_solver="arpack", eigen_tol=tolerance, random_state=seed)[0]
        assert_spectrum(values, expected, tolerance)


def ring_of_cliques(count, size):
    return as_array(nx.ring_of_cliques(count, size))


def with_faint_vertex(n):
    W = np.ones((n, n))
    W[0] = W[:, 0] = 1e-20
    return W


def as_array(graph):
    return nx.to_scipy_sparse_array(graph, dtype=float)


@pytest.mark.parametrize(
    ("W", "k", "laplacian", "solver", "tolerance"),
    [
        (with_faint_vertex(800), 7, "random_walk", "auto", "auto"),
        (as_array(nx.complete_bipartite_graph(40, 600)), 2, "unnormalized", "auto", "auto"),
        (ring_of_cliques(100, 12), 15, "random_walk", "auto", "auto"),
        (ring_of_cliques(100, 12), 18, "random_walk", "lobpcg", "auto"),
        (ring_of_cliques(200, 8), 3, "random_walk", "auto", "auto"),
        (as_array(nx.balanced_tree(4, 5)), 50, "unnormalized", "auto", 0.1),
        (as_array(nx.hypercube_graph(10)), 12, "random_walk", "auto", 0.1),
    ],
    ids=["faint", "bipartite", "cliques", "cliques from noise", "long ring", "tree", "hypercube"],
)
def test_degenerate_spectra_do_not_mislead_the_iteration(W, k, laplacian, solver, tolerance):
    values = eigenpairs(W, k, laplacian=laplacian, eigen_solver=solver, eigen_tol=tolerance)[0]
    dense = W.toarray() if sp.issparse(W) else W
    assert_spectrum(values, reference.eigenpairs(dense, k, laplacian=laplacian)[0], tolerance)


def chain(n, closed=False):
    graph = nx.cycle_graph(n) if closed else nx.path_graph(n)
    return nx.to_scipy_sparse_array(graph), 2 - 2 * np.cos((1 + closed) * np.pi * np.arange(n) / n)


def grid(side):
    W, values = chain(side)
    return sp.kronsum(W, W), np.add.outer(values, values).ravel()


@each_solver
@each_tolerance
@pytest.mark.parametrize(
    ("W", "spectrum"), [chain(400), chain(400, closed=True), grid(22)], ids=["path", "ring", "grid"]
)
def test_closed_form_spectra_with_their_repeated_values(solver, path, tolerance, W, spectrum):
    values = eigenpairs(W, 9, laplacian="unnormalized", eigen_solver=solver, eigen_tol=tolerance)[0]
    assert_spectrum(values, np.sort(spectrum)[:9], tolerance)


@pytest.mark.parametrize("solver", ["auto", "arpack", "amg"])
@pytest.mark.parametrize(("W", "spectrum"), [chain(20_000), grid(150)], ids=["path", "grid"])
def test_tiny_eigenvalues_of_large_graphs_keep_their_accuracy(solver, W, spectrum):
    values = eigenpairs(W, 4, laplacian="unnormalized", eigen_solver=solver)[0]
    assert_spectrum(values, np.sort(spectrum)[:4], "auto")


@each_solver
@each_laplacian
@pytest.mark.parametrize("count", [2, 40])
def test_zero_appears_once_for_each_component(solver, path, laplacian, count):
    W = pieces(*(neighbour_graph(9 + 300 // count, 5, seed) for seed in range(count)))
    values = eigenpairs(W, count + 3, laplacian=laplacian, eigen_solver=solver)[0]
    assert np.count_nonzero(values < 1e-9) == count
    assert_eigenpairs(W, count + 3, laplacian, solver, "auto")


@each_solver
@each_laplacian
@pytest.mark.parametrize(
    "W", [np.zeros((1, 1)), np.zeros((3, 3)), np.ones((2, 2)), np.ones((9, 9))]
)
def test_tiny_graphs_give_their_whole_spectrum(solver, path, laplacian, W):
    assert_eigenpairs(W, len(W), laplacian, solver, 1e-10)


@each_solver
def test_two_pairs_of_vertices(solver, path):
    W = np.kron(np.eye(2), [[0, 1], [1, 0]])
    values, U = eigenpairs(W, 4, laplacian="unnormalized", eigen_solver=solver)
    assert_allclose(values, [0, 0, 2, 2], atol=1e-12)
    assert_allclose(pdist(U[:, :2]), [0, 1, 1, 1, 1, 0], atol=1e-12)
    W[1, 2] = W[2, 1] = 0.1
    values = eigenpairs(W, 4, laplacian="unnormalized", eigen_solver=solver)[0]
    assert_allclose(values, [0, 1.1 - np.sqrt(1.01), 2, 1.1 + np.sqrt(1.01)], atol=1e-12)


@pytest.mark.parametrize("solver", ["amg", "lobpcg"])
def test_missing_the_tolerance_gives_one_warning(monkeypatch, solver):
    monkeypatch.setattr(import_module("fastspectral.eigen.choice"), "_MOST_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="eigen_tol") as caught:
        pairs = eigenpairs(grid(30)[0], 4, eigen_solver=solver, eigen_tol=1e-10)
    assert len(caught) == 1
    assert np.isfinite(np.vstack(pairs)).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [("k", 0), ("k", 5), ("laplacian", "normal"), ("eigen_solver", "qr"), ("eigen_tol", -1)],
)
def test_a_wrong_argument_is_named(name, value):
    with pytest.raises(ValueError, match=rf"^{name}\b"):
        eigenpairs(np.ones((4, 4)), **{"k": 2, name: value})
