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


def diffuse(
    hierarchy: Hierarchy, depth: int, labels: np.ndarray, k: int, until: int = 0
) -> np.ndarray:
    """Each vertex's share in each cluster on level `until`, from labels on `depth` (-1: none)."""
    indicators = np.eye(k + 1, block_width(k), dtype=hierarchy.precision())
    indicators[-1] = 0
    shares = take_rows(indicators, labels)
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


def read_shares(
    shares: np.ndarray, k: int, labels: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The labels, which are the largest shares unless given, and by how much each one leads."""
    n = len(shares)
    labels = np.full(n, -1, np.int32) if labels is None else labels
    confidence = np.empty(n)
    over_rows(_leads, n, 4 + k, shares, k, labels, confidence)
    return labels, confidence


@kernel
def _leads(
    start: int, stop: int, shares: np.ndarray, k: int, labels: np.ndarray, confidence: np.ndarray
) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        leader, first, second, total = 0, 0.0, 0.0, 1e-300
        for cluster in range(k):
            share = max(shares[row, cluster], 0.0)
            leader = cluster if share > first else leader
            first, second, total = max(first, share), max(second, min(first, share)), total + share
        if labels[row] < 0:
            labels[row] = leader
        confidence[row] = min((first - second) / total, 1.0) if labels[row] == leader else 0.0
