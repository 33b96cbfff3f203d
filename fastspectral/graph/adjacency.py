"""The sparse graph that the kernels read, and its conversions to and from SciPy."""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastspectral._arrays import take_rows
from fastspectral._jit import inline, kernel
from fastspectral._simd import prefetch
from fastspectral._threads import each, over_rows, spans

PAD = 4
_DENSE_ROW = 200
# Rows by which `fetch_row` should run ahead.
ROWS_AHEAD = 12
# Added to a sum so that it is never zero again. It is no subnormal, which a process may flush.
NOT_ZERO = 1e-307


class Adjacency(NamedTuple):
    """A symmetric CSR matrix with no diagonal; a row need not be sorted.

    Rows may be padded to a multiple of PAD with loops of weight zero. Their lengths then vary less,
    and a product, whose time goes on mispredicting them, runs twice as fast.

    `indptr` is int64 and `indices` int32. SciPy wants both alike, which would double the larger
    one past 2³¹ entries and compile every kernel twice.
    """

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_rows(cls, counts: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> "Adjacency":
        return cls(row_bounds(counts), indices.astype(np.int32, copy=False), weights)

    @classmethod
    def concatenated(cls, parts: list[Any]) -> "Adjacency":
        """The rows of several matrices, one under the other."""
        columns = zip(*((np.diff(part[0]), *part[1:]) for part in parts), strict=True)
        return cls.from_rows(*map(np.concatenate, columns))

    @classmethod
    def stacked(cls, parts: list[tuple[np.ndarray, ...]]) -> "Adjacency":
        """A padded graph from consecutive runs of rows, each as (counts, indices, weights)."""
        indptr = row_bounds(np.concatenate([part[0] for part in parts]), PAD)
        W = cls(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], parts[0][2].dtype))
        firsts = accumulate((len(part[0]) for part in parts), initial=0)
        jobs = list(zip(firsts, parts, strict=False))
        each(lambda job: _pad(job[0], *job[1], *W), jobs, indptr[-1] / 2)
        return W

    @classmethod
    def from_scipy(cls, W: Any) -> "Adjacency":
        """The entries of W off its diagonal, in new arrays."""
        if not sp.issparse(W):
            edges = W != 0
            np.fill_diagonal(edges, False)
            columns = np.broadcast_to(np.arange(len(W), dtype=np.int32), W.shape)
            return cls.from_rows(np.count_nonzero(edges, axis=1), columns[edges], W[edges])
        given = cls.viewing(sp.csr_array(W))
        indptr = row_bounds(given.off_diagonal()[0])
        kept = cls(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], W.dtype))
        over_rows(_copy_edges, kept.n, given.row_cost, *given, *kept)
        return kept

    @classmethod
    def viewing(cls, W: sp.csr_array) -> "Adjacency":
        """W's own entries, with any diagonal and zeros."""
        return cls(W.indptr.astype(np.int64), W.indices.astype(np.int32, copy=False), W.data)

    def off_diagonal(self) -> tuple[np.ndarray, np.ndarray]:
        """The number and the sum of each row's entries that are edges."""
        counts, sums = np.empty(self.n, np.int32), np.empty(self.n)
        over_rows(_tally_edges, self.n, self.row_cost, *self, counts, sums)
        return counts, sums

    @property
    def n(self) -> int:
        return len(self.indptr) - 1

    @property
    def row_cost(self) -> float:
        """Roughly the nanoseconds that a pass over one row takes."""
        return 4 + len(self.indices) / max(self.n, 1)

    def count_entries(self, rows: np.ndarray) -> int:
        return _count_entries(self.indptr, rows)

    def to_scipy(self) -> sp.csr_array:
        """A view on the same arrays, padding included; copy it before sorting it."""
        fits = len(self.indices) <= np.iinfo(np.int32).max
        indptr = self.indptr.astype(np.int32) if fits else self.indptr
        return sp.csr_array((self.weights, self.indices, indptr), shape=(self.n, self.n))

    def astype(self, dtype: Any) -> "Adjacency":
        if self.weights.dtype == dtype:
            return self
        weights = np.empty(len(self.weights), dtype)
        over_rows(lambda a, b: np.copyto(weights[a:b], self.weights[a:b]), len(weights), 0.5)
        return self._replace(weights=weights)

    def padded(self) -> "Adjacency":
        if not np.bitwise_or.reduce(self.indptr) % PAD:
            return self
        runs = [
            (np.diff(self.indptr[a : b + 1]).astype(np.int32), slice(*self.indptr[[a, b]]))
            for a, b in spans(self.n, self.row_cost)
        ]
        return self.stacked(
            [(counts, self.indices[run], self.weights[run]) for counts, run in runs]
        )

    @property
    def is_dense(self) -> bool:
        """Whether a row sees so much of the graph that one step already averages widely."""
        return len(self.indices) > self.n * min(_DENSE_ROW, max(self.n / 3, 30))

    def among(self, vertices: np.ndarray) -> "Adjacency":
        """The subgraph on `vertices`, numbered in their order."""
        if self.count_entries(vertices) == len(self.indices) and (np.diff(vertices) > 0).all():
            numbers = np.empty(self.n, np.int32)  # the others have no edges
            numbers[vertices] = np.arange(len(vertices))
            indptr = np.r_[self.indptr[vertices], len(self.indices)]
            return Adjacency(indptr, take_rows(numbers, self.indices), self.weights)
        W = self.to_scipy()[vertices][:, vertices]
        return Adjacency.from_rows(np.diff(W.indptr), W.indices, W.data)

    def far_span(self) -> float:
        """How many rows apart the ends of an edge lie, in the farthest quarter of the edges."""
        entries = np.arange(0, len(self.indices), len(self.indices) // 200 | 1)
        spans = np.sort(abs(self.indices[entries] - self.indptr.searchsorted(entries)))
        return float(spans[len(spans) * 3 // 4 :][:1].sum())

    def degrees(self) -> np.ndarray:
        sums = np.empty(self.n)
        over_rows(_sum_rows, self.n, self.row_cost, self.indptr, self.weights, sums)
        return sums


def row_bounds(counts: np.ndarray, multiple: int = 1) -> np.ndarray:
    """Where each row starts, if its count is first rounded up to a `multiple`, a power of two."""
    bounds = np.empty(len(counts) + 1, np.int64)
    _accumulate(counts.astype(np.int32, copy=False), multiple - 1, bounds)
    return bounds


@inline
def fetch_row(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, row: int) -> None:
    """Ask for a row's ends to be cached. The processor foresees only rows that come in order."""
    first, last = indptr[np.uintp(row)], indptr[np.uintp(row + 1)] - 1
    for entry in first, last:
        prefetch(indices, entry, None)
        prefetch(weights, entry, None)


@kernel
def _accumulate(counts: np.ndarray, spare: int, bounds: np.ndarray) -> None:
    total = 0
    for row in range(len(counts)):
        bounds[row] = total
        total += (counts[row] + spare) & ~spare
    bounds[-1] = total


@kernel
def _count_entries(indptr: np.ndarray, rows: np.ndarray) -> int:
    total = 0
    for row in rows:
        total += indptr[np.uintp(row + 1)] - indptr[np.uintp(row)]
    return total


@kernel
def _pad(
    first: int,
    counts: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    indptr: np.ndarray,
    new_indices: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    done = np.uintp(0)
    for row in range(first, first + len(counts)):
        count, place = np.uintp(counts[row - first]), np.uintp(indptr[row])
        for entry in range(count):
            new_indices[place + entry], new_weights[place + entry] = (
                indices[done + entry],
                weights[done + entry],
            )
        for entry in range(place + count, np.uintp(indptr[row + 1])):
            new_indices[entry], new_weights[entry] = row, 0
        done += count


@kernel
def _tally_edges(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row in range(start, stop):
        count, total = 0, 0.0
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            weight = weights[entry] * (indices[entry] != row)
            count, total = count + (weight != 0), total + weight
        counts[row], sums[row] = count, total


@kernel
def _copy_edges(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    new_indptr: np.ndarray,
    new_indices: np.ndarray,
    new_weights: np.ndarray,
) -> None:
    place = np.uintp(new_indptr[start])
    for row in range(start, stop):
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            if weights[entry] != 0 and indices[entry] != row:
                new_indices[place], new_weights[place] = indices[entry], weights[entry]
                place += np.uintp(1)


@kernel
def _sum_rows(start: int, stop: int, indptr: np.ndarray, weights: np.ndarray, sums: Any) -> None:
    for row in range(start, stop):
        total = 0.0
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            total += weights[entry]
        sums[row] = total
