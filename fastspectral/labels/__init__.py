"""Eigenvectors in, clusters out."""

from fastspectral.labels.count import rank_counts
from fastspectral.labels.cut import normalized_cut
from fastspectral.labels.diffusion import diffuse, read_shares
from fastspectral.labels.guided import guided_labels, vectors_wanted
from fastspectral.labels.islands import Islands
from fastspectral.labels.kmeans import (
    KMeansResult,
    cluster_rows,
    fill_empty,
    kmeans,
    normalize_rows,
    unit_rows,
)
from fastspectral.labels.rotations import cluster_qr, discretize

__all__ = [
    "Islands",
    "KMeansResult",
    "cluster_qr",
    "cluster_rows",
    "diffuse",
    "discretize",
    "fill_empty",
    "guided_labels",
    "kmeans",
    "normalize_rows",
    "normalized_cut",
    "rank_counts",
    "read_shares",
    "unit_rows",
    "vectors_wanted",
]
