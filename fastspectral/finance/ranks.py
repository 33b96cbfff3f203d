"""Ranks for Spearman's correlation. Arrays are assets by periods, with NaN in the gaps."""

from typing import NamedTuple

import numpy as np

from fastspectral._jit import inline, kernel
from fastspectral._threads import over_rows


class Ranking(NamedTuple):
    """Each row's periods by rising value, gaps last, and each period's run of equal values.

    The run fills the places from `low` up to `high` in `order`; in a gap both are zero.
    """

    order: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, series: np.ndarray) -> "Ranking":
        ranking = cls(*np.zeros((3, *series.shape), np.uint32))

        def rank(start: int, stop: int) -> None:
            rows = series[start:stop]
            # NumPy's vectorised sort gives way to a slow one if it meets a NaN.
            ranking.order[start:stop] = np.where(np.isnan(rows), np.inf, rows).argsort(axis=1)
            _find_runs(start, stop, series, *ranking)

        over_rows(rank, len(series), 15 * series.shape[1])
        return ranking

    def ranks(self) -> np.ndarray:
        """Average ranks among each row's own observations, up to a shift and a scale."""
        return self.low + self.high


def rerank_pairs(ranking: Ranking, wanted: np.ndarray, correlation: np.ndarray) -> None:
    """Make the `wanted` entries exact, in place: both series ranked among their shared periods.

    Own ranks are already right for two series with the same gaps, and a NaN stays one.
    """
    n, periods = ranking.order.shape
    seen = ranking.high > 0
    patterns = np.unique(np.packbits(seen, axis=1), axis=0, return_inverse=True)[1].reshape(-1)

    def rerank(start: int, stop: int) -> None:
        below = np.zeros((2, periods + 1), np.uint32)
        _rerank(start, stop, *ranking, seen, patterns, wanted, below, correlation)

    if patterns.any():
        over_rows(rerank, n, periods * (1 + np.count_nonzero(wanted) / n))


@kernel
def _find_runs(
    start: int, stop: int, series: np.ndarray, order: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    periods = series.shape[1]
    for row in range(start, stop):
        values, places, first = series[row], order[row], 0
        while first < periods and not np.isnan(values[places[first]]):
            end = first + 1
            while end < periods and values[places[end]] == values[places[first]]:
                end += 1
            for place in range(first, end):
                low[row, places[place]], high[row, places[place]] = first, end
            first = end


@inline
def _count_shared(order: np.ndarray, seen: np.ndarray, below: np.ndarray) -> None:
    """below[p]: how many of the first p periods in `order` the other series has."""
    count, after = 0, below[1:]
    for place in range(len(order)):
        count += seen[order[place]]
        after[place] = count


@kernel
def _rerank(
    start: int,
    stop: int,
    order: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    seen: np.ndarray,
    patterns: np.ndarray,
    wanted: np.ndarray,
    below: np.ndarray,
    correlation: np.ndarray,
) -> None:
    """Among m shared periods, below[low] + below[high] - m is twice the centred average rank."""
    for x in range(start, stop):
        for y in range(x):
            if patterns[x] == patterns[y] or not wanted[x, y] or np.isnan(correlation[x, y]):
                continue
            _count_shared(order[x], seen[y], below[0])
            _count_shared(order[y], seen[x], below[1])
            shared = xx = yy = xy = 0.0
            for period in range(order.shape[1]):
                if seen[x, period] and seen[y, period]:
                    a = float(below[0, low[x, period]] + below[0, high[x, period]])
                    b = float(below[1, low[y, period]] + below[1, high[y, period]])
                    shared, xx, yy, xy = shared + 1, xx + a * a, yy + b * b, xy + a * b
            centre = shared * shared * shared
            rho = (xy - centre) / np.sqrt((xx - centre) * (yy - centre))
            correlation[x, y] = correlation[y, x] = rho
