"""The cluster tree: the right clusters on uneven data, and what a model shows of the tree."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from scipy.cluster.hierarchy import fcluster, is_monotonic, is_valid_linkage
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from fastspectral import SpectralClustering, knn_graph

each_seed = pytest.mark.parametrize("seed", [0, 1])


def fit(X, k="auto", seed=0, sample_weight=None, **parameters):
    model = SpectralClustering(k, random_state=seed, **parameters)
    return model.fit(X, sample_weight=sample_weight)


def far_groups(sizes, features, seed):
    return make_blobs(sizes, features, center_box=(-5, 5), random_state=seed)


def nesting(coarse, fine):
    """The share of rows that lie in the main parent of their fine cluster."""
    return contingency_matrix(coarse, fine).max(axis=0).sum() / len(fine)


def best_f1(members, labels):
    return (2 * np.bincount(labels, members) / (np.bincount(labels) + members.sum())).max()


@each_seed
class TestUnevenData:
    def test_sixty_tight_blobs_are_sixty_clusters(self, seed):
        centers = 20 * np.indices((6, 10)).reshape(2, -1).T
        X, y = make_blobs([60] * 60, centers=centers, random_state=seed)
        assert adjusted_rand_score(y, fit(X, seed=seed).labels_) == 1

    def test_touching_blobs_are_parted_before_any_is_halved(self, seed):
        centers = 4.5 * np.indices((6, 6)).reshape(2, -1).T
        X, _ = make_blobs([200] * 36, centers=centers, random_state=seed)
        assert len(set(fit(X, 36, seed).predict(centers))) == 36

    def test_a_rare_island_in_many_dimensions_is_not_buried_in_the_tree(self, seed):
        for distance in 7, 8, 9:
            centers = distance * np.eye(2, 20, -1)
            X, y = make_blobs([19_900, 100], centers=centers, random_state=seed)
            assert adjusted_rand_score(y, fit(X, 2, seed).labels_) > 0.95

    def test_a_small_component_comes_before_the_halves_of_a_large_one(self, seed):
        rng = np.random.default_rng(seed)
        W = sp.block_diag([knn_graph(rng.normal(size=(n, 2))) for n in (20_000, 400)], "csr")
        labels = fit(W, 2, seed, affinity="precomputed").labels_
        assert_array_equal(labels, np.arange(20_400) >= 20_000)

    def test_a_rare_class_gets_a_cluster_among_slices_of_common_ones(self, seed):
        """Each class is a sheet of six dimensions in 30, and the rare one touches the others."""
        rng, sizes = np.random.default_rng(seed), [5000] * 4 + [150]
        sheets = [rng.normal(size=(n, 6)) @ rng.normal(size=(6, 30)) for n in sizes]
        X = np.vstack([sheet + 1.2 * rng.normal(size=30) for sheet in sheets])
        labels = fit(X + rng.normal(size=X.shape), 20, seed).labels_
        assert best_f1(np.arange(len(X)) >= 20_000, labels) >= 0.9

    def test_a_far_group_of_eight_is_the_third_cluster(self, seed):
        X, y = far_groups([400, 250, 8], 192, seed)
        assert_array_equal(fit(X, 3, seed).labels_, y)

    def test_six_far_groups_of_five_are_six_clusters(self, seed):
        X, y = far_groups([5] * 6, 256, seed)
        assert adjusted_rand_score(y, fit(X, seed=seed).labels_) == 1

    @pytest.mark.parametrize("k", [3, "auto"])
    def test_chance_gaps_in_one_feature_are_no_borders(self, seed, k):
        X, y = make_blobs(100_000, centers=[[0], [8], [16]], random_state=seed)
        model = fit(X, k, seed)
        assert model.n_clusters_ == 3
        assert adjusted_rand_score(y, model.labels_) > 0.99

    def test_a_column_of_ratings_does_not_outweigh_two_blobs(self, seed):
        X, y = make_blobs(10_000, centers=[[0, 0], [6, 0]], random_state=seed)
        X = np.c_[X, np.random.default_rng(seed).integers(1, 6, len(X))]
        assert adjusted_rand_score(y, fit(X, 2, seed).labels_) > 0.95

    def test_towns_on_a_globe_fall_into_regions_and_not_islets(self, seed):
        """Two continents of six countries, whose towns clump round cities, and 30 far islets."""
        rng = np.random.default_rng(seed)
        capitals = [(y, x + shore) for shore in (-90, 0) for x in (0, 14, 28) for y in (25, 39)]
        cities = np.repeat(capitals, 40, axis=0) + rng.normal(0, 2.5, (480, 2))
        islets = np.c_[rng.uniform(-60, 0, 30), rng.uniform(-180, 180, 30)]
        own = np.r_[rng.integers(480, size=24_000), 480 + np.arange(30).repeat(25)]
        north, east = np.radians(np.r_[cities, islets][own] + rng.normal(0, 0.7, (len(own), 2))).T
        X = np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
        labels, countries = fit(X, 12, seed).labels_[:24_000], own[:24_000] // 40
        assert adjusted_mutual_info_score(countries, labels) > 0.85
        assert nesting(countries // 6, labels) == 1

    def test_many_near_copies_count_as_one_row(self, seed):
        X, y = far_groups([300] * 5, 192, seed)
        copies = X[0] + 1e-7 * np.random.default_rng(seed).normal(size=(30_000, 192))
        model = fit(np.r_[X, copies].astype(np.float32), 5, seed, metric="cosine")
        assert adjusted_rand_score(np.r_[y, [y[0]] * 30_000], model.labels_) == 1
        assert model._model.graph.W.n <= 1501

    @pytest.mark.parametrize("constants", [1, 9])
    def test_constant_columns_do_not_change_the_partition_of_a_line(self, seed, constants):
        line = np.random.default_rng(seed).random((600, 1))
        padded = np.c_[line, np.ones((600, constants))]
        assert (
            adjusted_rand_score(fit(line, seed=seed).labels_, fit(padded, seed=seed).labels_) == 1
        )


@pytest.mark.parametrize("tau", [0.01, 0.1, 1])
def test_regularization_keeps_separate_blobs_apart(tau):
    X, y = make_blobs(3000, centers=9 * np.eye(3, 2), random_state=0)
    assert adjusted_rand_score(y, fit(X, 3, regularization=tau).labels_) > 0.99


def test_a_grid_of_overlapping_blobs_seldom_has_one_halved():
    centers, found = 4 * np.indices((6, 6)).reshape(2, -1).T, 0
    for seed in range(4):
        X, _ = make_blobs([200] * 36, centers=centers, random_state=seed)
        found += len(set(fit(X, 36, seed).predict(centers)))
    assert found >= 4 * 35


class TestChosenNumber:
    @each_seed
    @pytest.mark.parametrize("features", [2, 5])
    def test_is_one_for_a_long_thin_cloud(self, seed, features):
        X = np.random.default_rng(seed).normal(size=(5000, features))
        X[:, 0] *= 50
        assert fit(X, seed=seed).n_clusters_ == 1

    def test_is_two_for_moons_without_noise(self):
        X, y = make_moons(2000, random_state=0)
        assert adjusted_rand_score(y, fit(X).labels_) == 1

    @each_seed
    def test_is_one_for_a_thin_cloud_among_many_noisy_features(self, seed):
        X = np.random.default_rng(seed).normal(size=(5000, 30)) / np.arange(1, 31)
        assert fit(X, seed=seed).n_clusters_ == 1

    @each_seed
    def test_counts_blobs_that_only_a_valley_parts(self, seed):
        X = make_blobs(10_000, centers=[[0, 0], [4.5, 0]], random_state=seed)[0]
        assert fit(X, seed=seed).n_clusters_ == 2

    def test_is_more_than_one_for_the_karate_club(self):
        W = nx.to_scipy_sparse_array(nx.karate_club_graph(), weight=None, dtype=float)
        assert 2 <= fit(W, affinity="precomputed").n_clusters_ <= 4

    def test_has_no_cap(self):
        centers = 20 * np.indices((15, 20)).reshape(2, -1).T
        assert fit(make_blobs([40] * 300, centers=centers, random_state=0)[0]).n_clusters_ == 300

    def test_is_steady_across_seeds(self):
        counts = [fit(load_digits().data, seed=seed).n_clusters_ for seed in range(5)]
        assert 8 <= min(counts) <= max(counts) <= 1.3 * min(counts)

    def test_heads_the_ranked_candidates(self, blobs):
        candidates = fit(blobs[0]).cluster_candidates_
        assert candidates[0] == 3
        assert_array_equal(np.sort(candidates), np.arange(len(candidates)) + 1)
        assert set(fit(blobs[0], max_clusters=2).cluster_candidates_) == {1, 2}
        assert_array_equal(fit(blobs[0], 5).cluster_candidates_, [5])

    def test_shows_in_the_eigengap(self, blobs):
        assert np.diff(fit(blobs[0]).eigenvalues_[:4]).argmax() == 2


class TestMinClusterSize:
    @pytest.fixture
    def uneven(self):
        return make_blobs([500, 400, 60], centers=15 * np.eye(3, 2), random_state=0)

    @pytest.mark.parametrize(("least", "k"), [("auto", 3), (60, 3), (61, 2), (600, 1)])
    def test_counts_rows(self, uneven, least, k):
        assert fit(uneven[0], min_cluster_size=least).n_clusters_ == k

    @pytest.mark.parametrize(("weight", "k"), [(1, 2), (2, 3)])
    def test_counts_weights(self, uneven, weight, k):
        weights = np.where(uneven[1] == 2, weight, 1)
        assert fit(uneven[0], sample_weight=weights, min_cluster_size=100).n_clusters_ == k

    def test_holds_for_a_given_number_while_there_is_a_choice(self, uneven):
        assert fit(uneven[0], 3).cluster_sizes_.min() == 60
        assert fit(uneven[0], 3, min_cluster_size=100).cluster_sizes_.min() >= 100

    def test_gives_way_to_a_number_that_leaves_no_choice(self, uneven):
        assert len(set(fit(uneven[0], 4, min_cluster_size=400).labels_)) == 4


class TestOneTreeForEveryNumber:
    @pytest.fixture(params=["digits", "blobs"])
    def X(self, request):
        if request.param == "digits":
            return load_digits().data
        return make_blobs(6000, centers=5 * np.indices((4, 5)).reshape(2, -1).T, random_state=0)[0]

    def test_the_linkage_is_valid_for_scipy(self, X):
        linkage = fit(X).linkage_
        assert is_valid_linkage(linkage)
        assert is_monotonic(linkage)
        assert linkage[-1, 3] == len(linkage) + 1

    def test_every_row_has_a_leaf_and_every_leaf_a_row(self, X):
        model = fit(X)
        assert model.leaves_.shape == (len(X),)
        assert_array_equal(np.unique(model.leaves_), np.arange(len(model.linkage_) + 1))

    @pytest.mark.parametrize("k", [2, 5, 10, 20])
    def test_scipy_cuts_the_linkage_as_recut_does(self, X, k):
        model = fit(X)
        theirs, ours = fcluster(model.linkage_, k, "maxclust")[model.leaves_], model.recut(k)
        assert len(set(theirs)) == len(set(ours)) == k
        assert min(nesting(theirs, ours), nesting(ours, theirs)) > 0.95

    @pytest.mark.parametrize("k", [2, 5, 10, 20])
    def test_finer_partitions_nest_in_coarser_ones(self, X, k):
        model = fit(X, k)
        assert nesting(model.labels_, model.recut(2 * k)) >= 0.97

    def test_with_clusters_shares_the_tree_and_leaves_the_model_as_it_was(self, X):
        model = fit(X, 4)
        labels, other = model.labels_.copy(), model.with_clusters(9)
        assert (model.n_clusters_, other.n_clusters_, len(other.separation_)) == (4, 9, 9)
        assert_array_equal(model.labels_, labels)
        assert_array_equal(other.linkage_, model.linkage_)
        assert_array_equal(other.labels_, model.recut(9))
        assert_array_equal(other.recut(4), labels)

    def test_more_clusters_than_leaves_can_be_cut(self, X):
        model = fit(X)
        assert len(set(model.recut(k := len(model.linkage_) + 20))) == k

    @pytest.mark.parametrize("path", ["default", "multilevel+small_tasks"], indirect=True)
    def test_a_seed_gives_the_same_tree_at_any_n_jobs(self, path, X):
        one, several = (fit(X, n_jobs=n_jobs) for n_jobs in (1, 3))
        assert_array_equal(one.labels_, several.labels_)
        assert_array_equal(one.leaves_, several.leaves_)
        assert_array_equal(one.linkage_, several.linkage_)
