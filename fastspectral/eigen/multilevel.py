"""The multilevel solver: solve a coarse graph, then refine its vectors on the way back up."""

import os
from typing import Any

import numpy as np

from fastspectral._arrays import take_rows
from fastspectral.eigen.dense import dense_pairs, dense_symmetric_form, null_vectors
from fastspectral.eigen.lobpcg import RESIDUAL_TOLERANCE, Estimate, Goal, lobpcg
from fastspectral.graph import Hierarchy, block_width

# Vertices at which a dense solve becomes cheaper than one more level.
_COARSEST = 120
# Merged vertices overstate the energy of a smooth vector, so a coarse correction falls short.
_OVERCORRECTION = float(os.environ.get("OC", 1.5))
# Chebyshev steps before and after a coarse correction, and after carrying vectors up a level.
_BEFORE, _AFTER, _LIFTING = eval(os.environ.get("SM", "2,2,4"))
# A level on the way up only prepares the next one's start.
_PASSING_STEPS = int(os.environ.get("PS", 2))


class Multigrid:
    """One level of a hierarchy as a `System`, preconditioned by a V-cycle over those below."""

    def __init__(self, hierarchy: Hierarchy, depth: int, dtype: Any, bottom: np.ndarray) -> None:
        self._hierarchy, self._depth, self._dtype, self._bottom = hierarchy, depth, dtype, bottom
        self._stencil = hierarchy.stencil(depth, dtype)
        self.mass, self.apply = self._stencil.mass, self._stencil.apply

    def residual(self, x: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
        self._stencil.step(x, out, values=values, scaled=False)

    def precondition(self, residual: np.ndarray, out: np.ndarray, spare: np.ndarray) -> None:
        self._cycle(self._depth, residual, out, spare)

    def _cycle(self, depth: int, rhs: np.ndarray, out: np.ndarray, spare: np.ndarray) -> None:
        if len(rhs) == len(self._bottom):
            out[:] = self._bottom @ rhs
            return
        stencil, merge = self._hierarchy.stencil(depth, self._dtype), self._hierarchy.merges[depth]
        if (_BEFORE + _AFTER) % 2:
            out, spare = spare, out
        x, spare = stencil.smooth(out, spare, _BEFORE, rhs, from_zero=True)
        stencil.step(x, spare, rhs, scaled=False)
        coarse_rhs = merge.sum(spare)
        correction = np.empty_like(coarse_rhs)
        self._cycle(depth + 1, coarse_rhs, correction, spare[: merge.count])
        merge.add_to(x, correction, _OVERCORRECTION)
        stencil.smooth(x, spare, _AFTER, rhs)


def coarsest_inverse(hierarchy: Hierarchy) -> np.ndarray:
    """The pseudo-inverse of the last level's Laplacian."""
    L = hierarchy.levels[hierarchy.depth_for(_COARSEST)]
    values, vectors = np.linalg.eigh(dense_symmetric_form(L))
    vectors /= np.sqrt(L.mass)[:, None]
    kept = values > 1e-13 * values[-1]
    return (vectors[:, kept] / values[kept]) @ vectors[:, kept].T


def multilevel_pairs(
    hierarchy: Hierarchy,
    depth: int,
    goal: Goal,
    nulls: int,
    rng: np.random.Generator,
    start: tuple[int, np.ndarray, np.ndarray] | None = None,
) -> Estimate:
    """The eigenpairs of level `depth`, from a `start` of (its depth, values, vectors) if any."""
    # Spare vectors keep a neighbour of the last wanted eigenvalue from slowing it down.
    columns = block_width(goal.count + 1 + goal.count // 12)
    bottom = coarsest_inverse(hierarchy)
    if start is None:
        at = max(depth, hierarchy.depth_for(max(_COARSEST, 4 * columns), fewest=0))
        L = hierarchy.levels[at]
        known = null_vectors(L, hierarchy.components(at)[0], nulls)
        start = at, *dense_pairs(L, min(columns, L.n), known)
    at, values, X = start
    too_fine = 0 < values[: goal.count].max(initial=0) < 1e-10 * goal.norm
    dtype = np.float64 if too_fine or goal.tolerance < RESIDUAL_TOLERANCE else hierarchy.precision()
    guessed = min(X.shape[1], columns)
    values = np.pad(values[:guessed], (0, columns - guessed))
    X = np.pad(X[:, :guessed].astype(dtype), ((0, 0), (0, columns - guessed)))
    for level in range(at - (at > depth), depth - 1, -1):
        L, system = hierarchy.levels[level], Multigrid(hierarchy, level, dtype, bottom)
        if level < at:
            X = take_rows(X, hierarchy.merges[level].parents)
        if guessed < columns:
            X[:, guessed:] = rng.standard_normal((L.n, columns - guessed)) / np.sqrt(L.mass.sum())
        X = hierarchy.stencil(level, dtype).smooth(X, np.empty_like(X), _LIFTING)[0]
        steps = _PASSING_STEPS if guessed == columns else 20
        passing = goal._replace(tolerance=0.05, steps=steps)
        values, X, converged = lobpcg(system, X, nulls, goal if level == depth else passing)
        guessed = columns
    return Estimate(values, X, converged)
