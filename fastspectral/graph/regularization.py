"""Whether a graph needs D + τI.

In a network, a tree that dangles from the core is cheap to cut off, and such trees take the lowest
eigenvectors. τ charges each vertex a little, which they can least afford. In a mesh, an image or a
neighbour graph there are no such trees, and τ would swamp the tiny eigenvalues that matter.
"""

import numpy as np

from fastspectral.graph.adjacency import Adjacency
from fastspectral.graph.components import frontier_sizes

# τ as a share of the mean degree.
_STRENGTH = 0.5


def automatic_regularization(W: Adjacency) -> float:
    """τ for a small world with hubs and poorly connected vertices, and 0 for any other graph."""
    edges = np.diff(W.indptr)
    has_hubs = edges.max() >= 2.2 * edges.mean()
    has_fringe = np.mean(edges <= max(2, edges.mean() / 4)) >= 0.01
    if not (has_hubs and has_fringe):
        return 0.0
    # Neighbourhoods grow exponentially in a network, but only polynomially in a space.
    reached = np.cumsum(frontier_sizes(W, int(edges.argmax())))
    if reached.searchsorted(reached[-1] / 2) > 1.2 * np.log2(reached[-1]):
        return 0.0
    return _STRENGTH * float(W.weights.sum(dtype=np.float64)) / W.n
