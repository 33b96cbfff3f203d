import io
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

from fastspectral import SpectralClustering


def test_the_labels_are_the_librarys_in_input_order(run, moons, moons_file):
    result = run("points", moons_file, "-k", 2, "--confidence")
    model = SpectralClustering(2, random_state=0).fit(moons[0])
    assert result.table.columns == ["name", "cluster", "confidence"]
    assert result.table["name"].to_list() == [f"p{i}" for i in range(400)]
    np.testing.assert_array_equal(result.table["cluster"], model.labels_)
    np.testing.assert_allclose(result.table["confidence"], model.confidence_, atol=1e-4)


def test_standard_input_gives_the_same_as_the_file(run, moons_file, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(moons_file).read_bytes())))
    assert run("points", "-").out == run("points", moons_file).out != ""


@pytest.mark.parametrize("name", ["X.npy", "X.npz"])
def test_arrays_and_sparse_matrices_are_numbered_by_row(run, moons, name):
    X, truth = moons
    np.save("X.npy", X)
    sp.save_npz("X.npz", sp.csc_array(X))
    table = run("points", name, "-k", 2, "--metric", "euclidean").table
    assert table["row"].to_list() == [*range(400)]
    assert adjusted_rand_score(truth, table["cluster"]) == 1


def test_an_arrays_columns_are_picked_by_number(run, moons):
    X, truth = moons
    np.save("X.npy", np.c_[np.arange(400) + 7, X])
    assert "--id 1" in run("points", "X.npy", "-k", 2).err
    table = run("points", "X.npy", "-k", 2, "--id", 1).table
    assert table["id"][0] == 7
    assert adjusted_rand_score(truth, table["cluster"]) == 1


def test_a_pickled_array_is_not_loaded(run):
    np.save("X.npy", np.array([{}, {}]))
    result = run("points", "X.npy")
    assert (result.status, result.out) == (1, "")


def test_standardizing_undoes_a_change_of_units(run, moons):
    X, truth = moons
    np.save("X.npy", X * [1, 1e4])
    assert "--standardize" in run("points", "X.npy", "-k", 2).err
    table = run("points", "X.npy", "-k", 2, "--standardize").table
    assert adjusted_rand_score(truth, table["cluster"]) == 1


def test_incomplete_rows_keep_their_place_without_a_cluster(run, moons):
    X, truth = moons
    X[5, 1] = np.nan
    pl.DataFrame(X, ["x", "y"]).write_csv("gaps.csv")
    assert "Line 7, column 'y'" in run("points", "gaps.csv").err
    labels = run("points", "gaps.csv", "-k", 2, "--skip-incomplete").table["cluster"]
    assert labels.is_null().arg_true().to_list() == [5]
    assert adjusted_rand_score(np.delete(truth, 5), labels.drop_nulls()) == 1
