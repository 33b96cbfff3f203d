"""How far each node of a tree stands apart, beside what shapeless data would offer.

Everything is in natural logarithms, and `reference.separation` has the formula in one piece. The
numbers were fitted to labelled data, as docs/method.md describes.
"""

import numpy as np
from scipy.special import expit

from fastspectral._jit import kernel
from fastspectral.graph import Traits
from fastspectral.labels.extent import extents
from fastspectral.labels.hierarchy import flatness
from fastspectral.labels.leaves import LeafGraph
from fastspectral.labels.totals import Nodes

# What each factor of e in density takes from a rank, and adds to a separation. A tight group has
# cheap cuts by nature, but a sparse fringe is seldom a cluster.
_TIGHTNESS = 0.17, 0.31
# A node's parts are its largest subtrees with at most this share of its vertices.
_PART = 0.3
# How much of its parts' contrast a node forfeits, over √d. An arc of a ring, or a union of
# clusters, is cheap to cut out only because its parts are.
_FORFEIT = 0.68
# The most that any one correction counts, so that an infinite one does not settle everything.
_CAP = 3.0
# The contrast at which the separation is one half. Lower finds more clusters.
_MIDPOINT = 0.46
# In few dimensions chance offers this much more, over d, and up to twice that if few edges are cut.
_CHANCE = 1.08
# What a valley's depth adds, over √d.
_VALLEY = 1.18
# A node is a strand from this many times the extent of a ball with as many vertices.
_STRAND = 2.0
# On a surface, a large cluster lacks a valley if that is shallower than this. More would merge
# clusters that overlap.
_SHALLOW = 0.3
# The credit for a small world, where a leaf may be a whole community and so raise the bar, less the
# second over the number of neighbours: a sparse graph has cheap cuts by chance.
_SMALL_WORLD = 0.45, 1.5
# The credit in its place where τ makes every cut dearer.
_REGULARIZED = 0.55


def ranks(nodes: Nodes, leaf_graph: LeafGraph, traits: Traits) -> np.ndarray:
    """From 0 to 1 for each node. They order the splits."""
    contrast = _net_contrast(nodes, leaf_graph, traits.neighbors, traits.dimension, None)
    return expit(contrast - _TIGHTNESS[0] * _excess_density(nodes))


def separations(nodes: Nodes, leaf_graph: LeafGraph, traits: Traits) -> np.ndarray:
    """From 0 to 1 for each node, and under one half for a cut that shapeless data would offer.

    These go by the lower dimension, as a long thin cloud is cheap to cut across.
    """
    d, edges = min(traits.dimension, traits.coarse_dimension), leaf_graph.edges
    measured = None if edges is None else extents(edges, nodes.volumes, nodes.parents)
    contrast = _net_contrast(nodes, leaf_graph, traits.neighbors, d, measured)
    edges_cut = nodes.cuts / nodes.volumes * nodes.counts * traits.neighbors
    credit = _TIGHTNESS[1] * _excess_density(nodes) - _CHANCE * (1 + edges_cut.clip(1) ** -0.5) / d
    if leaf_graph.tau:
        credit += _REGULARIZED
    elif np.isinf(d):
        credit += _SMALL_WORLD[0] - _SMALL_WORLD[1] / traits.neighbors
    if leaf_graph.densities.any():
        # A few faint edges do not fill a gap. In a line, though, chance leaves such gaps.
        gaps = -np.log(edges_cut.clip(1e-30)) * flatness(traits.dimension) * min(d - 1, 1)
        depths = np.maximum(nodes.peaks - nodes.saddles, gaps).clip(0, _CAP)
        credit += _VALLEY * depths / d**0.5 - _doubts(nodes, traits, measured, depths)
    return expit(contrast + credit - _MIDPOINT)


def _doubts(
    nodes: Nodes, traits: Traits, measured: np.ndarray | None, depths: np.ndarray
) -> np.ndarray:
    """What a cheap cut loses for want of a valley, where the data's shape may have made it cheap.

    A rolled sheet is longer than its extent shows, and a strand has many places to be cut.
    """
    lack = (_SHALLOW - depths - 4 / np.sqrt(nodes.counts)).clip(0)  # few points show no valley
    doubts = 2 * lack * np.clip(3 - traits.dimension, 0, 1)
    if measured is None:
        return doubts
    ball = (nodes.counts / traits.neighbors) ** (1 / max(traits.dimension, 2))
    lengths = np.log(measured / ball / _STRAND).clip(0)
    lengths = np.maximum(lengths, lengths[nodes.parents])
    flat = flatness(min(traits.dimension, traits.coarse_dimension))
    return doubts + flat * lengths * (1 - depths / _CAP)


def _excess_density(nodes: Nodes) -> np.ndarray:
    return (nodes.densities - nodes.densities[-1]).clip(-_CAP, _CAP)


def _net_contrast(
    nodes: Nodes, leaf_graph: LeafGraph, neighbors: float, d: float, measured: np.ndarray | None
) -> np.ndarray:
    """Unless its extent is `measured`, a node counts as a ball in d dimensions."""
    across = (nodes.counts / neighbors) ** (1 / d) if measured is None else measured
    contrast, inherited = _contrast(nodes, leaf_graph, neighbors, across), 0 * nodes.counts
    _inherit(nodes.parents, nodes.counts, contrast.clip(0, _CAP), inherited, len(leaf_graph.counts))
    return contrast - _FORFEIT / max(d, 2) ** 0.5 * inherited / nodes.counts


def _contrast(
    nodes: Nodes, leaf_graph: LeafGraph, neighbors: float, across: np.ndarray
) -> np.ndarray:
    """How far each node's conductance lies under that of a shapeless set as many edges across.

    That falls as 1 / extent, from a level half way between the leaves' own and 1. A cut counts one
    edge more than it has, and half of τ for each vertex, so that a chance gap proves little.
    """
    leak = leaf_graph.tau / 2 * nodes.counts
    cuts = nodes.cuts + nodes.volumes / nodes.counts / neighbors
    conductances = (cuts / (1 - nodes.shares).clip(1e-9) + leak) / (nodes.volumes + leak)
    levels = np.log(conductances * across)
    typical = np.average(levels[: len(leaf_graph.counts)], weights=leaf_graph.counts)
    return typical / 2 - levels - neighbors**-0.5


@kernel
def _inherit(
    parents: np.ndarray, counts: np.ndarray, values: np.ndarray, sums: np.ndarray, leaves: int
) -> None:
    """For each node, sum count · value over its parts. A leaf is a part however large it is."""
    for part in range(len(parents) - 1):
        node = parent = parents[part]
        while _PART * counts[node] < counts[parent]:
            if part < leaves or counts[part] <= _PART * counts[node]:
                sums[node] += counts[part] * values[part]
            if node == parents[node]:
                break
            node = parents[node]


def separation_of_groups(groups: np.ndarray, leaf_graph: LeafGraph, traits: Traits) -> np.ndarray:
    """The separation of each cluster, given the cluster of each leaf."""
    n, k = len(groups), groups.max() + 1
    parents = np.r_[n + groups, np.full(k + 1, n + k)].astype(np.int32)
    return separations(Nodes.of(leaf_graph, parents), leaf_graph, traits)[n:-1]
