"""The multilevel solver: solve a coarse graph, then refine its vectors on the way back up."""

from typing import Any

import numpy as np

from fastspectral._arrays import aligned, aligned_like, release_freed_memory, take_rows
from fastspectral.eigen.dense import (
    dense_pairs,
    dense_symmetric_form,
    null_vectors,
    steady_faint_rows,
)
from fastspectral.eigen.lobpcg import RESIDUAL_TOLERANCE, Estimate, Goal, lobpcg, noise
from fastspectral.graph import Hierarchy, Laplacian, block_width

# Vertices at which a dense solve becomes cheaper than one more level.
_COARSEST = 120
# Merged vertices overstate the energy of a smooth vector, so a coarse correction falls short.
_OVERCORRECTION = 1.5
# Chebyshev steps before and after a coarse correction, and after carrying vectors up a level.
_BEFORE, _AFTER, _LIFTING = 1, 2, 8
# The share of the largest wanted eigenvalue under which the preconditioner stops growing.
_HELD_BACK = 0.02
# Modes inside aggregates lie above this share of a level's typical degree over mass.
_RIVALLED = 0.02
# A value under this many tolerances of the largest needs no more than smoothing.
_CALM = 12
# A row this many times longer than the mean is a hub.
_HUB = 4
# The most and the fewest steps in a search for missed modes. More find fainter ones.
_SEARCH_STEPS = 24, 5
# From this share of that typical value, smoothing alone is the better preconditioner.
_ROUGH = 0.08
# The block is crowded if its last eigenvalue is within this factor of the last wanted one.
_CROWDED = 1.3


class Multigrid:
    """One level of a hierarchy as a `System`, preconditioned by a V-cycle over those below."""

    is_costly = False

    def __init__(
        self, hierarchy: Hierarchy, depth: int, dtype: Any, bottom: np.ndarray, floor: float = 0.0
    ) -> None:
        """No vertex is corrected as if its own eigenvalue were under `floor`."""
        levels = range(depth, max(depth + 1, hierarchy.depth_for(_COARSEST)))
        self.stencils = [hierarchy.stencil(level, dtype).held_back(floor) for level in levels]
        self._merges, self._bottom = hierarchy.merges[depth:], bottom
        edges = [len(stencil.W.indices) for stencil in self.stencils[:2]]
        self._coarsens_poorly = edges[0] < 2 * sum(edges[1:]) and not self.stencils[0].W.is_dense
        self._typical = hierarchy.levels[depth].typical_value()
        self.mass, self.apply = self.stencils[0].mass, self.stencils[0].apply

    def residual(self, x: np.ndarray, values: np.ndarray, out: np.ndarray, image: Any) -> None:
        self.stencils[0].step(x, out, values=values, scaled=False)

    def precondition(
        self, residual: np.ndarray, values: np.ndarray, out: np.ndarray, spare: np.ndarray
    ) -> None:
        # Rough vectors gain little from a coarse level, which is then not worth a high price.
        if self._coarsens_poorly and np.median(values) > _ROUGH * self._typical:
            self.stencils[0].smooth(out, spare, 4, residual, from_zero=True)
        else:
            self._cycle(0, residual, out, spare)

    def _cycle(self, depth: int, rhs: np.ndarray, out: np.ndarray, spare: np.ndarray) -> None:
        if len(rhs) == len(self._bottom):
            out[:] = self._bottom @ rhs
            return
        stencil, merge = self.stencils[depth], self._merges[depth]
        # The blocks take turns, so the start is chosen for the result to land in `out`.
        before = _BEFORE + (depth > 0)  # coarse steps are cheap
        odd = (before + _AFTER) % 2 and not stencil.W.is_dense
        x, spare = stencil.smooth(
            *((spare, out) if odd else (out, spare)), before, rhs, from_zero=True
        )
        stencil.step(x, spare, rhs, scaled=False)
        coarse_rhs = merge.sum(spare)
        correction = aligned_like(coarse_rhs)
        self._cycle(depth + 1, coarse_rhs, correction, spare[: merge.size])
        merge.add_to(x, correction, _OVERCORRECTION)
        stencil.smooth(x, spare, _AFTER, rhs)


def coarsest_inverse(hierarchy: Hierarchy, count: int) -> np.ndarray:
    """The last level's inverse, held back on the modes far under the `count`-th.

    Those are in the block already, and in full they would drown the rest in their rounding.
    """
    L = hierarchy.levels[hierarchy.depth_for(_COARSEST)]
    values, vectors = np.linalg.eigh(dense_symmetric_form(L))
    vectors /= np.sqrt(L.mass)[:, None]
    floor = _HELD_BACK * values[:count][-1] + 1e-14 * values[-1]
    gains = np.where(values > 1e-15 * values[-1], 1 / np.maximum(values, floor + 1e-300), 0)
    return (vectors * gains) @ vectors.T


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
    columns = block_width(goal.wanted + 1 + goal.wanted // 12)
    bottom = coarsest_inverse(hierarchy, goal.wanted)
    if start is None:
        at = max(depth, hierarchy.depth_for(max(_COARSEST, 4 * columns)))
        L = hierarchy.levels[at]
        known = null_vectors(L, hierarchy.components(at)[0], nulls)
        start = at, *dense_pairs(L, min(columns, L.n), known)
    at, values, X = start
    too_fine = 0 < values[: goal.wanted].max(initial=0) < 1e-10 * goal.norm
    dtype = np.float64 if too_fine or goal.tolerance < RESIDUAL_TOLERANCE else hierarchy.precision()
    X, checked = _resized(X, columns, dtype), not goal.thorough
    if network := _has_hubs_and_fringe(hierarchy.levels[depth]):
        goal = goal._replace(tolerance=goal.tolerance / (1 + 2 * (goal.tolerance > 0.003)))
    for level in range(at - (at > depth), depth - 1, -1):
        L = hierarchy.levels[level]
        release_freed_memory(L.n)
        if level < at:
            X = take_rows(X, hierarchy.merges[level].parents)
        top = values[goal.wanted - 1] if len(values) >= goal.wanted else None
        system = Multigrid(hierarchy, level, dtype, bottom, _HELD_BACK**2 * (top or 0))
        steps = 0
        if top is not None:
            # Smoothing must stop before its polynomial has a root among the wanted values.
            steps = min(
                _LIFTING, int(1.6 * np.sqrt(L.typical_value() / max(top, 1e-9 * goal.norm))) - 1
            )
            X = system.stencils[0].smooth(X, aligned_like(X), steps)[0] if steps > 0 else X
        if top is not None and level > depth + 3 and (level - depth) % 2 == 0:
            continue  # this far down, every other level needs only the smoothing
        # A level on the way up only prepares the next one's start, for which one step will do.
        # But close eigenvalues take many to sort out, and here those cost a fraction.
        crowded = top is None or values[:columns][-1] < _CROWDED * top
        near = crowded and level <= depth + 2
        passing = goal._replace(
            tolerance=max(goal.tolerance / 2, 0.005), steps=12 if near else 1 + crowded
        )
        own_goal = goal if level == depth else passing
        # After full smoothing a value is within a few percent, which is nothing if it is small.
        smoothed = level < at and not network and steps >= _LIFTING - 2
        calm = int(values.searchsorted(_CALM * goal.tolerance * top)) if smoothed and top else 0
        estimate = lobpcg(system, X, nulls, own_goal, rng, calm=calm)
        del X  # it may now be one of the spare blocks
        if not (checked or (network and level > depth)) and _is_last_to_check(
            hierarchy, level, depth, estimate.values[goal.wanted - 1]
        ):
            tolerance, checked = 0.01 if network else 0.04, True
            estimate = _with_missed_modes(system, estimate, nulls, own_goal, tolerance, rng)
        values, X, converged = estimate
    steady_faint_rows(L, values, X, lightest=1e-5, trusted=2e-4)
    return Estimate(values, X, converged)


def _has_hubs_and_fringe(L: Laplacian) -> bool:
    """Merging reorders such a graph's modes at every level, and they settle in fits and starts."""
    lengths = np.diff(L.W.indptr)
    return bool(lengths.min() <= 4 and lengths.max() > _HUB * lengths.mean())


def _is_last_to_check(hierarchy: Hierarchy, level: int, depth: int, top: float) -> bool:
    """Whether the merges between here and level `depth` can be trusted to have lost no mode.

    Merging erases the modes inside aggregates, which matters if they could rival the wanted ones.
    """
    if level == depth:
        return True
    return level <= depth + 3 and top < _RIVALLED * hierarchy.levels[level - 1].typical_value()


def _with_missed_modes(
    system: Multigrid,
    estimate: Estimate,
    nulls: int,
    goal: Goal,
    tolerance: float,
    rng: np.random.Generator,
) -> Estimate:
    """Look for lower eigenvalues from a random start, since no step finds what its block lacks."""
    columns = len(estimate.values)
    search = Goal(columns + 1, tolerance, goal.norm, *_SEARCH_STEPS)
    for _ in range(goal.wanted):
        scouts = _resized(noise(system.mass, 4, rng), 4, estimate.vectors.dtype)
        values, scouts, _ = lobpcg(system, scouts, 0, search, rng, beside=estimate)
        # A scout's value is an upper bound, so one that nears the wanted values deserves a place.
        if values[columns] >= (values[goal.wanted - 1] + values[columns - 1]) / 2 * (1 - 1e-3):
            break
        top, spare = values[goal.wanted - 1], min(4, columns - nulls)
        better = int((values[columns:][:spare] < values[:columns][::-1][:spare]).sum())
        estimate.vectors[:, columns - better :] = scouts[:, :better]
        estimate = lobpcg(system, estimate.vectors, nulls, goal, rng)
        if estimate.values[goal.wanted - 1] > top * (1 - max(goal.tolerance, 1e-6) / 2):
            break
    return estimate


def _resized(X: np.ndarray, columns: int, dtype: Any) -> np.ndarray:
    """A copy with that many columns; new ones are zero."""
    resized, kept = aligned((len(X), columns), dtype), min(columns, X.shape[1])
    resized[:, :kept], resized[:, kept:] = X[:, :kept], 0
    return resized
