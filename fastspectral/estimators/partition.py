"""From a graph to its spectrum, its number of clusters and its labels."""

from typing import Any, NamedTuple

import numpy as np

from fastspectral import labels as labelling
from fastspectral._progress import Progress
from fastspectral.eigen import Spectrum, solve
from fastspectral.estimators.affinity import Graph
from fastspectral.estimators.survey import Surveyor
from fastspectral.graph import Adjacency, Hierarchy, Laplacian

# Eigenvalues to report, at least, where k was chosen from them.
_SHOWN_VALUES = 7


class Method(NamedTuple):
    """The estimator's parameters past the graph, with τ and the seed settled."""

    laplacian: str
    tau: float
    solver: str | None
    tolerance: float
    seed: int
    assign_labels: str = "auto"
    n_components: int | None = None
    n_init: int = 10


class Partition(NamedTuple):
    """Everything is per vertex. `spectrum.vectors` are the random-walk or unnormalised ones."""

    labels: np.ndarray
    confidence: np.ndarray
    candidates: np.ndarray
    spectrum: Spectrum


def hierarchy_of(graph: Graph, method: Method) -> Hierarchy:
    L = Laplacian.of(graph.W, method.laplacian, method.tau)
    connected, bridges = len(graph.islands.sizes) == 1, graph.islands.bridges
    if bridges is not None and isinstance(W := graph.W, Adjacency):
        # Local scaling makes every bridge an edge, and the other affinities none.
        source = bridges.sources[0]
        connected = bridges.targets[0] in W.indices[W.indptr[source] : W.indptr[source + 1]]
    return Hierarchy(L, connected)


def partition(
    graph: Graph, method: Method, k: int | None, most: int, progress: Progress
) -> Partition:
    """Cut the graph into k clusters, or, if k is None, into the likeliest number up to `most`."""
    n, rng = graph.W.n, np.random.default_rng(method.seed)
    guided = method.assign_labels == "auto" and isinstance(graph.W, Adjacency)
    with progress.stage("eigenpairs"):
        hierarchy = hierarchy_of(graph, method)
        surveyor, candidates, shown = Surveyor(graph, hierarchy, rng), np.array([k]), 0
        if k is None:
            candidates, shown = surveyor.counts(most).ranked, _SHOWN_VALUES
            k = int(candidates[0])
        if guided and k > 1:
            surveyor.anticipate(k)
        count = min(n, max(shown, k + 1, method.n_components or 0))
        spectrum = solve(hierarchy, 0, count, method.solver, method.tolerance, rng, surveyor.start)
    with progress.stage("labels"):
        if k == 1:
            labels, confidence = np.zeros(n, np.int32), np.ones(n)
        elif guided:
            labels, confidence = surveyor.labels(k, spectrum, method.n_init)
        else:
            labels = _classical(spectrum.vectors, graph.sizes, k, method, rng)
            confidence = labelling.confidence_in(hierarchy, labels, k)
    return Partition(labels, confidence, candidates, spectrum)


def _classical(
    vectors: np.ndarray, sizes: Any, k: int, method: Method, rng: np.random.Generator
) -> np.ndarray:
    """The textbook assignments, on the embedding itself."""
    columns = min(method.n_components or k, len(vectors)) if method.assign_labels == "kmeans" else k
    if method.laplacian == "symmetric" or method.assign_labels == "auto":
        U = labelling.unit_rows(vectors, columns, np.float64)
    else:
        U = vectors[:, :columns] / np.float64(abs(vectors[:, :columns]).max())
    if method.assign_labels == "cluster_qr":
        return labelling.cluster_qr(U)
    if method.assign_labels == "discretize":
        return labelling.discretize(U, rng)
    return labelling.cluster_rows(np.ascontiguousarray(U), k, sizes, method.n_init, rng).labels
