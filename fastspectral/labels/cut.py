"""The normalised cut, and the greedy merges and moves that lower it."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator

from fastspectral._jit import inline, kernel
from fastspectral._threads import threads
from fastspectral.graph import Adjacency, checked_affinity

_CUT, _VOLUME, _SIZE = range(3)
_SWEEPS = 12


def normalized_cut(W: Any, labels: Any) -> float:
    """Shi and Malik's objective: over the clusters, the sum of weight that leaves / all weight.

    Parameters
    ----------
    W : array-like, sparse matrix or operator of shape (n, n)
        An affinity matrix, such as a fitted `affinity_matrix_`. Its diagonal is ignored.
    labels : array-like of shape (n,)

    Returns
    -------
    float
        From 0, where no edge is cut, to the number of clusters. A cluster with no edges adds 0.
    """
    with threads():
        W = W if isinstance(W, LinearOperator) else checked_affinity(W).astype(float).to_scipy()
        if np.shape(labels) != W.shape[:1]:
            raise ValueError(f"labels must have shape {W.shape[:1]}, got {np.shape(labels)}.")
        clusters = np.unique(labels, return_inverse=True)[1]
        members = sp.csr_array((np.ones(len(clusters)), clusters, np.arange(len(clusters) + 1)))
        links = sp.coo_array(members.T @ (W @ (members if sp.issparse(W) else members.toarray())))
    volumes = np.bincount(links.row, links.data)
    leaving = links.row != links.col
    return float((links.data[leaving] / volumes[links.row[leaving]]).sum())


class Objective(NamedTuple):
    """Σ over clusters of (cut + floor) / volume · (1 + (small / size)²).

    The last factor is the wariness of tiny clusters, and `floor` keeps it in force where a
    cluster's cut is nothing at all.
    """

    W: Adjacency
    volumes: np.ndarray
    sizes: np.ndarray
    small: float
    floor: float

    def tally(self, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The weight between each two groups, and each group's cut, volume and size."""
        links, totals = np.zeros((count, count)), np.zeros((count, 3))
        _tally(*self.W, self.volumes, self.sizes, labels, links, totals)
        return links, totals

    def merged(self, labels: np.ndarray, count: int, k: int) -> np.ndarray:
        """Merge `count` groups into k, always the two whose union lowers the objective most."""
        owners = np.arange(count, dtype=np.int32)
        _merge(*self.tally(labels, count), k, self.small, self.floor, owners, np.empty(count))
        return np.unique(owners, return_inverse=True)[1].astype(np.int32)[labels]

    def polish(self, labels: np.ndarray, k: int) -> float:
        """Move single vertices, in place, while that pays; return the objective."""
        totals = self.tally(labels, k)[1]
        scratch = np.zeros(k), np.empty(k + 1, np.int32), np.bincount(labels, minlength=k)
        return _move(
            *self.W, self.volumes, self.sizes, self.small, self.floor, labels, totals, *scratch
        )


@inline
def _cost(cut: float, volume: float, size: float, small: float, floor: float) -> float:
    if volume <= 0 or size <= 0:
        return 1e200
    return (max(cut, 0.0) + floor) / volume * (1 + (small / size) * (small / size))


@inline
def _held_cost(totals: np.ndarray, group: int, small: float, floor: float) -> float:
    return _cost(totals[group, _CUT], totals[group, _VOLUME], totals[group, _SIZE], small, floor)


@kernel
def _tally(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    sizes: np.ndarray,
    labels: np.ndarray,
    links: np.ndarray,
    totals: np.ndarray,
) -> None:
    for row in range(len(labels)):
        own = labels[row]
        totals[own, _VOLUME] += volumes[row]
        totals[own, _SIZE] += sizes[row]
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            other = labels[np.uintp(indices[entry])]
            if other != own:
                links[own, other] += weights[entry]
                totals[own, _CUT] += weights[entry]


@kernel
def _merge(
    links: np.ndarray,
    totals: np.ndarray,
    k: int,
    small: float,
    floor: float,
    owners: np.ndarray,
    costs: np.ndarray,
) -> None:
    count = len(owners)
    for _ in range(count - k):
        best, keeper, merged = -np.inf, 0, 0
        for a in range(count):
            if owners[a] != a:
                continue
            costs[a] = _held_cost(totals, a, small, floor)
            for b in range(a):
                if owners[b] == b:
                    cut = totals[a, _CUT] + totals[b, _CUT] - 2 * links[a, b]
                    volume, size = (
                        totals[a, _VOLUME] + totals[b, _VOLUME],
                        totals[a, _SIZE] + totals[b, _SIZE],
                    )
                    gain = costs[a] + costs[b] - _cost(cut, volume, size, small, floor)
                    if gain > best:
                        best, keeper, merged = gain, b, a
        for column in range(3):
            totals[keeper, column] += totals[merged, column]
        totals[keeper, _CUT] -= 2 * links[merged, keeper]
        for other in range(count):
            links[keeper, other] = links[other, keeper] = (
                links[keeper, other] + links[merged, other]
            )
            if owners[other] == merged:
                owners[other] = keeper


@kernel
def _move(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    sizes: np.ndarray,
    small: float,
    floor: float,
    labels: np.ndarray,
    totals: np.ndarray,
    ties: np.ndarray,
    touched: np.ndarray,
    members: np.ndarray,
) -> float:
    for _ in range(_SWEEPS):
        moves = 0
        for row in range(len(labels)):
            own, count, inside, outside = labels[row], 0, 0.0, 0.0
            for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
                other = labels[np.uintp(indices[entry])]
                if other == own:
                    inside += weights[entry]
                else:
                    touched[count] = other
                    count += ties[other] == 0
                    ties[other] += weights[entry]
                    outside += weights[entry]
            if count == 0:
                continue
            volume, size = volumes[row], sizes[row]
            left = totals[own, _CUT] + inside - outside
            gain = _held_cost(totals, own, small, floor)
            gain -= _cost(
                left, totals[own, _VOLUME] - volume, totals[own, _SIZE] - size, small, floor
            )
            best, target, joined = 0.0, own, 0.0
            for position in range(count):
                other = touched[position]
                cut = totals[other, _CUT] + inside + outside - 2 * ties[other]
                after = _cost(
                    cut, totals[other, _VOLUME] + volume, totals[other, _SIZE] + size, small, floor
                )
                saved = gain + _held_cost(totals, other, small, floor) - after
                ties[other] = 0
                if saved > best:
                    best, target, joined = saved, other, cut
            if target != own and members[own] > 1:
                for group, sign, cut in ((own, -1, left), (target, 1, joined)):
                    totals[group, _CUT] = cut
                    totals[group, _VOLUME] += sign * volume
                    totals[group, _SIZE] += sign * size
                    members[group] += sign
                labels[row] = target
                moves += 1
        if moves == 0:
            break
    total = 0.0
    for group in range(len(totals)):
        total += _held_cost(totals, group, small, floor)
    return total
