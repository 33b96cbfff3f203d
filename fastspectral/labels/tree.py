"""The cluster tree, from which every number of clusters is read."""

from typing import NamedTuple

import numpy as np

from fastspectral._jit import kernel
from fastspectral.graph import Adjacency, Traits
from fastspectral.labels.hierarchy import agglomerate, flatness
from fastspectral.labels.leaves import LeafGraph
from fastspectral.labels.nodes import parents_of
from fastspectral.labels.selection import order_splits
from fastspectral.labels.separation import ranks, separations
from fastspectral.labels.totals import Nodes

# A cluster is worth its share of the data to these powers, in the order of the splits and in the
# evidence for their number. At 1 rare clusters would be lost, and at 0 islands would come first.
_SHARE_POWERS = 0.838, 0.14
# The first power is less by this over d: in few dimensions, halving a cluster is cheap.
_CAUTION = 0.29
# By default a cluster needs this many vertices, or this multiple of √n if that is less.
_FEWEST, _FEWEST_PER_ROOT = 20, 0.3


class ClusterTree(NamedTuple):
    """Each vertex's leaf, and a tree over the leaves whose last k - 1 merges part k clusters.

    `heights` rise with the merges, and `separations` has a value for each node.
    """

    leaves: np.ndarray
    children: np.ndarray
    heights: np.ndarray
    separations: np.ndarray

    def clusters_at(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The nodes of k clusters, if there are so many leaves, and each leaf's cluster."""
        n, owners = len(self.children) + 1, np.arange(len(self.separations), dtype=np.int32)
        _hand_down(self.children[: max(n - k, 0)], n, owners)
        nodes, places = np.unique(owners[:n], return_inverse=True)
        return nodes, places.astype(np.int32)

    def weakest(self, k: int) -> float:
        """The lowest separation among k clusters."""
        return float(self.separations[self.clusters_at(k)[0]].min())

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each node, the sum of its leaves' values."""
        sums = values.tolist()
        for left, right in self.children.tolist():
            sums.append(sums[left] + sums[right])
        return np.array(sums)

    def linkage(self) -> np.ndarray:
        """The tree as SciPy holds one."""
        n = len(self.children) + 1
        return np.column_stack([self.children, self.heights, self.sums(np.ones(n))[n:]])


def fewest_vertices(n: float) -> float:
    """The size under which a group is a chance clump or a few outliers."""
    return min(_FEWEST, _FEWEST_PER_ROOT * n**0.5)


def cluster_tree(
    leaves: np.ndarray,
    leaf_graph: LeafGraph,
    traits: Traits,
    min_share: float | None,
    rng: np.random.Generator,
    k: int = 1,
) -> tuple[ClusterTree, np.ndarray]:
    """The tree, and the evidence for 1, 2, 3... clusters; -inf where one would be too small.

    Where k clusters are asked for, a quarter of their mean size is large enough.
    """
    children = agglomerate(leaf_graph, traits.dimension, rng)
    nodes, n = Nodes.of(leaf_graph, parents_of(children)), len(children) + 1
    rank, apart = ranks(nodes, leaf_graph, traits), separations(nodes, leaf_graph, traits)
    large = nodes.counts >= min(fewest_vertices(len(leaves)), len(leaves) / k / 4)
    eligible = nodes.connected & (large if min_share is None else nodes.shares >= min_share)
    priority = nodes.shares ** (_SHARE_POWERS[0] - _CAUTION / max(traits.dimension, 2))
    worth = nodes.shares ** _SHARE_POWERS[1]
    # Any eligible node beats any pair of the others, which go by their size alone.
    scores = np.where(eligible, priority * rank, nodes.shares - 10)
    scores[-1] = -20
    links = Adjacency.viewing(leaf_graph.links + leaf_graph.far_links)
    # Many cheap cuts through flat, shapeless data would together outweigh a small real cluster.
    trust = np.where(apart > 0.5, 1, 0.1 ** flatness(traits.dimension))
    children, cores = order_splits(children, scores, nodes.shares, links, trust)

    support = (worth * (apart - 0.5))[cores]
    gains = support[children].sum(axis=1) - support[n:]
    # Any cloud stands apart from its own fringe, so the first split is as good as its weaker side.
    first = cores[children[-1:]]
    gains[-1:] = worth[first].sum(axis=1) * (apart[first].min(axis=1) - 0.5)
    gains[~eligible[cores][children].all(axis=1)] = -np.inf
    lesser = (worth * apart)[cores][children].min(axis=1, initial=1)
    heights = np.maximum.accumulate(lesser) + np.arange(1, n) * 1e-12  # no two alike
    final = separations(Nodes.of(leaf_graph, parents_of(children)), leaf_graph, traits)
    return ClusterTree(leaves, children, heights, final), np.cumsum(np.r_[0, gains[::-1]])


def ranked_counts(evidence: np.ndarray, most: int | None) -> np.ndarray:
    """The numbers of clusters, the likeliest first. Each peak comes before any neighbour of one."""
    evidence = evidence[np.isfinite(evidence)][:most]
    around = np.r_[-np.inf, evidence, -np.inf]
    return np.lexsort((-evidence, (evidence < around[:-2]) | (evidence < around[2:]))) + 1


@kernel
def _hand_down(children: np.ndarray, leaves: int, owners: np.ndarray) -> None:
    for row in range(len(children) - 1, -1, -1):
        owners[children[row, 0]] = owners[children[row, 1]] = owners[leaves + row]
