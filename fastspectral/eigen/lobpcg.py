"""Block LOBPCG (Knyazev, 2001) for Lu = λMu, holding five blocks and no more."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from fastspectral._progress import report
from fastspectral.eigen.blocks import combine, inner_products

# Products among the old blocks are updated, not measured, so rounding builds up between restarts.
_RESTART = 12
# Below this tolerance, eigenvalues settle long before their vectors, so residuals decide.
RESIDUAL_TOLERANCE = 1e-3


class System(Protocol):
    """What the iteration needs of a problem. Every block is row-major, of `mass`'s dtype."""

    mass: np.ndarray

    def apply(self, x: np.ndarray, out: np.ndarray) -> None:
        """out = Lx"""

    def residual(self, x: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
        """out = Mx·values - Lx"""

    def precondition(self, residual: np.ndarray, out: np.ndarray, spare: np.ndarray) -> None:
        """out ≈ L⁻¹·residual"""


class Goal(NamedTuple):
    """The first `count` eigenvalues, each within `tolerance` of the largest of them.

    `norm` bounds the spectrum, and `base` lies under it: only the rise from there is informative.
    """

    count: int
    tolerance: float
    norm: float
    steps: int
    base: float = 0.0


class Estimate(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    converged: bool


def lobpcg(system: System, X: np.ndarray, nulls: int, goal: Goal) -> Estimate:
    """Improve the block X, overwriting it. Its first `nulls` columns are exact and stay so."""
    columns, eps = X.shape[1], float(np.finfo(X.dtype).eps)
    R, W, P, spare = (np.empty_like(X) for _ in range(4))
    ritz: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    ritz = lambda grams: _rayleigh_ritz(grams, columns, nulls, eps)  # noqa: E731
    last_drop = np.inf
    for step in range(goal.steps):
        if step % _RESTART == 0:
            system.apply(X, R)
            grams = _symmetric(inner_products([X], X, R, system.mass))
            values, weights = ritz(grams)
            combine([X], weights, spare, P)
            X, spare, grams, old = spare, X, weights.T @ grams @ weights, []
        report(f"step {step + 1} on {len(X):,} vertices")
        system.residual(X, values, R)
        if goal.tolerance < RESIDUAL_TOLERANCE and _residuals_pass(R, system.mass, values, goal):
            return Estimate(values, X, True)
        system.precondition(R, W, spare)
        system.apply(W, R)
        blocks = [X, *old, W]
        grams = _bordered(grams, inner_products(blocks, W, R, system.mass))
        previous, (values, weights) = values, ritz(grams)
        combine(blocks, weights, spare, R)
        X, P, spare, R = spare, R, X, P
        both = np.hstack([weights, weights])
        both[:columns, columns:] = 0
        grams, old = both.T @ grams @ both, [P]

        # Falls shrink about geometrically, so the last two say how much is still to come.
        drop = float((previous - values)[: goal.count].max())
        rate = min(max(drop / last_drop, 0.3), 0.95) if step else 0.95
        allowed = goal.tolerance * (values[goal.count - 1] - goal.base) + 30 * eps**2 * goal.norm
        allowed += 1e-17 * goal.norm
        if goal.tolerance >= RESIDUAL_TOLERANCE and drop * rate / (1 - rate) <= 0.4 * allowed:
            return Estimate(values, X, True)
        last_drop = max(drop, 1e-300)
    return Estimate(values, X, False)


def _residuals_pass(R: np.ndarray, mass: np.ndarray, values: np.ndarray, goal: Goal) -> bool:
    wanted = R[:, : goal.count]
    worst = np.sqrt(np.einsum("ij,ij,i->j", wanted, wanted, 1 / mass).max())
    rounding = 50 * np.finfo(R.dtype).eps * goal.norm
    return bool(worst <= goal.tolerance * values[goal.count - 1] + rounding)


def _symmetric(grams: np.ndarray) -> np.ndarray:
    return (grams + grams.transpose(0, 2, 1)) / 2


def _bordered(grams: np.ndarray, border: np.ndarray) -> np.ndarray:
    """Extend the pair of Gram matrices by the newest block's products."""
    old, size = grams.shape[1], border.shape[1]
    extended = np.empty((2, size, size))
    extended[:, :old, :old], extended[:, :, old:] = grams, border
    extended[:, old:, :old] = border[:, :old].transpose(0, 2, 1)
    return _symmetric(extended)


def _rayleigh_ritz(
    grams: np.ndarray, columns: int, nulls: int, eps: float
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest Ritz values and their weights, given the basis's products under L and M."""
    stiffness, mass = grams
    # Take the null vectors out of all the others, then drop directions that rounding dominates.
    overlap = np.linalg.solve(mass[:nulls, :nulls], mass[:nulls, nulls:])
    lengths = np.sqrt(mass.diagonal()[nulls:].clip(0))
    scale = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 1e-150)
    reduced = mass[nulls:, nulls:] - mass[nulls:, :nulls] @ overlap
    spread, axes = np.linalg.eigh(reduced * scale * scale[:, None])
    kept = spread > 0.03 * np.sqrt(eps)
    kept[nulls - columns :] = spread[nulls - columns :] > eps**2
    basis = scale[:, None] * axes[:, kept] / np.sqrt(spread[kept])
    found, rotation = np.linalg.eigh(basis.T @ stiffness[nulls:, nulls:] @ basis)
    end = min(columns, nulls + len(found))
    values, weights = np.zeros(columns), np.zeros((len(mass), columns))
    values[nulls:end] = found[: end - nulls]
    weights[nulls:, nulls:end] = basis @ rotation[:, : end - nulls]
    weights[:nulls] = -overlap @ weights[nulls:]
    weights[:nulls, :nulls] = np.eye(nulls)
    return values, weights
