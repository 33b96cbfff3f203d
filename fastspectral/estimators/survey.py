"""The "auto" choices, made on a coarse graph, where many eigenvectors cost little."""

from typing import NamedTuple

import numpy as np

from fastspectral import labels as labelling
from fastspectral.eigen import DEFAULT_TOLERANCE, Spectrum, solve
from fastspectral.estimators.affinity import Graph
from fastspectral.graph import Adjacency, Hierarchy, Laplacian
from fastspectral.labels import Counts, Judge

# Vertices in the coarse graph: at most, and at least for each vector. More gain little.
_SIZE, _SIZE_PER_VECTOR = 5000, 15
# Where k is not known, components are judged small as if it were this.
_PRESUMED_CLUSTERS = 10


class Survey(NamedTuple):
    """Eigenpairs of level `depth` of the hierarchy, less its dust: L has the `kept` vertices."""

    L: Laplacian
    volumes: np.ndarray
    sizes: np.ndarray
    spectrum: Spectrum
    depth: int
    kept: np.ndarray | slice


class Plan(NamedTuple):
    """The `large` components share `k` clusters, and each of the `outposts` is one more.

    With no survey, there are enough large components to be the clusters themselves.
    """

    large: np.ndarray
    k: int
    outposts: np.ndarray
    survey: Survey | None


class Surveyor:
    def __init__(self, graph: Graph, hierarchy: Hierarchy, rng: np.random.Generator) -> None:
        self._graph, self._hierarchy, self._rng = graph, hierarchy, rng
        self._sizes = np.ones(graph.W.n) if graph.sizes is None else graph.sizes
        self._edge = graph.W.ordinary_weight()
        self.start: Spectrum | None = None  # the last survey that the finest solve can build on

    def counts(self, most: int, large: np.ndarray | None = None) -> Counts:
        n = self._graph.W.n
        large = self._graph.islands.large(min(_PRESUMED_CLUSTERS, n)) if large is None else large
        # The test for one cluster needs the trend of the spectrum, however few clusters may be.
        L, volumes, sizes, spectrum, *_ = self._survey(large, max(most, 20) + 1)
        judge = Judge.of(L, volumes, sizes, 1, self._edge)
        features = 0 if self._graph.search is None else self._graph.search.points.shape[1]
        found = labelling.rank_counts(
            L, judge, *spectrum[:2], n, features, int(large.sum()), self._rng
        )
        return found._replace(ranked=found.ranked[found.ranked <= most])

    def plan(self, k: int) -> Plan:
        large = self._graph.islands.large(k)
        if large.sum() >= k:
            return Plan(large, k, np.empty(0, int), None)
        outposts, shared = self._graph.islands.outposts(large), k
        if len(outposts):  # they beat a cut through a shapeless cluster, and no other
            ranked, clear = self.counts(k, large)
            natural = int(ranked[0] if ranked[0] == 1 else clear[clear <= k].max(initial=0) or k)
            if max(k - len(outposts), large.sum()) <= natural:
                shared = natural
        survey = (
            self._survey(large, labelling.vectors_wanted(shared)) if large.sum() < shared else None
        )
        return Plan(large, shared, outposts[: k - shared], survey)

    def labels(self, plan: Plan, finest: Spectrum, n_init: int) -> tuple[np.ndarray, np.ndarray]:
        """Each vertex's label and confidence."""
        islands, (large, k, outposts, survey) = self._graph.islands, plan
        if survey is None:
            labels = islands.grouped(large, k)[islands.parts]
            confidence = np.ones(len(labels))
        else:
            labels, confidence = self._cut(survey, k, finest, n_init)
        if not large.all():
            dust = np.flatnonzero(~large[islands.parts])
            anchors = islands.anchors(large)[islands.parts[dust]]
            largest = np.bincount(np.delete(labels, dust)).argmax()
            labels[dust], confidence[dust] = np.where(anchors < 0, largest, labels[anchors]), 0
        for label, part in enumerate(outposts, k):
            labels[islands.parts == part], confidence[islands.parts == part] = label, 1
        return labelling.fill_empty(labels, k + len(outposts), -confidence), confidence

    def _cut(
        self, survey: Survey, k: int, finest: Spectrum, n_init: int
    ) -> tuple[np.ndarray, np.ndarray]:
        judge = Judge.of(survey.L, survey.volumes, survey.sizes, k, self._edge)
        count = len(survey.spectrum.values)
        found = labelling.guided_labels(judge, survey.spectrum.vectors, count, k, n_init, self._rng)
        coarse = np.full(self._hierarchy.levels[survey.depth].n, -1, np.int32)
        coarse[survey.kept] = found
        cut_share = (
            judge.cutter.tally(found, k)[1][:, 0].sum() / self._hierarchy.levels[0].degrees.sum()
        )
        return labelling.lift(
            self._hierarchy, survey.depth, coarse, cut_share, finest.values[:k], finest.vectors,
            self._sizes, self._edge, self._rng,
        )  # fmt: skip

    def _survey(self, large: np.ndarray, count: int) -> Survey:
        hierarchy, depth = self._hierarchy, 0
        dust = int((~large).sum())  # each such component keeps a vertex on every level
        if isinstance(self._graph.W, Adjacency):
            depth = hierarchy.depth_for(_SIZE + dust, fewest=_SIZE_PER_VECTOR * count + dust)
        L, sizes = hierarchy.levels[depth], hierarchy.summed(self._sizes, depth)
        fine = hierarchy.levels[0]
        volumes = L.mass if fine.mass is fine.degrees else hierarchy.summed(fine.degrees, depth)
        tolerance = DEFAULT_TOLERANCE * self._graph.contrast
        if large.all():
            self.start = solve(hierarchy, depth, min(count, L.n), "auto", tolerance, self._rng)
            return Survey(L, volumes, sizes, self.start, depth, slice(None))
        solid = hierarchy.summed(self._sizes * large[self._graph.islands.parts], depth)
        kept = np.flatnonzero(solid > sizes / 2)
        L = L.among(kept)
        spectrum = solve(Hierarchy(L), 0, min(count, L.n), "auto", tolerance, self._rng)
        return Survey(L, volumes[kept], sizes[kept], spectrum, depth, kept)
