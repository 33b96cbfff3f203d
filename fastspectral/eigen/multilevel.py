"""The multilevel solver: solve a coarse graph, then refine its vectors on the way back up."""

from typing import Any, NamedTuple

import numpy as np

from fastspectral._arrays import aligned, release_freed_memory, take_rows
from fastspectral.eigen.dense import steady_faint_rows
from fastspectral.eigen.lobpcg import RESIDUAL_TOLERANCE, Estimate, Goal, lobpcg
from fastspectral.eigen.multigrid import Multigrid, all_pairs, coarsest_depth, coarsest_inverse
from fastspectral.eigen.subspace import Subspace
from fastspectral.graph import Hierarchy, block_width

# Chebyshev steps after vectors are carried up a level: at most, and for them to count as smooth.
_LIFTING, _SMOOTH = 8, 4
# Modes inside aggregates lie above this share of a level's typical degree over mass. Without
# normalisation, a few vertices of low degree bring them lower.
_RIVALLED, _RIVALLED_IF_UNNORMALIZED = 0.02, 0.004
# Vertices for each wanted mode from which a level's pace foretells that of the next. Close modes
# need more, or they may still trade places.
_RESOLVED, _RESOLVED_IF_CROWDED = 60, 1500
# A value under this many tolerances of the largest needs no more than smoothing.
_CALM = 12
# A row this many times longer than the mean is a hub.
_HUB = 4
# The block is crowded if its last eigenvalue is within this factor of the last wanted one.
_CROWDED = 1.3
# The tolerance of a search for missed modes. Steps on rough modes gain more than it reckons with,
# and those in a network less.
_SEARCH, _SEARCH_IF_ROUGH, _SEARCH_IN_NETWORK = 0.04, 0.08, 0.01


class _Plan(NamedTuple):
    """What each level must do for level `depth` to meet the goal.

    In a `network`, which has hubs and a fringe, merging reorders the modes at every level, and
    they settle in fits and starts.
    """

    hierarchy: Hierarchy
    depth: int
    goal: Goal
    network: bool

    @classmethod
    def of(cls, hierarchy: Hierarchy, depth: int, goal: Goal) -> "_Plan":
        lengths = np.diff(hierarchy.levels[depth].W.indptr)
        network = bool(lengths.min() <= 4 and lengths.max() > _HUB * lengths.mean())
        if network and goal.tolerance > 0.003:
            goal = goal._replace(tolerance=goal.tolerance / 3)
        return cls(hierarchy, depth, goal, network)

    def needs_only_smoothing(self, level: int) -> bool:
        return level > self.depth + 3 and (level - self.depth) % 2 == 0

    def goal_on(self, level: int, values: np.ndarray, known: bool) -> Goal:
        """A level on the way up only prepares the next one's start, for which one step will do.

        But close eigenvalues take many to sort out, and those cost a fraction there. That pays
        unless the finest level reorders them anyway.
        """
        if level == self.depth:
            return self.goal
        # The last of them may take a second step, to show its pace.
        top, steps = values[: self.goal.wanted][-1], 1 + (level == self.depth + 1)
        if not known or _is_crowded(values, self.goal.wanted):
            lasting = (
                not known or top < 2 * _RIVALLED * self.hierarchy.levels[self.depth].typical_value()
            )
            steps = 12 if lasting and level <= self.depth + 2 else 2
        return self.goal._replace(
            tolerance=max(self.goal.tolerance / 2, 0.005), steps=min(steps, self.goal.steps)
        )

    def search_on(self, level: int, before: np.ndarray, values: np.ndarray) -> float:
        """The tolerance of a search for missed modes here, or 0 if a finer level could hold more.

        Merging erases the modes inside aggregates, which matters if they could rival the wanted.
        """
        levels, wanted = self.hierarchy.levels, self.goal.wanted
        top = values[wanted - 1]
        if level == self.depth:
            rough = top > 2 * _RIVALLED * levels[level].typical_value()
            return _SEARCH_IN_NETWORK if self.network else _SEARCH_IF_ROUGH if rough else _SEARCH
        if self.network or level > self.depth + 3:
            return 0.0
        share = _RIVALLED if levels[0].mass is levels[0].degrees else _RIVALLED_IF_UNNORMALIZED
        # A value that holds still from level to level may be overtaken by those that fall.
        exposed = top > 0.8 * before[:wanted][-1] and values[-1] < 2 * top
        return 0.0 if exposed or top >= share * levels[level - 1].typical_value() else _SEARCH

    def calm(self, before: np.ndarray, values: np.ndarray) -> int:
        """How many leading vectors need no step, having had the values `before` they were smoothed.

        Each is then within a few percent, which is nothing if it is small. One whose value rose
        sits on a few vertices, and smoothing has harmed it.
        """
        wanted = self.goal.wanted
        allowed = self.goal.tolerance * values[wanted - 1]
        limits = np.minimum(before[:wanted] + allowed / 4, _CALM * allowed)
        return int(np.r_[values[:wanted] > limits, True].argmax())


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
    wanted = goal.wanted
    columns = block_width(wanted + (1 + wanted // 12) * (goal.steps > 1))
    plan, bottom = _Plan.of(hierarchy, depth, goal), coarsest_inverse(hierarchy, wanted)
    if start is None:
        at = max(depth, coarsest_depth(hierarchy, columns))
        start = at, *all_pairs(hierarchy, at)
    at, values = start[0], start[1][:columns]
    too_fine = 0 < values[:wanted].max(initial=0) < 1e-10 * goal.norm
    dtype = np.float64 if too_fine or goal.tolerance < RESIDUAL_TOLERANCE else hierarchy.precision()
    X, searched, pace = _resized(start[2], columns, dtype), not goal.thorough, None
    for level in range(at - (at > depth), depth - 1, -1):
        release_freed_memory(hierarchy.levels[level].n)
        known, steps = len(values) >= wanted, 0
        system = Multigrid(hierarchy, level, dtype, bottom, values[wanted - 1] if known else 0.0)
        if level < at:
            X = take_rows(X, hierarchy.merges[level].parents)
        if known:
            X, steps = system.smoothed(X, values[:wanted], _LIFTING)
            if plan.needs_only_smoothing(level):
                continue
        space = Subspace(system, X, nulls, goal.norm, rng)
        del X  # it is now one of the subspace's blocks
        before, smooth = values if known else space.values, steps >= _SMOOTH and level < at
        search = 0.0 if searched else plan.search_on(level, before, space.values)
        calm, precedent = 0, None
        if smooth and not plan.network:
            calm, precedent = plan.calm(before, space.values), pace
        own_goal = plan.goal_on(level, before, known)
        values, X, converged, pace = lobpcg(space, own_goal, search, calm, precedent)
        resolved = _RESOLVED_IF_CROWDED if _is_crowded(values, wanted) else _RESOLVED
        searched, pace = searched or search > 0, pace if len(X) >= resolved * wanted else None
        del space
    steady_faint_rows(hierarchy.levels[depth], values, X[:, : len(values)], 1e-5, 2e-4)
    return Estimate(values, X, converged)


def _is_crowded(values: np.ndarray, wanted: int) -> bool:
    return bool(values[-1] < _CROWDED * values[wanted - 1])


def _resized(X: np.ndarray, columns: int, dtype: Any) -> np.ndarray:
    """A copy with that many columns; new ones are zero."""
    resized, kept = aligned((len(X), columns), dtype), min(columns, X.shape[1])
    resized[:, :kept], resized[:, kept:] = X[:, :kept], 0
    return resized
