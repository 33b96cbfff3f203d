"""Each vertex's two leading clusters. Spreading only those costs the same for any k."""

import numpy as np

from fastspectral._arrays import tally
from fastspectral._jit import inline, kernel
from fastspectral._simd import prefetch
from fastspectral._threads import over_rows
from fastspectral.graph import NOT_ZERO, Adjacency, Laplacian

# `total` is the sum of the vertex's shares in all clusters. One record spares cache misses.
STANDING = np.dtype(
    [("leader", "i4"), ("runner", "i4"), ("first", "f4"), ("second", "f4"), ("total", "f4")]
)
# Entries by which a neighbour's standing is fetched early.
_AHEAD = np.uintp(48)


def standings_of(shares: np.ndarray, k: int) -> np.ndarray:
    """From each vertex's share in all k clusters."""
    standings = np.empty(len(shares), STANDING)
    over_rows(_rank, len(shares), 4 + k, shares, k, standings)
    return standings


def unanimous(labels: np.ndarray) -> np.ndarray:
    standings = np.zeros(len(labels), STANDING)
    standings["leader"], standings["first"], standings["total"] = labels, 1, 1
    return standings


def relax(L: Laplacian, floor: float, standings: np.ndarray, rows: np.ndarray, k: int) -> None:
    """One plain step of `Stencil.smooth` on these rows, held back by `floor`."""
    stepped = np.empty(len(rows), STANDING)

    def step(start: int, stop: int) -> None:
        scratch = np.zeros(k), np.empty(k + 1, np.int32)
        _step(start, stop, rows, *L.W, L.degrees, L.mass, floor, standings, stepped, *scratch)

    over_rows(step, len(rows), 4 * L.W.row_cost)
    standings.put(rows, stepped)


def make_up_for_losses(standings: np.ndarray, labels: np.ndarray, k: int) -> None:
    """Divide each cluster's shares by their mean over the vertices that had its label."""
    own = np.where(standings["leader"] == labels, standings["first"], 0)
    own += np.where(standings["runner"] == labels, standings["second"], 0)
    kept = tally(labels, k, own) / tally(labels, k).clip(1)
    over_rows(_rescale, len(labels), 4, kept.clip(1e-6), standings)


def near_borders(W: Adjacency, standings: np.ndarray) -> np.ndarray:
    """Whether each vertex has another leader within two edges."""
    near = np.zeros(W.n, bool)
    over_rows(_mark_borders, W.n, W.row_cost, W.indptr, W.indices, standings, near)
    return near


def leaders_and_leads(standings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    leaders, leads = np.empty(len(standings), np.int32), np.empty(len(standings))
    over_rows(_unpack, len(standings), 1, standings, leaders, leads)
    return leaders, leads


@inline
def _ranked(best: tuple, cluster: int, share: float) -> tuple:
    """(leader, runner, first, second) after one more cluster."""
    leader, runner, first, second = best
    runner = leader if share > first else cluster if share > second else runner
    leader = cluster if share > first else leader
    return leader, runner, max(first, share), max(second, min(first, share))


@inline
def _record(standing: np.void, best: tuple, total: float) -> None:
    standing["leader"], standing["runner"] = best[0], best[1]
    standing["first"], standing["second"], standing["total"] = best[2], best[3], total


@kernel
def _rank(start: int, stop: int, shares: np.ndarray, k: int, standings: np.ndarray) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        best, total = (0, 0, 0.0, 0.0), 0.0
        for cluster in range(k):
            share = max(shares[row, cluster], 0.0)
            best, total = _ranked(best, cluster, share), total + share
        _record(standings[row], best, total)


@inline
def _add(
    sums: np.ndarray, touched: np.ndarray, count: int, standing: np.void, weight: float
) -> int:
    for cluster, share in (
        (standing["leader"], standing["first"]),
        (standing["runner"], standing["second"]),
    ):
        touched[np.uintp(count)] = cluster
        count += sums[np.uintp(cluster)] == 0
        sums[np.uintp(cluster)] += weight * share + NOT_ZERO  # so listed only once
    return count


@kernel
def _step(
    start: int,
    stop: int,
    rows: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    degrees: np.ndarray,
    mass: np.ndarray,
    floor: float,
    standings: np.ndarray,
    stepped: np.ndarray,
    sums: np.ndarray,
    touched: np.ndarray,
) -> None:
    last = np.uintp(len(indices) - 1)
    for place in range(start, stop):
        row = rows[place]
        gain = 2 / 3 / max(degrees[row], floor * mass[row], 1e-300)
        kept = 1 - gain * degrees[row]
        count, total = _add(sums, touched, 0, standings[row], kept), kept * standings[row]["total"]
        for entry in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            prefetch(standings, indices[min(entry + _AHEAD, last)], None)
            other, weight = standings[np.uintp(indices[entry])], gain * weights[entry]
            count = _add(sums, touched, count, other, weight)
            total += weight * other["total"]
        best = (0, 0, 0.0, 0.0)
        for cluster in touched[:count]:
            best, sums[cluster] = _ranked(best, np.intp(cluster), sums[cluster]), 0
        _record(stepped[place], best, total)


@kernel
def _rescale(start: int, stop: int, kept: np.ndarray, standings: np.ndarray) -> None:
    for standing in standings[start:stop]:
        leader, runner = np.intp(standing["leader"]), np.intp(standing["runner"])
        first, second = standing["first"] / kept[leader], standing["second"] / kept[runner]
        growth = (first + second) / (standing["first"] + standing["second"] + 1e-300)
        total = growth * standing["total"]
        _record(standing, _ranked((leader, runner, first, 0.0), runner, second), total)


@kernel
def _mark_borders(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    standings: np.ndarray,
    near: np.ndarray,
) -> None:
    for row in range(start, stop):
        entries, mixed = range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])), False
        for entry in entries:
            mixed |= standings[np.uintp(indices[entry])]["leader"] != standings[row]["leader"]
        if mixed:
            near[row] = True
            for entry in entries:
                near[indices[entry]] = True


@kernel
def _unpack(
    start: int, stop: int, standings: np.ndarray, leaders: np.ndarray, leads: np.ndarray
) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        standing = standings[row]
        lead = (standing["first"] - standing["second"]) / (standing["total"] + 1e-300)
        leaders[row], leads[row] = standing["leader"], min(lead, 1.0)
