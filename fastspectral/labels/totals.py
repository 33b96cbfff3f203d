"""What each node of a tree holds, and what leaves it, in time that does not grow with its depth."""

from typing import NamedTuple

import numpy as np

from fastspectral._components import root_of
from fastspectral._jit import kernel
from fastspectral.graph import Adjacency
from fastspectral.labels.leaves import LeafGraph
from fastspectral.labels.nodes import spans_of

# Steps of a walk that smooth the leaves' densities. Fewer leave chance peaks; more fill valleys in.
_SMOOTHING = 6


class Nodes(NamedTuple):
    """For each node, the sums over its leaves, the weight that leaves it, and its density's range.

    `densities` is its mean log density, `peaks` that of its densest leaf less two standard errors,
    and `saddles` the highest on any link that leaves. Those two are smoothed.
    """

    volumes: np.ndarray
    shares: np.ndarray
    counts: np.ndarray
    densities: np.ndarray
    cuts: np.ndarray
    peaks: np.ndarray
    saddles: np.ndarray
    connected: np.ndarray
    parents: np.ndarray

    @classmethod
    def of(cls, leaf_graph: LeafGraph, parents: np.ndarray) -> "Nodes":
        """`parents` number higher than their children, and the root is last."""
        links, far_links, *sums, densities = leaf_graph[:6]
        smooth, leaving = densities, links.sum(axis=1)
        for _ in range(_SMOOTHING):
            smooth = smooth + (links @ smooth - leaving * smooth) / leaf_graph.volumes
        totals, n = np.zeros((len(parents), 5)), len(densities)
        peaks, saddles = np.full((2, len(parents)), -np.inf)
        totals[:n, :4] = np.column_stack([*sums, densities * leaf_graph.counts])
        peaks[:n] = smooth - 2 / np.sqrt(leaf_graph.counts)
        nodes, layout = np.arange(len(parents), dtype=np.int32), spans_of(parents, n)
        near, connected = Adjacency.viewing(links), nodes < n
        for W in near, Adjacency.viewing(far_links):
            _count_cuts(*W, parents, *layout, nodes.copy(), totals[:, 4], connected)
        _add_up(parents, totals, peaks)
        if densities.any():
            _find_saddles(*near[:2], smooth, np.argsort(-smooth), parents, nodes, saddles)
        volumes, shares, counts, density_sums, cuts = totals.T
        return cls(
            volumes, shares, counts, density_sums / counts, cuts.clip(0), peaks, saddles, connected,
            parents,
        )  # fmt: skip


@kernel
def _add_up(parents: np.ndarray, totals: np.ndarray, peaks: np.ndarray) -> None:
    for node in range(len(parents) - 1):
        peaks[parents[node]] = max(peaks[parents[node]], peaks[node])
        for column in range(totals.shape[1]):
            totals[parents[node], column] += totals[node, column]


@kernel
def _count_cuts(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    parents: np.ndarray,
    spans: np.ndarray,
    order: np.ndarray,
    unfinished: np.ndarray,
    changes: np.ndarray,
    connected: np.ndarray,
) -> None:
    """A link adds to the cut at its ends, and is taken back at the node where they meet.

    That is an earlier leaf's lowest `unfinished` ancestor (Tarjan, 1979).
    """
    for position, leaf in enumerate(order):
        for entry in range(np.uintp(indptr[leaf]), np.uintp(indptr[leaf + 1])):
            other = np.uintp(indices[entry])
            if spans[other, 0] < position:
                meeting = root_of(unfinished, other)
                changes[leaf] += weights[entry]
                changes[other] += weights[entry]
                changes[meeting] -= 2 * weights[entry]
                connected[meeting] = True
        node = leaf
        while spans[node, 1] == position + 1 and node != parents[node]:
            unfinished[node] = parents[node]
            node = parents[node]


@kernel
def _find_saddles(
    indptr: np.ndarray,
    indices: np.ndarray,
    densities: np.ndarray,
    falling: np.ndarray,
    parents: np.ndarray,
    unset: np.ndarray,
    saddles: np.ndarray,
) -> None:
    """Links come by falling density, so the first to leave a node is its saddle."""
    for leaf in falling:
        for other in indices[indptr[leaf] : indptr[leaf + 1]]:
            if densities[other] >= densities[leaf]:
                first, second = root_of(unset, np.uintp(leaf)), root_of(unset, np.uintp(other))
                while first != second:
                    low, first = min(first, second), max(first, second)
                    saddles[low], unset[low] = densities[leaf], parents[low]
                    second = root_of(unset, low)
