"""A binary tree over the leaves, in which closely linked groups meet early.

Nodes are numbered as SciPy does: the leaves first, and row i of `children` makes the next.
"""

import heapq
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastspectral._components import root_of
from fastspectral._jit import inline, kernel
from fastspectral.graph import NOT_ZERO, Adjacency
from fastspectral.labels.leaves import LeafGraph, masses_of
from fastspectral.labels.modularity import louvain

# Nested partitions undo the early mistakes that greedy merging keeps. Each has this many times the
# modularity resolution of the last; a smaller step commits to more of their borders.
_STEP = 3
# The power of a valley's depth that weakens the links across it. Higher parts touching clusters
# more cleanly, and chance dips in density too.
_SHARPENING = 2.0
# The power of its conductance in a leaf's mass. At 0 tight leaves repel each other, and a topic of
# many small stories falls apart; at 1 tight leaves join whatever they touch.
_OPENNESS = 0.75


def agglomerate(leaf_graph: LeafGraph, dimension: float, rng: np.random.Generator) -> np.ndarray:
    """Paris (Bonald and others, 2018), held inside nested partitions of high modularity."""
    W = _sharpened(leaf_graph.links + leaf_graph.far_links, leaf_graph.densities, dimension)
    masses, n = _masses(leaf_graph), W.n
    # Under the mean weight of a leaf's links, no cut through connected data pays.
    coarsest = np.clip(W.weights.sum() / n, 1 / n**2, 1 / _STEP**2)
    partitions = [np.zeros(n, np.int32)]
    single = W.astype(np.float32)  # as most graphs are, so the same kernels serve
    for power in range(-int(-np.log(coarsest) / np.log(_STEP) + 1e-9), 3):
        partitions.append(louvain(single, masses, float(_STEP) ** power, partitions[-1], rng))
    children, nodes = np.empty((n - 1, 2), np.int32), np.arange(n, dtype=np.int32)
    owners, following, last, chain, touched = (np.arange(n + 1, dtype=np.int32) for _ in range(5))
    made = _paris(
        W.indptr, W.indptr[1:].copy(), W.indices.copy(), W.weights, np.array(partitions[::-1]),
        masses, children, nodes, owners, following, last, chain, touched, np.full(n, -1, np.int32),
        np.zeros(n),
    )  # fmt: skip
    # Unlinked pieces meet lightest first, which keeps the tree shallow.
    roots = np.flatnonzero(owners[:n] == np.arange(n))
    heap = sorted(zip(masses[roots].tolist(), nodes[roots].tolist(), strict=True))
    for row in range(made, n - 1):
        weights, children[row] = zip(heapq.heappop(heap), heapq.heappop(heap), strict=True)
        heapq.heappush(heap, (sum(weights), n + row))
    return children


def flatness(dimension: float) -> float:
    """1 up to two dimensions, where a few edges decide a cut, and 0 from four."""
    return float(np.clip(2 - dimension / 2, 0, 1))


def _masses(leaf_graph: LeafGraph) -> np.ndarray:
    """Each leaf's share of the links that chance would make."""
    cuts = leaf_graph.links.sum(axis=1) + leaf_graph.far_links.sum(axis=1)
    # An island counts as a quarter of the mean, or it would be buried deep inside the tree.
    conductances = np.maximum(cuts / leaf_graph.volumes, cuts.sum() / 4 + 1e-9)
    masses = masses_of(leaf_graph.volumes, leaf_graph.shares) * conductances**_OPENNESS
    return masses / masses.sum()


def _sharpened(links: sp.csr_array, densities: np.ndarray, dimension: float) -> Adjacency:
    """Weaken each link by how far it lies under the density two steps uphill of its ends.

    In few dimensions a chance gap can beat a shallow valley. Density averages over far more.
    """
    rows, columns = np.repeat(np.arange(len(densities)), np.diff(links.indptr)), links.indices
    peaks = densities.copy()
    for _ in range(2):
        np.maximum.at(peaks, rows, peaks[columns])
    depths = np.minimum(peaks[rows], peaks[columns]) - (densities[rows] + densities[columns]) / 2
    factors = np.exp(-_SHARPENING * flatness(dimension) * depths).clip(0.01, 1)
    return Adjacency.viewing(links)._replace(weights=links.data * factors)


@inline
def _gather_links(group: int, rows: tuple, owners: np.ndarray, touched: Any, links: Any) -> int:
    """Add up a group's `links` to each other group, and count those, which `touched` lists.

    The sums replace the group's rows, so that the next visit has less to read.
    """
    (indptr, ends, indices, weights, following, last), count, leaf = rows, 0, -1
    links[group] = 1  # not zero, so the group never lists itself
    while leaf != last[group]:
        leaf = group if leaf < 0 else following[leaf]
        for entry in range(np.uintp(indptr[leaf]), np.uintp(ends[leaf])):
            touched[np.uintp(count)] = other = root_of(owners, np.uintp(indices[entry]))
            count += links[other] == 0
            links[other] += weights[entry] + NOT_ZERO  # so listed only once
    links[group], leaf, entry = 0, group, indptr[group]
    for other in touched[:count]:
        while entry == indptr[leaf + 1]:
            ends[leaf], leaf = entry, following[leaf]
            entry = indptr[leaf]
        indices[entry], weights[entry], entry = other, links[other], entry + 1
    ends[leaf], last[group] = entry, leaf
    return count


@kernel
def _paris(
    indptr: np.ndarray,
    ends: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    partitions: np.ndarray,
    masses: np.ndarray,
    children: np.ndarray,
    nodes: np.ndarray,
    owners: np.ndarray,
    following: np.ndarray,
    last: np.ndarray,
    chain: np.ndarray,
    touched: np.ndarray,
    places: np.ndarray,
    links: np.ndarray,
) -> int:
    """Merge the pair with the largest link / (mass · mass), by a chain of nearest neighbours.

    A group goes by its first leaf, from whose row `following` leads on to its `last`. The rows are
    overwritten. Return the number of merges, which stop where no link is left.
    """
    n, made, rows = len(masses), 0, (indptr, ends, indices, weights, following, last)
    for within in partitions:
        for first in range(n):
            chain[0], length = first, int(owners[first] == first)
            while length:
                group = chain[length - 1]
                places[group] = length - 1
                count = _gather_links(group, rows, owners, touched, links)
                previous = nearest = chain[length - 2] if length > 1 else -1
                best = links[previous] / masses[previous] if length > 1 else 0.0
                for other in touched[:count]:
                    # Rounding could otherwise lead the chain in a circle.
                    chained = 0 <= places[other] < length and chain[places[other]] == other
                    allowed = within[other] == within[group] and not chained
                    if allowed and links[other] / masses[other] > best:
                        best, nearest = links[other] / masses[other], other
                    links[other] = 0
                if nearest < 0:
                    break
                if nearest != previous:
                    chain[length], length = nearest, length + 1
                    continue
                children[made, 0], children[made, 1] = nodes[previous], nodes[group]
                following[last[previous]], last[previous] = group, last[group]
                owners[group], nodes[previous] = previous, n + made
                masses[previous] += masses[group]
                made, length = made + 1, max(length - 2, 1)
    return made
