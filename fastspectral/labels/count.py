"""The number of clusters, from the gaps in the spectrum."""

import numpy as np


def rank_counts(values: np.ndarray, norm: float) -> np.ndarray:
    """Every k from 1 to len(values) - 1, the likeliest first."""
    lifted = values + 5e-6 * norm
    ratios = lifted[1:] / lifted[:-1]
    ratios[:1] = 1.5
    return np.argsort(-ratios, kind="stable") + 1
