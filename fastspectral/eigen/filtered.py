"""Random mixtures of a graph's lowest eigenvectors, whose rows cluster as the eigenvectors' do.

This is compressive spectral clustering (Tremblay and others, 2016). It needs no coarser graph.
"""

import numpy as np

from fastspectral._arrays import aligned, aligned_like
from fastspectral.graph import Hierarchy, Merge

# Each step about doubles a faint community's vector beside the noise, and costs a pass over the
# edges. Many more would leave only the lowest vector.
_STEPS = 12
_COLUMNS = 8


def filtered_vectors(hierarchy: Hierarchy, rng: np.random.Generator) -> np.ndarray:
    """Noise times the Chebyshev polynomial that is smallest on a random graph's eigenvalues."""
    L, dtype = hierarchy.levels[0], hierarchy.precision()
    degree = len(L.W.indices) / L.n
    radius = 2 * degree**0.5 / (degree + 1) * float(1 - L.leak.sum() / L.degrees.sum())
    middle, half_width = (3 - radius) / 2, (1 + radius) / 2  # of 1 - radius to 2
    parts, degrees = Merge.of(*hierarchy.components(0)), (L.degrees / L.degrees.max()).astype(dtype)
    volumes = parts.sum(degrees)[:, None]

    def centre(X: np.ndarray) -> None:
        """Each component's constant vector grows fastest, and says nothing."""
        parts.add_to(X, (parts.sum(X * degrees[:, None]) / volumes).astype(dtype), -1.0)

    X, stencil = aligned((L.n, _COLUMNS), dtype), hierarchy.stencil(0, dtype)
    centre(rng.random(dtype=dtype, out=X))
    before = aligned_like(X)
    for step in range(_STEPS):
        factor = (2 if step else 1) / half_width
        stencil.step(X, before, keep=factor * middle, stride=factor, carry=-1.0 if step else 0.0)
        X, before = before, X
    centre(X)
    return X
