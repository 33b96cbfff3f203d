"""The first stage of a fit: from rows to distinct points, each with its nearest neighbours."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastspectral._arrays import inverse, release_freed_memory, take_rows
from fastspectral._components import connected_components
from fastspectral.neighbors.bridges import Bridges, shortest_bridges
from fastspectral.neighbors.dimension import coarse_dimension, neighbor_count
from fastspectral.neighbors.duplicates import fingerprints, first_copies
from fastspectral.neighbors.kdtree import KDTree
from fastspectral.neighbors.metrics import Space
from fastspectral.neighbors.near_copies import merged, pile_of_each, piles, tight_components
from fastspectral.neighbors.scan import Lists
from fastspectral.neighbors.search import Index, build_index, own_neighbors, plain_index

ASIDE = -1
# Beside the heaviest, a weight counts as at least this, so that products of weights stay in range.
_LIGHTEST = 1e-30
# Rows in which piles of near-copies are looked for, before the search.
_SAMPLE = 256


class Rows(NamedTuple):
    """A fit's checked input: X, its largest absolute value, and each row's weight, if any."""

    X: Any
    largest: float
    weights: np.ndarray | None

    def counted(self) -> np.ndarray:
        """The rows that weigh anything."""
        n = self.X.shape[0]
        return (
            np.arange(n, dtype=np.int32) if self.weights is None else np.flatnonzero(self.weights)
        )

    def placed(self, metric: str) -> tuple[Space, Any, np.ndarray]:
        """The metric's space, every row in it, and the counted rows that it can compare."""
        space = Space.of(metric, self.largest, self.X)
        placed, empty = space.place(self.X)
        kept = self.counted()
        kept = np.setdiff1d(kept, empty, assume_unique=True) if len(empty) else kept
        if not len(kept):
            kind = "constant" if metric == "correlation" else "all zeros"
            raise ValueError(f"Every row of X is {kind}, so metric={metric!r} cannot compare them.")
        return space, placed, kept

    def vertices_of(self, kept: np.ndarray) -> np.ndarray:
        """Each row's position in `kept`, or ASIDE."""
        if len(kept) == self.X.shape[0]:
            return inverse(kept)
        vertices = np.full(self.X.shape[0], ASIDE, np.int32)
        vertices[kept] = np.arange(len(kept))
        return vertices

    def sizes_of(self, vertices: np.ndarray, count: int) -> np.ndarray | None:
        """The weight of each vertex, with a mean of one; None if they are all alike."""
        if self.weights is None and count == len(vertices):
            return None
        kept = vertices != ASIDE
        weights = None if self.weights is None else self.weights[kept] / self.weights.max()
        sizes = np.bincount(vertices[kept], weights, count)
        sizes = (sizes / sizes.max()).clip(_LIGHTEST)
        return None if sizes.min() == 1 else sizes / sizes.mean()


class Components(NamedTuple):
    """Each vertex's component, and the bridges that would join them, where there is geometry."""

    parts: np.ndarray
    n: int
    bridges: Bridges | None

    @classmethod
    def of(
        cls, indptr: np.ndarray, indices: np.ndarray, index: Index | None, space: Any
    ) -> "Components":
        parts, count = connected_components(indptr, indices)
        if count == 1 or index is None:
            return cls(parts, count, None)
        return cls(parts, count, shortest_bridges(index, parts, count, space))


class Neighborhoods(NamedTuple):
    """`vertices` gives each row's point in `search`, or ASIDE. The rest is for each point."""

    vertices: np.ndarray
    sizes: np.ndarray | None
    space: Space
    search: Index
    lists: Lists
    components: Components
    coarse_dimension: float


def subset(X: Any, rows: np.ndarray) -> Any:
    if len(rows) == X.shape[0]:
        return X
    return X[rows] if sp.issparse(X) else take_rows(X, rows)


def find_neighborhoods(
    rows: Rows, metric: str, k: int | None, exact: bool, merge_copies: bool, n_clusters: int
) -> Neighborhoods:
    """Copies would fill each other's lists and cut themselves off, so they may be merged first."""
    space, placed, kept = rows.placed(metric)
    points = subset(placed, kept)
    if not merge_copies:
        return _search(rows, kept, points, None, space, k, exact)
    firsts = first_copies(fingerprints(points))
    if len(kept) > 4 * _SAMPLE:  # a large pile would slow the search, so a sample looks first
        drawn = np.unique(firsts[:: len(kept) // _SAMPLE])
        if len(drawn) > 2:
            sample = plain_index(points[drawn], space)
            early = piles(sample, own_neighbors(sample, 2, space), space)
            firsts = merged(firsts, pile_of_each(points, early, space))
    found = _search(rows, kept, points, firsts, space, k, exact)
    groups = pile_of_each(points, piles(found.search, found.lists, space), space)
    if (
        groups is None
        and (groups := tight_components(*found.components, found.lists, found.sizes, n_clusters))
        is not None
    ):
        groups = groups[found.vertices[kept]]
    if groups is None:
        return found
    return _search(rows, kept, points, merged(firsts, groups), space, k, exact)


def _search(
    rows: Rows, kept: np.ndarray, points: Any, firsts: Any, space: Space, k: int | None, exact: bool
) -> Neighborhoods:
    """`firsts` gives, for each of the `points`, the first that counts as equal to it."""
    distinct = kept
    if firsts is not None and not (first := firsts == np.arange(len(kept), dtype=np.int32)).all():
        distinct, points = kept[first], subset(points, np.flatnonzero(first))
    count = len(distinct)
    if k == 0 and count > 1:
        raise ValueError("n_neighbors=1 links each point to itself alone; use at least 2.")
    dimension = coarse_dimension(points, space)
    k = min(neighbor_count(count, dimension) if k is None else k, count - 1)
    index, order = build_index(points, k, space, exact, lenient=True)
    if isinstance(index, KDTree) and not (exact or space.widened):
        index = index._replace(rough=True)  # the weights are float32 anyway
    vertices = rows.vertices_of(order if count == rows.X.shape[0] else distinct[order])
    if count < len(kept):
        vertices[kept] = vertices[kept[firsts]]
    del order, points
    lists = own_neighbors(index, k, space) if k else Lists.allocate(1, 0, np.float32)
    release_freed_memory(count)
    components = Components.of(np.arange(count + 1) * k, lists.indices.ravel(), index, space)
    sizes = rows.sizes_of(vertices, count)
    return Neighborhoods(vertices, sizes, space, index, lists, components, dimension)
