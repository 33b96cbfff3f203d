"""The "auto" choices, made on a coarse graph, where many eigenvectors cost little."""

from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np

from fastspectral import labels as labelling
from fastspectral._arrays import take_rows
from fastspectral.eigen import Spectrum, solve
from fastspectral.estimators.affinity import Graph
from fastspectral.graph import Adjacency, Hierarchy, Laplacian
from fastspectral.labels import Counts, Judge

# Vertices in the coarse graph: at most, and at least for each vector. More gain little.
_SIZE, _SIZE_PER_VECTOR = 5000, 15
# The same for counting the clusters of a given graph, whose merged vertices may mix them.
_SIZE_IF_GIVEN = 30_000
# Vertices up to which one solve serves both purposes best; twice as many for two clusters.
_SOLVED_DIRECTLY = 200
# Clusters from which a survey's block is hardly wider than the finest solve's.
_MANY_CLUSTERS = 24
# A survey compares eigenvalues by ratio and clusters its vectors, so it needs little accuracy.
_TOLERANCE = 0.02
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


class Surveyor:
    def __init__(self, graph: Graph, hierarchy: Hierarchy, rng: np.random.Generator) -> None:
        self._graph, self._hierarchy, self._rng = graph, hierarchy, rng
        self._edge = graph.W.ordinary_weight()
        self.start: Spectrum | None = None  # the last survey that the finest solve can build on

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.ones(self._graph.W.n) if self._graph.sizes is None else self._graph.sizes

    def counts(self, most: int, large: np.ndarray | None = None) -> Counts:
        n = self._graph.W.n
        large = self._graph.islands.large(min(_PRESUMED_CLUSTERS, n)) if large is None else large
        size = _SIZE if self._graph.search else _SIZE_IF_GIVEN
        # The test for one cluster needs the trend of the spectrum, however few clusters may be.
        L, volumes, sizes, spectrum, *_ = self._survey(large, max(most, 20) + 1, size)
        judge = Judge.of(L, volumes, sizes, 1, self._edge)
        features = 0 if self._graph.search is None else self._graph.search.points.shape[1]
        found = labelling.rank_counts(
            L, judge, *spectrum[:2], n, features, int(large.sum()), self._rng
        )
        return found._replace(ranked=found.ranked[found.ranked <= most])

    def anticipate(self, k: int) -> None:
        """Survey now, where the finest solve would otherwise repeat most of that work."""
        large = self._graph.islands.large(k)
        W = cast(Adjacency, self._graph.W)
        if (
            (W.n <= _SOLVED_DIRECTLY * (1 + (k == 2)) or k > _MANY_CLUSTERS)
            and not (W.is_dense or self._is_fine_grained(k))
            and large.all()
            and len(large) < k
        ):
            self._survey(large, labelling.vectors_wanted(k))

    def _is_fine_grained(self, k: int) -> bool:
        """Whether k is large on a network. Every cut is then heavy, and none worth a search."""
        return k > 2 * _MANY_CLUSTERS and len(self._hierarchy.levels[0].leak) > 0

    def _outposts(self, large: np.ndarray, k: int) -> np.ndarray:
        """The small components that get a cluster: they beat a shapeless cut, and no other."""
        outposts = self._graph.islands.outposts(large)
        if large.sum() >= k or not len(outposts):
            return outposts[:0]
        ranked, clear = self.counts(k, large)
        natural = max(large.sum(), 1 if ranked[0] == 1 else clear[clear <= k].max(initial=0) or k)
        return outposts[: k - natural if k - natural <= len(outposts) else 0]

    def labels(self, k: int, finest: Spectrum, n_init: int) -> tuple[np.ndarray, np.ndarray]:
        """Each vertex's label and confidence."""
        islands = self._graph.islands
        large = islands.large(k)
        outposts = self._outposts(large, k)
        k -= len(outposts)
        if large.sum() >= k:
            labels = take_rows(islands.grouped(large, k), islands.parts)
            confidence = np.ones(len(labels))
        else:
            labels, confidence = self._cut(large, k, finest, n_init)
        if not large.all():
            dust = np.flatnonzero(~large[islands.parts])
            anchors = islands.anchors(large)[islands.parts[dust]]
            largest = np.bincount(np.delete(labels, dust)).argmax()
            labels[dust], confidence[dust] = np.where(anchors < 0, largest, labels[anchors]), 0
        for label, part in enumerate(outposts, k):
            labels[islands.parts == part], confidence[islands.parts == part] = label, 1
        return labelling.fill_empty(labels, k + len(outposts), confidence), confidence

    def _cut(
        self, large: np.ndarray, k: int, finest: Spectrum, n_init: int
    ) -> tuple[np.ndarray, np.ndarray]:
        dense = cast(Adjacency, self._graph.W).is_dense
        evident = labelling.evident_labels(
            *finest[:2], self._graph.sizes, k, dense, n_init, self._rng
        )
        if evident is not None:
            if dense:  # one step reaches so far that it would blur the borders, not settle them
                return evident, labelling.confidence_in(self._hierarchy, evident, k)
            return labelling.diffused(self._hierarchy, 0, evident, k)
        if self._is_fine_grained(k):
            L = self._hierarchy.levels[0]
            judge = Judge.of(L, L.degrees, self._sizes, k, self._edge)
            return labelling.diffused(
                self._hierarchy, 0, judge.k_means(finest.vectors, k, 1, self._rng), k
            )
        survey = self._survey(large, labelling.vectors_wanted(k))
        judge = Judge.of(survey.L, survey.volumes, survey.sizes, k, self._edge)
        count = min(len(survey.spectrum.values), labelling.vectors_wanted(k))
        found = labelling.guided_labels(
            judge, survey.spectrum.vectors, count, k, self._graph.W.n, n_init, self._rng
        )
        coarse = np.full(self._hierarchy.levels[survey.depth].n, -1, np.int32)
        coarse[survey.kept] = found
        cut_share = (
            judge.cutter.tally(found, k)[1][:, 0].sum() / self._hierarchy.levels[0].degrees.sum()
        )
        return labelling.lift(
            self._hierarchy, survey.depth, coarse, cut_share, finest.values[:k], finest.vectors,
            self._sizes, self._edge, self._rng,
        )  # fmt: skip

    def _survey(self, large: np.ndarray, count: int, size: int = 0) -> Survey:
        hierarchy, depth = self._hierarchy, 0
        dust = int((~large).sum())  # each such component keeps a vertex on every level
        if isinstance(self._graph.W, Adjacency):
            depth = hierarchy.depth_for(
                (size or _SIZE) + dust, fewest=_SIZE_PER_VECTOR * count + dust
            )
        L, sizes = hierarchy.levels[depth], hierarchy.summed(self._sizes, depth)
        fine = hierarchy.levels[0]
        volumes = L.mass if fine.is_normalized else hierarchy.summed(fine.degrees, depth)
        tolerance = _TOLERANCE * self._graph.contrast
        # Labels need only rough vectors, but a network's take many steps to find their places.
        rough = not (size or len(L.leak))
        solve_for = partial(
            solve, solver="auto", tolerance=tolerance, rng=self._rng, thorough=False, rough=rough
        )
        if large.all():
            count = min(count, L.n)
            if not self.start or self.start.depth != depth or len(self.start.values) < count:
                self.start = solve_for(hierarchy, depth, count)
            return Survey(L, volumes, sizes, self.start, depth, slice(None))
        solid = hierarchy.summed(self._sizes * large[self._graph.islands.parts], depth)
        kept = np.flatnonzero(solid > sizes / 2)
        L = L.among(kept)
        spectrum = solve_for(Hierarchy(L), 0, min(count, L.n))
        return Survey(L, volumes[kept], sizes[kept], spectrum, depth, kept)
