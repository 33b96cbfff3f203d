"""The number of clusters: where the spectrum and the cuts both jump, if they do anywhere."""

from typing import NamedTuple

import numpy as np

from fastspectral.graph import Adjacency, Laplacian
from fastspectral.labels.guided import Judge
from fastspectral.labels.valleys import deepest_valley

# Cuts of this many edges or fewer are all alike: nothing. Lower lets nested gaps hide finer ones.
_NOTHING = 0.15
# Points that a cluster needs, on average, for its eigenvalue to say anything.
_FEWEST_POINTS = 5
# By Weyl's law λₖ grows as k^(2/d). A higher power than the first means a chain of points, and a
# lower one than the second many dimensions, where gaps are narrow and density says little.
_CHAIN_GROWTH, _FLAT_GROWTH = 1.7, 0.8
# The scores that shapeless data reaches: a long box cut in two, a chain with its random gaps, and
# anything else. That last bar falls with the growth, down to what a round cloud of points or a
# random network reaches.
_HALVED_BOX, _CHAIN, _SHAPELESS, _ROUND_CLOUD, _RANDOM_NETWORK = 2.7, 2.1, 1.45, 0.85, 0.2
_BAR_PER_GROWTH = 2.3
# What else chance misses: the log of a jump in the cut, a density valley in standard errors, and
# the factor by which λ₂ lies under the trend of a flat spectrum.
_CUT_JUMP, _VALLEY, _UNDER_TREND = 1.3, 3.2, 5


class Counts(NamedTuple):
    """The values of k, likeliest first, and those among them that chance would not explain."""

    ranked: np.ndarray
    clear: np.ndarray


def rank_counts(
    L: Laplacian,
    judge: Judge,
    values: np.ndarray,
    vectors: np.ndarray,
    n: int,
    from_points: bool,
    rng: np.random.Generator,
) -> Counts:
    """Weigh each k under len(values). L may be a coarse version of the graph on n vertices."""
    count = min(len(values), max(4, n // _FEWEST_POINTS))
    ks = np.arange(2, count)
    if not len(ks):
        return Counts(np.array([1]), ks)
    nothing = _NOTHING * judge.edge / L.mass.sum()
    # Regularisation lifts the whole spectrum, and only the rise above that means anything.
    rise = values[:count] - values[0] + nothing
    growth = np.log(rise[-1] / rise[count // 2]) / np.log((count - 1) / (count // 2))
    stored, flat = isinstance(L.W, Adjacency), growth < _FLAT_GROWTH
    cut_jumps, modularity = np.zeros(len(ks)), np.zeros(len(ks))
    if stored:
        path = judge.cutter.merge_path(judge.groups(vectors, count, rng), count, judge.prices)
        cut_jumps, modularity = _cut_jumps(path, 3 * nothing), _modularity(path[:-1], L)

    # Chance ratios shrink as k grows, so the same ratio says more at a later gap.
    scores = (np.log(rise[2:] / rise[1:-1]) + cut_jumps) * np.sqrt(ks / 2)
    bars = np.r_[
        _HALVED_BOX, np.full(len(ks) - 1, _CHAIN if growth > _CHAIN_GROWTH else _SHAPELESS)
    ]
    if growth < 1:
        bars = bars.clip(
            max=max(_BAR_PER_GROWTH * growth, _ROUND_CLOUD if from_points else _RANDOM_NETWORK)
        )
    clear = ks[(scores > bars) | (cut_jumps > _CUT_JUMP)]
    if len(clear):
        shaped = True
    elif flat:
        shaped = rise[-1] / (count - 1) ** growth > _UNDER_TREND * rise[1]
        shaped |= len(L.leak) > 0 and modularity.max() > _chance_modularity(L, judge, n)
    else:
        shaped = (
            stored and deepest_valley(L, judge.cutter.shares * n, values[:count], vectors) > _VALLEY
        )
    if (
        stored
        and growth < 1
        and (not len(clear) or modularity[scores.argmax()] < 0.7 * modularity.max())
        and scores.max() < _HALVED_BOX
    ):
        scores = modularity  # no gap stands out, or the one that does leaves most structure unsaid
    ranked = ks[np.argsort(-scores, kind="stable")]
    return Counts(np.r_[ranked, 1] if shaped else np.r_[1, ranked], clear)


def _cut_jumps(path: list[np.ndarray], nothing: float) -> np.ndarray:
    """For each k but the last, the log of how much dearer a cut is with one more cluster."""
    each_cut = np.array(
        [
            (cut.clip(0) / volume).sum() / (len(cut) - 1)
            for cut, volume, _ in map(np.transpose, path)
        ]
    )
    return np.diff(np.log(each_cut + nothing))


def _modularity(path: list[np.ndarray], L: Laplacian) -> np.ndarray:
    """The share of weight inside clusters, less what clusters of those sizes hold by chance."""
    weight = max(L.mass.sum() - L.leak.sum(), L.degrees.sum() - L.leak.sum())
    return np.array(
        [1 - cut.sum() / weight - share @ share for cut, _, share in map(np.transpose, path)]
    )


def _chance_modularity(L: Laplacian, judge: Judge, n: int) -> float:
    """About the best modularity of a random network with the same mean degree."""
    return float(1.05 / np.sqrt(max((L.mass.sum() - L.leak.sum()) / judge.edge / n, 1)))
