"""Edges from coarser scales, which tell a chance gap from a wide one.

Ten neighbours break a line, a coastline or a column of whole numbers into pieces that are as
separate as any clusters. Among a sample of the points, the same ten reach across.
"""

from typing import Any

import numpy as np

from fastspectral import neighbors
from fastspectral.graph.build import Graph
from fastspectral.graph.local_scaling import local_scaling_graph
from fastspectral.graph.union import Edges

# The two largest of these are drawn that hold at most half of the vertices.
_SAMPLES = (1000, 250, 100)
# What a sample adds to a cut through a line, beside the graph itself. It falls with the dimension,
# as chance gaps do. More would blur narrow gaps that are real.
_STRENGTH, _FALL = 0.14, 2.4
# From here on, a sample would add next to nothing.
_MOST_DIMENSIONS = 8
# Up to this coarse dimension the data is one strand, and from twice this the samples are too weak.
_LINE = 1.3
# The shortest bridge, beside a vertex's degree. It only says which components are near each other.
_BRIDGE = 1e-10


def far_edges(graph: Graph, rng: np.random.Generator | None) -> Edges | None:
    """The bridges between components and, given `rng`, the edges within samples."""
    n, parts = graph.W.n, []
    if (bridges := graph.components.bridges) is not None:
        nearness = np.maximum(bridges.rdists[0], 1e-30) / bridges.rdists.astype(float).clip(1e-30)
        weights = _BRIDGE * graph.W.degrees().mean() * nearness.clip(1e-20) ** 2
        parts += [(weights, *bridges[:2]), (weights, *bridges[1::-1])]
    if rng and _is_sampled(graph):
        sizes = [size for size in _SAMPLES if graph.n_neighbors < size <= n / 2][:2]
        parts += [_within(np.sort(rng.choice(n, size, replace=False)), graph) for size in sizes]
    if not parts:
        return None
    weights, sources, targets = map(np.concatenate, zip(*parts, strict=True))
    return sources, targets, weights


def may_hide_gaps(graph: Graph) -> bool:
    """Whether the samples' edges can cross between strands that run side by side."""
    return _is_sampled(graph) and _LINE < graph.traits.coarse_dimension < 2 * _LINE


def _is_sampled(graph: Graph) -> bool:
    return graph.affinity == "local_scaling" and graph.traits.coarse_dimension < _MOST_DIMENSIONS


def _within(drawn: np.ndarray, graph: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    space, dimension = graph.space, graph.traits.coarse_dimension
    index = neighbors.plain_index(graph.search.points[drawn], space)
    lists = neighbors.own_neighbors(index, graph.n_neighbors, space)
    copies = None if graph.sizes is None else graph.sizes[drawn]
    W = local_scaling_graph(lists, not space.manhattan, dimension, copies, None)
    # A cut through n points crosses about n^(1 - 1/d) of their edges.
    factor = _STRENGTH / dimension**_FALL * (graph.W.n / len(drawn)) ** (1 - 1 / dimension)
    return W.weights * np.float64(factor), drawn.repeat(np.diff(W.indptr)), drawn[W.indices]
