import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from fastspectral._threads import threads
from fastspectral.neighbors import fingerprints, first_copies


@pytest.mark.parametrize("n", [1, 500, 60_000])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_each_row_finds_its_first_copy(n, n_jobs):
    X = np.random.default_rng(0).integers(-9, 9, (n, 4)).astype(float)
    _, firsts, kinds = np.unique(X, axis=0, return_index=True, return_inverse=True)
    with threads(n_jobs):
        assert_array_equal(first_copies(fingerprints(X)), firsts[kinds.ravel()])


def test_equal_values_match_whatever_their_storage():
    X = np.array([[0.0, 1.5], [-0.0, 1.5], [1.5, 0.0]])
    prints = fingerprints(X)
    assert prints[0] == prints[1] != prints[2]
    assert_array_equal(fingerprints(X.astype(np.float32)), prints)
    assert_array_equal(fingerprints(sp.csr_array(X)), prints)
