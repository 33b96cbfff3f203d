"""The choice between a tree that sees the far edges and one that does not.

Far edges close the chance gaps in a strand, but also the narrow real ones between strands that run
side by side, as rings and a spiral's arms do.
"""

from collections.abc import Callable

import numpy as np

from fastspectral.labels.leaves import LeafGraph
from fastspectral.labels.tree import ClusterTree

Grown = tuple[ClusterTree, np.ndarray]
# Without far edges, a chance gap in a strand seldom gives a higher separation. Lower finds strands
# among fewer points, and cuts more of them.
_PAST_CHANCE = 0.9


def clearer_tree(
    far: Grown, grow_near: Callable[[], Grown], leaf_graph: LeafGraph, k: int
) -> Grown:
    """The tree whose k clusters stand further apart; if k is 1, the one with the better evidence.

    Each comes with its evidence for every number of clusters.
    """
    if k > 1:
        weakest, clusters = far[0].weakest(k), far[0].clusters_at(k)[1]
        if (
            weakest > _PAST_CHANCE
            and len(np.unique(leaf_graph.parts * np.int64(k) + clusters)) == k
        ):
            return far  # its clusters are sure, and none spans a gap
        # Any cut is a little cheaper without far edges, so a quarter of the doubt must go.
        near, bar = grow_near(), weakest + (1 - weakest) / 4 if weakest > 0.5 else 0.5
        return near if near[0].weakest(k) > bar else far
    tree, evidence = grow_near()
    k = _likeliest_sure_count(tree, evidence, leaf_graph.shares)
    if k > len(evidence) or evidence[k - 1] <= far[1].max() or tree.weakest(k) <= 0.5:
        return far
    # No other count may come first, as finer ones rest on chance gaps.
    lead = evidence[k - 1]
    evidence = np.where(evidence > lead, lead / 2, evidence)
    return tree, evidence


def _likeliest_sure_count(tree: ClusterTree, evidence: np.ndarray, shares: np.ndarray) -> int:
    """Among the counts whose clusters are past chance and a quarter of the mean size; else 2."""
    splits = tree.children[::-1]
    weakest = np.minimum.accumulate(tree.separations[splits].min(axis=1))
    smallest = np.minimum.accumulate(tree.sums(shares)[splits].min(axis=1))
    counts = np.arange(2, len(evidence) + 1)
    counts = counts[(weakest > _PAST_CHANCE) & (4 * counts * smallest > 1)]
    return int(counts[evidence[counts - 1].argmax()]) if len(counts) else 2
