"""Connected components and spanning forests, by union-find."""

import numpy as np

from fastspectral._arrays import take_rows
from fastspectral._jit import inline, kernel
from fastspectral._threads import over_rows

# Edges of each row that are united before the rest are looked at. They join most graphs.
_SAMPLED = 3


def connected_components(indptr: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, int]:
    """Each vertex's component, numbered by first appearance, and their count.

    An edge may be stored in one direction only, so neighbour lists will do. This is Afforest
    (Sutton and others, 2018).
    """
    n = len(indptr) - 1
    pieces, pending = np.arange(n, dtype=np.int32), np.ones(n, bool)
    # Threads unite the edges inside their own rows; in tree order, few edges are left over.
    over_rows(_unite, n, 4 * _SAMPLED, indptr, indices, pieces, pending)
    _unite(0, n, indptr, indices, pieces, pending)
    if (count := _number(pieces)) == 1:
        return pieces, 1

    def crossing(start: int, stop: int) -> np.ndarray:
        ends = np.empty((indptr[stop] - indptr[start], 2), np.int32)
        return ends[: _cross(start, stop, indptr, indices, pieces, ends)].copy()

    ends = np.concatenate(over_rows(crossing, n, 1 + len(indices) / n))
    kept, parts = spanning_forest(ends, count)
    return take_rows(parts, pieces), count - int(kept.sum())


def spanning_forest(ends: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Kruskal's algorithm: which pairs, taken in order, join two pieces; and each item's piece."""
    parents, kept = np.arange(count, dtype=np.int32), np.empty(len(ends), bool)
    _join(ends.astype(np.int32), parents, kept)
    _number(parents)
    return kept, parents


@inline
def root_of(parents: np.ndarray, vertex: np.uintp) -> np.uintp:
    parent = np.uintp(parents[vertex])
    while np.uintp(parents[parent]) != parent:
        parents[vertex] = parents[parent]
        vertex, parent = parent, np.uintp(parents[parent])
    return parent


@kernel
def _unite(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    parents: np.ndarray,
    pending: np.ndarray,
) -> None:
    """Union-find on a sample of the edges. A row stays pending if one leaves start:stop."""
    for row in range(np.uintp(start), np.uintp(stop)):
        if not pending[row]:
            continue
        first, count = indptr[row], indptr[row + np.uintp(1)] - indptr[row]
        root, outside = root_of(parents, row), False
        for draw in range(1, _SAMPLED + 1 if count else 0):
            other = np.uintp(indices[np.uintp(first + count * draw // (_SAMPLED + 1))])
            inside = other - np.uintp(start) < np.uintp(stop - start)
            other, outside = root_of(parents, other if inside else row), outside | (not inside)
            root, higher = min(root, other), max(root, other)
            parents[higher] = root
        pending[row] = outside


@kernel
def _cross(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    pieces: np.ndarray,
    ends: np.ndarray,
) -> int:
    """List the pairs of pieces that an edge joins, less those that repeat the last."""
    count, last = 0, (np.intp(-1), np.intp(-1))
    for row in range(np.uintp(start), np.uintp(stop)):
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + np.uintp(1)])):
            pair = np.intp(pieces[row]), np.intp(pieces[np.uintp(indices[entry])])
            if pair[0] != pair[1] and pair != last:
                ends[count, 0], ends[count, 1] = last = pair
                count += 1
    return count


@kernel
def _number(parents: np.ndarray) -> int:
    """Turn parents into component numbers; a parent always precedes its child."""
    count = 0
    for vertex in range(len(parents)):
        if parents[vertex] == vertex:
            parents[vertex] = count
            count += 1
        else:
            parents[vertex] = parents[parents[vertex]]
    return count


@kernel
def _join(ends: np.ndarray, parents: np.ndarray, kept: np.ndarray) -> None:
    for pair in range(len(ends)):
        first = root_of(parents, np.uintp(ends[pair, 0]))
        second = root_of(parents, np.uintp(ends[pair, 1]))
        parents[max(first, second)], kept[pair] = min(first, second), first != second
