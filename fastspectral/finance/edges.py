"""The edge rules, and the choice of each asset's strongest edges."""

from math import isqrt
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastspectral._threads import over_rows

EDGES = ("positive", "absolute", "signed")
# "auto" keeps the root of the number of assets, and at least this many. More neighbours average
# out noise, and fewer keep small groups apart.
_FEWEST_NEIGHBORS = 10


def neighbor_count(n_neighbors: Any, assets: int) -> int | None:
    return max(_FEWEST_NEIGHBORS, isqrt(assets)) if n_neighbors == "auto" else n_neighbors


def edge_weights(rho: np.ndarray, edges: str, first: int = 0) -> np.ndarray:
    """The weights for rows of a correlation matrix, from row `first` on. NaN is no edge."""
    if edges == "signed":
        weights = np.nan_to_num(rho)
    else:
        weights = np.fmax(abs(rho) if edges == "absolute" else rho, 0)
    np.fill_diagonal(weights[:, first:], 0)
    return weights


def strongest(rho: np.ndarray, edges: str, neighbors: int, counts: np.ndarray) -> sp.csr_array:
    """The graph of each row's strongest edges, with half the weight where one end keeps it.

    Among many assets, one with few observations (`counts`) correlates well with some by chance,
    so edges compete by their significance: rho times the root of the shorter history.
    """
    n, evidence = len(rho), np.sqrt(counts / counts.max())
    place = max(n - neighbors, 0)

    def choose(start: int, stop: int) -> sp.csr_array:
        weights = edge_weights(rho[start:stop], edges, start)
        merit = abs(weights) * np.minimum(evidence[start:stop, None], evidence)
        # All that tie for the last place stay, so the order of the assets plays no part.
        kept = (merit >= np.partition(merit, place, axis=1)[:, place, None]) & (merit > 0)
        rows, columns = np.divmod(np.flatnonzero(kept), n)
        bounds = rows.searchsorted(np.arange(len(kept) + 1))
        return sp.csr_array((weights[rows, columns], columns, bounds), shape=kept.shape)

    chosen = sp.vstack(over_rows(choose, n, 2 * n), format="csr")
    return sp.csr_array(chosen + chosen.T) / 2
