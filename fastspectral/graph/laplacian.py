"""The eigenproblem (D + τI - W)u = λMu."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastspectral._jit import kernel
from fastspectral._threads import over_rows
from fastspectral.graph.adjacency import Adjacency, row_bounds

LAPLACIANS = ("random_walk", "symmetric", "unnormalized")


class Laplacian(NamedTuple):
    """L = diag(degrees) - W, beside its mass M. `degrees` includes `leak`, which is τ or empty.

    W is an `Adjacency`, or an operator where the kernel is never stored.
    """

    W: Any
    degrees: np.ndarray
    leak: np.ndarray
    mass: np.ndarray

    @classmethod
    def of(cls, W: Any, laplacian: str, tau: float = 0.0) -> "Laplacian":
        degrees = W.degrees()
        leak = np.full(len(degrees) if tau else 0, float(tau))
        degrees = degrees + tau if tau else degrees
        if laplacian == "unnormalized":
            return cls(W, degrees, leak, np.ones(len(degrees)))
        return cls(W, degrees, leak, degrees if degrees.all() else np.where(degrees, degrees, 1.0))

    @property
    def n(self) -> int:
        return len(self.degrees)

    @property
    def is_normalized(self) -> bool:
        """Whether the mass is the degree, as on the finest level of a normalised problem."""
        return self.mass is self.degrees

    def among(self, vertices: np.ndarray) -> "Laplacian":
        """The problem on a subgraph, whose vertices keep their mass."""
        W, leak = self.W.among(vertices), self.leak[vertices] if len(self.leak) else self.leak
        return Laplacian(W, W.degrees() + (leak if len(leak) else 0), leak, self.mass[vertices])

    def matrix(self, symmetric: bool, shift: float = 0.0) -> sp.csr_array:
        """M^-½ L M^-½ or M⁻¹L, plus shift·I, with no stored zeros. Sorted rows stay sorted."""
        left, right = (self.mass**0.5,) * 2 if symmetric else (self.mass, np.ones(self.n))
        diagonal = self.degrees / self.mass + shift
        indptr = row_bounds(self.W.off_diagonal()[0] + (diagonal != 0))
        A = Adjacency(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1]))
        over_rows(_assemble, self.n, 2 * A.row_cost, *self.W, left, right, diagonal, *A)
        return A.to_scipy()

    def typical_value(self) -> float:
        """The eigenvalue of a vector that sits on one ordinary vertex."""
        return 1.0 if self.is_normalized else float(self.degrees.sum() / self.mass.sum())

    def norm(self) -> float:
        """A bound on the eigenvalues."""
        return 2.0 if self.is_normalized else 2 * float((self.degrees / self.mass).max())


@kernel
def _assemble(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    diagonal: np.ndarray,
    bounds: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
) -> None:
    for row in range(start, stop):
        place, pending = np.uintp(bounds[row]), diagonal[row] != 0
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            other = indices[entry]
            if pending and other > row:
                columns[place], entries[place] = row, diagonal[row]
                place, pending = place + np.uintp(1), False
            if weights[entry] != 0:
                columns[place] = other
                entries[place] = -weights[entry] / (left[row] * right[np.uintp(other)])
                place += np.uintp(1)
        if pending:
            columns[place], entries[place] = row, diagonal[row]
