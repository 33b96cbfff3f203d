"""One level of a hierarchy as a system for LOBPCG, with the preconditioner that suits its modes."""

from typing import Any

import numpy as np

from fastspectral._arrays import aligned_like
from fastspectral.eigen.dense import dense_pairs, null_vectors
from fastspectral.graph import Hierarchy

# Vertices at which a dense solve becomes cheaper than one more level.
_COARSEST = 120
# Merged vertices overstate the energy of a smooth vector, so a coarse correction falls short.
_OVERCORRECTION = 1.5
# Chebyshev steps before and after a coarse correction, and after carrying vectors up a level.
_BEFORE, _AFTER, _LIFTING = 1, 2, 8
# The share of the largest wanted eigenvalue under which the preconditioner stops growing.
_HELD_BACK = 0.02
# From this share of a level's typical value a mode is rough, and a polynomial beats a V-cycle.
# The second share holds where the next level has over half as many edges. A dense graph has few
# modes under the third, and the rest need no more than scaling.
_ROUGH, _ROUGH_IF_COSTLY, _ROUGH_IF_DENSE = 0.03, 0.01, 0.4
# A polynomial for the value λ has this degree over √λ. A higher one lets the lowest modes, which
# grow fastest under it, drown the others.
_DEGREE, _HIGHEST_DEGREE = 3.2, 24


def coarsest_depth(hierarchy: Hierarchy, columns: int = 0) -> int:
    """The first level that is small enough to solve densely for so many vectors."""
    return hierarchy.depth_for(max(_COARSEST, 4 * columns))


def all_pairs(hierarchy: Hierarchy, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """Every eigenpair of a small level."""
    if depth not in hierarchy.spectra:
        L, (components, count) = hierarchy.levels[depth], hierarchy.components(depth)
        nulls = null_vectors(L, components, 0 if len(L.leak) else count)
        hierarchy.spectra[depth] = dense_pairs(L, L.n, nulls)
    return hierarchy.spectra[depth]


def coarsest_inverse(hierarchy: Hierarchy, count: int) -> np.ndarray:
    """The last level's inverse, held back on the modes far under the `count`-th.

    Those are in the block already, and in full they would drown the rest in their rounding.
    """
    values, vectors = all_pairs(hierarchy, coarsest_depth(hierarchy))
    floor = _HELD_BACK * values[:count][-1] + 1e-14 * values[-1]
    gains = np.where(values > 1e-15 * values[-1], 1 / np.maximum(values, floor + 1e-300), 0)
    return (vectors * gains) @ vectors.T


class Multigrid:
    """Level `depth` as a `System`, for eigenvalues up to about `top`."""

    is_costly = False

    def __init__(
        self, hierarchy: Hierarchy, depth: int, dtype: Any, bottom: np.ndarray, top: float = 0.0
    ) -> None:
        levels = range(depth, max(depth + 1, coarsest_depth(hierarchy)))
        floor = _HELD_BACK**2 * top
        self._stencils = [hierarchy.stencil(level, dtype).held_back(floor) for level in levels]
        self._merges, self._bottom = hierarchy.merges[depth:], bottom
        self._own, self._typical = self._stencils[0], hierarchy.levels[depth].typical_value()
        edges = [len(stencil.W.indices) for stencil in self._stencils[:2]]
        rough = _ROUGH_IF_COSTLY if edges[0] < 2 * sum(edges[1:]) else _ROUGH
        self._rough = (_ROUGH_IF_DENSE if self._own.W.is_dense else rough) * self._typical
        self.mass, self.apply = self._own.mass, self._own.apply

    def residual(self, x: np.ndarray, values: np.ndarray, out: np.ndarray, image: Any) -> None:
        self._own.step(x, out, values=values, scaled=False)

    def precondition(
        self, residual: np.ndarray, values: np.ndarray, out: np.ndarray, spare: np.ndarray
    ) -> None:
        top = values.max()
        if top <= self._rough:
            self._cycle(0, residual, out, spare)
            return
        # Unlike L⁻¹, a polynomial in L - λM can pull apart eigenvalues that lie close together.
        steps = 1 if self._own.W.is_dense else self._degree(top)
        blocks = (spare, out) if steps % 2 else (out, spare)
        self._own.held_back(3 * top).smooth(*blocks, steps, residual, values, from_zero=True)

    def smoothed(self, X: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, int]:
        """Vectors with about those `values`, less their roughness, and the steps that it took."""
        top, stencil, shifts = max(values.max(), 1e-9 * self._typical), self._own, None
        # The polynomial must have no root among the values, so it ends early or is moved past them.
        steps = min(_LIFTING, int(1.6 * np.sqrt(self._typical / top)) - 1)
        if steps < _LIFTING and not stencil.W.is_dense:
            steps, stencil = min(_LIFTING, self._degree(top)), stencil.held_back(3 * top)
            shifts = 0.6 * np.r_[values, np.full(X.shape[1] - len(values), top)]
        if steps > 0:
            X = stencil.smooth(X, aligned_like(X), steps, values=shifts)[0]
        return X, steps

    def _degree(self, top: float) -> int:
        return int(min(max(_DEGREE * np.sqrt(self._typical / top), 2), _HIGHEST_DEGREE))

    def _cycle(self, depth: int, rhs: np.ndarray, out: np.ndarray, spare: np.ndarray) -> None:
        if len(rhs) == len(self._bottom):
            out[:] = self._bottom @ rhs
            return
        stencil, merge = self._stencils[depth], self._merges[depth]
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
