import dask.array as da
import numpy as np
import pytest

from fastspectral import SpectralClustering
from fastspectral.distributed.sampling import representatives

BULK, CLUMP = 150_000, 60


def draw(X, weights=None, seed=0, metric="euclidean"):
    weights = None if weights is None else da.from_array(weights, chunks=20_000)
    X = da.from_array(X, chunks=(20_000, -1))
    return representatives(X, weights, metric, np.random.default_rng(seed))


def blobs_and_clump(features, seed):
    rng, axes = np.random.default_rng(seed), 14 * np.eye(features)
    X = rng.normal(size=(BULK + CLUMP, features))
    y = np.repeat([0, 1, 2], [BULK // 2, BULK // 2, CLUMP])
    X[y == 2] *= 0.1
    return (X + np.array([axes[0], axes[1], -axes[0]])[y]).astype(np.float32), y


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("features", [2, 32])
def test_a_clump_that_a_plain_sample_would_hit_once_keeps_a_neighbourhood(features, seed):
    sample = draw(blobs_and_clump(features, seed)[0], seed=seed)
    in_clump = sample.rows >= BULK
    assert in_clump.sum() > 10
    assert sample.weights[in_clump].sum() == pytest.approx(CLUMP, rel=0.5)


@pytest.mark.parametrize("features", [2, 32])
def test_a_clump_gets_its_own_label(features):
    X, y = blobs_and_clump(features, 0)
    model = SpectralClustering(3, assign_labels="kmeans", random_state=0)
    labels = model.fit_predict(da.from_array(X, chunks=(20_000, -1))).compute()
    np.testing.assert_array_equal(labels == 2, y == 2)


def test_the_bulk_has_equal_weights_that_add_up_to_the_rows(moons):
    sample = draw(moons[0])
    np.testing.assert_array_equal(sample.points, moons[0][sample.rows])
    assert np.isclose(sample.weights, 10).mean() > 0.95
    assert sample.weights.sum() == pytest.approx(30_000, rel=0.06)


def test_many_outliers_do_not_swell_the_sample():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 8)) * rng.pareto(0.7, (100_000, 1))
    assert 2800 < len(draw(X).rows) < 4200


def test_a_heavy_row_is_always_drawn_and_a_weightless_one_never(moons):
    weights = np.tile([0.0, 1.0], 15_000)
    weights[77] = 1e6
    sample = draw(moons[0], weights)
    assert (sample.rows % 2 == 1).all()
    assert sample.weights[sample.rows == 77] == 1e6
    assert sample.weights[sample.rows != 77].sum() == pytest.approx(15_000, rel=0.1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("values", [2, 12])
def test_repeated_rows_keep_their_shares(values, metric):
    X = np.random.default_rng(0).integers(values, size=(50_000, 2))
    sample = draw(X, metric=metric)
    share = np.average(sample.points[:, 0] < values / 2, weights=sample.weights)
    assert share == pytest.approx(0.5, abs=0.04)
