import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastspectral import reference
from fastspectral.graph import Adjacency
from fastspectral.labels.selection import order_splits

seeds, shares = st.integers(0, 2**32 - 1), st.sampled_from([0, 0.1, 0.5])


def splits_of(children, scores, links, trust=1.0):
    n = len(links)
    arrays = np.array(children, np.int32), np.array(scores, float), np.full(2 * n - 1, 1 / n)
    return order_splits(*arrays, Adjacency.from_scipy(links), trust * np.ones(2 * n - 1))


@pytest.fixture
def random_splits(random_tree, random_links, leaves_under):
    """A maker of each old node's score, and each new cluster's sides and their cores, in order."""

    def make(seed, n, share):
        rng = np.random.default_rng(seed)
        children, scores = random_tree(rng, n), rng.normal(size=2 * n - 1)
        trust = rng.uniform(0.1, 1, 2 * n - 1)
        splits = splits_of(children, scores, random_links(rng, n, share), trust)
        old, new = leaves_under(children), leaves_under(splits.children)
        rows = list(zip(new[n:], splits.children, strict=True))[::-1]
        sides = {cluster: [new[side] for side in pair] for cluster, pair in rows}
        cores = {cluster: [old[core] for core in splits.cores[pair]] for cluster, pair in rows}
        scores, trust = (dict(zip(old, values, strict=True)) for values in (scores, trust))
        return scores, trust, sides, cores

    return make


@given(seeds, st.integers(2, 40), shares)
def test_every_cluster_splits_at_the_references_best_pair(random_splits, seed, n, share):
    scores, _, sides, cores = random_splits(seed, n, share)
    assert next(iter(sides)) == frozenset(range(n))
    for cluster, pair in cores.items():
        assert set(pair) == set(reference.best_pair(cluster, scores))
        assert all(core <= side for core, side in zip(pair, sides[cluster], strict=True))


@given(seeds, st.integers(2, 16), shares)
def test_the_splits_come_in_the_references_order(random_splits, seed, n, share):
    scores, trust, sides, _ = random_splits(seed, n, share)
    assert list(sides) == reference.split_order(sides, scores, trust)


def test_a_poor_split_that_opens_the_way_to_good_ones_comes_first(leaves_under):
    """Halving leaves 0 to 3 gains 0.2, and halving each half then 4; parting 4 from 5 gains 1."""
    children = [[0, 1], [2, 3], [6, 7], [4, 5], [8, 9]]
    scores = [4.9, 4.9, 4.9, 4.9, 6, 6, 5.8, 5.8, 11.4, 11, -20]
    clusters = leaves_under(splits_of(children, scores, np.ones((6, 6))).children)
    assert clusters[-2] == {0, 1, 2, 3}
    assert clusters[6] == {4, 5}


@pytest.mark.parametrize("nearer", [0, 1])
def test_a_floating_subtree_joins_the_side_to_which_it_is_most_linked(leaves_under, nearer):
    """Leaves 2 and 3 are an island at the top of the tree, and too poor to be a cluster."""
    links = np.zeros((4, 4))
    links[0, 1], links[2, 3], links[nearer, 3], links[1 - nearer, 2] = 9, 9, 2, 1
    splits = splits_of([[0, 1], [2, 3], [4, 5]], [5, 4, -9, -9, 1, -8, -20], links + links.T)
    assert {nearer, 2, 3} in [leaves_under(splits.children)[side] for side in splits.children[-1]]
