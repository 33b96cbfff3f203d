"""Neighbour lists become a symmetric graph: an edge exists where either end lists the other."""

import numpy as np

from fastspectral._jit import kernel
from fastspectral._simd import fetch_and_increment
from fastspectral._threads import over_rows
from fastspectral.graph.adjacency import Adjacency, row_bounds

Edges = tuple[np.ndarray, np.ndarray, np.ndarray]


def union_graph(
    neighbors: np.ndarray, weights: np.ndarray, one_sided: float, extra: Edges | None = None
) -> Adjacency:
    """An edge that only one end lists has its weight multiplied by `one_sided`.

    `extra` holds further edges as (sources, targets, weights), each given once.
    """
    n, k = neighbors.shape
    counts, mutual = np.full(n, k, np.int32), np.empty((n, k), bool)
    over_rows(_count, n, 4 * k, neighbors, mutual, counts)
    if extra is not None:
        rows, columns = np.concatenate(extra[:2]), np.concatenate(extra[1::-1])
        np.add.at(counts, rows, 1)
    indptr = row_bounds(counts)
    W = Adjacency(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], weights.dtype))
    counts[:] = k
    over_rows(_fill, n, 4 * k, neighbors, weights, mutual, one_sided, counts, *W)
    if extra is not None:
        by_row = np.argsort(rows)
        rows = rows[by_row]
        entries = indptr[rows] + counts[rows] + np.arange(len(rows)) - rows.searchsorted(rows)
        W.indices[entries], W.weights[entries] = columns[by_row], np.tile(extra[2], 2)[by_row]
    over_rows(_sort_tails, n, k, k, *W)
    return W


def connectivity_graph(neighbors: np.ndarray) -> Adjacency:
    """(C + Cᵀ)/2, where C holds a one for each neighbour."""
    return union_graph(neighbors, np.ones(neighbors.shape, np.float32), 0.5)


@kernel
def _count(
    start: int, stop: int, neighbors: np.ndarray, mutual: np.ndarray, counts: np.ndarray
) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        for place in range(neighbors.shape[1]):
            other, listed = np.uintp(neighbors[row, place]), False
            for back in range(neighbors.shape[1]):
                listed |= neighbors[other, back] == np.int32(row)
            mutual[row, place] = listed
            if not listed:
                fetch_and_increment(counts, other)


@kernel
def _fill(
    start: int,
    stop: int,
    neighbors: np.ndarray,
    given: np.ndarray,
    mutual: np.ndarray,
    one_sided: float,
    filled: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
) -> None:
    """A row holds its own list, then a tail of the rows that list it one-sidedly."""
    for row in range(np.uintp(start), np.uintp(stop)):
        for place in range(neighbors.shape[1]):
            other, weight = np.uintp(neighbors[row, place]), given[row, place]
            if not mutual[row, place]:
                weight *= one_sided
                entry = np.uintp(indptr[other] + fetch_and_increment(filled, other))
                indices[entry], weights[entry] = row, weight
            entry = np.uintp(indptr[row] + place)
            indices[entry], weights[entry] = other, weight


@kernel
def _sort_tails(
    start: int, stop: int, k: int, indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray
) -> None:
    """Threads append in any order, and sums must not depend on it. Shell sort copes with hubs."""
    for row in range(start, stop):
        first, end = indptr[row] + k, indptr[row + 1]
        gap = end - first
        while gap > 1:
            gap = gap // 3 if gap > 24 else 1
            for entry in range(first + gap, end):
                index, weight, hole = indices[entry], weights[entry], entry
                while hole - gap >= first and indices[hole - gap] > index:
                    indices[hole], weights[hole] = indices[hole - gap], weights[hole - gap]
                    hole -= gap
                indices[hole], weights[hole] = index, weight
