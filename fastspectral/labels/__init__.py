"""Eigenvectors in, clusters out."""

from fastspectral.labels.cut import cut_of, normalized_cut
from fastspectral.labels.diffusion import confidence_in, settled_borders
from fastspectral.labels.gaps import clearer_tree
from fastspectral.labels.guided import Known, count_with_unknown, guided_labels
from fastspectral.labels.k_means import KMeansResult, kmeans, normalize_rows, unit_rows
from fastspectral.labels.leaves import LeafGraph, find_leaves, leaf_depth, spectral_cells
from fastspectral.labels.separation import separation_of_groups
from fastspectral.labels.textbook import assign, cluster_qr, discretize
from fastspectral.labels.tree import ClusterTree, cluster_tree, fewest_vertices, ranked_counts

__all__ = [
    "ClusterTree",
    "KMeansResult",
    "Known",
    "LeafGraph",
    "assign",
    "clearer_tree",
    "cluster_qr",
    "cluster_tree",
    "confidence_in",
    "count_with_unknown",
    "cut_of",
    "discretize",
    "fewest_vertices",
    "find_leaves",
    "guided_labels",
    "kmeans",
    "leaf_depth",
    "normalize_rows",
    "normalized_cut",
    "ranked_counts",
    "separation_of_groups",
    "settled_borders",
    "spectral_cells",
    "unit_rows",
]
