"""Labels guided by the normalised cut."""

import numpy as np

from fastspectral.graph import Laplacian
from fastspectral.labels.cut import Objective
from fastspectral.labels.kmeans import cluster_rows, unit_rows

_SMALL = 0.15
_MARGIN = 0.7


def vectors_wanted(k: int) -> int:
    return k + min(2 * k + 3, 20 + k // 5)


def guided_labels(
    L: Laplacian,
    sizes: np.ndarray,
    vectors: np.ndarray,
    k: int,
    n_init: int,
    rng: np.random.Generator,
) -> np.ndarray:
    floor = 0.01 * float(L.W.weights.mean()) if len(L.W.weights) else 0.0
    objective = Objective(L.W, L.mass, sizes, _SMALL * sizes.sum() / k, floor)
    plain = cluster_rows(unit_rows(vectors, k, np.float32), k, sizes, n_init, rng).labels
    best, lowest = plain, _MARGIN * objective.polish(plain.copy(), k)
    most = min(vectors.shape[1], vectors_wanted(k))
    for count in np.unique(np.linspace(k, most, 5).round().astype(int))[1:].tolist():
        groups = cluster_rows(unit_rows(vectors, count, np.float32), count, sizes, 1, rng).labels
        objective.polish(groups, count)
        labels = objective.merged(groups, count, k)
        if (cost := objective.polish(labels, k)) < lowest:
            best, lowest = labels, cost
    return best
