"""Peer groups at one date."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fastspectral import _validation as check
from fastspectral._threads import threads
from fastspectral.finance.eligibility import require_assets
from fastspectral.finance.graph import CorrelationGraph, correlation_graph
from fastspectral.finance.spectrum import smallest_pairs
from fastspectral.labels import kmeans, normalize_rows, rank_counts


@dataclass(frozen=True, eq=False)
class AssetClusters:
    """Peer groups, and what they were read from.

    Attributes
    ----------
    labels : Series
        The group of each asset that was clustered, numbered by falling size.
    n_clusters : int
    eigenvalues : ndarray
        The smallest of the graph's normalised Laplacian, ascending; at least `n_clusters + 1`,
        the number of assets permitting.
    embedding : DataFrame of shape (n_assets, n_clusters)
        The coordinates in which the assets were grouped.
    graph : CorrelationGraph
    excluded : Series
        The reason for each asset that was left out.
    settings : dict
        The graph's settings, with `n_clusters`, `max_clusters` and `random_state`.
    """

    labels: pd.Series = field(repr=False)
    n_clusters: int
    eigenvalues: np.ndarray = field(repr=False)
    embedding: pd.DataFrame = field(repr=False)
    graph: CorrelationGraph = field(repr=False)
    excluded: pd.Series = field(repr=False)
    settings: dict[str, Any]


def cluster_assets(
    returns: Any = None,
    n_clusters: int | str = "auto",
    *,
    correlation: Any = None,
    as_of: Any = None,
    window: Any = None,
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
) -> AssetClusters:
    """Candidate peer groups, from the returns up to and including `as_of`.

    The labels use that date's returns, so they are usable from the next period.

    Parameters
    ----------
    returns : DataFrame or array of shape (n_dates, n_assets)
        NaN marks a gap. `returns_from_prices` makes this table from prices.
    n_clusters : int or "auto"
        "auto" looks for a gap among the eigenvalues that stand out from noise, and may answer 1.
    correlation, as_of, window, universe
        The data to use; see `correlation_graph`.
    edges, method, remove_market, n_neighbors, min_periods, max_stale
        The modelling choices; see `correlation_graph`.
    max_clusters : int
        The most that "auto" considers.
    random_state : int, generator or None
    n_jobs : int, optional
        Threads; by default, the cores that the process may use.

    Returns
    -------
    AssetClusters
    """
    check_counts(n_clusters, max_clusters)
    with threads(n_jobs):
        graph = correlation_graph(
            returns, correlation=correlation, as_of=as_of, window=window, universe=universe,
            edges=edges, method=method, remove_market=remove_market, n_neighbors=n_neighbors,
            min_periods=min_periods, max_stale=max_stale,
        )  # fmt: skip
        return cluster_graph(graph, n_clusters, max_clusters, random_state)


def check_counts(n_clusters: Any, max_clusters: Any) -> None:
    check.integer("n_clusters", n_clusters, also=["auto"])
    check.integer("max_clusters", max_clusters)


def cluster_graph(
    graph: CorrelationGraph, n_clusters: Any, max_clusters: int, random_state: Any
) -> AssetClusters:
    """`cluster_assets` from the graph on."""
    assets, seed = graph.assets, int(check.generator(random_state).integers(2**62))
    if n_clusters == "auto":
        values, vectors = smallest_pairs(graph.matrix, min(max_clusters + 1, len(assets)), seed)
        k = int(rank_counts(values, 2e4)[0])
    else:
        k = int(n_clusters)
        require_assets(len(assets), k, graph.excluded)
        values, vectors = smallest_pairs(graph.matrix, min(k + 1, len(assets)), seed)
    embedding = normalize_rows(vectors[:, :k] * (1 - values[:k]).clip(1e-3))
    labels = kmeans(embedding, k, random_state=seed).labels
    by_size = np.argsort(-np.bincount(labels), kind="stable").argsort()
    choices = {"n_clusters": k, "max_clusters": max_clusters, "random_state": random_state}
    return AssetClusters(
        labels=pd.Series(by_size[labels], assets, name="cluster"),
        n_clusters=k,
        eigenvalues=values,
        embedding=pd.DataFrame(embedding, assets),
        graph=graph,
        excluded=graph.excluded,
        settings=graph.settings | choices,
    )
