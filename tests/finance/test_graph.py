import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from fastspectral import _validation
from fastspectral.finance import EDGES, METHODS, correlation, correlation_graph, ranks

PLAIN = {"remove_market": False, "n_neighbors": None, "max_stale": None}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("tile", [7, 512])
def test_correlations_are_pandas_pairwise_complete_ones(ragged, method, tile, monkeypatch):
    monkeypatch.setattr(correlation, "_TILE", tile)
    graph = correlation_graph(ragged, method=method, min_periods=40, **PLAIN)
    expected = ragged.corr(method, min_periods=40)
    assert np.isnan(expected.loc["S12", "S15"])
    assert_allclose(graph.correlation, expected, atol=1e-12)
    assert graph.weights.loc["S12", "S15"] == 0


@pytest.mark.parametrize("method", METHODS)
def test_single_precision_survives_a_bad_tick_and_a_constant_stretch(ragged, method, monkeypatch):
    monkeypatch.setattr(correlation, "_SINGLE_PRECISION", 0)
    ragged.iloc[5, 20], ragged.iloc[170:, 21] = 1000, 0
    graph = correlation_graph(ragged, method=method, **PLAIN)
    assert_allclose(graph.correlation, ragged.corr(method, min_periods=60), atol=1e-5)


def test_too_much_reranking_gives_way_to_own_ranks_and_says_so(ragged, monkeypatch):
    assert correlation_graph(ragged, **PLAIN).settings["ranks"] == "pairwise"
    monkeypatch.setattr(ranks, "_MOST_RERANKING", 0)
    graph = correlation_graph(ragged, **PLAIN)
    assert graph.settings["ranks"] == "own history"
    assert_allclose(graph.correlation, ragged.rank().corr(min_periods=60), atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_a_pair_is_unrelated_if_one_is_constant_while_both_trade(returns, method):
    returns.iloc[:150, 0], returns.iloc[150:, 1] = 0.0, np.nan
    graph = correlation_graph(returns, method=method, **PLAIN)
    assert np.isnan(graph.correlation.iloc[0, 1])


@pytest.mark.parametrize(
    ("edges", "rule"),
    [("positive", lambda rho: rho.clip(0)), ("absolute", abs), ("signed", lambda rho: rho)],
)
def test_each_edge_rule_gives_its_weights(planted, edges, rule):
    returns = planted(market=0, opposed=True)[0]
    graph = correlation_graph(returns, edges=edges, method="pearson", **PLAIN)
    assert_allclose(graph.weights, rule(returns.corr().to_numpy() - np.eye(30)), atol=1e-12)


@pytest.mark.parametrize("edges", EDGES)
def test_each_asset_keeps_its_strongest_edges(planted, edges):
    returns = planted(market=0, opposed=True)[0]
    full = correlation_graph(returns, edges=edges, **PLAIN).weights
    kept = (abs(full).rank(axis=1, ascending=False) <= 4).astype(float)
    graph = correlation_graph(returns, edges=edges, remove_market=False, n_neighbors=4)
    assert_allclose(graph.weights, full * (kept + kept.T) / 2, atol=1e-12)


def test_removing_the_market_correlates_each_assets_own_residuals(ragged):
    market = ((ragged - ragged.mean()) / ragged.std(ddof=0)).mean(axis=1)

    def residual(series):
        seen = series.dropna()
        return series - np.polyval(np.polyfit(market[seen.index], seen, 1), market)

    graph = correlation_graph(ragged, method="pearson", remove_market=True, max_stale=None)
    assert_allclose(graph.correlation, ragged.apply(residual).corr(min_periods=60), atol=1e-10)


def test_auto_removes_a_market_only_where_there_is_one(planted, returns):
    opposed = planted((25, 10), market=0, opposed=True)[0]
    assert correlation_graph(returns).settings["remove_market"] is True
    assert correlation_graph(opposed).settings["remove_market"] is False
    assert correlation_graph(returns.iloc[:, :4]).settings["remove_market"] is False
    assert correlation_graph(returns, edges="absolute").settings["remove_market"] is False


@pytest.mark.parametrize("method", METHODS)
def test_an_own_matrix_gives_the_graph_of_its_returns(returns, method):
    shuffled = returns.corr(method).sample(frac=1, random_state=0)
    own = correlation_graph(correlation=shuffled)
    assert_allclose(own.weights, correlation_graph(returns, method=method).weights, atol=1e-10)


def test_an_own_matrix_may_be_any_signed_graph():
    W = np.array([[0, 3, -2], [3, 0, 0], [-2, 0, 0]])
    for matrix in (W, W.tolist(), sp.csr_array(W)):
        assert_allclose(correlation_graph(correlation=matrix, edges="signed").weights, W)


def test_an_asset_without_correlations_is_left_out_of_an_own_matrix(returns):
    graph = correlation_graph(correlation=returns.assign(S3=0.0).corr())
    assert graph.excluded.to_dict() == {"S3": "no correlation with any other asset"}


def test_a_square_table_of_returns_is_still_returns(planted):
    graph = correlation_graph(planted(days=30)[0].to_numpy())
    assert graph.settings["n_periods"] == 30


def test_a_correlation_matrix_passed_as_returns_is_refused(returns):
    for matrix in (returns.corr(), returns.corr().to_numpy()):
        with pytest.raises(ValueError, match="correlation="):
            correlation_graph(matrix)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either returns or correlation"),
        ({"returns": np.eye(3), "correlation": np.eye(3)}, "not both"),
        ({"correlation": np.ones((3, 4))}, "square"),
        ({"correlation": np.tri(3)}, "symmetric"),
        ({"correlation": np.full((3, 3), np.inf)}, "infinity"),
        ({"correlation": pd.DataFrame(np.eye(2), ["a", "b"], ["a", "c"])}, "same assets"),
        ({"correlation": np.eye(3), "as_of": 2}, "no dates"),
        ({"correlation": 2 * np.eye(3), "remove_market": True}, "true correlations"),
        ({"edges": "negative"}, "edges must be"),
        ({"method": "kendall"}, "method must be"),
        ({"remove_market": "yes"}, "remove_market must be"),
        ({"n_neighbors": 0}, "n_neighbors must be"),
        ({"min_periods": 1}, "min_periods must be"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        correlation_graph(**arguments)


def test_too_many_assets_are_refused_before_their_correlations_are_stored(monkeypatch):
    monkeypatch.setattr(_validation, "memory_limit", lambda: 10**9)
    with pytest.raises(MemoryError, match="20,000 assets"):
        correlation_graph(np.random.default_rng(0).normal(size=(8, 20_000)))
