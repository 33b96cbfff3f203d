"""Eigenpairs of a coarse graph, which cost little and are all that the default labels need."""

import numpy as np

from fastspectral.eigen.choice import Spectrum, solve
from fastspectral.eigen.filtered import filtered_vectors
from fastspectral.graph import Hierarchy

# The coarse graph's most vertices, and its vectors. More of either gave no better clusters.
_SIZE, _VECTORS = 5000, 16
# Under this dimension the vectors are smoother, and fewer vertices resolve them.
_FULL_DIMENSION = 6
# The vectors are only clustered, which needs little accuracy.
_TOLERANCE = 0.02


def coarse_spectrum(hierarchy: Hierarchy, depth: int, k: int, rng: np.random.Generator) -> Spectrum:
    """The smallest pairs of level `depth` or of a coarser one, for about k clusters.

    A large small world gets mixtures of its lowest vectors, with NaN for their values. Merging its
    neighbours would mix its communities until no eigenvector showed them.
    """
    traits, count = hierarchy.traits, _VECTORS
    if traits.dense:  # the vectors alone must tell the clusters apart
        count = max(count, k + 1)
    elif np.isinf(traits.dimension) and hierarchy.levels[0].n > _SIZE:
        vectors = filtered_vectors(hierarchy, rng)
        return Spectrum(np.full(vectors.shape[1], np.nan), vectors, 0, "filtered", True)
    else:
        size = int(_SIZE * min(traits.dimension / _FULL_DIMENSION, 1) ** 2)
        depth = max(depth, hierarchy.depth_for(size, fewest=_VECTORS**2))
    n = hierarchy.levels[depth].n
    count = min(count, n // 6 + 2, n)
    # A network's vectors take many steps to find their places.
    rough = not (traits.network or traits.dense)
    tolerance = _TOLERANCE * traits.contrast
    return solve(hierarchy, depth, count, "auto", tolerance, rng, thorough=False, rough=rough)
