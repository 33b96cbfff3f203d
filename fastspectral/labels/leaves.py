"""The leaves of the cluster tree: many small groups of vertices, and the graph between them."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastspectral._arrays import take_rows
from fastspectral.eigen import Spectrum
from fastspectral.graph import Graph, Hierarchy, Merge
from fastspectral.labels.extent import EdgeSample
from fastspectral.labels.k_means import cluster_rows, unit_rows
from fastspectral.labels.modularity import louvain, renumbered
from fastspectral.neighbors import DEFAULT_NEIGHBORS

# Vertices of the level on which leaves are formed. More resolve smaller clusters, in more time.
_LEVEL_SIZE = 30_000
# The modularity resolution of the leaves. Higher makes them smaller, and their statistics noisier.
# It is lowered so that a leaf holds about one neighbourhood, at least.
_RESOLUTION = 48


class LeafGraph(NamedTuple):
    """For each leaf: its weight of edges, share of the data, count of vertices and log density.

    `links` are the graph's edges between leaves, and `far_links` those from coarser scales.
    `parts` has each leaf's component.
    Weights are in a `unit` that makes the volumes add up to one.
    """

    links: sp.csr_array
    far_links: sp.csr_array
    volumes: np.ndarray
    shares: np.ndarray
    counts: np.ndarray
    densities: np.ndarray
    tau: float
    edges: EdgeSample | None = None
    unit: float = 1.0
    parts: Any = None

    @classmethod
    def of(cls, graph: Graph, hierarchy: Hierarchy, depth: int, leaves: np.ndarray) -> "LeafGraph":
        """`leaves` are those of level `depth`."""
        merge = Merge.of(leaves, leaves.max() + 1)
        fine = hierarchy.levels[0]

        def summed(values: np.ndarray | None) -> np.ndarray:
            return merge.sum(hierarchy.summed(values, depth))

        counts, tau = summed(None), float(fine.leak[:1].sum())
        sizes = counts if graph.sizes is None else summed(graph.sizes)
        volumes = np.maximum(summed(fine.degrees) - tau * counts, 1e-300)
        links = merge.contract(hierarchy.levels[depth].W).to_scipy().astype(np.float64)
        parts = merge.pick(hierarchy.picked(graph.components.parts, depth))
        if graph.components.bridges is not None:  # any true edge counts for more
            links.data *= parts.repeat(np.diff(links.indptr)) == parts[links.indices]
        links.eliminate_zeros()
        densities = np.zeros(merge.size)
        if graph.densities is not None:
            densities = summed(graph.densities) / counts + np.log(sizes / counts)
        unit, edges = volumes.sum(), None
        if graph.search is not None and merge.size > 1:
            places = (np.arange(DEFAULT_NEIGHBORS) + 0.5) / DEFAULT_NEIGHBORS
            drawn = merge.members[
                merge.bounds[:-1, None] + np.outer(np.diff(merge.bounds), places).astype(np.intp)
            ]
            vertices = hierarchy.firsts(depth)[drawn]
            edges = EdgeSample.of(graph.search.points, graph.W, vertices)
        return cls(
            links / unit, sp.csr_array(links.shape), volumes / unit, sizes / sizes.sum(), counts,
            densities, tau / unit, edges, unit, parts,
        )  # fmt: skip

    def with_far_edges(self, far: Any, leaves: np.ndarray) -> "LeafGraph":
        """`far` holds (sources, targets, weights) or is None; `leaves` has each vertex's leaf."""
        if far is None:
            return self
        ends = leaves.take(far[0]), leaves.take(far[1])
        weights = far[2] * (ends[0] != ends[1]) / self.unit
        return self._replace(far_links=sp.csr_array((weights, ends), self.links.shape))


def leaf_depth(hierarchy: Hierarchy, k: int) -> int:
    """The level for k clusters. In a small world, merging neighbours would mix communities."""
    if np.isinf(hierarchy.traits.dimension):
        return 0
    return hierarchy.depth_for(_LEVEL_SIZE, fewest=DEFAULT_NEIGHBORS * k)


def spectral_cells(
    hierarchy: Hierarchy, depth: int, spectrum: Spectrum, rng: np.random.Generator
) -> np.ndarray:
    """Groups on level `depth`, by k-means on the unit rows of a coarser level's eigenvectors."""
    columns, masses = len(spectrum.values), hierarchy.levels[spectrum.depth].mass
    rows, count = unit_rows(spectrum.vectors, columns, np.float32), min(2 * columns, len(masses))
    cells = cluster_rows(rows, count, masses / masses.max(), 1, rng, tol=1e-2).labels
    for merge in reversed(hierarchy.merges[depth : spectrum.depth]):
        cells = take_rows(cells, merge.parents)
    return cells


def find_leaves(
    graph: Graph, hierarchy: Hierarchy, depth: int, cells: np.ndarray, k: int, rng: Any
) -> np.ndarray:
    """Polish the cells by local moves, and cut them into leaves: at least 2k, if there is room."""
    L, n = hierarchy.levels[depth], graph.W.n
    wanted, parts = min(2 * k, L.n), hierarchy.picked(graph.components.parts, depth)
    if graph.components.n > 1:
        cells = np.unique(cells * np.int64(n) + parts, return_inverse=True)[1].astype(np.int32)
    sizes = hierarchy.summed(graph.sizes, depth)
    masses = masses_of(hierarchy.summed(hierarchy.levels[0].degrees, depth), sizes)
    # In few dimensions most weight lies inside coarse vertices, and would multiply the leaves.
    weight = min(hierarchy.levels[0].degrees.sum(), 2 * L.degrees.sum()) - L.leak.sum()
    cells = louvain(L.W, masses, 2 * weight, parts, rng, cells)
    # A small world that is too large to coarsen would shatter into chance clumps, at great cost.
    resolution = max(min(_RESOLUTION * min(_LEVEL_SIZE / L.n, 1), n / DEFAULT_NEIGHBORS), 4)
    while (leaves := louvain(L.W, masses, resolution * weight, cells, rng)).max() + 1 < wanted:
        if resolution > n * n:  # what still holds together weighs next to nothing
            return _with_single_vertices(leaves, wanted)
        resolution *= 4
    return leaves


def masses_of(volumes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Shares for modularity. By volume alone, a leaf would span a whole valley between clusters."""
    masses = np.sqrt(volumes.clip(1e-300)) * np.sqrt(sizes)
    return masses / masses.sum()


def _with_single_vertices(leaves: np.ndarray, wanted: int) -> np.ndarray:
    """The leaves, less as many vertices, each a leaf of its own, as make up the number."""
    spare = np.delete(np.arange(len(leaves)), np.unique(leaves, return_index=True)[1])
    spare, leaves = spare[: wanted - leaves.max() - 1], leaves.copy()
    leaves[spare] = leaves.max() + 1 + np.arange(len(spare))
    return renumbered(leaves)
