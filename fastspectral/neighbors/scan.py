"""The kernels that rank dense points.

Queries travel in packets of 16, one to a vector lane, and each lane keeps a sorted list of its best
candidates, so that ranking needs no branch. An `rdist` is a reduced distance, as scikit-learn
calls it: the squared Euclidean or the Manhattan one. It is summed from differences, so a large
offset in the data cancels nothing. A query never finds a point of its own group, which is how a
point skips itself.
"""

from typing import Any, NamedTuple

import numpy as np

from fastspectral._arrays import aligned, inverse, take_rows
from fastspectral._jit import inline, kernel
from fastspectral._simd import (
    count_true,
    load,
    prefetch,
    rounded,
    splat,
    store,
    trailing_zeros,
    true_bits,
    where,
    width,
)

PACKET = 16
_LANES = width(PACKET)
NO_GROUP = -1
# Points up to which a node is scanned whole: a step down the tree costs as much as 20 points.
SCANNED = 48


class Lists(NamedTuple):
    """For each query its nearest points so far, nearest first; unfilled places hold inf and -1."""

    rdists: np.ndarray
    indices: np.ndarray

    @classmethod
    def allocate(cls, n: int, k: int, dtype: Any) -> "Lists":
        return cls(np.empty((n, k), dtype), np.empty((n, k), np.int32))

    @classmethod
    def unfilled(cls, n: int, k: int, dtype: Any) -> "Lists":
        return cls(np.full((n, k), np.inf, dtype), np.full((n, k), -1, np.int32))

    def placed_at(self, rows: np.ndarray) -> "Lists":
        """The same lists, with list i moved to rows[i]."""
        source = inverse(rows)
        return Lists(take_rows(self.rdists, source), take_rows(self.indices, source))


def packet_space(points: np.ndarray, lists: Lists) -> tuple[np.ndarray, ...]:
    """Scratch for a task: coordinates, groups, best rdists, their points, waiting candidates."""
    k, ranked = lists.rdists.shape[1], lists.rdists.dtype
    shapes = (points.shape[1], points.dtype), (1, "i4"), (k, ranked), (k, "i4"), (14, ranked)
    return *(aligned((rows, PACKET), dtype) for rows, dtype in shapes), np.zeros(14, np.int32)


@inline
def add_term(total: Any, difference: Any, manhattan: bool | None) -> Any:
    if manhattan is None:  # None, not False: Numba then compiles the branch away
        return total + difference * difference
    return total + abs(difference)


@inline
def insert(rdists: np.ndarray, indices: np.ndarray, rdist: float, point: int) -> None:
    """Put a point in one list, in place of the farthest."""
    place = len(rdists) - 1
    while place and rdist < rdists[place - 1]:
        rdists[place], indices[place] = rdists[place - 1], indices[place - 1]
        place -= 1
    rdists[place], indices[place] = rdist, point


@inline
def would_gain(rdists: np.ndarray, indices: np.ndarray, rdist: float, point: int) -> bool:
    """Whether a point is nearer than the farthest in one list, and is not in it."""
    if not rdist < rdists[-1]:
        return False
    held = False
    for index in indices:
        held |= index == point
    return not held


@inline
def _scan(
    points: np.ndarray,
    groups: np.ndarray,
    start: int,
    stop: int,
    manhattan: bool | None,
    space: Any,
    reverse: Any,
) -> None:
    """Offer points[start:stop] to the packet, eight at a time to keep the multipliers busy.

    Unless `reverse` is None, it holds lists for the points, which are offered the packet's groups.
    """
    lanes, lane_groups, best, best_index, tile, tile_points = space
    hopeful = np.uintp(0)
    for first in range(start, stop, 8):
        base, top = np.uintp(first), np.uintp(stop - 1)
        r1, r2 = min(base + np.uintp(1), top), min(base + np.uintp(2), top)
        r3, r4 = min(base + np.uintp(3), top), min(base + np.uintp(4), top)
        r5, r6 = min(base + np.uintp(5), top), min(base + np.uintp(6), top)
        r7 = min(base + np.uintp(7), top)
        g0 = g1 = g2 = g3 = g4 = g5 = g6 = g7 = splat(0, lanes, _LANES)
        for feature in range(len(lanes)):
            x = load(lanes, feature, None, _LANES)
            g0 = add_term(g0, x - points[base, feature], manhattan)
            g1 = add_term(g1, x - points[r1, feature], manhattan)
            g2 = add_term(g2, x - points[r2, feature], manhattan)
            g3 = add_term(g3, x - points[r3, feature], manhattan)
            g4 = add_term(g4, x - points[r4, feature], manhattan)
            g5 = add_term(g5, x - points[r5, feature], manhattan)
            g6 = add_term(g6, x - points[r6, feature], manhattan)
            g7 = add_term(g7, x - points[r7, feature], manhattan)
        # The hopeful ones are picked without a branch, which would miss a third of the time.
        worst, own = load(best, len(best) - 1, None, _LANES), load(lane_groups, 0, None, _LANES)
        for row, rdists in enumerate((g0, g1, g2, g3, g4, g5, g6, g7)):
            rdist = rounded(rdists, tile)
            store(tile, hopeful, None, rdist)
            tile_points[hopeful] = first + row
            gains = count_true(rdist < worst)
            if reverse is not None:
                gains += count_true(rdist < reverse[0][min(base + np.uintp(row), top), -1])
            hopeful += np.uintp((gains > 0) & (first + row < stop))
        if hopeful < 3 and first + 8 < stop:
            continue
        if reverse is not None:
            for row in range(np.intp(hopeful)):
                point = np.uintp(tile_points[row])
                store(tile, row, None, _without_kin(tile, row, own, groups[point]))
                _offer_back(tile, row, lane_groups, reverse[0][point], reverse[1][point])
        for row in range(3):
            store(tile, np.intp(hopeful) + row, None, splat(np.inf, tile, _LANES))
            tile_points[hopeful + np.uintp(row)] = start
        for row in range(0, np.intp(hopeful), 4):
            _insert_four(best, best_index, tile, tile_points, row, own, groups)
        hopeful = np.uintp(0)


@inline
def _without_kin(tile: np.ndarray, row: int, own: Any, group: int) -> Any:
    return where(own == group, np.inf, load(tile, row, None, _LANES))


@inline
def _offer_back(
    tile: np.ndarray, row: int, lane_groups: np.ndarray, rdists: np.ndarray, indices: np.ndarray
) -> None:
    """Offer the packet to the point whose rdists are in that row of the tile."""
    lanes = true_bits(load(tile, row, None, _LANES) < rdists[-1])
    while lanes:
        lane, lanes = trailing_zeros(lanes), lanes & (lanes - 1)
        if would_gain(rdists, indices, tile[row, lane], lane_groups[0, lane]):
            insert(rdists, indices, tile[row, lane], lane_groups[0, lane])


@inline
def _exchange(held: Any, held_index: Any, rdist: Any, index: Any) -> Any:
    """The nearer of the two stays, and the farther moves on."""
    nearer = rdist < held
    kept_index, passed_index = where(nearer, index, held_index), where(nearer, held_index, index)
    return where(nearer, rdist, held), kept_index, where(held < rdist, rdist, held), passed_index


@inline
def _insert_four(
    best: np.ndarray,
    best_index: np.ndarray,
    tile: np.ndarray,
    points: np.ndarray,
    row: int,
    own: Any,
    groups: np.ndarray,
) -> None:
    """Four candidates sink through the lists together, so that each place is fetched once."""
    owners = points[row:]
    a = _without_kin(tile, row, own, groups[np.uintp(owners[0])])
    b = _without_kin(tile, row + 1, own, groups[np.uintp(owners[1])])
    c = _without_kin(tile, row + 2, own, groups[np.uintp(owners[2])])
    d = _without_kin(tile, row + 3, own, groups[np.uintp(owners[3])])
    i, j = splat(owners[0], points, _LANES), splat(owners[1], points, _LANES)
    m, n = splat(owners[2], points, _LANES), splat(owners[3], points, _LANES)
    for place in range(len(best)):
        held, index = load(best, place, None, _LANES), load(best_index, place, None, _LANES)
        held, index, a, i = _exchange(held, index, a, i)
        held, index, b, j = _exchange(held, index, b, j)
        held, index, c, m = _exchange(held, index, c, m)
        held, index, d, n = _exchange(held, index, d, n)
        store(best, place, None, held)
        store(best_index, place, None, index)


@inline
def _board(queries: np.ndarray, groups: np.ndarray, query: int, lane: int, space: Any) -> None:
    for feature in range(queries.shape[1]):
        space[0][feature, lane] = queries[query, feature]
    space[1][0, lane] = groups[query]


@inline
def _alight(rdists: np.ndarray, indices: np.ndarray, query: int, lane: int, space: Any) -> None:
    for place in range(rdists.shape[1]):
        rdists[query, place] = space[2][place, lane]
        indices[query, place] = space[3][place, lane]


@inline
def _prefetch_row(array: np.ndarray, row: int) -> None:
    for column in range(0, array.shape[1], 64 // array.itemsize):
        prefetch(array, row, column)
    prefetch(array, row, array.shape[1] - 1)


@kernel
def visit_cells(
    visitors: np.ndarray,
    visitor_bounds: np.ndarray,
    cell_bounds: np.ndarray,
    queries: np.ndarray,
    query_groups: np.ndarray,
    points: np.ndarray,
    groups: np.ndarray,
    manhattan: bool | None,
    rdists: np.ndarray,
    indices: np.ndarray,
    space: Any,
    reverse: Any,
) -> None:
    """Improve the lists of each cell's visitors with that cell's points; see `_scan`."""
    best, best_index = space[2], space[3]
    for cell in range(len(cell_bounds) - 1):
        end = visitor_bounds[cell + 1]
        for first in range(visitor_bounds[cell], end, PACKET):
            for lane in range(PACKET):
                query = np.uintp(visitors[min(first + lane, end - 1)])
                _board(queries, query_groups, query, lane, space)
                for place in range(len(best)):
                    best[place, lane] = rdists[query, place]
                    best_index[place, lane] = indices[query, place]
            for coming in visitors[min(first + PACKET, end) :][:PACKET]:
                prefetch(query_groups, coming, None)
                _prefetch_row(queries, coming)
                _prefetch_row(rdists, coming)
                _prefetch_row(indices, coming)
            _scan(
                points, groups, cell_bounds[cell], cell_bounds[cell + 1], manhattan, space, reverse
            )
            for lane in range(min(PACKET, end - first)):
                _alight(rdists, indices, np.uintp(visitors[first + lane]), lane, space)


@inline
def box_rdist(lanes: np.ndarray, boxes: np.ndarray, node: int, manhattan: bool | None) -> Any:
    total = splat(0, lanes, _LANES)
    for feature in range(len(lanes)):
        x = load(lanes, feature, None, _LANES)
        low = splat(boxes[node, 0, feature], lanes, _LANES)
        high = splat(boxes[node, 1, feature], lanes, _LANES)
        total = add_term(total, x - where(x < low, low, where(high < x, high, x)), manhattan)
    return total


@kernel
def walk_tree(
    packet_bounds: np.ndarray,
    queries: np.ndarray,
    query_groups: np.ndarray,
    points: np.ndarray,
    groups: np.ndarray,
    nodes: np.ndarray,
    boxes: np.ndarray,
    manhattan: bool | None,
    rdists: np.ndarray,
    indices: np.ndarray,
    space: Any,
    pending: np.ndarray,
    pending_rdists: np.ndarray,
    own: bool,
) -> None:
    """Exact lists: each packet descends the tree, nearer child first, while any lane can gain.

    `own` says that the queries are the points.
    """
    lanes, best, best_index = space[0], space[2], space[3]
    for packet in range(len(packet_bounds) - 1):
        first, end = packet_bounds[packet], packet_bounds[packet + 1]
        for lane in range(PACKET):
            _board(queries, query_groups, np.uintp(min(first + lane, end - 1)), lane, space)
        for place in range(len(best)):
            store(best, place, None, splat(np.inf, best, _LANES))
            store(best_index, place, None, splat(-1, best_index, _LANES))
        node, depth = np.uintp(len(boxes) - 1), 0
        while own and nodes[node, 1] - nodes[node, 0] > SCANNED:  # its place shows the way down
            left, right = np.uintp(nodes[node, 2]), np.uintp(nodes[node, 3])
            node, other = (left, right) if first < nodes[left, 1] else (right, left)
            rdist = rounded(box_rdist(lanes, boxes, other, manhattan), best)
            store(pending_rdists, depth, None, rdist)
            pending[depth], depth = other, depth + 1
        store(pending_rdists, depth, None, splat(0, best, _LANES))
        pending[depth], depth = node, depth + 1
        while depth:
            depth -= 1
            worst = load(best, len(best) - 1, None, _LANES)
            if count_true(load(pending_rdists, depth, None, _LANES) < worst) == 0:
                continue
            node = np.uintp(pending[np.uintp(depth)])
            low, high, left, right = nodes[node, 0], nodes[node, 1], nodes[node, 2], nodes[node, 3]
            if high - low <= SCANNED:
                _scan(points, groups, low, high, manhattan, space, None)
                continue
            left_rdist = rounded(box_rdist(lanes, boxes, np.uintp(left), manhattan), best)
            right_rdist = rounded(box_rdist(lanes, boxes, np.uintp(right), manhattan), best)
            left_on_top = int(2 * count_true(left_rdist < right_rdist) >= PACKET)
            left_at, right_at = np.uintp(depth + left_on_top), np.uintp(depth + 1 - left_on_top)
            pending[left_at], pending[right_at] = left, right
            store(pending_rdists, left_at, None, left_rdist)
            store(pending_rdists, right_at, None, right_rdist)
            depth += 2
        for lane in range(end - first):
            _alight(rdists, indices, np.uintp(first + lane), lane, space)


@kernel
def rank_again(
    shortlist: np.ndarray,
    queries: np.ndarray,
    points: np.ndarray,
    manhattan: bool | None,
    rdists: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Fill unfilled lists with the best of each query's shortlist, by the true rdist."""
    for query in range(len(queries)):
        x = queries[query]
        for point in shortlist[min(query + 1, len(queries) - 1)]:
            _prefetch_row(points, point)
        for point in shortlist[query]:
            if point < 0:
                break
            y, rdist = points[point], points.dtype.type(0)
            for feature in range(len(x)):
                rdist = add_term(rdist, x[feature] - y[feature], manhattan)
            if rdist < rdists[query, -1]:
                insert(rdists[query], indices[query], rdist, point)


@kernel
def merge_lists(
    start: int, stop: int, rdists: np.ndarray, indices: np.ndarray, others: Any
) -> None:
    """Improve each list with the other of the same number."""
    for row in range(start, stop):
        for place, point in enumerate(others[1][row]):
            if would_gain(rdists[row], indices[row], others[0][row, place], point):
                insert(rdists[row], indices[row], others[0][row, place], point)
