"""An exact k-d tree for few dimensions. It stores the points in tree order."""

from typing import Any, NamedTuple

import numpy as np

from fastspectral._arrays import aligned
from fastspectral._jit import kernel
from fastspectral._threads import over_rows
from fastspectral.neighbors.scan import PACKET, Lists, packet_space, walk_tree

# Points that choose a split. More give squarer cells and a slower build.
_SPLIT_SAMPLE = 32
# Mean splits go deep on data that spans many magnitudes; past this depth, nodes are halved.
_DEEPEST_MEAN_SPLIT = 200
STACK = _DEEPEST_MEAN_SPLIT + 40


class KDTree(NamedTuple):
    """Nodes are numbered leaves first and the root last; `boxes[node]` is (lowest, highest), and
    `nodes[node]` is (first point, end, left child, right child).

    A `rough` tree rounds each finished rdist to float32, which ranks twice as many at a time.
    """

    points: np.ndarray
    leaf_bounds: np.ndarray
    nodes: np.ndarray
    boxes: np.ndarray
    rough: bool = False

    @classmethod
    def from_splits(cls, points: np.ndarray, splits: np.ndarray, rough: bool) -> "KDTree":
        """The tree over points that are in its order already."""
        by_position = np.argsort(splits)
        bounds = np.r_[0, splits[by_position], len(points)]
        boxes = np.empty((2 * len(splits) + 1, 2, points.shape[1]), points.dtype)
        for side, extreme in enumerate((np.minimum, np.maximum)):
            boxes[: len(splits) + 1, side] = extreme.reduceat(points, bounds[:-1])
        nodes = _linked(bounds, np.r_[0, by_position + 1, 0], boxes)
        return cls(points, bounds, nodes, boxes, rough)

    def query(
        self,
        queries: np.ndarray,
        k: int,
        manhattan: bool | None,
        query_groups: np.ndarray,
        groups: np.ndarray,
    ) -> Lists:
        if queries is self.points:
            return self._walk(queries, self.leaf_bounds, k, manhattan, query_groups, groups)
        # The queries' own tree puts near ones in one packet, so they share their visits.
        packets, order = build_tree(queries)
        found = self._walk(
            packets.points, packets.leaf_bounds, k, manhattan, query_groups[order], groups
        )
        return found.placed_at(order)

    def _walk(
        self,
        queries: np.ndarray,
        packet_bounds: np.ndarray,
        k: int,
        manhattan: bool | None,
        query_groups: np.ndarray,
        groups: np.ndarray,
    ) -> Lists:
        lists = Lists.allocate(len(queries), k, np.float32 if self.rough else queries.dtype)

        def walk(start: int, stop: int) -> None:
            walk_tree(
                packet_bounds[start : stop + 1], queries, query_groups, self.points, groups,
                self.nodes, self.boxes, manhattan, *lists,
                packet_space(queries, lists),
                np.empty(STACK, np.int32), aligned((STACK, PACKET), lists.rdists.dtype),
                queries is self.points,
            )  # fmt: skip

        scanned = min(len(self.points), (k + PACKET) * 2.0 ** min(queries.shape[1], 30))
        over_rows(walk, len(packet_bounds) - 1, scanned * (k + queries.shape[1]))
        return lists


def build_tree(X: np.ndarray) -> tuple[KDTree, np.ndarray]:
    """The tree, and the row of X that each of its points came from."""
    n, dimension = X.shape
    columns = aligned((2, dimension, n), X.dtype)  # a split moves its points to the other copy
    rows = np.empty((2, n), np.int32)
    targets = np.empty(n, np.uint32)
    depths = np.zeros(n + 1, np.uint8)  # at each boundary, the depth of the split that made it
    depths[0] = depths[n] = 1

    def begin(start: int, stop: int) -> None:
        columns[0, :, start:stop] = X[start:stop].T
        rows[0, start:stop] = np.arange(start, stop, dtype=np.int32)

    def split(start: int, stop: int, largest: int) -> None:
        _split(bounds[start : stop + 1], largest, columns, rows, targets, depths)

    over_rows(begin, n, dimension)
    bounds, largest = np.array([0, n]), n
    while largest > PACKET:  # each round's nodes are the next round's tasks
        step = largest * 0.6 if largest > n / 8 else largest / 8
        parent, largest = largest, (int(step) if step > max(4096, n / 1000) else PACKET)
        over_rows(split, len(bounds) - 1, parent * (dimension + 2) * 4, largest)
        bounds = np.flatnonzero(depths != 0)

    leaves = len(bounds) - 1
    points, order = aligned(X.shape, X.dtype), np.empty(n, np.int32)
    boxes = np.empty((2 * leaves - 1, 2, dimension), X.dtype)
    over_rows(_collect, leaves, 30 * dimension, bounds, depths, columns, rows, points, order, boxes)
    return KDTree(points, bounds, _linked(bounds, depths[bounds], boxes), boxes), order


def splits_of(nodes: np.ndarray) -> np.ndarray:
    """The position at which each inner node parts its points, parents before their children."""
    return nodes[nodes[: len(nodes) // 2 : -1, 2], 1]


def _linked(bounds: np.ndarray, depths: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    nodes = np.empty((len(boxes), 4), np.int32)
    _link(bounds, depths.astype(np.int32), nodes, boxes, np.empty((STACK, 2), np.int32))
    return nodes


@kernel
def _split(
    bounds: np.ndarray,
    largest: int,
    columns: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    depths: np.ndarray,
) -> None:
    """Split nodes at the mean of their widest feature until none holds more than `largest`."""
    one = np.uintp(1)
    start, stop = bounds[0], bounds[1]
    while start < bounds[-1]:
        if stop - start <= largest:
            start, stop = stop, stop + 1
            while start < bounds[-1] and depths[stop] == 0:
                stop += 1
            continue
        depth = max(depths[start], depths[stop])
        here, there = (depth + 1) & 1, depth & 1
        first, end, middle = np.uintp(start), np.uintp(stop), start
        stride = np.uintp((stop - start) // _SPLIT_SAMPLE + 1)
        while depth < _DEEPEST_MEAN_SPLIT:
            widest, axis, pivot = -1.0, 0, 0.0
            for feature in range(columns.shape[1]):
                origin, total, squares, count = columns[here, feature, first], 0.0, 0.0, 0
                for i in range(first, end, stride):
                    offset = columns[here, feature, i] - origin
                    total, squares, count = total + offset, squares + offset * offset, count + 1
                spread = squares - total * total / count
                if spread > widest:
                    widest, axis, pivot = spread, feature, origin + total / count
            low, high = first, end - one
            for i in range(first, end):
                below = np.uintp(columns[here, axis, i] < pivot)
                targets[i] = high + below * (low - high)
                low, high = low + below, high + below - one
            middle = np.intp(low)
            if start < middle < stop or stride == one:
                break
            stride = one  # the sample was all one point; look at every point
        if not start < middle < stop:
            middle = (start + stop) // 2
            for i in range(first, end):
                targets[i] = i
        for feature in range(columns.shape[1]):
            for i in range(first, end):
                columns[there, feature, targets[i]] = columns[here, feature, i]
        for i in range(first, end):
            rows[there, targets[i]] = rows[here, i]
        depths[middle], stop = depth + 1, middle


@kernel
def _collect(
    start: int,
    stop: int,
    bounds: np.ndarray,
    depths: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    points: np.ndarray,
    order: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """Fetch each leaf from the copy that it ended in, and measure its box."""
    for leaf in range(start, stop):
        first, end = np.uintp(bounds[leaf]), np.uintp(bounds[leaf + 1])
        here = (max(depths[first], depths[end]) + 1) & 1
        for feature in range(points.shape[1]):
            low = high = columns[here, feature, first]
            for i in range(first, end):
                points[i, feature] = value = columns[here, feature, i]
                low, high, order[i] = min(low, value), max(high, value), rows[here, i]
            boxes[leaf, 0, feature], boxes[leaf, 1, feature] = low, high


@kernel
def _link(
    bounds: np.ndarray, depths: np.ndarray, nodes: np.ndarray, boxes: np.ndarray, stack: Any
) -> None:
    """Rebuild the inner nodes from the leaves: the deepest boundaries close first."""
    leaves, made, height = len(depths) - 1, 0, 0
    for leaf in range(leaves):
        node, depth = leaf, depths[leaf + 1]
        nodes[leaf, 0], nodes[leaf, 1] = bounds[leaf], bounds[leaf + 1]
        nodes[leaf, 2] = nodes[leaf, 3] = -1
        while height and stack[height - 1, 1] > depth:
            height -= 1
            left, parent = stack[height, 0], leaves + made
            nodes[parent, 0], nodes[parent, 1] = nodes[left, 0], nodes[node, 1]
            nodes[parent, 2], nodes[parent, 3] = left, node
            for feature in range(boxes.shape[2]):
                boxes[parent, 0, feature] = min(boxes[left, 0, feature], boxes[node, 0, feature])
                boxes[parent, 1, feature] = max(boxes[left, 1, feature], boxes[node, 1, feature])
            node, made = parent, made + 1
        stack[height, 0], stack[height, 1] = node, depth
        height += 1
