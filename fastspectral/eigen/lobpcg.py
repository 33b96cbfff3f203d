"""Block LOBPCG (Knyazev, 2001) for Lu = λMu, holding five blocks and no more."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from fastspectral._arrays import aligned_like
from fastspectral._progress import report
from fastspectral._threads import over_rows
from fastspectral.eigen.blocks import combine, inner_products
from fastspectral.eigen.ritz import bordered, rayleigh_ritz
from fastspectral.graph import block_width

# Products among the old blocks are updated, not measured, so rounding builds up between restarts.
_RESTART = 12
_REPAIRS = 4
# Bytes from which the first step's direction is not kept: two steps then touch one block less.
_HUGE_BLOCK = 64e6
# The share of the tolerance that an estimated error may take, since it is only an estimate.
_SAFETY = 0.6
# Below this tolerance, eigenvalues settle long before their vectors, so residuals decide.
RESIDUAL_TOLERANCE = 1e-3


class System(Protocol):
    """What the iteration needs of a problem. Every block is row-major, of `mass`'s dtype."""

    mass: np.ndarray
    is_costly: bool

    def apply(self, x: np.ndarray, out: np.ndarray) -> None:
        """out = Lx"""

    def residual(self, x: np.ndarray, values: np.ndarray, out: np.ndarray, image: Any) -> None:
        """out = Mx·values - Lx. A costly system may be given Lx as `image`."""

    def precondition(
        self, residual: np.ndarray, values: np.ndarray, out: np.ndarray, spare: np.ndarray
    ) -> None:
        """out ≈ L⁻¹·residual, for vectors with those `values`."""


class Goal(NamedTuple):
    """The first `wanted` eigenvalues, each within `tolerance` of the largest of them.

    `norm` bounds the spectrum.
    """

    wanted: int
    tolerance: float
    norm: float
    steps: int
    fewest_steps: int = 1
    thorough: bool = True  # whether to search for modes that the start may lack


class Estimate(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray
    converged: bool


def lobpcg(
    system: System,
    block: np.ndarray,
    nulls: int,
    goal: Goal,
    rng: np.random.Generator,
    beside: Estimate | None = None,
    calm: int = 0,
) -> Estimate:
    """Improve the block, overwriting it. Its first `nulls` columns are exact and stay so.

    Once the leading vectors have settled they are locked, and the rest go on in narrower blocks.
    Vectors given as `beside` are locked from the start; their values lead those returned.
    The first `calm` of the block are expected to need no step at all.
    """
    columns, eps = block.shape[1], float(np.finfo(block.dtype).eps)
    X, last_drops, converged = block, None, False
    R, W, P, spare = (aligned_like(X) for _ in range(4))
    locked: list[np.ndarray] = []
    old, grams = [P], np.empty((2, 0, 0))
    if beside:
        locked, columns = [beside.vectors], columns + len(beside.values)
        grams = np.stack([np.diag(beside.values), np.eye(len(beside.values))])
    for step in range(goal.steps):
        report(f"step {step + 1} on {len(X):,} vertices")
        lock, image = columns - X.shape[1], None
        if step % _RESTART == 0:
            known = grams[:, :lock, :lock]
            values, weights, grams = _measured(system, [*locked, X], known, R, nulls, goal, rng)
            combine([*locked, X], weights[:, lock:], spare, locked=lock)
            X, spare, grams, old = spare, X, weights.T @ grams @ weights, []
            if system.is_costly and not locked:  # rotating LX then beats computing it again
                combine([R], weights, image := spare)
        if step == 0 and (active := _narrower(columns, min(calm, goal.wanted - 1), nulls)):
            block, locked, lock = X, [X], columns - active
            X, P, R, W, spare = _narrowed([X], [R, W, spare, P], active)
        system.residual(X, values[lock:], R, image)
        if goal.tolerance < RESIDUAL_TOLERANCE and _residuals_pass(R, system.mass, values, goal):
            return Estimate(values, X, True)
        system.precondition(R, values[lock:], W, spare)
        system.apply(W, R)
        blocks = [*locked, X, *old, W]
        grams = bordered(grams, inner_products(blocks, W, R, system.mass, lock))
        previous = values
        values, weights = rayleigh_ritz(grams, columns, lock or nulls, eps, goal.norm)
        combine(blocks, weights[:, lock:], spare, R, lock)
        X, spare, old = spare, X, []
        if step or X.nbytes < _HUGE_BLOCK:
            P, R, old = R, P, [R]

        drops = abs(previous - values)
        unsettled = _unsettled(values, drops, last_drops, goal, eps)
        last_drops, converged = drops, bool(not unsettled.any() and weights.any(axis=0).all())
        if (converged and step + 1 >= goal.fewest_steps) or step + 1 == goal.steps:
            break
        if not (locked or converged) and (
            active := _narrower(columns, int(unsettled.argmax()), nulls)
        ):
            block, locked, lock = X, [X], columns - active
            X, P, R, W, spare = _narrowed([X, *old], [R, W, spare, P], active)
            old = [P] * len(old)
        both = np.hstack([weights, *(weights[:, lock:] for _ in old)])
        both[:columns, columns:] = 0
        grams = both.T @ grams @ both
    if beside or not locked:
        return Estimate(values, X, converged)
    block[:, -X.shape[1] :] = X
    order = np.r_[:nulls, nulls + np.argsort(values[nulls:], kind="stable")]
    if (np.diff(order) < 0).any():  # a mode that showed late has passed some locked ones
        moved = np.flatnonzero(order != np.arange(columns))
        values, block[:, moved] = values[order], block[:, order[moved]]
    return Estimate(values, block, converged)


def _narrower(columns: int, settled: int, nulls: int) -> int:
    """The width of a block for the unsettled vectors, or 0 if that would save too little."""
    active = block_width(columns - settled)
    return active if active <= 0.6 * columns and columns - active >= nulls else 0


def _narrowed(
    kept: list[np.ndarray], spares: list[np.ndarray], active: int
) -> tuple[np.ndarray, ...]:
    """Five blocks of `active` columns, in the spares' memory; the first hold `kept`'s ends."""
    X = kept[0]
    fronts = [old.reshape(-1)[: len(X) * active].reshape(-1, active) for old in spares]

    def copy(start: int, stop: int) -> None:
        for source, target in zip(kept, fronts, strict=False):
            # As one item a row, which NumPy copies many times faster than a few numbers.
            row = np.dtype((np.void, active * X.itemsize))
            target[start:stop].view(row)[:] = source[start:stop, -active:].view(row)

    over_rows(copy, len(X), active)
    return *fronts, aligned_like(fronts[0])


def _measured(
    system: System,
    blocks: list[np.ndarray],
    known: np.ndarray,
    image: np.ndarray,
    nulls: int,
    goal: Goal,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ritz values, Ritz weights and Gram matrices, after the last block is made of full rank.

    `known` holds the Gram matrices of the locked vectors, which come first.
    """
    X, lock = blocks[-1], known.shape[1]
    eps, columns = float(np.finfo(X.dtype).eps), lock + X.shape[1]
    for attempt in range(_REPAIRS, -1, -1):
        system.apply(X, image)
        grams = bordered(known, inner_products(blocks, X, image, system.mass, lock))
        values, weights = rayleigh_ritz(grams, columns, lock or nulls, eps, goal.norm)
        missing = ~weights[:, lock:].any(axis=0)
        if not missing.any() or not attempt:
            break
        X[:] = X @ weights[lock:, lock:]
        X[:, missing] = noise(system.mass, int(missing.sum()), rng)
    return values, weights, grams


def noise(mass: np.ndarray, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Random vectors of about unit length, which light and heavy vertices share alike."""
    scales = np.sqrt(12 / len(mass) / np.maximum(mass, np.finfo(mass.dtype).tiny))[:, None]
    return (rng.random((len(mass), columns), dtype=np.float32) - np.float32(0.5)) * scales


def _unsettled(
    values: np.ndarray, drops: np.ndarray, last_drops: np.ndarray | None, goal: Goal, eps: float
) -> np.ndarray:
    """Which wanted values may still fall too far. Falls shrink about geometrically."""
    wanted = slice(goal.wanted)
    if goal.tolerance < RESIDUAL_TOLERANCE:
        return np.ones(goal.wanted, bool)
    # No value settles faster than its distance from the end of the block allows.
    rates = np.maximum((values[wanted].clip(0) / max(values.max(), 1e-300)) ** 2, 0.2)
    measured = 0.8 if last_drops is None else drops[wanted] / (last_drops[wanted] + 1e-300)
    rates = np.maximum(rates.clip(max=0.85), measured).clip(max=0.96)
    allowed = goal.tolerance * values[goal.wanted - 1] + (30 * eps**2 + 1e-17) * goal.norm
    return drops[wanted] * rates / (1 - rates) > _SAFETY * allowed


def _residuals_pass(R: np.ndarray, mass: np.ndarray, values: np.ndarray, goal: Goal) -> bool:
    wanted = R[:, : goal.wanted]
    worst = np.sqrt(np.einsum("ij,ij,i->j", wanted, wanted, 1 / mass).max())
    rounding = 50 * np.finfo(R.dtype).eps * goal.norm
    return bool(worst <= goal.tolerance * values[goal.wanted - 1] + rounding)
