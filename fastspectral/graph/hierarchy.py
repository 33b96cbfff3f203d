"""Ever smaller versions of a Laplacian, made by merging each vertex with its strong neighbours.

This is the coarsening of aggregation multigrid (Vaněk, Mandel and Brezina, 1996), unsmoothed.
"""

from typing import Any, NamedTuple

import numpy as np

from fastspectral._arrays import aligned, group_by, take_rows, tally
from fastspectral._components import connected_components
from fastspectral._jit import kernel
from fastspectral._simd import Width, load, splat, store
from fastspectral._threads import over_rows
from fastspectral.graph.adjacency import NOT_ZERO, ROWS_AHEAD, Adjacency, fetch_row, row_bounds
from fastspectral.graph.laplacian import Laplacian
from fastspectral.graph.stencil import Stencil, lanes_of
from fastspectral.graph.traits import Traits

# An edge is strong for a vertex from this share of its heaviest edge. Lower coarsens faster.
_STRONG = 0.4
# Most vertices that a root takes, which keeps aggregates small in dense graphs.
_LARGEST_STAR = 12
# A vertex this much more loosely tied than is typical carries an eigenvector of its own, which
# merging would erase, so it waits for a coarser level.
_LOOSE = 0.03
_FREE = -1


class Merge(NamedTuple):
    """Which coarse vertex each fine one went into, and the reverse."""

    parents: np.ndarray
    members: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, parents: np.ndarray, count: int) -> "Merge":
        return cls(parents, *group_by(parents, count))

    @property
    def size(self) -> int:
        return len(self.bounds) - 1

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Per-vertex numbers, or rows of a block, added up over each aggregate."""
        if not len(values):
            return values
        if values.ndim == 1:
            return tally(self.parents, self.size, values)
        sums = aligned((self.size, values.shape[1]), values.dtype)
        cost = len(values) / self.size * (2 + values.shape[1] / 8)
        over_rows(
            _restrict, self.size, cost, self.members, self.bounds, values, sums, lanes_of(values)
        )
        return sums

    def contract(self, W: Adjacency) -> Adjacency:
        """The graph between aggregates: weights add up, and edges inside one vanish."""
        counts = np.empty(self.size, np.int32)

        def rows(start: int, stop: int) -> tuple[np.ndarray, ...]:
            room = W.count_entries(self.members[self.bounds[start] : self.bounds[stop]])
            room = min(room, (stop - start) * self.size) + 1
            indices, weights = np.empty(room, np.int32), np.empty(room, W.weights.dtype)
            sums = np.zeros(self.size)
            used = contract_rows(start, stop, *W, *self, sums, counts, indices, weights)
            return counts[start:stop], indices[:used], weights[:used]

        return Adjacency.stacked(over_rows(rows, self.size, 2 * W.row_cost * W.n / self.size))

    def pick(self, values: np.ndarray) -> np.ndarray:
        """The value of each aggregate's first member."""
        return values[self.members[self.bounds[:-1]]]

    def add_to(self, fine: np.ndarray, coarse: np.ndarray, factor: float) -> None:
        """fine += factor · coarse[parents]"""
        cost = 1 + fine.shape[1] / 8
        over_rows(_prolong, len(fine), cost, self.parents, coarse, factor, fine, lanes_of(fine))


class Hierarchy:
    """Level 0 is the Laplacian given; the others are made when they are first asked for."""

    def __init__(self, finest: Laplacian, traits: Traits | None = None) -> None:
        self.levels, self.traits = [finest], traits or Traits.of(finest.W)
        self.merges: list[Merge] = []
        self.spectra: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # of small levels, once solved
        self._stencils: dict[tuple[int, Any], Stencil] = {}

    def depth_for(self, size: int, fewest: int = 0) -> int:
        """The first level with at most `size` vertices, or the last with at least `fewest`."""
        depth = 0
        while self.levels[depth].n > size:
            if depth == len(self.merges) and not self._coarsen():
                break
            if self.levels[depth + 1].n < fewest:
                break
            depth += 1
        return depth

    def components(self, depth: int) -> tuple[np.ndarray, int]:
        L = self.levels[depth]
        if self.traits.connected:
            return np.zeros(L.n, np.int32), 1
        return connected_components(L.W.indptr, L.W.indices)

    def summed(self, values: np.ndarray | None, depth: int) -> np.ndarray:
        """Numbers on the finest vertices, or else ones, added up over each vertex of `depth`."""
        merges = self.merges[:depth]
        if values is self.levels[0].mass:
            return self.levels[depth].mass
        if values is None:
            values = np.diff(merges.pop(0).bounds) * 1.0 if depth else np.ones(self.levels[0].n)
        for merge in merges:
            values = merge.sum(values)
        return values

    def lifted(self, values: np.ndarray, depth: int) -> np.ndarray:
        """Values on level `depth`, handed to the finest vertices."""
        for merge in reversed(self.merges[:depth]):
            values = take_rows(values, merge.parents)
        return values

    def picked(self, values: np.ndarray, depth: int) -> np.ndarray:
        """Values on the finest vertices, one for each vertex of level `depth`."""
        return values[self.firsts(depth)]

    def firsts(self, depth: int) -> np.ndarray:
        """One of the finest vertices in each vertex of level `depth`."""
        vertices = np.arange(self.levels[depth].n)
        for merge in reversed(self.merges[:depth]):
            vertices = merge.members.take(merge.bounds.take(vertices))
        return vertices

    def precision(self) -> Any:
        """float32 halves the memory traffic, and serves where its range holds the degrees."""
        low, high = self.levels[0].degrees.min(), self.levels[0].degrees.max()
        return np.float32 if low > 1e-15 and high < min(1e15, 1e13 * low) else np.float64

    def stencil(self, depth: int, dtype: Any) -> Stencil:
        key = depth, np.dtype(dtype)
        if key not in self._stencils:
            self._stencils[key] = Stencil(self.levels[depth], dtype)
        return self._stencils[key]

    def _coarsen(self) -> bool:
        fine = self.levels[-1]
        merge = _aggregate(fine, _LOOSE)
        if merge.size > 0.7 * fine.n:
            merge = _aggregate(fine, 0.0)
        if merge.size == fine.n:
            return False
        W, leak = merge.contract(fine.W), merge.sum(fine.leak)
        degrees = W.degrees() + leak if len(leak) else W.degrees()
        self.levels.append(Laplacian(W, degrees, leak, merge.sum(fine.mass)))
        self.merges.append(merge)
        return True


def _aggregate(L: Laplacian, loose: float) -> Merge:
    W, n = L.W, L.n
    limit = loose * L.typical_value()
    bars, parents = np.empty(n, W.weights.dtype), np.full(n, _FREE, np.int32)
    over_rows(_set_bars, n, W.row_cost, W.indptr, W.weights, L.degrees, L.mass, limit, bars)
    roots, pending = np.zeros(n, np.int32), np.ones(n, bool)

    def grow(start: int, stop: int) -> None:
        star = np.empty(_LARGEST_STAR + 1, np.uintp)
        _grow_stars(start, stop, *W, bars, parents, roots, pending, star)

    # Threads grow the stars inside their own rows; in tree order, few rows are left over.
    # The cost sets the tasks' borders, so changing it redraws the aggregates and the labels.
    over_rows(grow, n, W.row_cost / 0.3)
    grow(0, n)
    joined, numbers = np.empty_like(parents), row_bounds(roots)
    over_rows(_join_stars, n, W.row_cost, *W, bars, parents, numbers, joined)
    count = int(numbers[-1])
    left = np.flatnonzero(joined == _FREE)
    # With a leak, whole components are no null vectors, and may share an aggregate.
    step = 8 if len(L.leak) and not loose else 1
    joined[left] = count + np.arange(len(left)) // step
    return Merge.of(joined, count - (-len(left) // step))


@kernel
def _set_bars(
    start: int,
    stop: int,
    indptr: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    mass: np.ndarray,
    limit: float,
    bars: np.ndarray,
) -> None:
    """The weight from which an edge may pull each vertex into an aggregate."""
    for row in range(start, stop):
        heaviest = weights.dtype.type(0)
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            heaviest = max(heaviest, weights[entry])
        tied = heaviest > 0 and degrees[row] >= limit * mass[row]
        bars[row] = _STRONG * heaviest if tied else np.inf


@kernel
def _grow_stars(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    bars: np.ndarray,
    parents: np.ndarray,
    roots: np.ndarray,
    pending: np.ndarray,
    star: np.ndarray,
) -> None:
    """A free vertex becomes a root, and takes its strong neighbours, if most of them are free.

    A row with an edge that leaves start:stop stays pending.
    """
    for row in range(np.uintp(start), np.uintp(stop)):
        if not pending[row]:
            continue
        fetch_row(indptr, indices, weights, min(np.intp(row) + 3 * ROWS_AHEAD, stop - 1))
        free, strong, inside = np.uintp(0), np.uintp(0), True
        if parents[row] == _FREE:
            for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + np.uintp(1)])):
                other = np.uintp(indices[entry])
                inside = bool(other - np.uintp(start) < np.uintp(stop - start))
                if not inside or free == _LARGEST_STAR:
                    break
                pulls = weights[entry] >= bars[other]
                star[free] = other
                strong += np.uintp(pulls)
                free += np.uintp(pulls & (parents[other] == _FREE))
        pending[row] = not inside
        if inside and free and (2 * free >= strong or free >= _LARGEST_STAR // 2):
            parents[row], roots[row] = row, 1
            for position in range(free):
                parents[star[position]] = row


@kernel
def _join_stars(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    bars: np.ndarray,
    parents: np.ndarray,
    numbers: np.ndarray,
    joined: np.ndarray,
) -> None:
    """A vertex that is still free follows its heaviest strong edge; roots give way to `numbers`."""
    for row in range(start, stop):
        parent, heaviest = parents[row], bars[row]
        if parent == _FREE:
            fetch_row(indptr, indices, weights, min(row + 3 * ROWS_AHEAD, stop - 1))
            for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
                theirs = parents[np.uintp(indices[entry])]
                better = (weights[entry] >= heaviest) & (theirs != _FREE)
                parent = theirs if better else parent
                heaviest = weights[entry] if better else heaviest
        joined[row] = _FREE if parent == _FREE else numbers[np.uintp(parent)]


@kernel
def contract_rows(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    parents: np.ndarray,
    members: np.ndarray,
    bounds: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    coarse_indices: np.ndarray,
    coarse_weights: np.ndarray,
) -> int:
    """Write the aggregates' edges and `counts`, and return their total. `sums` is all zeros."""
    used, last = np.uintp(0), bounds[stop] - 1
    for row in range(start, stop):
        first = used
        sums[row] = 1  # not zero, so the row never lists itself
        for position in range(bounds[row], bounds[row + 1]):
            fetch_row(indptr, indices, weights, members[min(position + ROWS_AHEAD, last)])
            member = np.uintp(members[position])
            for entry in range(np.uintp(indptr[member]), np.uintp(indptr[member + np.uintp(1)])):
                other = np.uintp(parents[np.uintp(indices[entry])])
                coarse_indices[used] = other
                used += np.uintp(sums[other] == 0)
                sums[other] += weights[entry] + NOT_ZERO  # so listed only once
        sums[row] = 0
        for entry in range(first, used):
            other = np.uintp(coarse_indices[entry])
            coarse_weights[entry], sums[other] = sums[other], 0
        counts[row] = used - first
    return int(used)


@kernel
def _restrict(
    start: int,
    stop: int,
    members: np.ndarray,
    bounds: np.ndarray,
    fine: np.ndarray,
    coarse: np.ndarray,
    lanes: Width,
) -> None:
    for row in range(start, stop):
        for column in range(0, fine.shape[1], len(lanes)):
            total = splat(0, fine, lanes)
            for position in range(np.uintp(bounds[row]), np.uintp(bounds[row + 1])):
                total += load(fine, members[position], column, lanes)
            store(coarse, row, column, total)


@kernel
def _prolong(
    start: int,
    stop: int,
    parents: np.ndarray,
    coarse: np.ndarray,
    factor: float,
    fine: np.ndarray,
    lanes: Width,
) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        for column in range(0, fine.shape[1], len(lanes)):
            correction = load(coarse, parents[row], column, lanes) * factor
            store(fine, row, column, load(fine, row, column, lanes) + correction)
