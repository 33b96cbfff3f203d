"""How new rows lean on the fitted vertices, which is all that `predict` and `transform` need."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastspectral import neighbors
from fastspectral._jit import kernel
from fastspectral._threads import over_rows
from fastspectral.estimators.affinity import ASIDE, Graph
from fastspectral.graph import Adjacency

# Numbers held for one batch of new rows. Larger batches search faster, as queries lie closer.
_BATCH_ENTRIES = 12_000_000


def leanings(graph: Graph, X: Any, k: int, distances: bool) -> Iterator[Adjacency]:
    """For each batch of new rows, their weights on the vertices.

    A row that the fit has seen leans on its own vertex alone, and one with nothing to go by leans
    on none. `distances` says that a precomputed matrix holds distances, not affinities.
    """
    if graph.search is not None and sp.issparse(X) != sp.issparse(graph.search.points):
        X = X.toarray() if sp.issparse(X) else sp.csr_array(X)
    n = X.shape[0]
    width = X.nnz / n if sp.issparse(X) else X.shape[1]
    size = max(1, int(_BATCH_ENTRIES / (width + k)))
    for start in range(0, n, size):
        batch = X[start : start + size]
        yield (
            _by_matrix(graph, batch, k, distances)
            if graph.search is None
            else _by_search(graph, batch, k)
        )


def _by_search(graph: Any, X: Any, k: int) -> Adjacency:
    placed, empty = graph.space.place(X)
    if placed.dtype != (dtype := graph.search.points.dtype):
        placed = (placed if sp.issparse(placed) else placed.clip(-1e30, 1e30)).astype(dtype)
    k = min(k, graph.W.n)
    gaps, indices = neighbors.neighbors_of(graph.search, placed, k, graph.space)

    def weigh(start: int, stop: int) -> None:
        _log_weights(gaps[start:stop], indices[start:stop])
        np.exp(gaps[start:stop], out=gaps[start:stop])

    over_rows(weigh, len(gaps), 3 * k)
    gaps[empty] = 0
    return Adjacency(np.arange(0, gaps.size + 1, k), indices.ravel(), gaps.ravel())


def _by_matrix(graph: Any, X: Any, k: int, distances: bool) -> Adjacency:
    if X.min() < -1e-8 * max(X.max(), 0):
        raise ValueError("Negative values in data: a precomputed matrix cannot hold any.")
    fitted = np.flatnonzero(graph.vertices != ASIDE)
    rows = X[:, fitted]
    if sp.issparse(rows):
        if distances:
            rows.data = _strongest_of_sparse(rows, k).astype(rows.dtype)
    else:  # a full row is led by its strongest entries, or the largest cluster would always win
        scores = -rows if distances else rows
        bar = np.partition(scores, -min(k, len(fitted)), axis=1)[:, [-min(k, len(fitted))]]
        rows = sp.csr_array((scores >= bar) * (1.0 if distances else rows.clip(0)))
    prints, by_print = neighbors.fingerprints(X), np.argsort(graph.prints, kind="stable")
    twins = by_print[graph.prints.searchsorted(prints, sorter=by_print).clip(max=len(by_print) - 1)]
    seen = (graph.prints[twins] == prints) & (graph.vertices[twins] != ASIDE)
    own = sp.csr_array(
        (np.ones(seen.sum()), (np.flatnonzero(seen), graph.vertices[twins[seen]])), shape=rows.shape
    )
    rows = sp.csr_array(sp.diags_array(1.0 * ~seen) @ rows + own)
    return Adjacency.from_rows(np.diff(rows.indptr), rows.indices, rows.data)


def _strongest_of_sparse(rows: sp.csr_array, k: int) -> np.ndarray:
    """Which stored distances are among the k shortest of their row."""
    owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    return np.lexsort((rows.data, owners)).argsort() - rows.indptr[owners] < k


def vote(leaning: Adjacency, labels: np.ndarray, k: int) -> np.ndarray:
    """The cluster on which each row leans most; the largest, 0, if it leans on none."""
    winners = np.empty(leaning.n, np.int32)

    def count(start: int, stop: int) -> None:
        _vote(start, stop, *leaning, labels, np.zeros(k), winners)

    over_rows(count, leaning.n, 3 * leaning.row_cost)
    return winners


def interpolate(leaning: Adjacency, coordinates: np.ndarray, growth: Any = 1.0) -> np.ndarray:
    """Weighted means of the vertices' coordinates; `growth` undoes the shrinking of a true mean."""
    weights = sp.csr_array(leaning[::-1], shape=(leaning.n, len(coordinates)))
    totals = weights.sum(axis=1, dtype=np.float64)
    means = weights @ coordinates / np.where(totals, totals, 1)[:, None]
    means[(weights > 0).sum(axis=1) > 1] *= growth
    return means


@kernel
def _log_weights(gaps: np.ndarray, indices: np.ndarray) -> None:
    """Turn gaps into -gap / mean gap, or single out a neighbour at no distance."""
    k = gaps.shape[1]
    for row in range(len(gaps)):
        nearest, total = gaps[row, 0], 0.0
        for place in range(k):
            total += gaps[row, place]
        for place in range(k):
            if nearest == 0 or total == np.inf:
                gaps[row, place] = -np.inf if place else 0.0
            else:
                gaps[row, place] *= -k / total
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
