"""Labels spread over the graph. That settles their borders, and shows which points lie on one."""

import numpy as np

from fastspectral._arrays import aligned_like, take_rows, tally
from fastspectral.graph import Adjacency, Hierarchy, block_width
from fastspectral.labels import standings as top

# Chebyshev steps on the leaves' level, at most. More move a border further towards the middle of a
# wide valley, in more time.
_MOST_STEPS = 16
# Plain steps after those, and on each finer level. More would blur clusters that mix.
_PLAIN_STEPS = 2
# Shares in all clusters, beyond which each vertex holds only its two largest.
_MOST_SHARES = 20_000_000


def diffuse(
    hierarchy: Hierarchy, depth: int, labels: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Spread labels from level `depth` to the finest.

    Return the cluster with each vertex's largest share, and its lead over the second, from 0 to 1.
    """
    L = hierarchy.levels[depth]
    if L.n * k <= _MOST_SHARES or not isinstance(L.W, Adjacency):
        standings = top.standings_of(_shares(hierarchy, depth, labels, k), k)
    else:
        standings, rows = top.unanimous(labels), np.arange(L.n)
        for _ in range(_steps(hierarchy, depth, k) + _PLAIN_STEPS):
            top.relax(L, _floor(hierarchy, depth), standings, rows, k)
        top.make_up_for_losses(standings, labels, k)
    for level in range(depth - 1, -1, -1):
        # Averaging changes no leader away from the borders.
        near = top.near_borders(hierarchy.levels[level + 1].W, standings)
        parents = hierarchy.merges[level].parents
        standings, rows = take_rows(standings, parents), np.flatnonzero(take_rows(near, parents))
        for _ in range(_PLAIN_STEPS):
            top.relax(hierarchy.levels[level], _floor(hierarchy, level), standings, rows, k)
    return top.leaders_and_leads(standings)


def confidence_in(hierarchy: Hierarchy, labels: np.ndarray, k: int) -> np.ndarray:
    """By how much each vertex's own label leads after diffusion; 0 where it does not."""
    leaders, leads = diffuse(hierarchy, 0, labels, k)
    return leads * (leaders == labels)


def settled_borders(
    hierarchy: Hierarchy,
    depth: int,
    labels: np.ndarray,
    k: int,
    sizes: np.ndarray | None,
    min_share: float | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The finest labels after diffusion from level `depth`, and their confidence.

    A cluster that would lose half its weight, or fall under `min_share`, keeps its vertices.
    """
    leaders, leads = diffuse(hierarchy, depth, hierarchy.picked(labels, depth), k)
    before = tally(labels, k, sizes)
    least = np.clip((min_share or 0) * before.sum(), before / 2, before * (1 - 1e-9))
    while (eroded := tally(leaders, k, sizes) < least).any():
        returning = eroded[labels] & (leaders != labels)
        leaders[returning], leads[returning] = labels[returning], 0
    return leaders, leads


def _steps(hierarchy: Hierarchy, depth: int, k: int) -> int:
    """As many as there are vertices along one side of half an average cluster."""
    if len(hierarchy.levels[depth].leak):  # under τ, a long polynomial would turn shares negative
        return 1
    side = (hierarchy.levels[depth].n / k / 2) ** (1 / hierarchy.traits.dimension)
    return int(np.clip(side, 1, _MOST_STEPS))


def _floor(hierarchy: Hierarchy, depth: int) -> float:
    """An island that has merged into one vertex has only its bridge, and must not follow that."""
    return hierarchy.levels[depth].typical_value() / 4 if depth else 0.0


def _shares(hierarchy: Hierarchy, depth: int, labels: np.ndarray, k: int) -> np.ndarray:
    """Each vertex's share in every cluster."""
    L = hierarchy.levels[depth]
    shares = take_rows(np.eye(k, block_width(k), dtype=hierarchy.precision()), labels)
    if isinstance(L.W, Adjacency):
        stencil = hierarchy.stencil(depth, shares.dtype).held_back(_floor(hierarchy, depth))
        spare = aligned_like(shares)
        for degree in _steps(hierarchy, depth, k), *[1] * _PLAIN_STEPS:
            shares, spare = stencil.smooth(shares, spare, degree)
    else:
        shares = ((L.W @ shares) / L.degrees[:, None]).astype(shares.dtype)
    # A small cluster loses more than a large one. Making up for that keeps it whole.
    kept = tally(labels, k, shares[np.arange(L.n), labels]) / tally(labels, k).clip(1)
    shares[:, :k] /= kept.clip(1e-6).astype(shares.dtype)
    return shares
