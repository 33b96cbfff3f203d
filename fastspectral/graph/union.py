"""Neighbour lists become a symmetric graph: an edge exists where either end lists the other."""

import numpy as np

from fastspectral._arrays import release_freed_memory, tally
from fastspectral._jit import kernel
from fastspectral._simd import count_true, load, splat, store, width
from fastspectral._threads import available, each, over_rows
from fastspectral.graph.adjacency import PAD, Adjacency, row_bounds

Edges = tuple[np.ndarray, np.ndarray, np.ndarray]
_LANES, _PADDING = width(8), width(PAD)


def union_graph(
    neighbors: np.ndarray, weights: np.ndarray, one_sided: float, extra: Edges | None = None
) -> Adjacency:
    """An edge that only one end lists has its weight multiplied by `one_sided`.

    `extra` holds further edges as (sources, targets, weights), each given once.
    `weights` is overwritten.
    """
    (n, k), replies = neighbors.shape, _replies(neighbors, weights, one_sided, extra)
    release_freed_memory(n)
    indptr = row_bounds(tally(replies[0], n) + k, PAD)
    W = Adjacency(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], weights.dtype))
    rows = W.indices.reshape(1, -1), W.weights.reshape(1, -1)
    over_rows(_copy_lists, n, k, neighbors, weights, indptr, *rows)
    filled = np.full(n, k, np.int32)
    # Each thread owns some rows, and appends in the same order at any number of threads.
    shares = available() if len(replies[0]) > 50_000 else 1
    each(
        lambda at: _append(n * at // shares, n * (at + 1) // shares, *replies, filled, *W),
        range(shares),
    )
    return W


def connectivity_graph(neighbors: np.ndarray) -> Adjacency:
    """(C + Cᵀ)/2, where C holds a one for each neighbour."""
    return union_graph(neighbors, np.ones(neighbors.shape, np.float32), 0.5)


def _replies(
    neighbors: np.ndarray, weights: np.ndarray, one_sided: float, extra: Edges | None
) -> list[np.ndarray]:
    """The entries that the lists lack, as rows, columns and weights."""
    n, k = neighbors.shape

    def find(start: int, stop: int) -> Edges:
        found = np.empty((stop - start) * k + 1, np.int32)
        count = _one_sided_entries(start, stop, neighbors, found)
        replies = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, np.float32)
        _reply(start, found[:count], neighbors, weights, one_sided, *replies)
        return replies

    parts = over_rows(find, n, 2 * k)
    if extra is not None:
        sources, targets, extra_weights = extra
        parts += [(sources, targets, extra_weights), (targets, sources, extra_weights)]
    kinds = zip(zip(*parts, strict=True), (np.int32, np.int32, np.float32), strict=True)
    return [np.concatenate(column, dtype=dtype) for column, dtype in kinds]


@kernel
def _one_sided_entries(start: int, stop: int, neighbors: np.ndarray, found: np.ndarray) -> int:
    """List the entries, counted from row `start`, whose point does not list the row in turn."""
    k, count, entry = neighbors.shape[1], np.uintp(0), 0
    for row in range(np.uintp(start), np.uintp(stop)):
        for place in range(k):
            other, listed = np.uintp(neighbors[row, place]), 0
            if k >= len(_LANES):
                listed += count_true(load(neighbors, other, 0, _LANES) == row)
                listed += count_true(load(neighbors, other, k - len(_LANES), _LANES) == row)
                for back in range(len(_LANES), k - len(_LANES), len(_LANES)):
                    listed += count_true(load(neighbors, other, back, _LANES) == row)
            else:
                for back in range(k):
                    listed += neighbors[other, back] == row
            found[count] = entry  # kept without a branch, which would often miss
            count, entry = count + np.uintp(listed == 0), entry + 1
    return int(count)


@kernel
def _reply(
    start: int,
    entries: np.ndarray,
    neighbors: np.ndarray,
    weights: np.ndarray,
    one_sided: float,
    rows: np.ndarray,
    columns: np.ndarray,
    reply_weights: np.ndarray,
) -> None:
    """Weaken each of those entries, and write its reverse."""
    k = np.uint32(neighbors.shape[1])
    for position in range(len(entries)):
        offset, place = divmod(np.uint32(entries[position]), k)
        row = np.uintp(start + offset)
        weights[row, place] *= one_sided
        rows[position], columns[position] = neighbors[row, place], row
        reply_weights[position] = weights[row, place]


@kernel
def _copy_lists(
    start: int,
    stop: int,
    neighbors: np.ndarray,
    given: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
) -> None:
    """A row starts with its own list and ends in padding. `indices` and `weights` have one row."""
    k = neighbors.shape[1]
    for row in range(np.uintp(start), np.uintp(stop)):
        first, last = indptr[row], indptr[row + np.uintp(1)] - PAD
        store(indices, 0, last, splat(row, indices, _PADDING))
        store(weights, 0, last, splat(0, weights, _PADDING))
        if k >= len(_LANES):
            for place in range(0, k, len(_LANES)):
                at = min(place, k - len(_LANES))
                store(indices, 0, first + at, load(neighbors, row, at, _LANES))
                store(weights, 0, first + at, load(given, row, at, _LANES))
        else:
            for at in range(k):
                indices[0, first + at], weights[0, first + at] = neighbors[row, at], given[row, at]


@kernel
def _append(
    start: int,
    stop: int,
    rows: np.ndarray,
    columns: np.ndarray,
    reply_weights: np.ndarray,
    filled: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
) -> None:
    for reply in range(len(rows)):
        if start <= rows[reply] < stop:
            row = np.uintp(rows[reply])
            entry = np.uintp(indptr[row] + filled[row])
            indices[entry], weights[entry] = columns[reply], reply_weights[reply]
            filled[row] += 1
