"""Whether the density has two peaks. Overlapping clusters can, though the spectrum shows no gap."""

import numpy as np

from fastspectral._jit import inline, kernel
from fastspectral.graph import Laplacian


def deepest_valley(
    L: Laplacian, volumes: np.ndarray, sizes: np.ndarray, values: np.ndarray, vectors: np.ndarray
) -> float:
    """The largest drop from a peak to the pass that leads to a higher one, in standard errors.

    The mean degree stands for the density. Its logarithm is smoothed by the heat kernel that the
    given eigenpairs span, at two widths.
    """
    logs, deepest = np.log(volumes / sizes), 0.0
    for count in {len(values), 2 * len(values) // 5 + 1}:
        fading = np.exp(-2 * values[:count] / max(values[count - 1], 1e-300))
        basis = vectors[:, :count].astype(np.float64)
        heights = basis @ (fading * ((L.mass * logs) @ basis))
        variances = basis**2 @ fading**2 * L.mass / sizes + 1e-300
        peaks = np.full(L.n, -1)
        deepest = max(deepest, _flood(*L.W[:2], heights, variances, np.argsort(-heights), peaks))
    return deepest


@inline
def _peak(peaks: np.ndarray, vertex: int) -> int:
    while peaks[vertex] != vertex:
        peaks[vertex] = vertex = peaks[peaks[vertex]]
    return vertex


@kernel
def _flood(
    indptr: np.ndarray,
    indices: np.ndarray,
    heights: np.ndarray,
    variances: np.ndarray,
    falling: np.ndarray,
    peaks: np.ndarray,
) -> float:
    """Lower the water level; where two islands meet, the lower peak's drop is known."""
    deepest = 0.0
    for vertex in falling:
        peaks[vertex] = vertex
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            if peaks[indices[entry]] >= 0:
                high, low = _peak(peaks, np.intp(indices[entry])), _peak(peaks, vertex)
                if heights[high] < heights[low]:
                    high, low = low, high
                if high != low:
                    noise = np.sqrt(variances[low] + variances[vertex])
                    deepest, peaks[low] = (
                        max(deepest, (heights[low] - heights[vertex]) / noise),
                        high,
                    )
    return deepest
