"""Eigenvectors in, clusters out."""

from fastspectral.labels.count import Counts, rank_counts
from fastspectral.labels.cut import normalized_cut
from fastspectral.labels.diffusion import confidence_in
from fastspectral.labels.evident import evident_labels
from fastspectral.labels.guided import Judge, guided_labels, vectors_wanted
from fastspectral.labels.islands import Islands
from fastspectral.labels.k_means import (
    KMeansResult,
    cluster_rows,
    fill_empty,
    kmeans,
    normalize_rows,
    unit_rows,
)
from fastspectral.labels.lifting import diffused, lift
from fastspectral.labels.rotations import cluster_qr, discretize

__all__ = [
    "Counts",
    "Islands",
    "Judge",
    "KMeansResult",
    "cluster_qr",
    "cluster_rows",
    "confidence_in",
    "diffused",
    "discretize",
    "evident_labels",
    "fill_empty",
    "guided_labels",
    "kmeans",
    "lift",
    "normalize_rows",
    "normalized_cut",
    "rank_counts",
    "unit_rows",
    "vectors_wanted",
]
