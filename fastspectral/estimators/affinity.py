"""From an estimator's input to its graph, for each kind of affinity."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator

from fastspectral import _validation as check
from fastspectral import graph as graphs
from fastspectral import neighbors
from fastspectral._arrays import inverse, release_freed_memory, take_rows
from fastspectral._progress import Progress
from fastspectral.graph import Adjacency, KernelOperator, LowRankKernel
from fastspectral.labels import Islands
from fastspectral.neighbors import Index, KDTree, Space

PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
NEIGHBOR_GRAPHS = ("local_scaling", "nearest_neighbors")
KERNELS = (
    "rbf",
    "additive_chi2",
    "chi2",
    "cosine",
    "laplacian",
    "linear",
    "poly",
    "polynomial",
    "sigmoid",
)
ASIDE = -1
# Beside the heaviest, a weight counts as at least this, so that products of weights stay in range.
_LIGHTEST = 1e-30


class Recipe(NamedTuple):
    """The estimator's graph parameters, with "auto" settled wherever the data is not needed."""

    affinity: Any
    metric: str
    n_neighbors: int
    gamma: Any
    exact: bool
    tolerance: float
    n_clusters: int
    kernel: Any = None  # X -> the n x n affinity, for every kernel that is not our own


class Graph(NamedTuple):
    """A graph without isolated vertices, and what ties it to the input.

    `vertices` gives each input row's vertex, or ASIDE. `sizes` weighs the vertices, if they differ.
    New rows find their vertices through `search`, or through `prints` if there are no features.
    A kernel far wider than the data squeezes the spectrum into a share `contrast` of its size.
    """

    W: Adjacency | KernelOperator
    vertices: np.ndarray
    sizes: np.ndarray | None
    islands: Islands
    space: Space | None = None
    search: Index | None = None
    prints: np.ndarray | None = None
    gamma: float | None = None
    contrast: float = 1.0


def build_graph(
    X: Any, largest: float, weights: np.ndarray | None, recipe: Recipe, progress: Progress
) -> Graph:
    n = X.shape[0]
    rows = np.arange(n, dtype=np.int32) if weights is None else np.flatnonzero(weights)
    if recipe.affinity in PRECOMPUTED:
        with progress.stage("graph"):
            return _from_matrix(X, rows, weights, recipe)
    space = Space.of(recipe.metric, largest, X)
    placed, empty = space.place(X)
    if len(empty):
        rows = np.setdiff1d(rows, empty, assume_unique=True)
    if not len(rows):
        kind = "constant" if space.metric == "correlation" else "all zeros"
        raise ValueError(
            f"Every row of X is {kind}, so metric={space.metric!r} cannot compare them."
        )
    if recipe.affinity in NEIGHBOR_GRAPHS:
        return _from_neighbors(placed, rows, weights, space, recipe, progress)
    with progress.stage("graph"):
        return _from_kernel(X, placed, rows, weights, space, recipe)


def _subset(X: Any, rows: np.ndarray) -> Any:
    if len(rows) == X.shape[0]:
        return X
    return X[rows] if sp.issparse(X) else take_rows(X, rows)


def _vertices_of(rows: np.ndarray, n: int) -> np.ndarray:
    """Each of n input rows' position in `rows`, or ASIDE."""
    if len(rows) == n:
        return inverse(rows)
    vertices = np.full(n, ASIDE, np.int32)
    vertices[rows] = np.arange(len(rows))
    return vertices


def _sizes(vertices: np.ndarray, count: int, weights: np.ndarray | None) -> np.ndarray | None:
    kept = vertices != ASIDE
    sizes = np.bincount(
        vertices[kept], None if weights is None else weights[kept] / weights.max(), count
    )
    sizes = (sizes / sizes.max()).clip(_LIGHTEST)
    return None if sizes.min() == 1 else sizes / sizes.mean()


def _islands(
    edges: tuple[np.ndarray, ...], sizes: np.ndarray | None, index: Index | None, space: Any
) -> Islands:
    parts, count = graphs.connected_components(*edges[:2])
    if count == 1:
        return Islands(parts, np.ones(1), None)
    bridges = None if index is None else neighbors.shortest_bridges(index, parts, count, space)
    return Islands(parts, np.bincount(parts, sizes).astype(float), bridges)


def _weighted(W: Any, sizes: np.ndarray | None) -> Any:
    """An edge counts once for each pair of the points that its ends stand for."""
    if sizes is None:
        return W
    if isinstance(W, KernelOperator):
        W.rescale(sizes)
        return W
    pairs = sizes[W.indices] * np.repeat(sizes, np.diff(W.indptr))
    return W._replace(weights=(W.weights * pairs).clip(1e-300) * (W.weights > 0))


def _from_neighbors(
    placed: Any,
    rows: np.ndarray,
    weights: np.ndarray | None,
    space: Space,
    recipe: Recipe,
    progress: Progress,
    firsts: np.ndarray | None = None,
) -> Graph:
    """`firsts` gives, for each of `rows`, the position of the first that counts as equal to it."""
    n, local, first_try = placed.shape[0], recipe.affinity == "local_scaling", firsts is None
    with progress.stage("neighbors"):
        distinct, points = rows, _subset(placed, rows)
        if local:
            firsts = neighbors.first_copies(neighbors.fingerprints(points)) if first_try else firsts
            originals = np.flatnonzero(firsts == np.arange(len(rows), dtype=np.int32))
            distinct, points = _subset(rows, originals), _subset(points, originals)
            del originals
        count = len(distinct)
        # scikit-learn's graph counts a point among its own neighbours.
        k = min(recipe.n_neighbors - (not local), count - 1)
        if k == 0 and count > 1:
            raise ValueError("n_neighbors=1 links each point to itself alone; use at least 2.")
        index, order = neighbors.build_index(points, k, space, recipe.exact)
        if isinstance(index, KDTree) and not (recipe.exact or space.widened):
            index = index._replace(rough=True)  # the weights are float32 anyway
        vertices = _vertices_of(order if count == n else distinct[order], n)
        if count < len(rows):
            vertices[rows] = vertices[rows[firsts]]
        sizes = None if weights is None and count == n else _sizes(vertices, count, weights)
        del firsts, order, points
        if k == 0:
            alone = Adjacency.from_scipy(np.zeros((1, 1)))
            return Graph(alone, vertices, None, _islands(alone, None, None, None), space, index)
        lists = neighbors.own_neighbors(index, k, space)
        release_freed_memory(count)
    with progress.stage("graph"):
        islands = _islands(
            (np.arange(0, count * k + 1, k), lists.indices.ravel()), sizes, index, space
        )
        if not local:
            W = _weighted(graphs.connectivity_graph(lists.indices), sizes)
            return Graph(W, vertices, sizes, islands, space, index)
        clumps = islands.clumps(lists.gaps[:, -1], recipe.n_clusters) if first_try else None
        if clumps is None:
            W = graphs.local_scaling_graph(lists, not space.manhattan, sizes, islands.bridges)
            return Graph(W, vertices, sizes, islands, space, index)
    _, leaders, joined = np.unique(clumps[vertices[rows]], return_index=True, return_inverse=True)
    return _from_neighbors(placed, rows, weights, space, recipe, progress, leaders[joined])


def _from_kernel(
    X: Any, placed: Any, rows: np.ndarray, weights: np.ndarray | None, space: Space, recipe: Recipe
) -> Graph:
    points, gamma, contrast = _subset(placed, rows), recipe.gamma, 1.0
    index: Index
    if recipe.kernel is not None:
        what = f"this kernel's dense matrix for {len(rows):,} points"
        check.memory(32 * len(rows) ** 2, what, "Use the default affinity, or 'rbf' on dense rows.")
        W: Any = graphs.checked_affinity(recipe.kernel(_subset(X, rows)), "the kernel's matrix")
        if W.n != len(rows):
            raise ValueError(f"The affinity callable gave {W.n} rows for {len(rows)} points.")
        if recipe.affinity in ("rbf", "laplacian", "chi2"):
            graphs.refuse_underflow(int((W.degrees() <= 1e-300).sum()), W.n, gamma)
        kept = _with_edges(W)
        W, rows = W if len(kept) == W.n else W.among(kept), rows[kept]
        index = neighbors.plain_index(_subset(points, kept), space)
    else:
        index, order = neighbors.build_tree(points)
        if gamma == "auto":
            gamma = graphs.automatic_gamma(points, recipe.n_clusters) * space.scale**2
        scaled = gamma / space.scale / space.scale
        nearest = graphs.nearest_gaps(index, scaled, gamma)
        spread = float(points[:: len(points) // 2000 + 1].var(axis=0, dtype=np.float64).sum())
        contrast = float(np.clip(4 * scaled * spread, 1e-11, 1))
        W = graphs.gaussian_kernel(
            index, nearest, scaled, recipe.exact, recipe.tolerance * contrast
        )
        rows, kept = rows[order], _with_edges(W)
        if len(kept) < W.n:
            del W
            return _from_kernel(
                X, placed, np.sort(rows[kept]), weights, space, recipe._replace(gamma=gamma)
            )
    vertices = _vertices_of(rows, X.shape[0])
    sizes = _sizes(vertices, W.n, weights)
    if isinstance(W, KernelOperator):
        islands = Islands(np.zeros(W.n, np.int32), np.ones(1), None)
    else:
        islands = _islands(W, sizes, index, space)
    return Graph(
        _weighted(W, sizes), vertices, sizes, islands, space, index, gamma=gamma, contrast=contrast
    )


def _with_edges(W: Any) -> np.ndarray:
    kept = np.flatnonzero(~W.faint() if isinstance(W, LowRankKernel) else W.degrees() > 1e-300)
    if not len(kept) and W.n > 1:
        raise ValueError(
            "The graph has no edges: every affinity off the diagonal is zero. If it comes from a "
            "kernel, lower gamma."
        )
    return kept if len(kept) else np.zeros(1, int)


def _from_matrix(X: Any, rows: np.ndarray, weights: np.ndarray | None, recipe: Recipe) -> Graph:
    n = X.shape[0]
    if n != X.shape[1]:
        raise ValueError(f"A precomputed matrix must be square, but X has shape {X.shape}.")
    if recipe.affinity == "precomputed":
        W = graphs.as_adjacency(X)
        graphs.warn_if_distances(X)
    else:
        W = _from_distances(X, min(recipe.n_neighbors, n))
    W = W if len(rows) == n else W.among(rows)
    if len(kept := _with_edges(W)) < W.n:
        W, rows = W.among(kept), rows[kept]
    vertices = _vertices_of(rows, n)
    sizes = _sizes(vertices, W.n, weights)
    islands = _islands(W, sizes, None, None)
    return Graph(_weighted(W, sizes), vertices, sizes, islands, prints=neighbors.fingerprints(X))


def _from_distances(X: Any, k: int) -> Adjacency:
    from sklearn.neighbors import NearestNeighbors  # slow to import, and seldom needed

    if sp.issparse(X) and (stored := np.diff(X.indptr)).min() < k:
        raise ValueError(
            f"n_neighbors={k} needs that many distances in each row, but row {stored.argmin()} of "
            f"X stores {stored.min()}. Lower n_neighbors, or store more."
        )
    with warnings.catch_warnings():  # our canonical form is sorted by column, not by distance
        warnings.filterwarnings("ignore", "Precomputed sparse input was not sorted")
        chosen = NearestNeighbors(n_neighbors=k, metric="precomputed").fit(X).kneighbors_graph(X)
    return Adjacency.from_scipy((chosen + chosen.T) / 2)


def affinity_matrix(graph: Graph, dense: bool) -> Any:
    """The graph over the input rows, with every cut and volume as it was between the vertices."""
    n, kept = len(graph.vertices), np.flatnonzero(graph.vertices != ASIDE).astype(np.int32)
    own = graph.vertices[kept]
    if n == graph.W.n and isinstance(graph.W, Adjacency):
        W = graphs.in_row_order(graph.W, inverse(own))
        return W.toarray() if dense else W
    shape = n, graph.W.n
    shared = sp.csr_array((1 / np.bincount(own)[own], (kept, own)), shape=shape)
    if isinstance(graph.W, KernelOperator):
        return aslinearoperator(shared) @ graph.W @ aslinearoperator(shared.T)
    # Linking every copy to every copy could be quadratic, so copies link to first copies only.
    vertices, firsts = np.unique(own, return_index=True)
    first = sp.csr_array((np.ones(len(vertices)), (kept[firsts], vertices)), shape=shape)
    half = shared @ graph.W.to_scipy() @ first.T / 2
    W = sp.csr_array(half + half.T)
    W.sort_indices()
    return W.toarray() if dense else W
