import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from fastspectral.finance import cluster_assets, rolling_clusters, stability


def test_agreement_is_the_adjusted_rand_index_of_the_shared_assets():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(4, size=(4, 40))).mask(rng.random((4, 40)) < 0.2)
    for (first, second), value in stability(table).agreement.stack().items():
        both = table.loc[[first, second]].dropna(axis=1)
        assert value == pytest.approx(adjusted_rand_score(both.iloc[0], both.iloc[1]))


def test_a_small_example_has_the_shares_and_scores_of_the_definitions():
    result = stability(
        {
            "sectors": pd.Series({"a": "x", "b": "x", "c": "x", "d": "y", "e": "y"}),
            "found": pd.Series({"d": 0, "c": 0, "b": 1, "a": 1, "f": 1}),
        }
    )
    assert list(result.agreement.index) == ["sectors", "found"]
    together = result.co_membership
    assert together.loc["a", list("abcdef")].tolist() == [1, 1, 0.5, 0, 0, 1]
    assert np.isnan(together.loc["e", "f"])
    assert result.scores.dropna().to_dict() == {"a": 0.5, "b": 0.5, "c": 0, "d": 0}


def test_the_asset_that_changes_group_scores_lowest(returns):
    returns.iloc[150:, 0] = returns.iloc[150:, 25:].mean(axis=1)
    scores = stability(rolling_clusters(returns, 3, window=75, step=75)).scores
    assert scores.idxmin() == "S0"
    assert (scores.iloc[12:22] == 1).all()


def test_windows_and_edge_rules_are_compared_together(planted):
    returns = planted(market=0, opposed=True)[0]
    rules = ("positive", "signed", "absolute")
    single = stability({rule: cluster_assets(returns, edges=rule) for rule in rules}).agreement
    assert single.loc["positive", "signed"] == 1 > single.loc["positive", "absolute"]
    tables = {rule: rolling_clusters(returns, window=150, step=150, edges=rule) for rule in rules}
    agreement = stability(tables).agreement
    assert (agreement.loc["positive", "absolute"] == single.iloc[0, 2]).all(axis=None)


def test_returns_and_lone_partitions_are_refused(returns):
    with pytest.raises(ValueError, match="rolling_clusters\\(returns"):
        stability(returns)
    for lone in ([], cluster_assets(returns), [cluster_assets(returns)]):
        with pytest.raises(ValueError, match="at least two"):
            stability(lone)
