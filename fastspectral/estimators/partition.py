"""From a graph to its spectrum, its number of clusters and its labels."""

from typing import Any, NamedTuple

import numpy as np

from fastspectral import labels as labelling
from fastspectral._progress import Progress
from fastspectral.eigen import DEFAULT_TOLERANCE, Spectrum, solve
from fastspectral.estimators.affinity import Graph
from fastspectral.graph import Adjacency, Hierarchy, Laplacian

# Vertices in the coarse graph on which clusters are chosen: at most, and at least for each vector.
_SURVEY_SIZE = 5000
_SURVEY_SIZE_PER_VECTOR = 15
# Where k is not known, components are judged small as if it were this.
_PRESUMED_CLUSTERS = 10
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
    mass: np.ndarray


class Survey(NamedTuple):
    """Many eigenpairs of a coarse level, less its dust; `kept` is None if it had none."""

    L: Laplacian
    sizes: np.ndarray
    spectrum: Spectrum
    depth: int
    kept: np.ndarray | None


def hierarchy_of(graph: Graph, method: Method) -> Hierarchy:
    L = Laplacian.of(graph.W, method.laplacian, method.tau)
    return Hierarchy(L, connected=len(graph.islands.sizes) == 1)


def partition(
    graph: Graph, method: Method, k: int | None, most: int, progress: Progress
) -> Partition:
    """Cut the graph into k clusters, or, if k is None, into the likeliest number up to `most`."""
    n, rng = graph.W.n, np.random.default_rng(method.seed)
    with progress.stage("eigenpairs"):
        hierarchy, survey, count = hierarchy_of(graph, method), None, 0
        candidates = np.array([k])
        if k is None:
            large = graph.islands.large(min(_PRESUMED_CLUSTERS, n))
            survey = _survey(graph, hierarchy, large, most + 1, method, rng)
            candidates = labelling.rank_counts(survey.spectrum.values, survey.L.norm())
            k, count = int(candidates[0]), _SHOWN_VALUES
        large = graph.islands.large(k)
        guided = method.assign_labels == "auto" and isinstance(graph.W, Adjacency)
        if guided and large.sum() < k:
            survey = _survey(graph, hierarchy, large, labelling.vectors_wanted(k), method, rng)
        count = min(n, max(count, k + 1, method.n_components or 0))
        start = survey.spectrum if survey and survey.kept is None else None
        spectrum = solve(hierarchy, 0, count, method.solver, method.tolerance, rng, start)
    with progress.stage("labels"):
        if k == 1:
            labels, confidence = np.zeros(n, np.int32), np.ones(n)
        elif guided:
            labels, confidence = _guided(graph, hierarchy, survey, large, k, method, rng)
        else:
            labels = _classical(spectrum.vectors, graph.sizes, k, method, rng)
            confidence = labelling.read_shares(
                labelling.diffuse(hierarchy, 0, labels, k), k, labels
            )[1]
    return Partition(labels, confidence, candidates, spectrum, hierarchy.levels[0].mass)


def _survey(
    graph: Graph,
    hierarchy: Hierarchy,
    large: np.ndarray,
    count: int,
    method: Method,
    rng: np.random.Generator,
) -> Survey:
    depth = 0
    if isinstance(graph.W, Adjacency):
        depth = hierarchy.depth_for(_SURVEY_SIZE, fewest=_SURVEY_SIZE_PER_VECTOR * count)
    L, fine_sizes = (
        hierarchy.levels[depth],
        np.ones(graph.W.n) if graph.sizes is None else graph.sizes,
    )
    sizes, kept, at = hierarchy.summed(fine_sizes, depth), None, depth
    if not large.all():
        kept = np.flatnonzero(
            hierarchy.summed(fine_sizes * large[graph.islands.parts], depth) > sizes / 2
        )
        L, sizes = L.among(kept), sizes[kept]
        hierarchy, at = Hierarchy(L), 0
    spectrum = solve(hierarchy, at, min(count, L.n), "auto", DEFAULT_TOLERANCE, rng)
    return Survey(L, sizes, spectrum, depth, kept)


def _guided(
    graph: Graph,
    hierarchy: Hierarchy,
    survey: Survey | None,
    large: np.ndarray,
    k: int,
    method: Method,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    islands = graph.islands
    if survey is None or large.sum() >= k:
        labels = islands.grouped(large, k)[islands.parts]
        confidence = np.ones(len(labels))
    else:
        found = labelling.guided_labels(
            survey.L, survey.sizes, survey.spectrum.vectors, k, method.n_init, rng
        )
        coarse = np.full(hierarchy.levels[survey.depth].n, -1, np.int32)
        coarse[slice(None) if survey.kept is None else survey.kept] = found
        labels, confidence = labelling.read_shares(
            labelling.diffuse(hierarchy, survey.depth, coarse, k), k
        )
        lost = np.flatnonzero(np.bincount(labels, minlength=k) == 0)
        if len(lost):  # diffusion swallowed a small cluster whole
            undiffused = coarse[hierarchy.ancestors(survey.depth)]
            labels = np.where(np.isin(undiffused, lost), undiffused, labels)
    if not large.all():
        dust = np.flatnonzero(~large[islands.parts])
        anchors = islands.anchors(large)[islands.parts[dust]]
        largest = np.bincount(np.delete(labels, dust)).argmax()
        labels[dust], confidence[dust] = np.where(anchors < 0, largest, labels[anchors]), 0
    return labelling.fill_empty(labels, k, -confidence), confidence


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
