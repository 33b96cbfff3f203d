"""Whether the density has two peaks. Overlapping clusters can, though the spectrum shows no gap."""

import numpy as np

from fastspectral._jit import inline, kernel
from fastspectral.graph import Laplacian

# Standard errors of a drop that shapeless data does not reach.
_CLEAR_DROP = 3.2


def count_peaks(
    L: Laplacian, volumes: np.ndarray, sizes: np.ndarray, values: np.ndarray, vectors: np.ndarray
) -> int:
    """The peaks that rise clearly above the pass that leads to a higher one.

    The mean degree stands for the density. Its logarithm is smoothed by the heat kernel that the
    given eigenpairs span, at two widths.
    """
    logs, most = np.log(volumes / sizes), 1
    for count in {len(values), 2 * len(values) // 5 + 1}:
        fading = np.exp(-2 * values[:count] / max(values[count - 1], 1e-300))
        basis = vectors[:, :count].astype(np.float64)
        heights = basis @ (fading * ((L.mass * logs) @ basis))
        variances = basis**2 @ fading**2 * L.mass / sizes + 1e-300
        peaks = np.full(L.n, -1)
        most = max(most, _flood(*L.W[:2], heights, variances, np.argsort(-heights), peaks))
    return most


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
) -> int:
    """Lower the water level; where two islands meet, the lower peak's drop is known."""
    count = 1
    for vertex in falling:
        peaks[vertex] = vertex
        for entry in range(indptr[vertex], indptr[vertex + 1]):
            if peaks[indices[entry]] >= 0:
                high, low = _peak(peaks, np.intp(indices[entry])), _peak(peaks, vertex)
                if heights[high] < heights[low]:
                    high, low = low, high
                if high != low:
                    noise = np.sqrt(variances[low] + variances[vertex])
                    count += heights[low] - heights[vertex] > _CLEAR_DROP * noise
                    peaks[low] = high
    return count
