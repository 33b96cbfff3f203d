"""Neighbours in; an affinity graph, its Laplacian and their coarser versions out."""

from fastspectral.graph.adjacency import Adjacency
from fastspectral.graph.components import connected_components, frontier_sizes
from fastspectral.graph.gaussian import (
    automatic_gamma,
    gaussian_kernel,
    nearest_gaps,
    refuse_underflow,
)
from fastspectral.graph.hierarchy import Hierarchy
from fastspectral.graph.laplacian import LAPLACIANS, Laplacian
from fastspectral.graph.local_scaling import local_scaling_graph
from fastspectral.graph.operators import BlockedKernel, KernelOperator, LowRankKernel
from fastspectral.graph.precomputed import as_adjacency, checked_affinity, warn_if_distances
from fastspectral.graph.public import degrees, graph_laplacian, in_row_order, knn_graph, rbf_graph
from fastspectral.graph.regularization import automatic_regularization
from fastspectral.graph.stencil import Stencil, block_width, lanes_of
from fastspectral.graph.union import connectivity_graph

__all__ = [
    "LAPLACIANS",
    "Adjacency",
    "BlockedKernel",
    "Hierarchy",
    "KernelOperator",
    "Laplacian",
    "LowRankKernel",
    "Stencil",
    "as_adjacency",
    "automatic_gamma",
    "automatic_regularization",
    "block_width",
    "checked_affinity",
    "connected_components",
    "connectivity_graph",
    "degrees",
    "frontier_sizes",
    "gaussian_kernel",
    "graph_laplacian",
    "in_row_order",
    "knn_graph",
    "lanes_of",
    "local_scaling_graph",
    "nearest_gaps",
    "rbf_graph",
    "refuse_underflow",
    "warn_if_distances",
]
