"""The largest eigenpairs of an operator by SciPy's ARPACK, with every copy of a repeated value."""

import inspect
from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

Operator = Callable[[np.ndarray], np.ndarray]

_MOST_PRODUCTS = 4000
# A first look for a missed value is this much rougher than the solve, up to this tolerance.
_SLACK, _ROUGHEST = 100, 0.02
_SEEDABLE = "rng" in inspect.signature(eigsh).parameters  # from SciPy 1.17


def largest_pairs(
    operator: Operator,
    known: np.ndarray,
    count: int,
    tolerance: float,
    margin: Callable[[float], float],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray] | None:
    """Falling eigenpairs that are orthogonal to the columns of `known`; None if ARPACK gave up.

    The operator is positive semidefinite and of order one, since ARPACK has absolute floors.
    A missed value matters if it exceeds the last one found, v, by `margin(v)`.
    """
    try:
        values, vectors = _run(operator, known, count, tolerance, rng)
        # One Krylov space holds one vector of a repeated eigenvalue, so look for what it missed.
        for _ in range(count):
            last, found = values.argmin(), np.hstack([known, vectors])
            bar, rough = (
                values[last] + margin(values[last]),
                max(tolerance, min(_SLACK * tolerance, _ROUGHEST)),
            )
            if _run(operator, found, 1, rough, rng)[0][0] * (1 + rough) <= bar:
                break
            value, vector = _run(operator, found, 1, tolerance, rng)
            if value[0] <= bar:
                break
            values[last], vectors[:, last] = value[0], vector[:, 0]
    except ArpackError:
        return None
    order = np.argsort(-values)
    return values[order], vectors[:, order]


def _run(
    operator: Operator, known: np.ndarray, count: int, tolerance: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    n, rows = len(known), np.ascontiguousarray(known.T)

    def deflate(v: np.ndarray) -> np.ndarray:
        return v - (rows @ v) @ rows

    def product(v: np.ndarray) -> np.ndarray:
        return deflate(operator(deflate(v)))

    deflated = LinearOperator((n, n), product, dtype=float)
    deflated.matvec = product  # SciPy's checks around it cost a small graph a fifth of its time
    basis = min(n - len(rows), max(2 * count + 1, count + 10))
    values, vectors = eigsh(
        deflated, count, which="LA", v0=deflate(rng.standard_normal(n)), ncv=basis,
        tol=max(tolerance, 1e-15), maxiter=max(20, _MOST_PRODUCTS // (basis - count)),
        **({"rng": rng} if _SEEDABLE else {}),
    )  # fmt: skip
    # Rounding creeps back along `known`, and the next run would magnify it into a false mode.
    return values, vectors - known @ (rows @ vectors)
