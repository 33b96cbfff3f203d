"""Out-of-sample extension: new rows' edges to the fitted vertices, and what those say of them.

A row that the fit has seen has one edge, to its own vertex. One with nothing to go by has none.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastspectral import neighbors
from fastspectral._jit import kernel
from fastspectral._threads import over_rows
from fastspectral.graph.adjacency import Adjacency
from fastspectral.neighbors import ASIDE

# Numbers held for one batch of new rows. Larger batches search faster, as queries lie closer.
_BATCH_ENTRIES = 12_000_000


class BySearch(NamedTuple):
    """New rows have features, and link to their k nearest vertices."""

    k: int
    space: Any
    search: neighbors.Index

    def nearest(self, X: Any) -> tuple[neighbors.Lists, np.ndarray]:
        """Each row's nearest vertices, and the rows that have nothing to compare."""
        points = self.search.points
        if sp.issparse(X) != sp.issparse(points):
            X = X.toarray() if sp.issparse(X) else sp.csr_array(X)
        placed, empty = self.space.place(X)
        if placed.dtype != points.dtype:
            placed = placed if sp.issparse(placed) else placed.clip(-1e30, 1e30)
            placed = placed.astype(points.dtype)
        return neighbors.neighbors_of(self.search, placed, self.k, self.space), empty

    def edges(self, X: Any) -> Adjacency:
        k, ((weights, indices), empty) = self.k, self.nearest(X)

        def weigh(start: int, stop: int) -> None:
            _log_weights(weights[start:stop], indices[start:stop])
            np.exp(weights[start:stop], out=weights[start:stop])

        over_rows(weigh, len(weights), 3 * k)
        weights[empty] = 0
        return Adjacency(np.arange(0, weights.size + 1, k), indices.ravel(), weights.ravel())


class ByMatrix(NamedTuple):
    """New rows hold their affinities, or `distances`, to the fitted rows."""

    k: int
    prints: Any
    vertices: np.ndarray
    distances: bool

    def to_vertices(self, X: Any) -> Any:
        if X.min() < -1e-8 * max(X.max(), 0):
            raise ValueError("Negative values in data: a precomputed matrix cannot hold any.")
        return X[:, np.flatnonzero(self.vertices != ASIDE)]

    def twins(self, X: Any) -> np.ndarray:
        """The vertex of each row that the fit has seen, and ASIDE for the others."""
        prints, n = np.r_[self.prints, neighbors.fingerprints(X)], len(self.prints)
        twins = neighbors.first_copies(prints)[n:]
        return np.where(twins < n, self.vertices[twins.clip(max=n - 1)], ASIDE)

    def edges(self, X: Any) -> Adjacency:
        rows = self.to_vertices(X)
        if not sp.issparse(rows):  # by its strongest entries, or the largest cluster would win
            scores, place = -rows if self.distances else rows, -min(self.k, rows.shape[1])
            bar = np.partition(scores, place, axis=1)[:, [place]]
            rows = sp.csr_array((scores >= bar) * (1.0 if self.distances else rows.clip(0)))
        elif self.distances:
            rows.data = _strongest_of_sparse(rows, self.k).astype(rows.dtype)
        seen = (twins := self.twins(X)) != ASIDE
        ends = np.flatnonzero(seen), twins[seen]
        own = sp.csr_array((np.ones(seen.sum()), ends), shape=rows.shape)
        rows = sp.csr_array(sp.diags_array(1.0 * ~seen) @ rows + own)
        return Adjacency.from_rows(np.diff(rows.indptr), rows.indices, rows.data)


Extension = BySearch | ByMatrix


def batches(extension: Extension, X: Any) -> Iterator[Any]:
    n = X.shape[0]
    width = X.nnz / n if sp.issparse(X) else X.shape[1]
    size = max(1, int(_BATCH_ENTRIES / (width + extension.k)))
    return (X[start : start + size] for start in range(0, n, size))


def edges_in_batches(extension: Extension, X: Any) -> Iterator[Adjacency]:
    return map(extension.edges, batches(extension, X))


def _strongest_of_sparse(rows: sp.csr_array, k: int) -> np.ndarray:
    """Which stored distances are among the k shortest of their row."""
    owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    return np.lexsort((rows.data, owners)).argsort() - rows.indptr[owners] < k


def vote(edges: Adjacency, labels: np.ndarray, k: int) -> np.ndarray:
    """The cluster with the most weight among each row's edges; the largest, 0, if it has none."""
    winners = np.empty(edges.n, np.int32)

    def count(start: int, stop: int) -> None:
        _vote(start, stop, *edges, labels, np.zeros(k), winners)

    over_rows(count, edges.n, 3 * edges.row_cost)
    return winners


def memberships(edges: Adjacency, labels: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The shares of `vote`, in the columns that `numbers` gives the clusters."""
    shape = edges.n, numbers.max() + 1
    votes = edges.weights.astype(np.float64), numbers[labels[edges.indices]], edges.indptr
    shares = sp.csr_array(votes, shape=shape).toarray()
    shares[np.ix_(~shares.any(axis=1), numbers)] = 1
    return led_by(shares, numbers[vote(edges, labels, len(numbers))])


def led_by(shares: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Rows that sum to one, with each tie broken in favour of the row's winner."""
    shares[np.arange(len(shares)), winners] = shares.max(axis=1) * (1 + 1e-12)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def interpolate(edges: Adjacency, coordinates: np.ndarray, growth: Any = 1.0) -> np.ndarray:
    """Weighted means of the vertices' coordinates; `growth` undoes the shrinking of a true mean."""
    weights = sp.csr_array(edges[::-1], shape=(edges.n, len(coordinates)))
    totals = weights.sum(axis=1, dtype=np.float64)
    means = weights @ coordinates / np.where(totals, totals, 1)[:, None]
    means[(weights > 0).sum(axis=1) > 1] *= growth
    return means


@kernel
def _log_weights(rdists: np.ndarray, indices: np.ndarray) -> None:
    """Turn rdists into -rdist / mean rdist, or single out a neighbour at no distance."""
    k = rdists.shape[1]
    for row in range(len(rdists)):
        nearest, total = rdists[row, 0], 0.0
        for place in range(k):
            total += rdists[row, place]
        for place in range(k):
            if nearest == 0 or total == np.inf:
                rdists[row, place] = -np.inf if place else 0.0
            else:
                rdists[row, place] *= -k / total
            indices[row, place] = max(indices[row, place], 0)  # -1 where every distance overflowed


@kernel
def _vote(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    votes: np.ndarray,
    winners: np.ndarray,
) -> None:
    for row in range(start, stop):
        winner, most = 0, 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            votes[labels[indices[entry]]] += weights[entry]
        for entry in range(indptr[row], indptr[row + 1]):
            label = labels[indices[entry]]
            if votes[label] > most:
                winner, most = label, votes[label]
            votes[label] = 0
        winners[row] = winner
