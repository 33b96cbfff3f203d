import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.linalg import aslinearoperator
from scipy.stats import ortho_group
from sklearn.metrics import adjusted_rand_score

from fastspectral import eigenpairs, kmeans, knn_graph, normalized_cut, reference
from fastspectral.labels import cluster_qr, discretize

ASSIGNMENTS = {
    "kmeans": lambda U: kmeans(U, U.shape[1], random_state=0).labels,
    "cluster_qr": cluster_qr,
    "discretize": lambda U: discretize(U, np.random.default_rng(0)),
}


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_labels_do_not_change_when_the_embedding_is_rotated(touching_blobs, name):
    U = eigenpairs(knn_graph(touching_blobs[0]), 3)[1]
    labels = ASSIGNMENTS[name](U)
    assert adjusted_rand_score(touching_blobs[1], labels) > 0.9
    for rotation in ortho_group.rvs(3, size=5, random_state=0):
        assert adjusted_rand_score(labels, ASSIGNMENTS[name](U @ rotation)) == 1


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, aslinearoperator])
@given(st.integers(0, 2**32 - 1), st.integers(1, 40), st.integers(1, 8), st.floats(0, 1))
def test_normalized_cut_matches_the_reference(container, seed, n, k, density):
    rng = np.random.default_rng(seed)
    W = np.triu(rng.random((n, n)) * (rng.random((n, n)) < density), 1)
    labels = rng.choice(list("abcdefgh")[:k], n)
    expected = reference.normalized_cut(W + W.T, labels)
    assert normalized_cut(container(W + W.T), labels) == pytest.approx(expected)


def test_normalized_cut_needs_a_label_for_each_vertex():
    with pytest.raises(ValueError, match="labels"):
        normalized_cut(np.ones((3, 3)), [0, 1])
