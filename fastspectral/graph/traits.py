"""What is known about a graph. It is found once, and travels with the graph."""

from typing import Any, NamedTuple

import numpy as np

from fastspectral._jit import kernel
from fastspectral._simd import prefetch
from fastspectral.graph.adjacency import ROWS_AHEAD, Adjacency, fetch_row

# τ as a share of the mean degree.
_REGULARIZATION = 0.5
_SAMPLED_ROWS = 500
# A full matrix whose rows are worth no more edges than this is a neighbour graph in all but form.
_MOST_NEIGHBORS = 45


class Traits(NamedTuple):
    """
    Attributes
    ----------
    dense : a vertex sees so much of the graph that one step averages widely
    network : a small world with hubs and a poorly connected fringe
    connected : known to be in one piece, be it by bridges
    dimension : the intrinsic dimension, from the neighbours' distances or else from the edges;
        infinite if neighbourhoods grow about as fast as in a random graph
    coarse_dimension : the same among a few of the points, if there are enough to tell
    neighbors : how many edges of equal weight an ordinary vertex's edges are worth
    contrast : a kernel far wider than the data squeezes the spectrum into this share of its size
    """

    dense: bool
    network: bool
    connected: bool
    dimension: float
    coarse_dimension: float
    neighbors: float
    contrast: float

    @classmethod
    def of(
        cls, W: Any, connected: bool = False, dimensions: Any = None, contrast: float = 1.0
    ) -> "Traits":
        """`dimensions` are the fine and the coarse one, if the vertices are points."""
        stored = isinstance(W, Adjacency)
        worth = _worth(W) if stored else W.n
        if not stored or (_is_full(W) and worth > min(_MOST_NEIGHBORS, W.n / 3)):
            return cls(True, False, connected, np.inf, np.inf, worth, contrast)
        if dimensions:
            network, fine = False, dimensions[0]
        else:
            network, fine = _shape_of(_strong_edges(W, worth) if W.is_dense else W)
        coarse = dimensions[1] if dimensions and np.isfinite(dimensions[1]) else fine
        # On a lattice, tied distances would pass for any number of dimensions.
        fine = min(fine, 2 * coarse)
        return cls(False, network and not W.is_dense, connected, fine, coarse, worth, contrast)


def _is_full(W: Adjacency) -> bool:
    """Dense, or small and complete. Under 12 points, even ten neighbours are all the others."""
    return W.is_dense or (W.n >= 12 and np.count_nonzero(W.weights[:1000]) == W.n * (W.n - 1))


def _worth(W: Adjacency) -> float:
    """The median of (Σw)² / Σw² over a sample of the rows.

    SciPy does not draw the sample, as past 2³¹ entries it would first copy every index.
    """
    rows = np.arange(0, W.n, W.n // _SAMPLED_ROWS + 1 if W.n > _SAMPLED_ROWS else 1)
    counts = W.indptr[rows + 1] - W.indptr[rows]
    owners = np.repeat(np.arange(len(rows)), counts)
    weights = W.weights[np.arange(len(owners)) + (W.indptr[rows + 1] - counts.cumsum())[owners]]
    sums = np.bincount(owners, weights).clip(1e-300)
    squares = np.bincount(owners, (weights / sums[owners]) ** 2)
    return 1 / float(np.median(squares[squares > 0])) if squares.any() else 1.0


def _strong_edges(W: Adjacency, neighbors: float) -> Adjacency:
    """Each row's edges from a third of an ordinary weight, which show a full matrix's shape."""
    kept = W.weights >= np.repeat(W.degrees() / (3 * neighbors), np.diff(W.indptr))
    bounds = np.flatnonzero(kept).searchsorted(W.indptr)
    return Adjacency(bounds, W.indices[kept], W.weights[kept])


def _shape_of(W: Adjacency) -> tuple[bool, float]:
    """Whether W is a network, and its dimension, by a search from its largest hub.

    Neighbourhoods grow exponentially in a network, but only polynomially in a space.
    """
    edges = np.diff(W.indptr)
    reached = np.cumsum(frontier_sizes(W, int(edges.argmax())))
    radius = np.interp(np.log(reached[-1] / 2), np.log(reached), np.arange(len(reached)))
    has_fringe = np.mean(edges <= max(2, edges.mean() / 4)) >= 0.01
    has_hubs = edges.max() >= 2.2 * edges.mean() > 0
    if has_hubs and has_fringe and np.ceil(radius) <= 1.2 * np.log2(reached[-1]):
        return True, np.inf
    # Beside a random graph's, the radius grows as about half^(0.7 / d).
    degree = max(edges.mean(), 2.5)
    half = max(reached[-1] / 2, 2 * degree)
    stretch = np.log(max(radius, 1) * np.log(degree) / np.log(half)) / np.log(half / degree)
    return False, max(0.7 / float(stretch), 1.0) if stretch > 0.035 else np.inf


def regularization(W: Adjacency) -> float:
    """τ for D + τI, as in regularised spectral clustering (Qin and Rohe, 2013).

    In a network, a tree that dangles from the core is cheap to cut off, and such trees take the
    lowest eigenvectors. τ charges each vertex a little, which they can least afford. Other graphs
    have no such trees, and τ would swamp the tiny eigenvalues that matter.
    """
    return _REGULARIZATION * float(W.weights.sum(dtype=np.float64)) / W.n


def frontier_sizes(W: Adjacency, source: int) -> np.ndarray:
    """How many vertices lie 0, 1, 2, ... edges away from `source`."""
    queue, sizes = np.empty(W.n + 1, np.int32), np.zeros(W.n, np.int64)
    return sizes[: _spread(W.indptr, W.indices, source, np.zeros(W.n, bool), queue, sizes)]


@kernel
def _spread(
    indptr: np.ndarray,
    indices: np.ndarray,
    source: int,
    seen: np.ndarray,
    queue: np.ndarray,
    sizes: np.ndarray,
) -> int:
    queue[0], seen[source] = source, True
    head, tail, depth = 0, 1, 0
    while head < tail:
        sizes[depth], end = tail - head, tail
        for position in range(head, end):
            prefetch(indptr, queue[min(position + 2 * ROWS_AHEAD, tail - 1)], None)
            fetch_row(indptr, indices, indices, queue[min(position + ROWS_AHEAD, tail - 1)])
            row = queue[position]
            for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
                queue[np.uintp(tail)] = other = np.uintp(indices[entry])
                tail, seen[other] = tail + (not seen[other]), True
        head, depth = end, depth + 1
    return depth
