"""The smallest eigenpairs of a graph of assets, signed or not."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh

from fastspectral.eigen import eigenpairs, signs_of

# Assets up to which LAPACK is no slower than an iterative solver.
_DENSE_ASSETS = 600


def smallest_pairs(W: sp.csr_array, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Eigenpairs of I - D^-½ W D^-½, where D sums the absolute weights.

    With negative weights this is the signed Laplacian (Kunegis and others, 2010): an eigenvector
    is smooth if it agrees across positive edges and changes sign across negative ones.
    """
    if W.data.min(initial=0) >= 0:
        return eigenpairs(W, count, laplacian="symmetric", eigen_tol=1e-3, random_state=seed)
    n, degrees = W.shape[0], abs(W).sum(axis=1)
    scale = sp.diags_array(np.where(degrees > 0, degrees, 1) ** -0.5)
    # An isolated vertex gets eigenvalue zero, as a component of its own.
    A = scale @ W @ scale + sp.diags_array((degrees == 0).astype(float))
    if n <= max(_DENSE_ASSETS, 5 * count):
        values, vectors = scipy.linalg.eigh(A.toarray(), subset_by_index=(n - count, n - 1))
    else:
        values, vectors = eigsh(A, count, which="LA", v0=np.random.default_rng(seed).random(n))
    return (1 - values[::-1]).clip(0), (vectors * signs_of(vectors))[:, ::-1]
