"""A Laplacian in, its smallest eigenpairs out."""

from fastspectral.eigen.arpack import restart_seed
from fastspectral.eigen.choice import (
    SOLVERS,
    Spectrum,
    eigenpairs,
    signs_of,
    solve,
    tolerance_of,
    warn_unless_converged,
)

__all__ = [
    "SOLVERS",
    "Spectrum",
    "eigenpairs",
    "restart_seed",
    "signs_of",
    "solve",
    "tolerance_of",
    "warn_unless_converged",
]
