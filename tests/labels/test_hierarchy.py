from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastspectral import reference
from fastspectral.labels import hierarchy
from fastspectral.labels.hierarchy import agglomerate
from fastspectral.labels.modularity import louvain


@pytest.mark.parametrize("share", [0.05, 0.2, 1])
@given(st.integers(0, 2**32 - 1), st.integers(2, 40))
def test_the_tree_is_the_references(leaf_graph_of, random_links, leaves_under, share, seed, n):
    rng, partitions = np.random.default_rng(seed), []
    leaf_graph = leaf_graph_of(random_links(rng, n, share), inner=rng.random(n))

    def recorded(*arguments):
        partitions.insert(0, louvain(*arguments))
        return partitions[0]

    with patch.object(hierarchy, "louvain", recorded):
        children = agglomerate(leaf_graph, 2.0, rng)
    links, volumes = leaf_graph.links.toarray(), leaf_graph.volumes
    conductances = np.maximum(links.sum(axis=1) / volumes, links.sum() / 4 + 1e-9)
    masses = np.sqrt(volumes) * conductances**hierarchy._OPENNESS
    expected = reference.paris(links, masses, partitions)
    assert set(leaves_under(children)) == set(expected)


def test_nested_partitions_overrule_a_heavy_link_between_communities(leaf_graph_of, leaves_under):
    communities = np.arange(80) // 20
    links = np.equal.outer(communities, communities) + 0.01 - 1.01 * np.eye(80)
    links[[0, 20, 40, 60], [20, 0, 60, 40]] = 2
    leaf_graph = leaf_graph_of(links)
    wanted = {frozenset(range(first, first + 20)) for first in range(0, 80, 20)}
    assert not wanted & set(reference.paris(links, leaf_graph.volumes))
    assert wanted <= set(leaves_under(agglomerate(leaf_graph, np.inf, np.random.default_rng(0))))


def test_the_weight_inside_a_leaf_does_not_keep_it_from_its_topic(leaf_graph_of, leaves_under):
    """Two tight stories share their strongest link, and each is faintly linked to a loose one."""
    links = np.diag([0.3, 1, 0.3], 1)
    leaf_graph = leaf_graph_of(links + links.T, inner=np.array([5, 200, 200, 5]))
    assert {1, 2} not in reference.paris(leaf_graph.links.toarray(), leaf_graph.volumes)
    assert {1, 2} in leaves_under(agglomerate(leaf_graph, np.inf, np.random.default_rng(0)))


@pytest.mark.parametrize(("dimension", "border"), [(1.0, 6), (2.0, 6), (50.0, 4)])
def test_in_few_dimensions_a_valley_beats_a_chance_weak_link(
    leaf_graph_of, leaves_under, dimension, border
):
    """A chain of ten leaves, whose fourth link is weak, and whose sixth lies in a valley."""
    links = np.diag([1, 1, 1, 0.3, 1, 1, 1, 1, 1], 1)
    densities = np.array([0, 0, 0, 0, 0, -2, -2, 0, 0, 0.0])
    leaf_graph = leaf_graph_of(links + links.T, densities, inner=5)
    children = agglomerate(leaf_graph, dimension, np.random.default_rng(0))
    assert frozenset(range(border)) in [leaves_under(children)[top] for top in children[-1]]
