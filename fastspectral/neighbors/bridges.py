"""The shortest links that tie groups of points into one tree."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastspectral._arrays import group_by
from fastspectral.neighbors.blocked import BlockedSearch
from fastspectral.neighbors.metrics import Space
from fastspectral.neighbors.partitioned import PartitionedSearch
from fastspectral.neighbors.search import Index

# Products of points and features that the scouts of one round may cost.
_SCOUTING_WORK = 3e8
_FEWEST_SCOUTS = 4


class Bridges(NamedTuple):
    """Pairs of points, shortest first, and the gap between them."""

    sources: np.ndarray
    targets: np.ndarray
    gaps: np.ndarray


class DisjointSets:
    def __init__(self, count: int) -> None:
        self.parents = list(range(count))

    def find(self, item: int) -> int:
        while self.parents[item] != item:
            self.parents[item] = item = self.parents[self.parents[item]]
        return item

    def join(self, first: int, second: int) -> bool:
        """Unite their sets; False if they were in one already."""
        first, second = self.find(first), self.find(second)
        self.parents[first] = second
        return first != second

    def roots(self) -> np.ndarray:
        return np.array([self.find(item) for item in range(len(self.parents))])


def shortest_bridges(index: Index, groups: np.ndarray, count: int, space: Space) -> Bridges:
    """A minimum spanning tree over the groups, by Boruvka's method.

    Small inputs try every point. Large ones send scouts from each group, and the best scout's
    find looks back for a closer start, so a bridge can be slightly longer than the shortest.
    """
    if isinstance(index, PartitionedSearch):  # its cells would all lie inside the group
        index = BlockedSearch(index.points)
    found: list[Bridges] = []
    islands, left = groups, count
    while left > 1:
        offers, sets = _nearest_shores(index, islands, left, space), DisjointSets(left)
        pairs = islands[np.column_stack(offers[:2])].tolist()
        kept = [at for at in offers.gaps.argsort(kind="stable").tolist() if sets.join(*pairs[at])]
        found.append(Bridges(*(part[kept] for part in offers)))
        left -= len(kept)
        if left > 1:
            islands = np.unique(sets.roots(), return_inverse=True)[1].astype(np.int32)[islands]
    sources, targets, gaps = (np.concatenate(part) for part in zip(*found, strict=True))
    by_gap = np.argsort(gaps, kind="stable")
    return Bridges(sources[by_gap], targets[by_gap], gaps[by_gap])


def _nearest_shores(index: Index, islands: np.ndarray, count: int, space: Space) -> Bridges:
    """From each island but the largest, a bridge to the nearest point outside it."""
    points: Any = index.points
    members, bounds = group_by(islands, count)
    sizes = np.diff(bounds)
    sending = np.delete(np.arange(count), sizes.argmax())
    each_costs = points.nnz / 4 if sp.issparse(points) else len(points) * (points.shape[1] + 16)
    allowed = max(_FEWEST_SCOUTS, int(_SCOUTING_WORK / each_costs / len(sending)))
    scouts = np.minimum(sizes[sending], allowed)
    firsts = np.cumsum(scouts) - scouts
    owner = np.repeat(np.arange(len(sending)), scouts)
    steps = (np.arange(len(owner)) - firsts[owner] + 0.5) * (sizes[sending] / scouts)[owner]
    sources = members[bounds[sending][owner] + steps.astype(int)]

    def look_out(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lists = index.query(points[starts], 1, space.manhattan, islands[starts], islands)
        return lists.indices[:, 0], lists.gaps[:, 0]

    targets, gaps = look_out(sources)
    best = np.lexsort((gaps, owner))[firsts]
    sources, targets, gaps = sources[best], targets[best], gaps[best]
    sampled = np.flatnonzero(scouts < sizes[sending])
    for _ in range(2 if len(sampled) else 0):
        back = look_out(targets[sampled])[0]
        home = islands[back] == sending[sampled]
        sources[sampled[home]] = back[home]
        targets[sampled], gaps[sampled] = look_out(sources[sampled])
    return Bridges(sources, targets, gaps)
