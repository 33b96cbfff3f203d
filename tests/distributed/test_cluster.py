"""Fits on worker processes."""

import os
import warnings

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.metrics import adjusted_rand_score

from fastspectral import SpectralClustering


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit="1GB", host="127.0.0.1",
            dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):  # fmt: skip
        yield client


def labels_of(X):
    return SpectralClustering(2, random_state=0).fit_predict(X).compute()


@pytest.fixture
def X(moons):
    return da.from_array(moons[0], chunks=(3000, 2))


@pytest.fixture
def expected(X):
    with dask.config.set(scheduler="sync"):
        return labels_of(X)


@pytest.mark.usefixtures("client")
def test_every_scheduler_gives_the_same_labels(X, expected, moons):
    assert adjusted_rand_score(moons[1], expected) > 0.99
    np.testing.assert_array_equal(labels_of(X), expected)
    with dask.config.set(scheduler="threads"):
        np.testing.assert_array_equal(labels_of(X), expected)


@pytest.mark.filterwarnings("ignore:Sending large graph")
@pytest.mark.parametrize("fatal_read", [2, 3], ids=["sampling", "labelling"])
def test_a_killed_worker_changes_no_label(client, X, expected, tmp_path, fatal_read):
    log = tmp_path / "readers"

    def read(block, block_id=None):
        if block_id == (5, 0):
            with log.open("a") as file:
                print(os.getpid(), file=file)
            if len(log.read_text().split()) == fatal_read:
                os._exit(1)
        return block

    client.wait_for_workers(2)
    # With this threshold the model counts as large, and is sent ahead of the graph.
    limit = {"distributed.admin.large-graph-warning-threshold": "50kB"}
    with dask.config.set(limit):
        labels = labels_of(X.map_blocks(read, meta=X._meta))
    np.testing.assert_array_equal(labels, expected)
    assert len(log.read_text().split()) == 4  # three passes, and one more try


@pytest.mark.usefixtures("client")
def test_a_large_model_does_not_travel_with_each_graph(moons):
    model = SpectralClustering(2, random_state=0).fit(moons[0])
    limit = {"distributed.admin.large-graph-warning-threshold": "200kB"}
    with dask.config.set(limit), warnings.catch_warnings(action="error", category=UserWarning):
        labels = model.predict(da.from_array(moons[0][:1000], chunks=(100, 2))).compute()
    np.testing.assert_array_equal(labels, model.labels_[:1000])


@pytest.mark.usefixtures("client")
def test_a_nan_on_a_worker_gives_the_usual_error(X):
    X[20_001, 0] = np.nan
    with pytest.raises(ValueError, match=r"Input X contains NaN, first in row 20001\."):
        labels_of(X)
