"""Neighbour lists become a symmetric graph: an edge exists where either end lists the other."""

import numpy as np

from fastspectral._jit import kernel
from fastspectral._simd import count_true, fetch_and_increment, load, width
from fastspectral._threads import over_rows
from fastspectral.graph.adjacency import PAD, Adjacency, row_bounds

Edges = tuple[np.ndarray, np.ndarray, np.ndarray]
_LANES = width(8)


def union_graph(
    neighbors: np.ndarray, weights: np.ndarray, one_sided: float, extra: Edges | None = None
) -> Adjacency:
    """An edge that only one end lists has its weight multiplied by `one_sided`.

    `extra` holds further edges as (sources, targets, weights), each given once.
    """
    n, k = neighbors.shape
    counts, places = np.full(n, k, np.int32), np.empty((n, k), np.int32)
    over_rows(_count, n, 4 * k, neighbors, places, counts)
    sources, targets, extra_weights = extra or (np.empty(0, np.int32),) * 3
    rows, columns = np.r_[sources, targets], np.r_[targets, sources]
    extra_places = np.empty(len(rows), np.int64)
    for edge, row in enumerate(rows.tolist()):
        extra_places[edge] = counts[row]
        counts[row] += 1
    indptr = row_bounds(counts, PAD)
    W = Adjacency(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], weights.dtype))
    over_rows(_fill, n, 4 * k, neighbors, weights, places, one_sided, *W)
    entries = indptr[rows] + extra_places
    W.indices[entries], W.weights[entries] = columns, np.tile(extra_weights, 2)
    over_rows(_finish_tails, n, k, k, counts, *W)
    return W


def connectivity_graph(neighbors: np.ndarray) -> Adjacency:
    """(C + Cᵀ)/2, where C holds a one for each neighbour."""
    return union_graph(neighbors, np.ones(neighbors.shape, np.float32), 0.5)


@kernel
def _count(
    start: int, stop: int, neighbors: np.ndarray, places: np.ndarray, counts: np.ndarray
) -> None:
    """Book a place in the other end's row for each one-sided edge; a mutual one gets place 0."""
    k = neighbors.shape[1]
    for row in range(np.uintp(start), np.uintp(stop)):
        for place in range(k):
            other, listed = np.uintp(neighbors[row, place]), 0
            if k >= len(_LANES):
                for back in range(0, k, len(_LANES)):
                    theirs = load(neighbors, other, min(back, k - len(_LANES)), _LANES)
                    listed += count_true(theirs == row)
            else:
                for back in range(k):
                    listed += neighbors[other, back] == row
            places[row, place] = 0 if listed else fetch_and_increment(counts, other)


@kernel
def _fill(
    start: int,
    stop: int,
    neighbors: np.ndarray,
    given: np.ndarray,
    places: np.ndarray,
    one_sided: float,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
) -> None:
    """A row holds its own list, then a tail of the rows that list it one-sidedly."""
    for row in range(np.uintp(start), np.uintp(stop)):
        for place in range(neighbors.shape[1]):
            other, booked = np.uintp(neighbors[row, place]), places[row, place]
            weight = given[row, place] * (1 + (booked > 0) * (one_sided - 1))
            # A mutual edge writes its own entry twice, which costs less than a branch.
            own = indptr[row] + place
            theirs = np.uintp(own + (booked > 0) * (indptr[other] + booked - own))
            indices[theirs], weights[theirs] = row, weight
            indices[np.uintp(own)], weights[np.uintp(own)] = other, weight


@kernel
def _finish_tails(
    start: int,
    stop: int,
    k: int,
    counts: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Pad each tail, and sort it: threads book in any order, and sums must not depend on that."""
    for row in range(start, stop):
        first, end = indptr[row] + k, indptr[row] + counts[row]
        for entry in range(np.uintp(end), np.uintp(indptr[row + 1])):
            indices[entry], weights[entry] = row, 0
        gap = end - first
        while gap > 1:  # Shell sort, which copes with hubs
            gap = gap // 3 if gap > 24 else 1
            for entry in range(first + gap, end):
                index, weight, hole = indices[entry], weights[entry], entry
                while hole - gap >= first and indices[hole - gap] > index:
                    indices[hole], weights[hole] = indices[hole - gap], weights[hole - gap]
                    hole -= gap
                indices[hole], weights[hole] = index, weight
