"""The right clusters, and the right number of them, with no parameter tuned."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from fastspectral import SpectralClustering

each_assignment = pytest.mark.parametrize("assign", ["auto", "kmeans", "cluster_qr", "discretize"])
each_laplacian = pytest.mark.parametrize("laplacian", ["random_walk", "symmetric", "unnormalized"])


def cluster(X, k, sample_weight=None, random_state=0, **parameters):
    model = SpectralClustering(k, random_state=random_state, **parameters)
    return model.fit_predict(X, sample_weight=sample_weight)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize("n", [400, 3000, 60_000])
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("make", "shape"), [(make_moons, {}), (make_circles, {"factor": 0.5})], ids=["moons", "rings"]
)
def test_curved_clusters_are_found_at_any_size(make, shape, n, seed):
    X, y = make(n, noise=0.06, random_state=seed, **shape)
    assert adjusted_rand_score(y, cluster(X, 2, random_state=seed)) >= 0.98


@pytest.mark.parametrize("path", ["default", "partitioned+multilevel+coreset"], indirect=True)
def test_handwritten_digits_are_mostly_told_apart(path):
    X, y = load_digits(return_X_y=True)
    assert adjusted_rand_score(y, cluster(X, 10)) >= 0.75


@pytest.mark.parametrize("path", ["default", "multilevel+small_tasks+coreset"], indirect=True)
@each_assignment
@each_laplacian
def test_touching_blobs_are_found_and_numbered_by_size(path, touching_blobs, assign, laplacian):
    X, y = touching_blobs
    # The textbook's D - W cuts off a weakly tied outlier, as the reference does, unless all
    # edges weigh about the same.
    textbook = laplacian == "unnormalized" and assign != "auto"
    affinity = "nearest_neighbors" if textbook else "auto"
    labels = cluster(X, 3, affinity=affinity, assign_labels=assign, laplacian=laplacian)
    assert np.mean(labels == y) > 0.95


@pytest.mark.parametrize("data", ["blobs", "touching_blobs"])
@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-6, 0), (1e6, 0), (1e-200, 0), (1e200, 0), (1, [1.7e9, 0])]
)
def test_units_and_origin_do_not_change_the_partition(request, data, scale, offset):
    X = request.getfixturevalue(data)[0]
    assert_array_equal(cluster(X * scale + offset, 3), cluster(X, 3))


@pytest.mark.parametrize("size", [1, 12])
@pytest.mark.parametrize("far", [100, 1e15])
@pytest.mark.parametrize("spacing", [6, 15])
def test_far_outliers_take_no_cluster(size, far, spacing):
    X, y = make_blobs(6000, centers=spacing * np.eye(3, 2), random_state=0)
    X = np.r_[X, noise(size, 2) + far, noise(size, 2, seed=1) - far]
    assert adjusted_rand_score(y, cluster(X, 3)[:6000]) >= 0.98


@pytest.mark.parametrize(
    "sizes", [[3000, 300, 100], [6000, 300, 100], [20_000, 200, 200], [20_000, 100, 30]]
)
@pytest.mark.parametrize("k", [3, "auto"])
def test_small_distant_clusters_win_over_slices_of_one_blob(sizes, k):
    X, y = make_blobs(sizes, centers=30 * np.eye(3, 2), random_state=0)
    assert adjusted_rand_score(y, cluster(X, k)) == 1


@pytest.mark.parametrize("jitter", [0, 1e-9])
@pytest.mark.parametrize(("n", "spacing", "least"), [(60, 12, 1), (600, 6, 0.95)])
def test_repeated_rows_still_give_the_blobs(jitter, n, spacing, least):
    X, y = make_blobs(n, centers=spacing * np.eye(3, 2), random_state=0)
    labels = cluster(X.repeat(25, axis=0) + jitter * noise(25 * n, 2), 3)
    assert adjusted_rand_score(y.repeat(25), labels) >= least


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_largest_number_as_a_fill_value_spoils_no_other_row(blobs, dtype):
    X = np.r_[blobs[0], [[np.finfo(dtype).max, 0]]].astype(dtype)
    assert_array_equal(cluster(X, 3)[:-1], blobs[1])


@each_assignment
def test_equal_rows_get_equal_labels(assign):
    X = noise(3000, 2).round(1)
    labelled = np.c_[X, cluster(X, 5, assign_labels=assign)]
    assert len(np.unique(labelled, axis=0)) == len(np.unique(X, axis=0))


@pytest.mark.parametrize("distinct", [1, 2])
def test_too_few_distinct_rows_give_fewer_clusters_and_say_why(distinct):
    with pytest.warns(ConvergenceWarning, match="identical"):
        model = SpectralClustering(3).fit(np.tile(noise(distinct, 4), (30, 1)))
    assert model.n_clusters_ == len(set(model.labels_)) == distinct


@pytest.mark.parametrize("path", ["default", "sampled_bridges"], indirect=True)
@pytest.mark.parametrize("seed", range(3))
def test_separate_groups_are_bunched_by_distance(path, seed):
    bunches = np.array([0, 0, 0, 1, 1, 1, 2, 2])
    centers = 500 * np.eye(3, 2)[bunches] + np.c_[30 * (np.arange(8) % 3), np.zeros(8)]
    X, y = make_blobs(np.arange(100, 260, 20), centers=centers, random_state=seed)
    assert adjusted_rand_score(bunches[y], cluster(X, 3, random_state=seed)) == 1


def test_a_small_component_joins_its_nearest_large_one(blobs):
    X = np.r_[np.tile(blobs[0], (4, 1)) + 0.1 * noise(2400, 2), noise(15, 2) + [0, 60]]
    assert (cluster(X, 3)[2400:] == 2).all()


def test_a_weight_counts_as_that_many_copies(touching_blobs):
    X, copies = touching_blobs[0], np.random.default_rng(0).integers(0, 4, 1200)
    weighted = cluster(X, 3, sample_weight=copies)
    assert_array_equal(weighted.repeat(copies), cluster(X.repeat(copies, axis=0), 3))


@pytest.mark.parametrize("parameters", [{}, {"gamma": 1.0}, {"affinity": "nearest_neighbors"}])
class TestWeights:
    def test_rows_of_weight_zero_follow_their_neighbours(self, blobs, parameters):
        weights = np.arange(600) % 2
        assert adjusted_rand_score(blobs[1], cluster(blobs[0], 3, weights, **parameters)) == 1

    @pytest.mark.parametrize(
        "unit", [2.0**-700, 2.0**700, 2.0**1020], ids=["tiny", "huge", "overflowing"]
    )
    def test_their_unit_does_not_matter(self, touching_blobs, parameters, unit):
        X, weights = touching_blobs[0], 1 + np.arange(1200) % 3
        expected = cluster(X, 3, weights, **parameters)
        assert_array_equal(cluster(X, 3, weights * unit, **parameters), expected)

    def test_they_may_span_many_magnitudes(self, blobs, parameters):
        weights = np.where(np.arange(600) % 5, 1, 1e-200)
        assert adjusted_rand_score(blobs[1], cluster(blobs[0], 3, weights, **parameters)) == 1


@pytest.mark.parametrize("parameters", [{}, {"gamma": 0.5}, {"affinity": "nearest_neighbors"}])
@each_assignment
@each_laplacian
def test_exactly_k_clusters_come_back_from_any_few_points(parameters, assign, laplacian):
    for n, k in [(1, 1), (2, 1), (2, 2), (3, 2), (5, 5), (8, 3), (30, 29), (30, 30), (90, 40)]:
        labels = cluster(noise(n, 2), k, assign_labels=assign, laplacian=laplacian, **parameters)
        assert_array_equal(np.unique(labels), np.arange(k))


@each_assignment
@pytest.mark.parametrize("n_components", [1, 2, 9])
def test_exactly_k_clusters_come_back_whatever_n_components_is(blobs, assign, n_components):
    model = SpectralClustering(5, n_components=n_components, assign_labels=assign, random_state=0)
    assert_array_equal(np.unique(model.fit_predict(blobs[0])), np.arange(5))
    assert model.embedding_.shape == (600, n_components)


@pytest.mark.parametrize("constants", [0, 1, 9])
def test_one_feature_suffices_and_constant_ones_do_no_harm(constants):
    X, y = make_blobs(900, centers=[[0], [10], [20]], random_state=0)
    assert adjusted_rand_score(y, cluster(np.c_[X, np.full((900, constants), 5.0)], 3)) == 1


def test_a_lattice_full_of_ties_is_cut_across_its_length():
    X = np.mgrid[:20, :60].reshape(2, -1).T
    assert adjusted_rand_score(X[:, 1] // 30, cluster(X, 2)) > 0.7


class TestNumberOfClusters:
    @pytest.mark.parametrize("draw", ["normal", "uniform"])
    @pytest.mark.parametrize("n", [200, 2000, 20_000])
    @pytest.mark.parametrize("features", [1, 2, 10])
    def test_is_one_without_structure(self, draw, n, features):
        X = getattr(np.random.default_rng(0), draw)(size=(n, features))
        assert SpectralClustering(random_state=0).fit(X).n_clusters_ == 1

    @pytest.mark.parametrize("k", [2, 3, 7, 20])
    @pytest.mark.parametrize("spacing", [7, 20])
    @pytest.mark.parametrize("features", [2, 6])
    def test_is_the_number_of_blobs(self, k, spacing, features):
        centers = np.c_[np.arange(k) // 4, np.arange(k) % 4, np.zeros((k, features - 2))] * spacing
        X, y = make_blobs(200 * k, centers=centers, random_state=0)
        model = SpectralClustering(random_state=0).fit(X)
        assert model.n_clusters_ == model.cluster_candidates_[0] == k
        assert len(model.eigenvalues_) > k
        assert adjusted_rand_score(y, model.labels_) > 0.98

    def test_goes_by_ratios_where_differences_would_say_ten(self, moons):
        settings = {"gamma": 20, "laplacian": "unnormalized", "random_state": 0}
        values = SpectralClustering(10, **settings).fit(moons[0]).eigenvalues_[:11]
        assert np.diff(values).argmax() + 1 == 10
        assert SpectralClustering(**settings).fit(moons[0]).n_clusters_ == 2

    @pytest.mark.parametrize("most", [1, 2])
    def test_is_at_most_max_clusters(self, blobs, most):
        assert SpectralClustering(max_clusters=most).fit(blobs[0]).cluster_candidates_.max() == most

    @pytest.mark.parametrize("n", [1, 2, 3, 7])
    def test_is_chosen_for_a_handful_of_points(self, n):
        model = SpectralClustering(random_state=0).fit(noise(n, 2))
        assert 1 <= model.n_clusters_ == len(set(model.labels_)) <= n

    def test_is_the_number_of_communities_in_a_network(self):
        W = nx.to_scipy_sparse_array(nx.planted_partition_graph(4, 100, 0.2, 0.01, seed=0))
        assert (
            adjusted_rand_score(np.arange(400) // 100, cluster(W, "auto", affinity="precomputed"))
            == 1
        )
