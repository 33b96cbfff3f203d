"""Components, which the spectrum cannot rank: they are grouped by size and by distance."""

from typing import NamedTuple

import numpy as np

from fastspectral.neighbors import Bridges, DisjointSets

# A component under this share of an even cluster is dust, and gets no cluster of its own.
_DUST = 0.05
# So is one under this share, if there are k larger ones to be the clusters.
_SMALL = 0.25
# Points from which dust may still be a cluster, if the rest of the data has too few to offer.
_OUTPOST = 18
# Components are near-copies if their gaps are under this share of those between them, and if they
# are too many to be the clusters.
_CLUMP_GAP, _FEWEST_CLUMPS = 1e-4, 50


class Islands(NamedTuple):
    """Each vertex's component before any joining; bridges exist where there is geometry."""

    parts: np.ndarray
    sizes: np.ndarray
    bridges: Bridges | None

    def large(self, k: int) -> np.ndarray:
        """Which components are not dust. They always hold enough vertices for k clusters."""
        if len(self.sizes) == 1:
            return np.ones(1, bool)
        even, falling = self.sizes.sum() / k, np.sort(self.sizes)[::-1]
        kth = falling[k - 1] if k <= len(falling) else 0
        large = self.sizes >= min(np.clip(kth, _DUST * even, _SMALL * even), falling[0])
        # Where nearly all is dust, and no component towers over it, the dust is the data.
        spread = self.sizes[large].sum() < self.sizes.sum() / 4
        spread &= falling[0] < np.median(self.sizes) / _DUST
        return large | spread | (np.count_nonzero(large[self.parts]) < k)

    def clumps(self, reaches: np.ndarray, k: int) -> np.ndarray | None:
        """A group for each vertex, if most points lie in many clumps of near-copies; else None.

        Such a clump fills its points' lists, as copies would, and so counts as one point.
        `reaches` is each vertex's gap to its last neighbour.
        """
        count = len(self.sizes)
        if self.bridges is None or count <= max(_FEWEST_CLUMPS, 2 * k):
            return None
        widths, apart = np.zeros(count), np.full(count, np.inf)
        np.maximum.at(widths, self.parts, reaches)
        np.minimum.at(apart, self.parts[np.r_[self.bridges[:2]]], np.tile(self.bridges.gaps, 2))
        tight = (widths < _CLUMP_GAP * apart) & (self.sizes < self.sizes.sum() / (2 * k))
        if self.sizes[tight].sum() < self.sizes.sum() / 2:
            return None
        return np.where(tight[self.parts], self.parts, count + np.arange(len(self.parts)))

    def outposts(self, large: np.ndarray) -> np.ndarray:
        """Small components that are groups in their own right and lie apart, the largest first."""
        if self.bridges is None:
            return np.empty(0, int)
        found = np.flatnonzero(~large & (np.bincount(self.parts) >= _OUTPOST))
        return found[np.argsort(-self.sizes[found], kind="stable")]

    def anchors(self, large: np.ndarray) -> np.ndarray:
        """For each small component, the nearest vertex of a large one; -1 if that is unknown."""
        anchors = np.full(len(large), -1)
        sets = DisjointSets(len(large))
        for ends in [] if self.bridges is None else np.column_stack(self.bridges[:2]).tolist():
            roots = [sets.find(self.parts[end]) for end in ends]
            settled = [large[root] or anchors[root] >= 0 for root in roots]
            if not any(settled):
                sets.join(*roots)
            elif not all(settled):
                host = settled.index(True)
                anchors[roots[1 - host]] = (
                    ends[host] if large[roots[host]] else anchors[roots[host]]
                )
        return anchors[sets.roots()]

    def grouped(self, large: np.ndarray, k: int) -> np.ndarray:
        """k labels for the large components, merging the nearest, or else the lightest, first."""
        labels = np.full(len(large), -1, np.int32)
        if self.bridges is None:
            loads = np.zeros(k)
            for part in np.argsort(-self.sizes, kind="stable")[: large.sum()]:
                labels[part] = lightest = loads.argmin()
                loads[lightest] += self.sizes[part]
            return labels
        hosts = np.where(large, np.arange(len(large)), self.parts[self.anchors(large)])
        sets, left = DisjointSets(len(large)), large.sum()
        for ends in hosts[self.parts[np.column_stack(self.bridges[:2])]].tolist():
            left -= left > k and sets.join(*ends)
        labels[large] = np.unique(sets.roots()[large], return_inverse=True)[1]
        return labels
