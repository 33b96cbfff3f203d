"""The symmetric form A = M^-½ L M^-½ that LAPACK and ARPACK work on, and the dense solver."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from fastspectral import _validation as check
from fastspectral.graph import Adjacency, Laplacian

_STEADYING_STEPS = 8


def null_vectors(L: Laplacian, components: np.ndarray, count: int) -> np.ndarray:
    """M-orthonormal null vectors: the constant, then contrasts of the heaviest components."""
    if count <= 1:
        return np.full((L.n, count), 1 / np.sqrt(L.mass.sum()))
    masses = np.bincount(components, L.mass)
    order = np.argsort(-masses, kind="stable")
    # Vector j sets component j - 1 against all the lighter ones, as Helmert's contrasts do.
    own, tail = masses[order][: count - 1], np.cumsum(masses[order][::-1])[::-1][:count]
    share, rank = np.sqrt(tail[1:] / tail[:-1]), np.argsort(order)[:, None]
    table = np.empty((len(masses), count))
    table[:, 0] = 1 / np.sqrt(tail[0])
    table[:, 1:] = (rank == np.arange(count - 1)) * (share / np.sqrt(own))
    table[:, 1:] -= (rank > np.arange(count - 1)) * (np.sqrt(own / tail[:-1]) / np.sqrt(tail[1:]))
    return table[components]


def dense_symmetric_form(L: Laplacian, shift: float = 0.0) -> np.ndarray:
    check.memory(24 * L.n**2, f"a dense Laplacian of {L.n:,} vertices", "Use eigen_solver='auto'.")
    W = L.W.to_scipy().toarray() if isinstance(L.W, Adjacency) else L.W @ np.eye(L.n)
    scale = L.mass**-0.5
    A = np.multiply(W, -scale, out=W if W.dtype == np.float64 else None)
    A *= scale[:, None]
    np.fill_diagonal(A, L.degrees / L.mass + shift)
    return A


def from_symmetric(L: Laplacian, values: np.ndarray, unit_vectors: np.ndarray) -> np.ndarray:
    """u = M^-½ v"""
    vectors = unit_vectors / np.sqrt(L.mass)[:, None]
    steady_faint_rows(L, values, vectors, lightest=1e-18, trusted=1e-9)
    return vectors


def steady_faint_rows(
    L: Laplacian, values: np.ndarray, vectors: np.ndarray, lightest: float, trusted: float
) -> None:
    """A solver hardly sees a vertex of tiny mass, so there Lu = λMu gives u from the neighbours.

    That is done in place, under `lightest` times the mean mass. An entry that holds more than
    `trusted` of its vector's length belongs to a mode of that vertex, and stays.
    """
    faint = np.flatnonzero(L.mass < lightest * L.mass.mean())
    if not len(faint) or not isinstance(L.W, Adjacency):
        return
    degrees, mass = np.maximum(L.degrees[faint, None], 1e-300), L.mass[faint, None]
    noise = abs(vectors[faint]) * np.sqrt(mass) < trusted
    rows, divisors = L.W.to_scipy()[faint], np.maximum(degrees - mass * values, 0.1 * degrees)
    noise &= degrees > 0.5 * mass * values  # a loose vertex's value is its own
    around, local = np.unique(rows.indices, return_inverse=True)
    rows = sp.csr_array((rows.data, local, rows.indptr), shape=(len(faint), len(around)))
    # A weighted mean of neighbours cannot lie far outside the rest, so such a start is dropped.
    start = vectors[faint]
    vectors[faint] = start * ~noise
    reach = 2 * abs(vectors[around]).max(axis=0, initial=0)
    vectors[faint] = np.where(noise & (abs(start) > reach), 0, start)
    for _ in range(_STEADYING_STEPS):
        vectors[faint] = np.where(noise, rows @ vectors[around] / divisors, vectors[faint])


def dense_pairs(L: Laplacian, k: int, nulls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The k smallest eigenpairs, of which `nulls` are the first."""
    wanted = k - nulls.shape[1]
    if wanted <= 0:
        return np.zeros(k), nulls[:, :k]
    A, known = dense_symmetric_form(L), nulls * np.sqrt(L.mass)[:, None]
    A += (1.5 * L.norm() * known) @ known.T  # lifts the null vectors over all the rest
    if wanted > L.n / 6:
        values, vectors = np.linalg.eigh(A)
    else:
        values, vectors = scipy.linalg.eigh(A, subset_by_index=(0, wanted - 1), check_finite=False)
    values = values[:wanted].clip(0)
    vectors = from_symmetric(L, values, vectors[:, :wanted])
    return np.r_[np.zeros(k - wanted), values], np.hstack([nulls, vectors])
