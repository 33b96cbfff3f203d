"""The default weights. With sᵢ the root mean square distance from i to its neighbours,

    wᵢⱼ = exp(-dᵢⱼ² / min(sᵢ, sⱼ)²) · clip(median(s) / max(sᵢ, sⱼ), 0.01, 2)^p.

The first factor cuts dense groups loose from sparse ones, and the second weakens the valleys
between clusters, which an unweighted neighbour graph cannot see. Neither depends on the units.
The power p falls from 1 to 0 as the intrinsic dimension rises. An edge that only one of its ends
chose keeps 0.3 of its weight.
"""

from typing import Any

import numpy as np

from fastspectral._jit import kernel
from fastspectral._threads import over_rows
from fastspectral.graph.adjacency import Adjacency
from fastspectral.graph.union import union_graph
from fastspectral.neighbors import Bridges, Lists

# The density factor's range. A wider one lets the densest cluster outweigh all the others.
_SPARSEST, _DENSEST = 0.01, 2.0
# What is left of an edge that only one end chose. Such edges lead to hubs and across borders.
_ONE_SIDED = 0.3
# No edge is weaker than exp(-this), so that far outliers stay attached.
_LARGEST_EXPONENT = 9.0
# A bridge's weight, were it as short as an ordinary edge; it falls with length to a hundredth.
_BRIDGE_WEIGHT = 0.01


def local_scaling_graph(
    lists: Lists, squared: bool, copies: np.ndarray | None, bridges: Bridges | None
) -> Adjacency:
    """`squared` says whether the gaps are squared distances; `copies` weighs each point.

    The gaps may be overwritten, to save their memory.
    """
    n, k = lists.gaps.shape
    gaps = lists.gaps if squared else lists.gaps**2
    # Per point: 1/s², the log of its density factor, and the log of its weight's share in an edge.
    traits = np.zeros((n, 3), np.float32)
    sampled = gaps[:: n // 20_000 + 1]
    sample, power = sampled.mean(axis=1), density_power(sampled[:: len(sampled) // 2000 + 1])
    typical = float(np.median(sample[sample > 0])) if sample.any() else 1.0
    if copies is not None:
        traits[:, 2] = np.log(copies / copies.mean()).clip(-20, 20) / 2
    weights = gaps if gaps.dtype == np.float32 else np.empty((n, k), np.float32)

    def measure(start: int, stop: int) -> None:
        _inverse_scales(start, stop, gaps, typical, traits)
        traits[start:stop, 1] = np.log(traits[start:stop, 0].clip(_SPARSEST**2, _DENSEST**2)) * (
            power / 2
        )

    def weigh(start: int, stop: int) -> None:
        _log_weights(start, stop, gaps, lists.indices, typical, traits, weights)
        np.exp(weights[start:stop], out=weights[start:stop])

    over_rows(measure, n, k)
    over_rows(weigh, n, 3 * k)
    if bridges is None:
        return union_graph(lists.indices, weights, _ONE_SIDED)
    lengths = np.sqrt((bridges.gaps if squared else bridges.gaps**2) / typical)
    weak = _BRIDGE_WEIGHT / np.clip(lengths, 1, 100)
    weak *= np.exp(traits[bridges.sources, 2] + traits[bridges.targets, 2])
    return union_graph(lists.indices, weights, _ONE_SIDED, (bridges.sources, bridges.targets, weak))


def density_power(gaps: np.ndarray) -> float:
    """1 up to four intrinsic dimensions, falling to 0 at eight (Levina and Bickel's estimate).

    In many dimensions s measures the distance from a cluster's middle, not the depth of a valley.
    """
    gaps = gaps[gaps[:, 0] > 0].astype(np.float64)
    if gaps.shape[1] < 2 or not len(gaps):
        return 1.0
    dimension = 2 / max(float(np.log(gaps[:, -1:] / gaps[:, :-1]).mean()), 1e-9)
    return float(np.clip(2 - dimension / 4, 0, 1))


@kernel
def _inverse_scales(start: int, stop: int, gaps: np.ndarray, typical: float, traits: Any) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        total = 0.0
        for place in range(gaps.shape[1]):
            total += gaps[row, place]
        traits[row, 0] = min(max(typical * gaps.shape[1] / total, 1e-30), 1e30)


@kernel
def _log_weights(
    start: int,
    stop: int,
    gaps: np.ndarray,
    neighbors: np.ndarray,
    typical: float,
    traits: np.ndarray,
    logs: np.ndarray,
) -> None:
    unit = 1 / typical
    for row in range(np.uintp(start), np.uintp(stop)):
        sharpness, density, share = traits[row, 0], traits[row, 1], traits[row, 2]
        for place in range(gaps.shape[1]):
            other = np.uintp(neighbors[row, place])
            exponent = np.float32(gaps[row, place] * unit) * max(sharpness, traits[other, 0])
            exponent = min(exponent, np.float32(_LARGEST_EXPONENT))
            # Summed in float64, where the order of the terms cannot make the two ends disagree.
            shares = np.float64(share) + np.float64(traits[other, 2])
            logs[row, place] = shares + np.float64(min(density, traits[other, 1]) - exponent)
