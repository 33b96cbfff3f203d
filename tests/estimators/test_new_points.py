"""`predict` and `transform`, and the pickles that carry them."""

import io
import pickle

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel

from fastspectral import SpectralClustering, SpectralEmbedding


def as_given(X, fitted):
    return X.copy()


def rotated(X, fitted):
    return X @ np.linalg.qr(np.random.default_rng(0).normal(size=(70, 2)))[0].T


def affinities(X, fitted):
    return rbf_kernel(X, fitted, gamma=30)


def truncated(X, fitted):
    return sp.csr_array(affinities(X, fitted).round(3))


# Each kind of fitted model: its path, its parameters, and its input for points X.
MODELS = {
    "kd_tree": ("small_tasks", {}, as_given),
    "blocked": ("default", {}, rotated),
    "partitioned": ("partitioned", {}, rotated),
    "manhattan": ("default", {"metric": "manhattan"}, as_given),
    "cosine": ("default", {"metric": "cosine"}, lambda X, _: np.c_[X, np.full(len(X), 9)]),
    "sparse": ("default", {"metric": "euclidean"}, lambda X, _: sp.csr_array(X)),
    "tiny units": ("default", {}, lambda X, _: X * 1e-100),
    "nearest_neighbors": ("default", {"affinity": "nearest_neighbors"}, as_given),
    "rbf": ("default", {"gamma": 30}, as_given),
    "low_rank": ("low_rank", {"gamma": 20}, as_given),
    "blocked_kernel": ("blocked_kernel", {"gamma": 30}, as_given),
    "laplacian kernel": ("default", {"affinity": "laplacian", "gamma": 20}, as_given),
    "dense affinities": ("small_tasks", {"affinity": "precomputed"}, affinities),
    "sparse affinities": ("default", {"affinity": "precomputed"}, truncated),
    "distances": ("default", {"affinity": "precomputed_nearest_neighbors"}, pairwise_distances),
}


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        assert module == "fastspectral" or module.startswith(("numpy", "scipy.sparse")), module
        return super().find_class(module, name)


@pytest.mark.parametrize(
    ("path", "parameters", "form"), MODELS.values(), ids=MODELS, indirect=["path"]
)
class TestEveryKindOfModel:
    @pytest.fixture
    def data(self, form):
        X, y = make_moons(900, noise=0.05, random_state=0)
        return form(X[:600], X[:600]), form(X[600:], X[:600]), y

    def test_predicts_its_own_labels_and_those_of_fresh_points(self, path, parameters, data):
        X, fresh, y = data
        model = SpectralClustering(2, random_state=0, **parameters).fit(X)
        assert_array_equal(model.predict(X), model.labels_)
        assert adjusted_rand_score(y, np.r_[model.labels_, model.predict(fresh)]) >= 0.98
        assert model.predict(fresh[:1]) == model.predict(fresh)[0]

    def test_places_fresh_points_beside_their_neighbours(self, path, parameters, data):
        X, fresh, _ = data
        model = SpectralEmbedding(random_state=0, **parameters).fit(X)
        assert_allclose(model.transform(X), model.embedding_, atol=1e-12)
        points = make_moons(900, noise=0.05, random_state=0)[0]
        beside = model.embedding_[pairwise_distances(points[600:], points[:600]).argmin(axis=1)]
        assert np.linalg.norm(model.transform(fresh) - beside) < 0.1 * np.linalg.norm(beside)

    def test_outlives_its_input_and_pickles_as_plain_arrays(self, path, parameters, data, tmp_path):
        X, fresh, _ = data
        model = SpectralClustering(2, random_state=0, **parameters).fit(X)
        labels, finer = model.predict(fresh), model.recut(3)
        (X.data if sp.issparse(X) else X)[:] = 0
        joblib.dump(model, tmp_path / "model")
        mapped = joblib.load(tmp_path / "model", mmap_mode="r")
        for copy in (model, mapped, PublicUnpickler(io.BytesIO(pickle.dumps(model))).load()):
            assert_array_equal(copy.predict(fresh), labels)
            assert_array_equal(copy.recut(3), finer)


@pytest.mark.parametrize("path", ["default", "partitioned"], indirect=True)
@pytest.mark.parametrize("features", [2, 70])
@pytest.mark.parametrize("far", [1e6, 1e30, 1e300])
def test_a_wild_new_row_gets_a_finite_answer_and_disturbs_no_other(path, sheet, features, far):
    X = sheet(600, features).astype(np.float32)
    model = SpectralEmbedding(random_state=0).fit(X)
    placed = model.transform(np.r_[X[:50], np.full((1, features), far)])
    assert_allclose(placed[:50], model.embedding_[:50])
    assert np.isfinite(placed).all()


@pytest.mark.parametrize("containers", [(np.asarray, sp.csr_array), (sp.csr_array, np.asarray)])
def test_new_rows_may_be_stored_differently_from_the_fitted_ones(blobs, containers):
    model = SpectralClustering(3, metric="euclidean", random_state=0).fit(containers[0](blobs[0]))
    assert_array_equal(model.predict(containers[1](blobs[0].astype(np.float32))), blobs[1])


def test_changing_the_fitted_attributes_changes_no_prediction(blobs):
    model = SpectralClustering(3, random_state=0).fit(blobs[0])
    model.labels_[:], model.affinity_matrix_.data[:] = 0, 0
    assert_array_equal(model.predict(blobs[0]), blobs[1])


def test_a_failed_refit_does_not_let_rows_of_another_width_in(blobs):
    model = SpectralClustering(3, random_state=0).fit(blobs[0])
    with pytest.raises(ValueError, match="n_clusters"):
        model.fit(np.ones((2, 5)))
    with pytest.raises(ValueError, match="features|not fitted"):
        model.predict(np.ones((2, 5)))


def test_a_float32_model_keeps_its_points_in_float32(sheet):
    X = sheet(500, 300).astype(np.float32)
    assert len(pickle.dumps(SpectralClustering(2, random_state=0).fit(X))) < 1.5 * X.nbytes


def test_a_pickle_from_a_newer_version_is_refused(blobs):
    state = SpectralClustering(3, random_state=0).fit(blobs[0]).__getstate__()
    with pytest.raises(ValueError, match="newer"):
        SpectralClustering().__setstate__({**state, "_format": state["_format"] + 1})


@pytest.mark.parametrize("n", [2000, 50_000])
@pytest.mark.parametrize("spacing", ["even", "random"])
def test_the_embedding_follows_a_long_float32_curve(n, spacing):
    t = 30 * (np.linspace(0, 1, n) if spacing == "even" else np.random.default_rng(0).random(n))
    X = np.c_[np.cos(t), np.sin(t), t / 5].astype(np.float32)
    assert abs(spearmanr(t, SpectralEmbedding(1, random_state=0).fit_transform(X))[0]) > 0.999
