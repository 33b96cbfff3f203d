"""Labels spread over the graph. That settles their borders, and shows which points lie on one."""

import numpy as np

from fastspectral._arrays import aligned_like, take_rows
from fastspectral._jit import kernel
from fastspectral._threads import over_rows
from fastspectral.graph import Adjacency, Hierarchy, block_width

# Steps on each level. More move a border to the middle of its valley, but erode small clusters.
_STEPS = 3
# How far a step goes towards the neighbours' mean. All the way, a tree's labels would flip-flop.
_STRIDE = 0.7
# Shares held at once, beyond which the clusters spread 16 at a time.
_MOST_SHARES = 20_000_000


def diffuse(
    hierarchy: Hierarchy, depth: int, labels: np.ndarray, k: int, until: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Spread labels (-1: none) from level `depth` up to level `until`.

    Return the cluster with each vertex's largest share, and its lead over the second, from 0 to 1.
    """
    n = hierarchy.levels[until].n
    leaders, leads = np.zeros(n, np.int32), np.zeros(n)
    batch = k if n * block_width(k) <= _MOST_SHARES else 16
    # Per vertex, the two largest shares so far and the sum of all.
    standings = np.zeros((n if batch < k else 0, 3))
    for first in range(0, k, batch):
        count = min(batch, k - first)
        indicators = np.eye(k + 1, block_width(count), -first, dtype=hierarchy.precision())
        indicators[-1] = 0
        shares = _spread(hierarchy, depth, take_rows(indicators, labels), until)
        over_rows(_rank, n, 4 + count, shares, first, count, standings, leaders, leads)
        del shares
    return leaders, leads


def confidence_in(hierarchy: Hierarchy, labels: np.ndarray, k: int) -> np.ndarray:
    """By how much each vertex's own label leads after diffusion; 0 where it does not."""
    leaders, leads = diffuse(hierarchy, 0, labels, k)
    return leads * (leaders == labels)


def _spread(hierarchy: Hierarchy, depth: int, shares: np.ndarray, until: int) -> np.ndarray:
    if not isinstance(W := hierarchy.levels[0].W, Adjacency):
        return ((W @ shares) / hierarchy.levels[0].degrees[:, None]).astype(shares.dtype)
    for level in range(depth, until - 1, -1):
        if level < depth:
            shares = take_rows(shares, hierarchy.merges[level].parents)
        stencil, spare = hierarchy.stencil(level, shares.dtype), aligned_like(shares)
        for _ in range(1 if stencil.W.is_dense else _STEPS):
            stencil.step(shares, spare, keep=1.0, stride=_STRIDE)
            shares, spare = spare, shares
    return shares


@kernel
def _rank(
    start: int,
    stop: int,
    shares: np.ndarray,
    offset: int,
    count: int,
    standings: np.ndarray,
    leaders: np.ndarray,
    leads: np.ndarray,
) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        leader, first, second, total = np.intp(leaders[row]), 0.0, 0.0, 0.0
        if len(standings):
            first, second, total = standings[row, 0], standings[row, 1], standings[row, 2]
        for cluster in range(count):
            share = max(shares[row, cluster], 0.0)
            leader = np.intp(offset + cluster) if share > first else leader
            first, second, total = max(first, share), max(second, min(first, share)), total + share
        if len(standings):
            standings[row, 0], standings[row, 1], standings[row, 2] = first, second, total
        leaders[row], leads[row] = leader, min((first - second) / (total + 1e-300), 1.0)
