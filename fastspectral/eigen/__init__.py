"""A Laplacian in, its smallest eigenpairs out."""

from fastspectral.eigen.choice import (
    DEFAULT_TOLERANCE,
    SOLVERS,
    Spectrum,
    eigenpairs,
    signs_of,
    solve,
    tolerance_of,
    warn_unless_converged,
)

__all__ = [
    "DEFAULT_TOLERANCE",
    "SOLVERS",
    "Spectrum",
    "eigenpairs",
    "signs_of",
    "solve",
    "tolerance_of",
    "warn_unless_converged",
]
