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
# Points on a line have the widest random gaps of all.
_LINE = 4.0
# In a flat spectrum, a modest gap must capture this much of the best modularity, or that decides.
_MOST_OF = 0.7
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
    features: int,
    components: int,
    rng: np.random.Generator,
) -> Counts:
    """Weigh each k under len(values).

    L may be a coarse version of the graph, which has n vertices; `features` is 0 if it was given.
    """
    count = min(len(values), max(4, n // _FEWEST_POINTS))
    ks, cutter = np.arange(2, count), judge.cutter
    if not len(ks):
        return Counts(np.array([1]), ks)
    # Regularisation lifts the whole spectrum, and only the rise above that means anything.
    rise = values[:count] - values[0] + _NOTHING * judge.edge / L.mass.sum()
    growth = np.log(rise[-1] / rise[count // 2]) / np.log((count - 1) / (count // 2))
    cut_jumps = modularity = np.zeros(len(ks))
    if stored := isinstance(L.W, Adjacency):
        path = cutter.merge_path(judge.groups(vectors, count, rng), count, judge.prices)
        weight = cutter.volumes.sum() - judge.prices.leak
        cut_jumps = _cut_jumps(path, 3 * _NOTHING * judge.edge / weight)
        modularity = np.array([_modularity(totals, weight) for totals in path[:-1]])

    # Chance ratios shrink as k grows, so the same ratio says more at a later gap.
    scores = (np.log(rise[2:] / rise[1:-1]) + cut_jumps) * np.sqrt(ks / 2)
    clear = ks[
        (scores > _bars(ks, growth, features)) | (cut_jumps > _CUT_JUMP * (1 + (features == 1)))
    ]
    if len(clear):
        shaped = True
    elif growth < _FLAT_GROWTH:
        shaped = rise[-1] / (count - 1) ** growth > _UNDER_TREND * rise[1]
        if judge.prices.leak and stored:  # a network; a random one reaches about 1/√degree
            shaped |= modularity.max() > 1.05 / np.sqrt(max(weight / judge.edge / n, 1))
    else:
        sizes = cutter.shares * n
        shaped = (
            stored and deepest_valley(L, cutter.volumes, sizes, values[:count], vectors) > _VALLEY
        )
    unsaid = not len(clear) or modularity[scores.argmax()] < _MOST_OF * modularity.max()
    if stored and growth < _FLAT_GROWTH and unsaid and scores.max() < _HALVED_BOX:
        scores = modularity
    # Gaps among components only reflect the weights that their bridges were given.
    ranked = ks[np.lexsort((-scores, ks < min(components, count - 1)))]
    return Counts(np.r_[ranked, 1] if shaped else np.r_[1, ranked], clear)


def _bars(ks: np.ndarray, growth: float, features: int) -> np.ndarray:
    """The score that each k could reach by chance."""
    bars = np.full(len(ks), _CHAIN if growth > _CHAIN_GROWTH else _SHAPELESS)
    bars[0] = _HALVED_BOX
    if growth < 1:
        lowest = _ROUND_CLOUD if features else _RANDOM_NETWORK
        bars = bars.clip(max=max(_BAR_PER_GROWTH * growth, lowest))
        bars[ks == features + 1] = _SHAPELESS  # a round cloud has one mode for each feature
    return np.full(len(ks), _LINE) if features == 1 else bars


def _cut_jumps(path: list[np.ndarray], nothing: float) -> np.ndarray:
    """For each k but the last, the log of how much dearer a cut is with one more cluster."""
    each_cut = np.array(
        [
            (cut.clip(0) / volume).sum() / (len(cut) - 1)
            for cut, volume, _ in map(np.transpose, path)
        ]
    )
    return np.diff(np.log(each_cut + nothing))


def _modularity(totals: np.ndarray, weight: float) -> float:
    """The share of weight inside clusters, less what clusters of those sizes hold by chance."""
    cuts, _, shares = totals.T
    return float(1 - cuts.sum() / weight - shares @ shares)
