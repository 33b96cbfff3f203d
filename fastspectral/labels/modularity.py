"""Local moves that raise modularity: the Louvain method (Blondel and others, 2008).

A partition is worth the weight inside its groups, less price · mass² / 2 for each group.
"""

from typing import NamedTuple

import numpy as np

from fastspectral._arrays import counting_sort, group_by
from fastspectral._jit import inline, kernel
from fastspectral._threads import over_rows
from fastspectral.graph import NOT_ZERO, ROWS_AHEAD, Adjacency, contract_rows, fetch_row

# Passes over the vertices whose neighbours moved. Later ones shift almost nothing.
_SWEEPS = 12


class _Levels(NamedTuple):
    """A subgraph and its contractions, one after another. Level i starts at vertex `firsts[i]`,
    and a spare vertex ends it."""

    firsts: np.ndarray
    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    masses: np.ndarray
    labels: np.ndarray


def louvain(
    W: Adjacency,
    masses: np.ndarray,
    price: float,
    within: np.ndarray,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Groups that each lie inside one group of `within`, from `start` or from single vertices.

    Vertices move, then whole groups, and then the vertices again.
    """
    labels = np.arange(W.n, dtype=np.int32) if start is None else start.copy()
    # Past 2¹⁵ vertices, runs of them stay together, which spares most of the cache misses.
    run = (W.n >> 15) + 1
    shuffled = (rng.permutation(-(-W.n // run))[:, None] * run + np.arange(run)).ravel()
    shuffled = shuffled[shuffled < W.n].astype(np.int32)
    places, bounds = group_by(within[shuffled], within.max() + 1)
    order = shuffled[places]
    positions, numbers = np.empty(W.n, np.int32), np.full(W.n, -1, np.int32)
    positions[order] = np.arange(W.n, dtype=np.int32)

    def solve(start: int, stop: int) -> None:  # no two groups of `within` share any state
        vertices = order[bounds[start] : bounds[stop]]
        # Levels shrink fast, so most of this room is never touched.
        n, entries = 4 * len(vertices) + 2, 4 * W.count_entries(vertices) + 1
        levels = _Levels(
            np.zeros(n, np.int64), np.zeros(n, np.int64), np.empty(entries, np.int32),
            np.empty(entries, W.weights.dtype), np.empty(n), np.empty(n, np.int32),
        )  # fmt: skip
        n = len(vertices) + 2
        scratch = *np.zeros((2, n)), *np.full((3, n), -1, np.int32), np.empty(n, np.int64)
        _solve_each(
            bounds[start : stop + 1], order, positions, *W, masses, price, labels, numbers, levels,
            scratch,
        )  # fmt: skip

    over_rows(solve, len(bounds) - 1, 4 * W.row_cost * W.n / len(bounds))
    return renumbered(labels)


def renumbered(labels: np.ndarray) -> np.ndarray:
    """The same groups, with no number left unused."""
    return (np.cumsum(np.bincount(labels) > 0, dtype=np.int32) - 1)[labels]


@kernel
def _solve_each(
    bounds: np.ndarray,
    order: np.ndarray,
    positions: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    masses: np.ndarray,
    price: float,
    labels: np.ndarray,
    numbers: np.ndarray,
    levels: _Levels,
    scratch: tuple,
) -> None:
    """Copy out the subgraph on each run of `order`, and name each of its groups after a vertex."""
    for run in range(len(bounds) - 1):
        vertices, used = order[bounds[run] : bounds[run + 1]], np.uintp(0)
        for row, vertex in enumerate(vertices):
            fetch_row(indptr, indices, weights, vertices[min(row + ROWS_AHEAD, len(vertices) - 1)])
            for entry in range(np.uintp(indptr[vertex]), np.uintp(indptr[vertex + 1])):
                other = np.uintp(positions[np.uintp(indices[entry])] - bounds[run])
                levels.indices[used], levels.weights[used] = other, weights[entry]
                used += np.uintp((other < np.uintp(len(vertices))) & (weights[entry] > 0))
            levels.indptr[row + 1], levels.masses[row] = used, masses[vertex]
            if numbers[labels[vertex]] < 0:
                numbers[labels[vertex]] = row
            levels.labels[row] = numbers[labels[vertex]]
        levels.firsts[1] = len(vertices) + 1
        _solve(levels, price, scratch)
        for row, vertex in enumerate(vertices):
            labels[vertex] = vertices[levels.labels[row]]


@inline
def _solve(levels: _Levels, price: float, scratch: tuple) -> None:
    """Move and contract until nothing merges; then hand the groups back, and move on each level."""
    firsts, depth = levels.firsts, np.intp(0)  # a literal would compile `_move` once more
    while True:
        count = _move(levels, depth, price, scratch)
        if count == firsts[depth + 1] - firsts[depth] - 1 or not _add_level(
            levels, depth, count, scratch
        ):
            break
        depth += 1
    for finer in range(depth - 1, -1, -1):
        if count < firsts[finer + 2] - firsts[finer + 1] - 1:
            for row in range(firsts[finer], firsts[finer + 1] - 1):
                levels.labels[row] = levels.labels[firsts[finer + 1] + levels.labels[row]]
            count = _move(levels, finer, price, scratch)


@inline
def _add_level(levels: _Levels, depth: int, count: int, scratch: tuple) -> bool:
    """Contract the `count` groups of the last level into the next, if there is room."""
    firsts, indptr, indices, weights, masses, labels = levels
    _, sums, members, counts, _, bounds = scratch
    first, end, used = firsts[depth], firsts[depth + 1], indptr[firsts[depth + 1] - 1]
    if end + count >= len(indptr) or 2 * used - indptr[first] >= len(indices):
        return False
    for group in range(count + 2):
        bounds[group] = 0
    parents = labels[first : end - 1]
    counting_sort(parents, members, bounds[: count + 2])
    contract_rows(
        0, count, indptr[first:end], indices, weights, parents, members, bounds, sums, counts,
        indices[used:], weights[used:],
    )  # fmt: skip
    firsts[depth + 2], indptr[end] = end + count + 1, used
    for group in range(count):
        indptr[end + group + 1] = indptr[end + group] + counts[group]
        labels[end + group], masses[end + group] = group, 0
    for row in range(first, end - 1):
        masses[end + labels[row]] += masses[row]
    return True


@kernel
def _move(levels: _Levels, depth: int, price: float, scratch: tuple) -> int:
    """Each vertex of a level joins the neighbouring group that gains most by it.

    The groups are then numbered from zero, and their count is returned.
    """
    first, end = levels.firsts[depth], levels.firsts[depth + 1] - 1
    indptr, indices, weights = levels.indptr[first:], levels.indices, levels.weights
    masses, labels = levels.masses[first:end], levels.labels[first:end]
    totals, links, touched, pending, numbers, _ = scratch
    for row in range(len(labels)):
        totals[row], pending[row], numbers[row] = 0, True, -1
    for row in range(len(labels)):
        totals[labels[row]] += masses[row]
    for _ in range(_SWEEPS):
        moves = 0
        for row in range(np.uintp(len(labels))):
            if not pending[row]:
                continue
            pending[row], own, count = False, np.uintp(labels[row]), np.uintp(0)
            entries = range(np.uintp(indptr[row]), np.uintp(indptr[row + np.uintp(1)]))
            for entry in entries:
                touched[count] = group = np.uintp(labels[np.uintp(indices[entry])])
                count += np.uintp(links[group] == 0)
                links[group] += weights[entry] + NOT_ZERO  # so listed only once
            totals[own] -= masses[row]
            cost, target = price * masses[row], own
            best = links[own] - cost * totals[own]
            for position in range(count):
                group = np.uintp(touched[position])
                gain, links[group] = links[group] - cost * totals[group], 0
                best, target = max(best, gain), group if gain > best else target
            totals[target] += masses[row]
            if target != own:
                labels[row], moves = target, moves + 1
                for entry in entries:
                    other = np.uintp(indices[entry])
                    pending[other] |= labels[other] != target
        if not moves:
            break
    groups = 0
    for row in range(len(labels)):
        if numbers[labels[row]] < 0:
            numbers[labels[row]], groups = groups, groups + 1
        labels[row] = numbers[labels[row]]
    return groups
