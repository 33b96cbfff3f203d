"""The smallest eigenpairs of a graph of assets, signed or not, and the embedding they give."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

from fastspectral.eigen import eigenpairs, restart_seed, signs_of
from fastspectral.labels import normalize_rows

# Eigenvectors beyond one for each group. With none, a small tight industry uses up a vector that
# two sectors needed; with many, sectors fall into their industries.
_SPARE_VECTORS = 3
# Assets up to which LAPACK is no slower than an iterative solver.
_DENSE_ASSETS = 150
# Lanczos restarts after which a solver that needs no gaps is the quicker way.
_MOST_RESTARTS = 100


def normalized_adjacency(W: sp.csr_array) -> sp.csr_array:
    """D^-½ W D^-½, where D sums the absolute weights. An isolated vertex gets a loop."""
    degrees = abs(W).sum(axis=1)
    scale = sp.diags_array(np.where(degrees > 0, degrees, 1) ** -0.5)
    return sp.csr_array(scale @ W @ scale + sp.diags_array((degrees == 0).astype(float)))


def smallest_pairs(W: sp.csr_array, k: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Eigenpairs of I - D^-½ W D^-½: as many as `embed` needs for k groups, n permitting.

    With negative weights this is the signed Laplacian (Kunegis and others, 2010): an eigenvector
    is smooth if it agrees across positive edges and changes sign across negative ones.
    """
    n = W.shape[0]
    count = min(k + _SPARE_VECTORS + 1, n)
    A = normalized_adjacency(W)
    found = _lanczos_pairs(A, count, seed) if n > max(_DENSE_ASSETS, 5 * count) else None
    if found is None and W.data.min(initial=0) >= 0:
        return eigenpairs(W, count, laplacian="symmetric", eigen_tol=1e-3, random_state=seed)
    values, vectors = found or scipy.linalg.eigh(A.toarray(), subset_by_index=(n - count, n - 1))
    return (1 - values[::-1]).clip(0), (vectors * signs_of(vectors))[:, ::-1]


def _lanczos_pairs(A: sp.csr_array, count: int, seed: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The largest eigenpairs of A, ascending, or None if they cannot be trusted.

    Correlation graphs have wide gaps, so plain Lanczos steps beat any factor or hierarchy. But they
    can miss copies of a repeated eigenvalue, so a second run looks for what the first left over.
    """
    rng = np.random.default_rng(seed)
    options = {"which": "LA", "maxiter": _MOST_RESTARTS} | restart_seed(rng)
    try:
        values, vectors = eigsh(A, count, v0=rng.normal(size=A.shape[0]), tol=1e-5, **options)
        lifts = vectors * (values + 1)  # sends each pair that was found to -1, under all others
        rest = LinearOperator(A.shape, lambda x: A @ x - lifts @ (x @ vectors), dtype=A.dtype)
        left = eigsh(rest, 1, v0=rng.normal(size=A.shape[0]), tol=1e-2, **options)[0][0]
    except ArpackError:
        return None
    return (values, vectors) if left <= values[0] + 1e-4 else None


def embed(values: np.ndarray, vectors: np.ndarray, k: int) -> np.ndarray:
    """Unit rows for k groups.

    Each vector is weighted by how far its eigenvalue lies under the first one left out. So the
    spare ones fade where a clear gap follows the k-th, and where none does, the result does not
    jump when two eigenvalues trade places.
    """
    columns = max(min(k + _SPARE_VECTORS, len(values) - 1), k)
    limit = values[min(columns, len(values) - 1)]
    return normalize_rows(vectors[:, :columns] * np.sqrt((limit - values[:columns]).clip(1e-9)))
