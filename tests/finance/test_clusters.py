import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.metrics import adjusted_rand_score

from fastspectral.finance import EDGES, cluster_assets, spectrum


def score(found, truth):
    return adjusted_rand_score(truth[found.labels.index], found.labels)


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("market", [0, 1])
@pytest.mark.parametrize("sizes", [(3, 3), (12, 10, 8), (5,) * 12, (150, 100, 50)])
def test_planted_groups_and_their_number_are_found(planted, sizes, market, edges):
    returns, truth = planted(sizes, market=market)
    found = cluster_assets(returns, edges=edges)
    assert found.n_clusters == len(sizes)
    assert score(found, truth) == 1


@pytest.mark.parametrize("n_neighbors", ["auto", None])
@pytest.mark.parametrize("sizes", [(20, 20, 20), (40, 6, 15, 15)])
@pytest.mark.parametrize("edges", EDGES)
def test_opposed_blocks_merge_only_under_absolute(planted, edges, sizes, n_neighbors):
    returns, truth = planted(sizes, market=0, opposed=True)
    truth = truth.replace(1, 0) if edges == "absolute" else truth
    for k in (truth.nunique(), "auto"):
        found = cluster_assets(
            returns, k, edges=edges, remove_market=False, n_neighbors=n_neighbors
        )
        assert score(found, truth) == 1


@pytest.mark.parametrize("dense_assets", [0, 600])
def test_a_plain_signed_matrix_gives_the_signed_spectrum(planted, dense_assets, monkeypatch):
    monkeypatch.setattr(spectrum, "_DENSE_ASSETS", dense_assets)
    returns, truth = planted((30, 20, 20), market=0, opposed=True)
    found = cluster_assets(correlation=np.corrcoef(returns.T), n_clusters=3, edges="signed")
    assert adjusted_rand_score(truth, found.labels) == 1
    W = found.graph.matrix.toarray()
    scale = abs(W).sum(axis=1) ** -0.5
    expected = np.linalg.eigvalsh(np.eye(70) - W * np.outer(scale, scale))
    assert_allclose(found.eigenvalues, expected[:7], atol=1e-9)


@pytest.mark.parametrize("market", [0, 1])
@pytest.mark.parametrize(("assets", "days"), [(6, 250), (12, 250), (100, 250), (400, 100)])
def test_noise_is_one_group(planted, assets, days, market):
    returns = planted((assets,), days, strength=0, market=market)[0]
    assert cluster_assets(returns).n_clusters == 1


@pytest.mark.parametrize("edges", ["positive", "signed"])
@pytest.mark.parametrize("between", [0, 0.05, -0.02])
def test_no_copy_of_a_repeated_eigenvalue_is_missed(edges, between):
    block = np.random.default_rng(0).uniform(0.2, 0.3, (25, 25))
    matrix = np.kron(np.eye(12), block + block.T - between) + between
    found = cluster_assets(correlation=matrix, n_clusters=12, edges=edges, n_neighbors=None)
    assert adjusted_rand_score(np.arange(300) // 25, found.labels) == 1
    assert found.eigenvalues[10] == pytest.approx(found.eigenvalues[1], abs=1e-3)


def test_auto_stays_within_max_clusters(planted):
    assert cluster_assets(planted((5,) * 12)[0], max_clusters=4).n_clusters <= 4


def test_small_groups_are_found_beside_a_large_one(planted):
    returns, truth = planted((100, 30, 10, 8), days=500)
    assert score(cluster_assets(returns, 4), truth) == 1


def test_tight_industries_join_their_own_sectors(planted):
    sectors, truth = planted((90, 90, 90), strength=0.8)
    industries = planted((30,) * 9, market=0, seed=1)[0]
    found = cluster_assets(sectors + industries, 3)
    assert score(found, truth) == 1
    assert found.settings["n_neighbors"] == 90


def test_bad_ticks_do_not_make_a_group(planted):
    returns, truth = planted()
    returns.iloc[100, [0, 15, 25]], returns.iloc[101, [0, 15, 25]] = 99, -0.99
    assert score(cluster_assets(returns), truth) == 1


def test_gaps_and_late_listings_keep_their_groups(planted, ragged):
    found = cluster_assets(ragged)
    assert score(found, planted()[1]) == 1
    assert list(found.excluded.index) == ["S15"]


def test_each_asset_left_out_has_its_reason(returns):
    returns.iloc[:-20, 0], returns.iloc[-6:, 1], returns.iloc[-5:, 6] = np.nan, np.nan, np.nan
    returns.iloc[:, 2], returns.iloc[-30:, 3], returns.iloc[:, 5] = 0.0, 0.0, np.nan
    found = cluster_assets(returns, 3, universe=returns.columns.drop("S4"))
    assert found.excluded.to_dict() == {
        "S0": "too little history",
        "S1": "no recent observation",
        "S2": "constant price",
        "S3": "constant price",
        "S4": "outside the universe",
        "S5": "too little history",
    }
    assert found.labels.index.equals(returns.columns[6:])
    assert found.embedding.index.equals(found.labels.index)


def test_the_universe_is_the_one_known_at_as_of(returns):
    universe = pd.DataFrame(True, ["2020-01-01", "2020-09-01"], returns.columns)
    universe.loc["2020-09-01", "S7"] = False
    assert cluster_assets(returns, as_of="2020-08-31", universe=universe).excluded.empty
    found = cluster_assets(returns, as_of="2020-09-01", universe=universe)
    without = cluster_assets(returns.drop(columns="S7"), as_of="2020-09-01")
    assert_frame_equal(found.embedding, without.embedding)


def test_nothing_after_as_of_is_read(ragged):
    spoiled = ragged.copy()
    spoiled.iloc[180:] = np.inf
    found, expected = cluster_assets(spoiled, as_of=ragged.index[179]), cluster_assets(ragged[:180])
    assert_frame_equal(found.embedding, expected.embedding, check_exact=True)
    assert_series_equal(found.labels, expected.labels)


def test_the_result_records_every_choice(returns):
    found = cluster_assets(returns, window=100)
    assert found.labels.value_counts().to_dict() == {0: 12, 1: 10, 2: 8}
    assert found.settings == {
        "edges": "positive",
        "method": "spearman",
        "ranks": "own history",
        "remove_market": True,
        "n_neighbors": 10,
        "min_periods": 50,
        "max_stale": 5,
        "as_of": None,
        "window": 100,
        "start": returns.index[200],
        "end": returns.index[-1],
        "n_periods": 100,
        "n_clusters": 3,
        "max_clusters": 50,
        "random_state": 0,
    }


def test_threads_change_nothing_and_the_input_is_untouched(planted):
    returns = planted((400, 300), days=100, strength=0.3)[0]
    before = returns.copy()
    one, two = (cluster_assets(returns, 4, n_jobs=jobs) for jobs in (1, 2))
    assert_frame_equal(one.embedding, two.embedding, check_exact=True)
    assert_frame_equal(returns, before)


@pytest.mark.parametrize("edges", EDGES)
@pytest.mark.parametrize("k", [1, 2, 4])
def test_any_number_of_groups_up_to_the_assets_is_delivered(returns, k, edges):
    few = returns[["S0", "S1"]].assign(twin=returns["S0"], short=-returns["S0"])
    assert cluster_assets(few, k, edges=edges).labels.nunique() == k


def test_copies_of_one_asset_are_one_group(returns):
    assert cluster_assets(np.tile(returns[["S0"]], 12)).n_clusters == 1


def test_more_groups_than_assets_is_an_error_with_the_reasons(ragged):
    with pytest.raises(ValueError, match=r"only 29 .* no recent observation \(1\)"):
        cluster_assets(ragged, 30)
