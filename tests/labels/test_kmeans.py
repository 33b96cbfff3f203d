import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from fastspectral import kmeans, normalize_rows, reference

each_path = pytest.mark.parametrize("path", ["default", "coreset+small_tasks"], indirect=True)
seeds = st.integers(0, 2**32 - 1)


@each_path
@given(seeds, st.integers(20, 500), st.integers(1, 20), st.integers(1, 9), st.booleans())
def test_ends_at_a_resting_point_of_the_reference(path, seed, n, features, k, weighted):
    rng = np.random.default_rng(seed)
    U, weights = rng.normal(size=(n, features)), rng.exponential(size=n) if weighted else None
    found = kmeans(U, k, sample_weight=weights, n_init=2, tol=0, random_state=seed)
    labels, centers, inertia = reference.lloyd(U, found.centers, sample_weight=weights)
    assert_array_equal(found.labels, labels)
    assert_allclose(found.centers, centers, atol=1e-9)
    assert found.inertia == pytest.approx(inertia)


@each_path
@pytest.mark.parametrize("seed", range(3))
def test_restarts_do_as_well_as_the_references(path, seed):
    U = make_blobs(1500, 3, centers=6, random_state=seed)[0]
    best = reference.kmeans(U, 6, random_state=seed)[2]
    assert kmeans(U, 6, random_state=seed).inertia <= 1.01 * best


@each_path
def test_a_tiny_distant_cluster_is_found(path):
    U, y = make_blobs([3000, 3000, 3], centers=[[0, 0], [20, 0], [0, 500]], random_state=0)
    assert adjusted_rand_score(y, kmeans(U, 3, random_state=0).labels) == 1


@each_path
@given(seeds, st.integers(1, 700), st.integers(1, 4), st.integers(1, 12))
def test_no_cluster_is_empty_even_among_few_distinct_rows(path, seed, n, distinct, k):
    U, k = np.random.default_rng(seed).integers(distinct, size=(n, 1)), min(k, n)
    found = kmeans(U, k, random_state=seed)
    assert_array_equal(np.unique(found.labels), np.arange(k))
    assert np.isfinite(found.centers).all()


@each_path
def test_rows_of_weight_zero_pull_no_centre(path, blobs):
    U, y = np.r_[blobs[0], blobs[0] + 1000], blobs[1]
    found = kmeans(U, 3, sample_weight=np.repeat([1, 0], len(y)), random_state=0)
    assert adjusted_rand_score(y, found.labels[: len(y)]) == 1


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("f8", 1e-150, 0), ("f8", 1e150, 0), ("f8", 1, 1.7e9), ("f4", 1e-30, 0), ("f4", 1e30, 0)],
)
def test_units_and_origin_do_not_matter(blobs, dtype, scale, offset):
    found = kmeans((blobs[0] * scale + offset).astype(dtype), 3, random_state=0)
    labels, _, inertia = reference.kmeans(blobs[0], 3, random_state=0)
    assert adjusted_rand_score(labels, found.labels) == 1
    assert found.inertia / scale**2 == pytest.approx(inertia, rel=1e-4)


@given(seeds, st.integers(1, 50), st.integers(1, 20), st.sampled_from([1, 1e-250, 1e250]))
def test_unit_rows_match_the_reference(seed, n, columns, scale):
    U = np.random.default_rng(seed).normal(size=(n, columns))
    U[::3] = 0
    assert_allclose(normalize_rows(U * scale), reference.normalize_rows(U), equal_nan=False)


@pytest.mark.parametrize(
    ("name", "value"),
    [("k", 0), ("k", 5), ("n_init", 0), ("max_iter", 0), ("tol", -1), ("sample_weight", [1, 2])],
)
def test_a_wrong_argument_is_named(name, value):
    with pytest.raises(ValueError, match=rf"^{name}\b"):
        kmeans(np.eye(4), **{"k": 2, name: value})
