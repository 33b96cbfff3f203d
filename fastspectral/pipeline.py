"""A fit, stage by stage: points -> neighbours -> graph -> coarse spectrum -> tree -> labels."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastspectral import eigen
from fastspectral import graph as graphs
from fastspectral import labels as labelling
from fastspectral._arrays import take_rows, tally
from fastspectral._progress import Progress
from fastspectral.graph import NEIGHBOR_GRAPHS, PRECOMPUTED, Graph, Hierarchy, Laplacian, Recipe
from fastspectral.labels import ClusterTree, Known, LeafGraph
from fastspectral.model import Clustering, Embedding, Method, Model
from fastspectral.neighbors import ASIDE, Rows, find_neighborhoods

# Eigenvalues to report, at least, where k was chosen.
_SHOWN_VALUES = 7


def cluster(
    rows: Rows,
    recipe: Recipe,
    method: Method,
    k: int | None,
    most: int | None,
    progress: Progress,
    known: Known | None = None,
) -> Model:
    """k clusters or, if k is None, the likeliest number up to `most`."""
    graph = build_graph(rows, recipe, progress)
    model = Model(
        graph, _settled(method, graph, rows), aside=_aside_edges(graph, rows), known=known
    )
    hierarchy, candidates = None, np.array([k])
    if k is None or method.assign_labels == "auto":
        model = with_stand_in(model, k or 1, progress)
        tree, evidence = grow_tree(model, hierarchy := _tree_hierarchy(model), k or 1, progress)
        model = model._replace(tree=tree)
        candidates = candidates if k else labelling.ranked_counts(evidence, most)
        if known and not k:
            k = labelling.count_with_unknown(
                model.tree_graph, hierarchy, tree, known, candidates[0]
            )
            k = min(k, most or k)
            candidates = np.r_[k, candidates[candidates != k]]
    return with_labels(model, candidates, progress, hierarchy)


def build_graph(rows: Rows, recipe: Recipe, progress: Progress) -> Graph:
    if recipe.affinity not in NEIGHBOR_GRAPHS:
        with progress.stage("graph"):
            build = graphs.from_matrix if recipe.affinity in PRECOMPUTED else graphs.from_kernel
            return build(rows, recipe)
    with progress.stage("neighbors"):
        local = recipe.affinity == "local_scaling"
        # scikit-learn counts a point among its neighbours.
        k = recipe.n_neighbors if local else recipe.n_neighbors - 1
        found = find_neighborhoods(rows, recipe.metric, k, recipe.exact, local, recipe.n_clusters)
    with progress.stage("graph"):
        return graphs.from_neighborhoods(found, recipe)


def hierarchy_of(model: Model) -> Hierarchy:
    graph, method = model.graph, model.method
    return Hierarchy(Laplacian.of(graph.W, method.laplacian, method.tau), graph.traits)


def with_stand_in(model: Model, k: int, progress: Progress) -> Model:
    """If the graph is dense, the model with a sparse one for the tree, fit for about k clusters."""
    graph, rng = model.graph, np.random.default_rng(model.method.seed)
    if model.stand_in or not graph.traits.dense:
        return model
    with progress.stage("eigenpairs"):
        walk = Hierarchy(Laplacian.of(graph.W, "random_walk", model.method.tau), graph.traits)
        spectrum = eigen.coarse_spectrum(walk, 0, k, rng)
    with progress.stage("graph"):
        stand_in = graphs.spectral_neighbor_graph(graph, spectrum.values, spectrum.vectors, rng)
    return model._replace(stand_in=stand_in)


def grow_tree(
    model: Model, hierarchy: Hierarchy, k: int, progress: Progress
) -> tuple[ClusterTree, np.ndarray]:
    """A tree with room for k clusters, and the evidence for each number of them.

    If the model has a tree already, its leaves are cut finer, and nothing is solved.
    """
    graph, rng = model.tree_graph, np.random.default_rng(model.method.seed)
    with progress.stage("graph"):
        depth = labelling.leaf_depth(hierarchy, k)
        far = graphs.far_edges(graph, None if model.tree else rng)
    with progress.stage("eigenpairs"):
        spectrum = None if model.tree else eigen.coarse_spectrum(hierarchy, depth, k, rng)
    with progress.stage("labels"):
        if spectrum is None:
            cells = hierarchy.picked(model.tree.leaves, depth)
        else:
            cells = labelling.spectral_cells(hierarchy, depth, spectrum, rng)
        leaves = labelling.find_leaves(graph, hierarchy, depth, cells, k, rng)
        lifted, least = hierarchy.lifted(leaves, depth), model.method.min_share
        leaf_graph = LeafGraph.of(graph, hierarchy, depth, leaves)

        def grown(far: Any) -> tuple[ClusterTree, np.ndarray]:
            linked = leaf_graph.with_far_edges(far, lifted)
            return labelling.cluster_tree(lifted, linked, graph.traits, least, rng, k)

        if model.tree or not graphs.may_hide_gaps(graph):
            return grown(far)
        return labelling.clearer_tree(
            grown(far), lambda: grown(graphs.far_edges(graph, None)), leaf_graph, k
        )


def with_labels(
    model: Model, candidates: np.ndarray, progress: Progress, hierarchy: Hierarchy | None = None
) -> Model:
    """The model at `candidates[0]` clusters: from its tree, or by its textbook assignment."""
    graph, method, k = model.graph, model.method, min(int(candidates[0]), model.graph.W.n)
    if (known := model.known) and k < candidates[0]:
        raise ValueError(
            f"X has only {k} distinct row{'s' * (k > 1)} to compare, too few for {candidates[0]} "
            "clusters with known_labels."
        )
    model = model._replace(
        embedding=None, clustering=Clustering(np.empty(0), np.empty(0), candidates, None)
    )
    _warn_about(model)
    if method.assign_labels == "auto":
        hierarchy = hierarchy or _tree_hierarchy(model)
        if k > len(model.tree.children) + 1:
            model = model._replace(tree=grow_tree(model, hierarchy, k, progress)[0])
        with progress.stage("labels"):
            labels, leads, separation = (_guide if known else _cut_tree)(model, hierarchy, k)
    else:
        with progress.stage("eigenpairs"):
            model, vectors = with_embedding(model, hierarchy := hierarchy_of(model))
        with progress.stage("labels"):
            labels, separation = _assign(model, vectors, k), None
            leads = labelling.confidence_in(hierarchy, labels, k)
    by_size = np.argsort(-tally(labels, k, graph.sizes).round(6), kind="stable")
    labels = take_rows(by_size.argsort().astype(np.int32), labels)
    separation = None if separation is None else separation[by_size]
    numbers = known and known.numbers(by_size)
    return model._replace(clustering=Clustering(labels, leads, candidates, separation, numbers))


def with_embedding(model: Model, hierarchy: Hierarchy) -> tuple[Model, np.ndarray]:
    """A clustering's finest eigenpairs, which its default labels do not need; and all vectors."""
    method, k = model.method, model.n_clusters
    shown, columns = (
        _SHOWN_VALUES * (len(model.clustering.candidates) > 1),
        method.n_components or k,
    )
    spectrum = _solve(model, hierarchy, max(shown, k + 1, columns))
    vectors = spectrum.vectors[:, : min(columns, len(spectrum.values))]
    if method.laplacian == "symmetric":
        vectors = labelling.unit_rows(vectors, vectors.shape[1], np.float64)
    return model._replace(embedding=_embedding(spectrum, vectors, columns)), spectrum.vectors


def with_tree(model: Model, progress: Progress) -> Model:
    """The model with a tree and its clusters' separation, which a textbook assignment lacks."""
    model = with_stand_in(model, model.n_clusters, progress)
    graph, hierarchy, labels = model.tree_graph, _tree_hierarchy(model), model.clustering.labels
    tree = model.tree or grow_tree(model, hierarchy, 1, progress)[0]
    pairs, pieces = np.unique(tree.leaves * np.int64(graph.W.n) + labels, return_inverse=True)
    leaf_graph = LeafGraph.of(graph, hierarchy, 0, pieces.astype(np.int32))
    separation = labelling.separation_of_groups(pairs % graph.W.n, leaf_graph, graph.traits)
    return model._replace(tree=tree, clustering=model.clustering._replace(separation=separation))


def embed(
    rows: Rows, recipe: Recipe, method: Method, columns: int, dropped: int, progress: Progress
) -> Model:
    """Laplacian eigenmaps (Belkin and Niyogi, 2003), less the first `dropped` vectors."""
    graph = build_graph(rows, recipe, progress)
    model = Model(graph, method := _settled(method, graph, rows))
    with progress.stage("eigenpairs"):
        # Each small component would take a column, in which all the rest is one point.
        kept = _in_large_components(graph)
        if recipe.exact or not columns + dropped <= kept.sum() < graph.W.n:
            kept, hierarchy = slice(None), hierarchy_of(model)
        else:
            W = graph.W.among(np.flatnonzero(kept))
            hierarchy = Hierarchy(Laplacian.of(W, method.laplacian, method.tau))
        spectrum = _solve(model, hierarchy, columns + dropped)
    values = spectrum.values[dropped:]
    vectors = np.zeros((graph.W.n, len(values)))
    vectors[kept] = spectrum.vectors[:, dropped : len(spectrum.values)]
    if method.laplacian == "symmetric":
        vectors[kept] *= np.sqrt(hierarchy.levels[0].mass)[:, None]
    embedding = _embedding(spectrum, vectors, columns)
    # The mean over a vertex's whole neighbourhood is 1 - λ times its own coordinate.
    whole = graph.affinity in (*NEIGHBOR_GRAPHS, *PRECOMPUTED) and not graph.from_full_matrix
    if whole and method.laplacian != "unnormalized" and not method.tau:
        embedding.growth[: len(values)] = 1 / np.maximum(1 - values, 0.5)
    return model._replace(embedding=embedding)


def _tree_hierarchy(model: Model) -> Hierarchy:
    if (graph := model.stand_in) is None:
        return hierarchy_of(model)
    return Hierarchy(Laplacian.of(graph.W, "random_walk", 0.0), graph.traits)


def _settled(method: Method, graph: Graph, rows: Rows) -> Method:
    tau, share = method.tau, method.min_share
    if tau == "auto":
        regularized = graph.affinity == "precomputed" and graph.traits.network
        tau = graphs.regularization(graph.W) if regularized else 0.0
    if share is not None:  # of the rows that have a vertex
        share /= np.average(graph.vertices != ASIDE, weights=rows.weights)
    tolerance = method.tolerance * graph.traits.contrast
    return method._replace(tau=float(tau), tolerance=tolerance, min_share=share)


def _aside_edges(graph: Graph, rows: Rows) -> graphs.Adjacency | None:
    aside = np.flatnonzero(graph.vertices == ASIDE)
    if not len(aside):
        return None
    return graphs.Adjacency.concatenated([*graphs.edges_in_batches(graph.extension, rows.X[aside])])


def _guide(model: Model, hierarchy: Hierarchy, k: int) -> tuple[Any, ...]:
    """As `_cut_tree`, by the known labels. These clusters are no nodes, so separation waits."""
    return *labelling.guided_labels(model.tree_graph, hierarchy, model.tree, model.known, k), None


def _cut_tree(model: Model, hierarchy: Hierarchy, k: int) -> tuple[np.ndarray, ...]:
    """Each vertex's label and lead, and each cluster's separation."""
    graph, tree = model.graph, model.tree
    if k == 1:
        return np.zeros(graph.W.n, np.int32), np.ones(graph.W.n), np.zeros(1)
    nodes, of_leaves = tree.clusters_at(k)
    labels = take_rows(of_leaves, tree.leaves)
    labels, leads = labelling.settled_borders(
        hierarchy,
        labelling.leaf_depth(hierarchy, k),
        labels,
        k,
        graph.sizes,
        model.method.min_share,
    )
    if graph.affinity not in NEIGHBOR_GRAPHS:  # equal rows share a label, if k allows
        shared = labels[graph.first_copies()]
        labels = shared if tally(shared, k).all() else labels
    return labels, leads, tree.separations[nodes]


def _assign(model: Model, vectors: np.ndarray, k: int) -> np.ndarray:
    method, rng = model.method, np.random.default_rng(model.method.seed)
    columns = method.n_components if method.assign_labels == "kmeans" else k
    U = vectors[:, : min(columns or k, len(vectors))]
    if method.laplacian == "symmetric":
        U = labelling.unit_rows(U, U.shape[1], np.float64)
    U = U / np.float64(abs(U).max())
    return labelling.assign(U, k, method.assign_labels, model.graph.sizes, method.n_init, rng)


def _solve(model: Model, hierarchy: Hierarchy, count: int) -> eigen.Spectrum:
    method, rng = model.method, np.random.default_rng(model.method.seed)
    count = min(count, hierarchy.levels[0].n)
    spectrum = eigen.solve(hierarchy, 0, count, method.solver, method.tolerance, rng)
    eigen.warn_unless_converged(spectrum, method.tolerance / model.graph.traits.contrast)
    return spectrum


def _embedding(spectrum: eigen.Spectrum, vectors: np.ndarray, columns: int) -> Embedding:
    """A graph with too few vertices has no more directions, so the other columns stay zero."""
    coordinates = np.zeros((len(vectors), columns))
    coordinates[:, : vectors.shape[1]] = vectors
    coordinates *= eigen.signs_of(coordinates)
    return Embedding(coordinates, np.ones(columns), spectrum.values, spectrum.solver)


def _in_large_components(graph: Graph) -> Any:
    parts = graph.components.parts
    return (np.bincount(parts) >= labelling.fewest_vertices(len(parts)))[parts]


def _warn_about(model: Model) -> None:
    graph, k, count = model.graph, model.clustering.candidates[0], model.graph.W.n
    if model.n_clusters < k:
        warnings.warn(
            f"X has only {count} distinct row{'s' * (count > 1)} to compare, and identical rows "
            f"share a label, so there are fewer clusters than the {k} asked for.",
            ConvergenceWarning,
            stacklevel=6,
        )
    if graph.traits.connected or not 1 < k < graph.components.n:
        return
    # The tree knows what to do with small components.
    parts = graph.components.parts[_in_large_components(graph)]
    if model.known and np.isin(parts, graph.components.parts[model.known.on(graph)[0]]).all():
        return
    if model.method.assign_labels != "auto" or len(np.unique(parts)) > k:
        warnings.warn(
            f"The graph has {graph.components.n:,} connected components, so no edge says which "
            f"belong together in {k} clusters. Ask for more clusters, or link more neighbours.",
            stacklevel=6,
        )
