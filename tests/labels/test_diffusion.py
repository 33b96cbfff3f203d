import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastspectral import knn_graph
from fastspectral.graph import Adjacency, Hierarchy, Laplacian
from fastspectral.labels.diffusion import diffuse


@pytest.mark.parametrize("path", ["default", "small_tasks"], indirect=True)
@pytest.mark.parametrize("k", [2, 16, 17, 40])
def test_leaders_and_leads_follow_three_lazy_steps(path, moons, k):
    W = knn_graph(moons[0], affinity="local_scaling")
    labels = np.random.default_rng(0).integers(-1, k, W.shape[0], dtype=np.int32)
    shares = (labels[:, None] == np.arange(k)).astype(float)
    for _ in range(3):
        shares = 0.3 * shares + 0.7 * (W @ shares) / W.sum(axis=1)[:, None]
    ranked = np.sort(shares)
    hierarchy = Hierarchy(Laplacian.of(Adjacency.from_scipy(W), "random_walk"))
    leaders, leads = diffuse(hierarchy, 0, labels, k)
    assert_allclose(leads, (ranked[:, -1] - ranked[:, -2]) / shares.sum(axis=1), atol=1e-5)
    assert_array_equal(leaders[leads > 1e-4], shares.argmax(axis=1)[leads > 1e-4])
