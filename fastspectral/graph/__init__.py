"""Neighbours in; an affinity graph, its Laplacian and their coarser versions out."""

from fastspectral.graph.adjacency import NOT_ZERO, ROWS_AHEAD, Adjacency, fetch_row
from fastspectral.graph.build import (
    NEIGHBOR_GRAPHS,
    PRECOMPUTED,
    Graph,
    Recipe,
    from_kernel,
    from_matrix,
    from_neighborhoods,
)
from fastspectral.graph.extension import (
    Extension,
    edges_in_batches,
    interpolate,
    led_by,
    memberships,
    vote,
)
from fastspectral.graph.hierarchy import Hierarchy, Merge, contract_rows
from fastspectral.graph.laplacian import LAPLACIANS, Laplacian
from fastspectral.graph.layout import neighbor_layout
from fastspectral.graph.novelty import Novelty, isolation_of
from fastspectral.graph.operators import BlockedKernel, KernelOperator, LowRankKernel
from fastspectral.graph.precomputed import checked_affinity
from fastspectral.graph.public import degrees, graph_laplacian, knn_graph, rbf_graph
from fastspectral.graph.scales import far_edges, may_hide_gaps
from fastspectral.graph.spectral_neighbors import spectral_neighbor_graph
from fastspectral.graph.stencil import Stencil, block_width, lanes_of
from fastspectral.graph.traits import Traits, frontier_sizes, regularization

__all__ = [
    "LAPLACIANS",
    "NEIGHBOR_GRAPHS",
    "PRECOMPUTED",
    "NOT_ZERO",
    "ROWS_AHEAD",
    "Adjacency",
    "BlockedKernel",
    "Extension",
    "Graph",
    "Hierarchy",
    "KernelOperator",
    "Laplacian",
    "LowRankKernel",
    "Merge",
    "Novelty",
    "Recipe",
    "Stencil",
    "Traits",
    "block_width",
    "checked_affinity",
    "degrees",
    "contract_rows",
    "edges_in_batches",
    "frontier_sizes",
    "far_edges",
    "fetch_row",
    "from_kernel",
    "from_matrix",
    "from_neighborhoods",
    "graph_laplacian",
    "interpolate",
    "isolation_of",
    "knn_graph",
    "lanes_of",
    "led_by",
    "may_hide_gaps",
    "memberships",
    "neighbor_layout",
    "rbf_graph",
    "regularization",
    "spectral_neighbor_graph",
    "vote",
]
