"""Peer groups through time."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from fastspectral._threads import each, threads
from fastspectral.finance.clusters import check_counts, cluster_graph
from fastspectral.finance.eligibility import TooFewAssets, checked_universe
from fastspectral.finance.graph import GraphRule, graph_of_returns
from fastspectral.finance.tables import returns_table
from fastspectral.finance.windows import schedule

ABSENT = -1
# Assets up to which each thread takes windows of its own. Beyond it the threads share each
# window, so that only one correlation matrix is in memory.
_SMALL_WINDOW = 2000
# A group can inherit a number only if it shares this much of the smaller of the two groups. Less
# would hand a dissolved group's number to a stranger that took in one of its members.
_KINSHIP = 1 / 3


def rolling_clusters(
    returns: Any,
    n_clusters: int | str = "auto",
    *,
    window: Any,
    step: Any,
    universe: Any = None,
    edges: str = "positive",
    method: str = "spearman",
    remove_market: bool | str = "auto",
    n_neighbors: int | str | None = "auto",
    min_periods: int | None = None,
    max_stale: int | None = 5,
    max_clusters: int = 50,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Peer groups at a series of dates, each from the data up to and including that date.

    A row is the partition of `cluster_assets(as_of=date, window=window)`, numbered so that a
    group keeps its number from row to row. A number that falls out of use never returns.

    Parameters
    ----------
    returns : DataFrame or array of shape (n_dates, n_assets)
    n_clusters : int or "auto"
        "auto" chooses anew at each date.
    window : int, str, Timedelta, DateOffset or None
        Rows, or a span of time such as "365D". None uses all the history at each date.
    step : int, str or DateOffset
        Rows, or a pandas frequency such as "ME", counted from the end of the first full window.
    universe, edges, method, remove_market, n_neighbors, min_periods, max_stale
        See `correlation_graph`.
    max_clusters, random_state, n_jobs
        See `cluster_assets`.

    Returns
    -------
    DataFrame of shape (n_steps, n_assets)
        Of type Int64, and missing where an asset was left out. A date with fewer eligible assets
        than groups has an empty row. `attrs` records the choices.
    """
    rule = GraphRule(edges, method, remove_market, n_neighbors, min_periods, max_stale)
    check_counts(n_clusters, max_clusters)
    returns, universe = returns_table(returns), checked_universe(universe)
    dates, assets = schedule(returns.index, window, step), returns.columns
    widen = n_neighbors == "auto"
    shortages: list[TooFewAssets] = []

    def labels_at(date: Any) -> np.ndarray:
        row = np.full(len(assets), ABSENT)
        try:
            graph = graph_of_returns(returns, rule, date, window, universe)
            found = cluster_graph(graph, n_clusters, max_clusters, random_state, widen)
        except TooFewAssets as shortage:
            shortages.append(shortage.with_traceback(None))
        else:
            row[~assets.isin(graph.excluded.index)] = found.labels
        return row

    with threads(n_jobs):
        small = len(assets) <= _SMALL_WINDOW
        rows = each(labels_at, list(dates)) if small else [labels_at(date) for date in dates]
    if shortages and len(shortages) == len(rows):
        raise ValueError(f"No date has enough assets. {shortages[-1]}")
    numbers = lasting_numbers(np.reshape(rows, (len(dates), len(assets))))
    columns = [pd.arrays.IntegerArray(column, column == ABSENT) for column in numbers.T.copy()]
    table = pd.DataFrame(dict(enumerate(columns)), dates).set_axis(assets, axis=1)
    table.attrs = asdict(rule) | {
        "n_clusters": n_clusters,
        "max_clusters": max_clusters,
        "window": window,
        "step": step,
        "random_state": random_state,
    }
    return table


def lasting_numbers(rows: np.ndarray) -> np.ndarray:
    """Renumber each row's groups so that as many assets as possible keep their number."""
    result, previous, unused = np.full(rows.shape, ABSENT), np.full(rows.shape[1], ABSENT), 0
    for labels, renumbered in zip(rows, result, strict=True):
        present = labels != ABSENT
        if not present.any():
            continue
        both = present & (previous != ABSENT)
        old_numbers, old = np.unique(previous[both], return_inverse=True)
        shared = np.zeros((labels.max() + 1, len(old_numbers)))
        np.add.at(shared, (labels[both], old), 1)
        smaller = np.minimum(shared.sum(axis=1, keepdims=True), shared.sum(axis=0))
        shared[shared < _KINSHIP * smaller] = 0
        heirs, ancestors = linear_sum_assignment(shared, maximize=True)
        related = shared[heirs, ancestors] > 0
        numbers = np.full(len(shared), ABSENT)
        numbers[heirs[related]] = old_numbers[ancestors[related]]
        new = np.flatnonzero(numbers == ABSENT)
        numbers[new], unused = unused + np.arange(len(new)), unused + len(new)
        renumbered[present] = numbers[labels[present]]
        previous = renumbered
    return result
