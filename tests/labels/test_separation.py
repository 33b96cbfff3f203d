import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logit

from fastspectral import reference
from fastspectral.graph import Traits
from fastspectral.labels import separation, separation_of_groups, totals
from fastspectral.labels.extent import EdgeSample
from fastspectral.labels.nodes import parents_of
from fastspectral.labels.separation import ranks, separations
from fastspectral.labels.totals import Nodes

FITTED = {
    "part": separation._PART,
    "forfeit": separation._FORFEIT,
    "tightness": separation._TIGHTNESS[1],
    "valley": separation._VALLEY,
    "smoothing": totals._SMOOTHING,
    "shallow": separation._SHALLOW,
    "strand": separation._STRAND,
    "chance": separation._CHANCE,
    "small_world": separation._SMALL_WORLD,
    "regularized": separation._REGULARIZED,
    "midpoint": separation._MIDPOINT,
    "cap": separation._CAP,
}
seeds, sizes = st.integers(0, 2**32 - 1), st.integers(6, 30)
dimensions = st.sampled_from([1.0, 1.7, 2.0, 9.0, np.inf])
HALVES = np.arange(16) // 8


def traits_in(dimension):
    return Traits(False, False, True, dimension, dimension, 8.0, 1.0)


def by_the_reference(nodes, leaf_graph, dimension):
    links, far_links, *rest = leaf_graph[:8]
    dense = links.toarray(), far_links.toarray()
    return reference.separation(nodes, *dense, *rest, dimension=dimension, neighbors=8, **FITTED)


@pytest.fixture(params=["points", "graph", "network"])
def random_leaf_graph(request, leaf_graph_of, random_links):
    def make(rng, n):
        densities = rng.normal(0, 2, n) * (request.param == "points")
        even = leaf_graph_of(random_links(rng, n, 0.2), densities, rng.lognormal(3, 1, n))
        counts, shares = rng.integers(1, 200, n).astype(float), rng.dirichlet(np.ones(n))
        far_links = sp.csr_array(random_links(rng, n, 0.1) * 1e-4)
        tau = 0.1 / counts.sum() * (request.param == "network")
        edges = None
        if request.param == "points":  # too few for any node to skip some
            starts = rng.normal(0, 5, (n, 1, 3)) + rng.normal(size=(n, 10, 3))
            edges = EdgeSample(starts, rng.normal(size=starts.shape))
        return even._replace(
            far_links=far_links, counts=counts, shares=shares, tau=tau, edges=edges
        )

    return make


@given(seeds, sizes, dimensions)
def test_each_nodes_separation_is_the_references(
    random_leaf_graph, random_tree, leaves_under, seed, n, dimension
):
    rng = np.random.default_rng(seed)
    leaf_graph, children = random_leaf_graph(rng, n), random_tree(rng, n)
    found = separations(
        Nodes.of(leaf_graph, parents_of(children)), leaf_graph, traits_in(dimension)
    )
    assert_allclose(found, by_the_reference(leaves_under(children), leaf_graph, dimension))


@given(seeds, sizes, dimensions)
def test_any_groups_separation_is_the_references(random_leaf_graph, seed, n, dimension):
    rng = np.random.default_rng(seed)
    leaf_graph, groups = random_leaf_graph(rng, n), rng.permutation(n) % 3
    nodes = [frozenset(np.flatnonzero(groups == group).tolist()) for group in range(3)]
    found = separation_of_groups(groups, leaf_graph, traits_in(dimension))
    assert_allclose(found, by_the_reference(nodes, leaf_graph, dimension))


@pytest.fixture
def chain(leaf_graph_of):
    return leaf_graph_of(np.eye(16, k=1) + np.eye(16, k=-1), inner=8)


def odds_of_halves(leaf_graph, dimension):
    return logit(separation_of_groups(HALVES, leaf_graph, traits_in(dimension)))


@pytest.mark.parametrize("score", [ranks, separations])
def test_a_union_of_clusters_scores_under_one_cluster_with_the_same_cut(leaf_graph_of, score):
    """The halves of a chain have equal volumes, but the first one's leaves hardly touch."""
    links = np.diag([1.0] * 8 + [100.0] * 7, 1)
    links += links.T
    leaf_graph = leaf_graph_of(links, inner=300 - links.sum(axis=1))
    nodes = Nodes.of(leaf_graph, np.r_[16 + HALVES, 18, 18, 18].astype(np.int32))
    union, single = logit(score(nodes, leaf_graph, traits_in(2.0))[16:18])
    assert union < single - 0.2


def test_a_cut_through_a_valley_separates_more_than_one_over_a_ridge(chain):
    slope = abs(np.arange(16) - 7.5) / 4
    valley, ridge = (odds_of_halves(chain._replace(densities=d), 2.0) for d in (slope, -slope))
    assert (valley > ridge + 0.2).all()


def test_single_dense_leaves_make_no_valley(chain):
    spikes, hills = (np.isin(np.arange(16), tops) * 1.0 for tops in ([2, 13], np.r_[:5, 11:16]))
    flat = odds_of_halves(chain._replace(densities=np.ones(16)), 3.0)
    spiked, hilly = (odds_of_halves(chain._replace(densities=d), 3.0) for d in (spikes, hills))
    assert (hilly > flat + 0.3).all()
    assert (spiked - flat < (hilly - flat) / 3).all()


def test_of_two_sides_of_a_cut_the_denser_separates_more_and_ranks_lower(chain):
    stepped = chain._replace(densities=1.0 - HALVES * 0.2)
    nodes = Nodes.of(stepped, np.r_[16 + HALVES, 18, 18, 18].astype(np.int32))
    assert np.diff(ranks(nodes, stepped, traits_in(2.0))[16:18]) > 0
    assert np.diff(separations(nodes, stepped, traits_in(2.0))[16:18]) < 0


def test_a_cut_across_a_thin_tube_is_judged_as_one_across_a_line(chain):
    solid = traits_in(5.0)
    tube = logit(separation_of_groups(HALVES, chain, solid._replace(coarse_dimension=1.0)))
    assert (tube < odds_of_halves(chain, 5.0) - 0.5).all()


def test_a_small_world_is_credited_beyond_any_finite_dimension(chain):
    assert (odds_of_halves(chain, np.inf) > odds_of_halves(chain, 1e12) + 0.01).all()


def test_regularization_is_credited_for_making_every_cut_dearer(chain):
    assert (
        odds_of_halves(chain._replace(tau=1e-12), 3.0) > odds_of_halves(chain, 3.0) + 0.01
    ).all()
