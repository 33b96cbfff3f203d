"""Block LOBPCG (Knyazev, 2001) for Lu = λMu, holding five blocks and no more."""

from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from fastspectral._progress import report
from fastspectral.eigen.blocks import combine, inner_products

# Products among the old blocks are updated, not measured, so rounding builds up between restarts.
_RESTART = 12
_REPAIRS = 4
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
    """The first `wanted` eigenvalues, each within `tolerance` of the largest of them.

    `norm` bounds the spectrum.
    """

    wanted: int
    tolerance: float
    norm: float
    steps: int


class Estimate(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    converged: bool


def lobpcg(
    system: System, X: np.ndarray, nulls: int, goal: Goal, rng: np.random.Generator
) -> Estimate:
    """Improve the block X, overwriting it. Its first `nulls` columns are exact and stay so."""
    columns, eps = X.shape[1], float(np.finfo(X.dtype).eps)
    R, W, P, spare = (np.empty_like(X) for _ in range(4))
    last_drops, old = None, [P]
    for step in range(goal.steps):
        report(f"step {step + 1} on {len(X):,} vertices")
        if step % _RESTART == 0:
            values, weights, grams = _measured(system, X, R, nulls, goal, rng)
            combine([X], weights, spare, P)
            X, spare, grams, old = spare, X, weights.T @ grams @ weights, []
        system.residual(X, values, R)
        if goal.tolerance < RESIDUAL_TOLERANCE and _residuals_pass(R, system.mass, values, goal):
            return Estimate(values, X, True)
        system.precondition(R, W, spare)
        system.apply(W, R)
        blocks = [X, *old, W]
        grams = _bordered(grams, inner_products(blocks, W, R, system.mass))
        previous, (values, weights) = values, _rayleigh_ritz(grams, columns, nulls, eps, goal.norm)
        combine(blocks, weights, spare, R)
        X, P, spare, R = spare, R, X, P
        both = np.hstack([weights, weights])
        both[:columns, columns:] = 0
        grams, old = both.T @ grams @ both, [P]
        drops = abs(previous - values)
        if goal.tolerance >= RESIDUAL_TOLERANCE and _values_settled(
            values, drops, last_drops, goal, eps
        ):
            return Estimate(values, X, True)
        last_drops = drops
    return Estimate(values, X, False)


def _measured(
    system: System,
    X: np.ndarray,
    image: np.ndarray,
    nulls: int,
    goal: Goal,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Ritz values, Ritz weights and Gram matrices of X, after it is made of full rank."""
    eps, columns = float(np.finfo(X.dtype).eps), X.shape[1]
    for attempt in range(_REPAIRS, -1, -1):
        system.apply(X, image)
        grams = _symmetric(inner_products([X], X, image, system.mass))
        values, weights = _rayleigh_ritz(grams, columns, nulls, eps, goal.norm)
        missing = ~weights.any(axis=0)
        if not missing.any() or not attempt:
            break
        X[:] = X @ weights
        X[:, missing] = noise(system.mass, int(missing.sum()), rng)
    return values, weights, grams


def noise(mass: np.ndarray, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Random vectors of about unit length, which light and heavy vertices share alike."""
    scales = np.sqrt(12 / len(mass) / np.maximum(mass, 1e-12 * mass.max()))[:, None]
    return (rng.random((len(mass), columns), dtype=np.float32) - np.float32(0.5)) * scales


def _values_settled(
    values: np.ndarray, drops: np.ndarray, last_drops: np.ndarray | None, goal: Goal, eps: float
) -> bool:
    """Falls shrink about geometrically, so the last two say how much is still to come."""
    wanted = slice(goal.wanted)
    # No value settles faster than its distance from the end of the block allows.
    rates = np.maximum((values[wanted] / max(values[-1], 1e-300)), 0.2)
    if last_drops is not None:
        rates = np.maximum(rates, drops[wanted] / (last_drops[wanted] + 1e-300))
    rates = rates.clip(0.9 if last_drops is None else 0, 0.92)
    allowed = goal.tolerance * values[goal.wanted - 1] + (30 * eps**2 + 1e-17) * goal.norm
    return bool((drops[wanted] * rates / (1 - rates)).max() <= 0.5 * allowed)


def _residuals_pass(R: np.ndarray, mass: np.ndarray, values: np.ndarray, goal: Goal) -> bool:
    wanted = R[:, : goal.wanted]
    worst = np.sqrt(np.einsum("ij,ij,i->j", wanted, wanted, 1 / mass).max())
    rounding = 50 * np.finfo(R.dtype).eps * goal.norm
    return bool(worst <= goal.tolerance * values[goal.wanted - 1] + rounding)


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
    grams: np.ndarray, columns: int, nulls: int, eps: float, norm: float
) -> tuple[np.ndarray, np.ndarray]:
    """The lowest Ritz values and their weights, given the basis's products under L and M.

    The basis is made orthonormal under L + σM. Under M alone, a correction that is tiny but rough
    would pass for rounding, though it holds most of the error in the eigenvalue.
    """
    stiffness, mass = grams
    quotients = stiffness.diagonal()[nulls:columns] / (mass.diagonal()[nulls:columns] + 1e-300)
    shift = float(quotients.mean()) + 1e3 * eps**2 * norm
    energy = (stiffness + shift * mass) / shift
    basis = np.zeros((len(mass), 0))
    # Block by block, so that a direction is only ever dropped in favour of an earlier one.
    for start, stop in pairwise(sorted({0, nulls, columns, len(mass)})):
        new = np.eye(len(mass), stop - start, -start) - basis @ (basis.T @ energy[:, start:stop])
        squares = energy.diagonal()[start:stop]
        new *= np.where(squares > eps**2, squares, np.inf) ** -0.5
        if stop > nulls:
            spread, axes = np.linalg.eigh(new.T @ energy @ new)
            new = new @ axes[:, spread > np.sqrt(eps)] / np.sqrt(spread[spread > np.sqrt(eps)])
        basis = np.hstack([basis, new])
    inverses, rotation = np.linalg.eigh(basis[:, nulls:].T @ mass @ basis[:, nulls:])
    inverses = inverses[::-1][: columns - nulls].clip(1e-300)
    end = nulls + len(inverses)
    values, weights = np.zeros(columns), np.eye(len(mass), columns) * (np.arange(columns) < nulls)
    values[nulls:end] = shift * (1 / inverses - 1)
    weights[:, nulls:end] = (
        basis[:, nulls:] @ rotation[:, ::-1][:, : end - nulls] / np.sqrt(inverses)
    )
    return values, weights
