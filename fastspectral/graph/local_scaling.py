"""The default weights: local scaling (Zelnik-Manor and Perona, 2004), with a factor for density.

With sᵢ the root mean square distance from i to its neighbours,

    wᵢⱼ = exp(-dᵢⱼ² / min(sᵢ, sⱼ)²) · clip(median(s) / max(sᵢ, sⱼ), 0.01, 2)^p.

The first factor cuts dense groups loose from sparse ones, and the second weakens the valleys
between clusters, which an unweighted neighbour graph cannot see. Neither depends on the units.
The power p falls from 1 to 0 as the intrinsic dimension rises. An edge that only one of its ends
chose keeps 0.3 of its weight.
"""

from math import isqrt
from typing import Any

import numpy as np

from fastspectral._jit import kernel
from fastspectral._threads import over_rows
from fastspectral.graph.adjacency import Adjacency
from fastspectral.graph.union import Edges, union_graph
from fastspectral.neighbors import DEFAULT_NEIGHBORS, Bridges, Lists

# The density factor's range. A wider one lets the densest cluster outweigh all the others.
_SPARSEST, _DENSEST = 0.01, 2.0
# What is left of an edge that only one end chose. Such edges lead to hubs and across borders.
_ONE_SIDED = 0.3
# No edge is weaker than exp(-this), so that far outliers stay attached.
_LARGEST_EXPONENT = 9.0
# A bridge's weight, were it as short as an ordinary edge; it falls with length to a hundredth.
_BRIDGE_WEIGHT = 0.01
# It is also at most this share of its ends' heaviest edges, so that it draws no outlier across.
_BRIDGE_SHARE = 0.1


def local_scaling_graph(
    lists: Lists,
    squared: bool,
    dimension: float,
    copies: np.ndarray | None,
    bridges: Bridges | None,
) -> Adjacency:
    """`squared` says whether the rdists are squared distances; `copies` weighs each point.

    The rdists may be overwritten, to save their memory.
    """
    weights, extra = _weights(lists, squared, dimension, copies, bridges)
    return union_graph(lists.indices, weights, _ONE_SIDED, extra)


def _weights(
    lists: Lists,
    squared: bool,
    dimension: float,
    copies: np.ndarray | None,
    bridges: Bridges | None,
) -> tuple[np.ndarray, Edges | None]:
    """The weight of each listed edge, and the bridges with theirs."""
    n, k = lists.rdists.shape
    rdists = lists.rdists if squared else lists.rdists**2
    # Per point: 1/s², the log of its density factor, and the log of its weight's share in an edge.
    scales = np.zeros((n, 3), np.float32)
    # Among few points, ten neighbours reach past a whole cluster.
    near = k if isqrt(n) > DEFAULT_NEIGHBORS else min(k, max(isqrt(n) - 1, 2))
    sample = rdists[:: n // 20_000 + 1, :near].mean(axis=1)
    # In many dimensions s measures the distance from a cluster's middle, not the depth of a valley.
    power = float(np.clip(2 - dimension / 4, 0, 1))
    typical = float(np.median(sample[sample > 0])) if sample.any() else 1.0
    if copies is not None:
        scales[:, 2] = np.log(copies / copies.mean()).clip(-20, 20) / 2
    weights = rdists if rdists.dtype == np.float32 else np.empty((n, k), np.float32)

    def measure(start: int, stop: int) -> None:
        _inverse_scales(start, stop, rdists, near, typical, scales)
        scales[start:stop, 1] = np.log(scales[start:stop, 0].clip(_SPARSEST**2, _DENSEST**2)) * (
            power / 2
        )

    def weigh(start: int, stop: int) -> None:
        _log_weights(start, stop, rdists, lists.indices, typical, scales, weights)
        np.exp(weights[start:stop], out=weights[start:stop])

    over_rows(measure, n, k)
    over_rows(weigh, n, 3 * k)
    extra = None
    if bridges is not None:
        lengths = np.sqrt((bridges.rdists if squared else bridges.rdists**2) / typical)
        weak = _BRIDGE_WEIGHT / np.clip(lengths, 1, 100)
        weak *= np.exp(scales[bridges.sources, 2] + scales[bridges.targets, 2])
        own = np.minimum(*(weights[ends].max(axis=1) for ends in bridges[:2]))
        extra = bridges.sources, bridges.targets, np.minimum(weak, _BRIDGE_SHARE * own)
    return weights, extra


def log_densities(rdists: np.ndarray, squared: bool, dimension: float) -> np.ndarray:
    """Up to a constant. Past four dimensions, the distance to a cluster's middle would rule."""
    logs, power = np.empty(len(rdists), np.float32), -min(dimension, 4) / (1 + squared)

    def measure(start: int, stop: int) -> None:
        sums = np.empty(stop - start)
        _sum_lists(start, stop, rdists, sums)
        np.multiply(np.log(sums, out=sums), power, out=logs[start:stop])

    over_rows(measure, len(logs), rdists.shape[1] / 3 + 1)
    return logs


@kernel
def _sum_lists(start: int, stop: int, rdists: np.ndarray, sums: np.ndarray) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        total = 0.0
        for place in range(rdists.shape[1]):
            total += rdists[row, place]
        sums[row - np.uintp(start)] = min(max(total, 1e-300), 1e300)


@kernel
def _inverse_scales(
    start: int, stop: int, rdists: np.ndarray, near: int, typical: float, scales: Any
) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        total = 0.0
        for place in range(near):
            total += rdists[row, place]
        scales[row, 0] = min(max(typical * near / total, 1e-30), 1e30)


@kernel
def _log_weights(
    start: int,
    stop: int,
    rdists: np.ndarray,
    neighbors: np.ndarray,
    typical: float,
    scales: np.ndarray,
    logs: np.ndarray,
) -> None:
    unit = 1 / typical
    for row in range(np.uintp(start), np.uintp(stop)):
        sharpness, density, share = scales[row, 0], scales[row, 1], scales[row, 2]
        for place in range(rdists.shape[1]):
            other = np.uintp(neighbors[row, place])
            exponent = np.float32(rdists[row, place] * unit) * max(sharpness, scales[other, 0])
            exponent = min(exponent, np.float32(_LARGEST_EXPONENT))
            # Summed in float64, where the order of the terms cannot make the two ends disagree.
            shares = np.float64(share) + np.float64(scales[other, 2])
            logs[row, place] = shares + np.float64(min(density, scales[other, 1]) - exponent)
