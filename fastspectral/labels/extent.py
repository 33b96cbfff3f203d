"""How many edges across each node of a tree is.

A cut across a long cloud is cheap though it parts nothing. The extent says how cheap, whatever the
cloud's shape or dimension, and however they change from place to place.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastspectral._arrays import take_rows
from fastspectral._jit import inline, kernel
from fastspectral._threads import over_rows
from fastspectral.graph import ROWS_AHEAD, Adjacency, fetch_row
from fastspectral.labels.nodes import spans_of


class EdgeSample(NamedTuple):
    """Each leaf's edges, by where they start and the step that they take: (leaves, edges, axes)."""

    starts: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, points: Any, W: Adjacency, vertices: np.ndarray) -> "EdgeSample | None":
        """An edge from each of the `vertices`; None if the rows are too long to copy."""
        if vertices.size * points.shape[1] > 2**25:
            return None
        # The heaviest of a few is no padding, and no bridge.
        draws = np.random.default_rng(0).random((4, vertices.size))
        ends = np.empty(vertices.size, np.int32)
        _draw_edges(vertices.ravel(), draws, *W, ends)
        starts, steps = (
            points[rows].toarray() if sp.issparse(points) else take_rows(points, rows)
            for rows in (vertices.ravel(), ends)
        )
        steps -= starts
        starts -= starts[0].copy()
        return cls(starts.reshape(*vertices.shape, -1), steps.reshape(*vertices.shape, -1))


def extents(sample: EdgeSample, volumes: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """√(1/2 + r²), and at least 1, for r the mean distance from the centre over the mean step.

    r is measured in space and along the line from the parent's centre, and the larger counts. The
    line sees through noise in many other directions, but misses a strand that curls.
    """
    (leaves, edges, axes), n = sample.starts.shape, len(parents)
    centres, found = np.zeros((n, axes), sample.starts.dtype), np.empty(n)
    spans, order = spans_of(parents, leaves)
    centres[:leaves] = np.einsum("ijk->ik", sample.starts) / edges
    _find_centres(parents, volumes, centres)

    def measure(start: int, stop: int) -> None:
        scratch = np.empty(axes, centres.dtype), np.empty((leaves * edges, 2))
        _measure(start, stop, *sample, volumes, parents, centres, spans, order, *scratch, found)

    over_rows(measure, n, 5 * edges * (4 + axes / 4))
    return found


@kernel
def _draw_edges(
    vertices: np.ndarray,
    draws: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
) -> None:
    """For each vertex, the other end of its heaviest drawn edge."""
    for place, vertex in enumerate(vertices):
        fetch_row(indptr, indices, weights, vertices[min(place + ROWS_AHEAD, len(ends) - 1)])
        first, heaviest, chosen = indptr[vertex], -1.0, 0
        for draw in range(len(draws)):
            entry = first + int(draws[draw, place] * (indptr[vertex + 1] - first))
            chosen = entry if weights[entry] > heaviest else chosen
            heaviest = max(heaviest, weights[entry])
        ends[place] = indices[chosen]


@kernel
def _find_centres(parents: np.ndarray, volumes: np.ndarray, centres: np.ndarray) -> None:
    for node, parent in enumerate(parents[:-1]):
        for axis in range(centres.shape[1]):
            centres[parent, axis] += volumes[node] / volumes[parent] * centres[node, axis]


@kernel
def _measure(
    start: int,
    stop: int,
    starts: np.ndarray,
    steps: np.ndarray,
    volumes: np.ndarray,
    parents: np.ndarray,
    centres: np.ndarray,
    spans: np.ndarray,
    order: np.ndarray,
    line: np.ndarray,
    moves: np.ndarray,
    found: np.ndarray,
) -> None:
    each = starts.shape[1]
    for node in range(start, stop):
        for axis in range(len(line)):
            line[axis] = centres[node, axis] - centres[parents[node], axis]
        leaves = spans[node, 1] - spans[node, 0]
        # A large node looks at a share of its edges, so that a deep tree costs little.
        positions = range(0, leaves * each, int(np.sqrt(leaves / each)) | 1)
        total = drift = width = length = radius = stride = 0.0
        for drawn, position in enumerate(positions):
            leaf = order[spans[node, 0] + position // each]
            edge, weight = position % each, volumes[leaf]
            place = move = distance = step = line.dtype.type(0)
            for axis in range(len(line)):
                offset = starts[leaf, edge, axis] - centres[node, axis]
                place, distance = place + offset * line[axis], distance + offset * offset
                move += steps[leaf, edge, axis] * line[axis]
                step += steps[leaf, edge, axis] * steps[leaf, edge, axis]
            moves[drawn, 0], moves[drawn, 1] = move, weight
            total, drift, width = total + weight, drift + weight * move, width + weight * abs(place)
            radius, stride = radius + weight * np.sqrt(distance), stride + weight * np.sqrt(step)
        # Less the mean step: in many dimensions, a point pulls the line towards itself.
        for drawn in range(len(positions)):
            length += moves[drawn, 1] * abs(moves[drawn, 0] - drift / total)
        ratio = max(_ratio(width, length), _ratio(radius, stride))
        found[node] = np.sqrt(max(0.5 + ratio * ratio, 1.0))


@inline
def _ratio(distance: float, step: float) -> float:
    """Finite even where every step is square to the line, as between the rows of a lattice."""
    return distance / (step + 1e-4 * distance + 1e-300)
