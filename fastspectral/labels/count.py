"""The number of clusters: where the spectrum and the cuts both jump, if they do anywhere."""

from typing import NamedTuple

import numpy as np

from fastspectral.graph import Adjacency, Laplacian
from fastspectral.labels.guided import Judge
from fastspectral.labels.valleys import count_peaks

# Cuts of this many edges or fewer are all alike: nothing. Lower lets coarse gaps hide finer ones.
_NOTHING = 0.15
# Points that a cluster needs, on average, for its eigenvalue to say anything.
_FEWEST_POINTS = 5
# By Weyl's law λₖ grows as k^(2/d). A higher power than the first means a chain of points, and a
# lower one than the second many dimensions, where gaps are narrow and density says little.
_CHAIN_GROWTH, _FLAT_GROWTH = 1.7, 0.8
_MANY_FEATURES = 8

# The scores that shapeless data was seen to reach. Lower bars find more clusters, and invent more.
_LINE = 4.0  # one feature, whose random gaps are the widest of all
_HALVED_BOX = 2.7  # a long box, cut in two
_CHAIN = 2.1
_SHAPELESS = 1.45  # anything else; this bar falls with the growth, down to one of the next two
_ROUND_CLOUD, _RANDOM_NETWORK, _BAR_PER_GROWTH = 0.85, 0.2, 2.3
# What else it does not reach: the log of one jump in the cut, the rise of all cuts beside what the
# growth predicts, and the factor by which λ₂ lies under the trend of a flat spectrum.
_CUT_JUMP, _CUT_RISE, _UNDER_TREND = 1.3, 1.55, 3.5

# A finer gap beats the best one if it has this share of its score, and this multiple of its bar.
_FINER_SHARE, _FINER_BAR = 0.5, 1.7
# In many dimensions, a gap under this score must capture this share of the best modularity.
_DECISIVE, _CAPTURED = 4.0, 0.7


class Counts(NamedTuple):
    """The values of k, likeliest first, and those among them that chance would not explain."""

    ranked: np.ndarray
    clear: np.ndarray


class Evidence(NamedTuple):
    """What the spectrum and the cuts say about each of `ks`, which run from 2."""

    ks: np.ndarray
    gaps: np.ndarray  # log(λₖ₊₁ / λₖ)
    cut_jumps: np.ndarray  # the same for the cost of one cut
    modularity: np.ndarray
    growth: float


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
    values = values[: max(4, n // _FEWEST_POINTS)]
    if len(values) < 3:
        return Counts(np.array([1]), np.empty(0, int))
    found = ks, gaps, cut_jumps, modularity, growth = _evidence(L, judge, values, vectors, rng)
    # Chance ratios shrink as k grows, so the same ratio says more at a later gap.
    scores, bars = (gaps + cut_jumps) * np.sqrt(ks / 2), _bars(ks, growth, features)
    clear = ks[(scores > bars) | (cut_jumps > _CUT_JUMP * (1 + (features == 1)))]
    peaks = 1
    if not len(clear) and growth >= _FLAT_GROWTH and isinstance(L.W, Adjacency):
        peaks = count_peaks(L, judge.cutter.volumes, judge.cutter.shares * n, values, vectors)

    best = int(scores.argmax())
    finer = (ks > ks[best]) & (scores > np.maximum(_FINER_BAR * bars, _FINER_SHARE * scores[best]))
    unsaid = not len(clear) or modularity[best] < _CAPTURED * modularity.max()
    crowded = (growth < _FLAT_GROWTH or features > _MANY_FEATURES) and modularity.any()
    first = finer | (ks == peaks)
    if crowded and unsaid and scores[best] < _DECISIVE and peaks == 1:
        scores, first = modularity, ks == 0
    # Gaps among components only reflect the weights that their bridges were given.
    ranked = ks[np.lexsort((-scores, ~first, ks < min(components, ks[-1])))]
    shaped = len(clear) or peaks > 1 or _has_loose_structure(found, judge, n, features)
    return Counts(np.r_[ranked, 1] if shaped else np.r_[1, ranked], clear)


def _evidence(
    L: Laplacian, judge: Judge, values: np.ndarray, vectors: np.ndarray, rng: np.random.Generator
) -> Evidence:
    count, cutter = len(values), judge.cutter
    # Regularisation lifts the whole spectrum, and only the rise above that means anything.
    logs = np.log(values - values[0] + _NOTHING * judge.edge / L.mass.sum())
    growth = (logs[-1] - logs[(count - 1) // 2]) / np.log((count - 1) / ((count - 1) // 2))
    cut_jumps = modularity = np.zeros(count - 2)
    if isinstance(L.W, Adjacency):
        path = cutter.merge_path(judge.groups(vectors, count, rng), count, judge.prices)
        path, weight = [totals.T for totals in path], cutter.volumes.sum() - judge.prices.leak
        each_cut = [(cuts.clip(0) / volumes).sum() / (len(cuts) - 1) for cuts, volumes, _ in path]
        cut_jumps = np.diff(np.log(np.array(each_cut) + 3 * _NOTHING * judge.edge / weight))
        modularity = np.array([1 - cuts.sum() / weight - p @ p for cuts, _, p in path[:-1]])
    return Evidence(np.arange(2, count), np.diff(logs[1:]), cut_jumps, modularity, float(growth))


def _bars(ks: np.ndarray, growth: float, features: int) -> np.ndarray:
    """The score that each k could reach by chance."""
    bars = np.full(len(ks), _CHAIN if growth > _CHAIN_GROWTH else _SHAPELESS)
    bars[0] = _HALVED_BOX
    if growth < 1:
        lowest = _ROUND_CLOUD if features else _RANDOM_NETWORK
        bars = bars.clip(max=max(_BAR_PER_GROWTH * growth, lowest))
        bars[ks == features + 1] = _SHAPELESS  # a round cloud has one mode for each feature
    return np.full(len(ks), _LINE) if features == 1 else bars


def _has_loose_structure(found: Evidence, judge: Judge, n: int, features: int) -> bool:
    """Whether there are clusters, of which no particular number stands out."""
    growth, span = found.growth, np.log(found.ks[-1])
    if features > 1 and found.cut_jumps.sum() > _CUT_RISE * growth / 2 * (span - np.log(2)) + 0.3:
        return len(found.ks) > 20  # over a shorter run, the growth is only a guess
    if growth < _FLAT_GROWTH and found.gaps.sum() - growth * span > np.log(_UNDER_TREND):
        return True
    # A random network reaches a modularity of about 1/√degree.
    degree = (judge.cutter.volumes.sum() - judge.prices.leak) / judge.edge / n
    margin = 1.05 if judge.prices.leak else 1.6  # without hubs, it may be a mesh or a cloud
    flat_graph = not features and growth < _FLAT_GROWTH
    return bool(flat_graph and found.modularity.max() > margin / np.sqrt(max(degree, 1)))
