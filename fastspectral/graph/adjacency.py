"""The sparse graph that the kernels read, and its conversions to and from SciPy."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastspectral._jit import kernel
from fastspectral._threads import over_rows


class Adjacency(NamedTuple):
    """A symmetric CSR matrix with no diagonal and no zeros; a row need not be sorted.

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
    def from_scipy(cls, W: Any) -> "Adjacency":
        """The entries of W off its diagonal, in new arrays."""
        if not sp.issparse(W):
            edges = W != 0
            np.fill_diagonal(edges, False)
            columns = np.broadcast_to(np.arange(len(W), dtype=np.int32), W.shape)
            return cls.from_rows(np.count_nonzero(edges, axis=1), columns[edges], W[edges])
        W = sp.csr_array(W, copy=True)
        W.data[W.indices == np.repeat(np.arange(W.shape[0], dtype=np.int32), np.diff(W.indptr))] = 0
        W.eliminate_zeros()
        return cls.from_rows(np.diff(W.indptr), W.indices, W.data)

    @property
    def n(self) -> int:
        return len(self.indptr) - 1

    @property
    def row_cost(self) -> float:
        """Roughly the nanoseconds that a pass over one row takes."""
        return 4 + len(self.indices) / max(self.n, 1)

    def to_scipy(self) -> sp.csr_array:
        """A view on the same weights; copy it before sorting it."""
        fits = len(self.indices) <= np.iinfo(np.int32).max
        indptr = self.indptr.astype(np.int32) if fits else self.indptr
        return sp.csr_array((self.weights, self.indices, indptr), shape=(self.n, self.n))

    def astype(self, dtype: Any) -> "Adjacency":
        return self._replace(weights=self.weights.astype(dtype, copy=False))

    def among(self, vertices: np.ndarray) -> "Adjacency":
        """The subgraph on `vertices`, numbered in their order."""
        W = self.to_scipy()[vertices][:, vertices]
        return Adjacency.from_rows(np.diff(W.indptr), W.indices, W.data)

    def ordinary_weight(self) -> float:
        sample = self.weights[:: len(self.weights) // 4000 + 1]
        return float(sample.mean(dtype=np.float64)) if len(sample) else 1.0

    def degrees(self) -> np.ndarray:
        sums = np.empty(self.n)
        over_rows(_sum_rows, self.n, self.row_cost, self.indptr, self.weights, sums)
        return sums


def row_bounds(counts: np.ndarray) -> np.ndarray:
    bounds = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=bounds[1:])
    return bounds


@kernel
def _sum_rows(start: int, stop: int, indptr: np.ndarray, weights: np.ndarray, sums: Any) -> None:
    for row in range(start, stop):
        total = 0.0
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            total += weights[entry]
        sums[row] = total
