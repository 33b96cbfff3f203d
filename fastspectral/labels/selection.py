"""From the nodes' scores to an order of splits, whose first k - 1 give k clusters.

A cluster is a set of subtrees, and its core is their best node. It splits at its best pair of
disjoint nodes, wherever in the tree they lie, and each other subtree joins the side to which it is
most linked. So an island that is too small to matter stays with its neighbour, until its turn.
"""

from typing import NamedTuple

import numpy as np

from fastspectral._jit import inline, kernel
from fastspectral.graph import Adjacency
from fastspectral.labels.nodes import parents_of, spans_of

_UNSETTLED = -1


class Splits(NamedTuple):
    """A new tree over the same leaves, whose last merge is the first split.

    `cores` has, for each of its nodes, the best node of the old tree.
    """

    children: np.ndarray
    cores: np.ndarray


def order_splits(
    children: np.ndarray, scores: np.ndarray, shares: np.ndarray, W: Adjacency, trust: np.ndarray
) -> Splits:
    """A split gains what its two cores are worth beyond the one that they replace.

    A gain, but not a loss, is multiplied by the larger `trust` of the two.
    """
    n = len(children) + 1
    cores, forks = np.arange(2 * n - 1, dtype=np.int32), np.zeros(2 * n - 1, np.int32)
    pairs, parents = np.full(2 * n - 1, -np.inf), parents_of(children)
    spans, order = spans_of(parents, n)
    _rate_subtrees(children, scores, cores, pairs, forks)
    sides, own_cores = np.full((2 * n - 1, 2), -1, np.int32), np.empty(2 * n - 1, np.int32)
    _split_all(
        *W, children, parents, scores, shares, cores, pairs, forks, spans, order,
        sides, own_cores, np.zeros((2 * n - 1, 2), np.int32), *np.zeros((3, n), np.int32),
    )  # fmt: skip
    gains = scores[own_cores][sides].sum(axis=1) - scores[own_cores]
    gains = np.minimum(gains, gains * trust[own_cores][sides].max(axis=1))
    rates, inner = np.full(2 * n - 1, -np.inf), np.empty(n - 1, np.int32)
    _look_ahead(sides, gains, rates, order)
    _schedule(sides, rates, order, inner)
    numbers = own_cores.copy()  # a cluster of one leaf has that leaf for its core
    numbers[inner] = n + np.arange(n - 1)
    return Splits(numbers[sides[inner]], np.r_[np.arange(n, dtype=np.int32), own_cores[inner]])


@kernel
def _rate_subtrees(
    children: np.ndarray,
    scores: np.ndarray,
    cores: np.ndarray,
    pairs: np.ndarray,
    forks: np.ndarray,
) -> None:
    """For each subtree: its best node, its best pair's score, and where that pair forks."""
    n = len(children) + 1
    for node in range(n, 2 * n - 1):
        left, right = children[node - n]
        pairs[node], forks[node] = scores[cores[left]] + scores[cores[right]], node
        for child in (left, right):
            if scores[cores[child]] > scores[cores[node]]:
                cores[node] = cores[child]
            if pairs[child] > pairs[node]:
                pairs[node], forks[node] = pairs[child], forks[child]


@inline
def _mark(labels: np.ndarray, order: np.ndarray, span: np.ndarray, label: int) -> None:
    for position in range(span[0], span[1]):
        labels[order[position]] = label


@inline
def _swap(items: np.ndarray, first: int, second: int) -> None:
    items[first], items[second] = items[second], items[first]


@kernel
def _split_all(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    children: np.ndarray,
    parents: np.ndarray,
    scores: np.ndarray,
    shares: np.ndarray,
    cores: np.ndarray,
    pairs: np.ndarray,
    forks: np.ndarray,
    spans: np.ndarray,
    order: np.ndarray,
    sides: np.ndarray,
    own_cores: np.ndarray,
    places: np.ndarray,
    stored: np.ndarray,
    roots: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Split every cluster, down to single leaves. A cluster's `sides` are numbered after it.

    Its subtrees' roots lie in `stored`, at the start and for the length in `places`, with room for
    one on each of its leaves.
    """
    n, made = len(order), 1
    stored[0], places[0, 1] = 2 * n - 2, 1
    for cluster in range(2 * n - 1):
        start, count = places[cluster, 0], np.intp(places[cluster, 1])
        for at in range(count):
            roots[at] = stored[start + at]
        for place in range(1 + (count > 1)):  # the two roots with the best cores go first
            for at in range(place + 1, count):
                if scores[cores[roots[at]]] > scores[cores[roots[place]]]:
                    _swap(roots, place, at)
        own_cores[cluster], best = cores[roots[0]], 0
        if count == 1 and roots[0] < n:
            continue
        for at in range(count):
            best = at if pairs[roots[at]] > pairs[roots[best]] else best
        if count == 1 or pairs[roots[best]] > scores[cores[roots[0]]] + scores[cores[roots[1]]]:
            top, node = roots[best], forks[roots[best]]
            roots[best], roots[count] = children[node - n]
            _swap(roots, 0, best)
            _swap(roots, 1, count)
            count += 1
            while node != top:  # the siblings on the way up come loose
                left, right = children[parents[node] - n]
                roots[count], count, node = left + right - node, count + 1, parents[node]
        for at in range(count):
            _mark(labels, order, spans[roots[at]], made + at if at < 2 else _UNSETTLED)
        first, second = shares[roots[0]], shares[roots[1]]
        settled, stuck = 2, False
        while settled < count:
            before = settled
            for at in range(settled, count):
                root, pull = roots[at], 0.0
                for leaf in order[spans[root, 0] : spans[root, 1]]:
                    for entry in range(indptr[leaf], indptr[leaf + 1]):
                        side = labels[indices[entry]] - made
                        pull += weights[entry] * (int(side == 1) - int(side == 0))
                if pull == 0 and stuck:  # unlinked: a cluster evens the sides out, a scrap does not
                    pull = first - second if scores[cores[root]] > 0 else second - first
                if pull != 0 or stuck:
                    _mark(labels, order, spans[root], made + (pull > 0))
                    first += shares[root] * (pull <= 0)
                    second += shares[root] * (pull > 0)
                    _swap(roots, settled, at)
                    settled += 1
            stuck = settled == before
        for side in range(2):
            sides[cluster, side], places[made, 0], room = made, start, 0
            for root in roots[:count]:
                if labels[order[spans[root, 0]]] == made:
                    stored[start + places[made, 1]] = root
                    places[made, 1] += 1
                    room += spans[root, 1] - spans[root, 0]
            made, start = made + 1, start + room


@kernel
def _look_ahead(sides: np.ndarray, gains: np.ndarray, rates: np.ndarray, stack: np.ndarray) -> None:
    """The best mean gain of a run of splits that starts with each one, as in Horn's scheduling.

    So a poor split that opens the way to good ones is not put off.
    """
    for cluster in range(len(sides) - 1, -1, -1):
        mean = gains[cluster] if sides[cluster, 0] >= 0 else -np.inf
        while mean > rates[cluster]:
            rates[cluster], total, count, stack[0], height = mean, 0.0, 0, cluster, 1
            while height:
                height -= 1
                total, count = total + gains[stack[height]], count + 1
                for side in sides[stack[height]]:
                    if rates[side] > mean:
                        stack[height], height = side, height + 1
            mean = total / count


@kernel
def _schedule(sides: np.ndarray, rates: np.ndarray, heap: np.ndarray, merges: np.ndarray) -> None:
    """Of the clusters that exist, always split the one with the best rate. The first comes last."""
    heap[0] = 0
    for row in range(len(merges) - 1, -1, -1):
        merges[row], size, hole = heap[0], len(merges) - 1 - row, 0
        while 2 * hole + 1 < size:
            left, right = 2 * hole + 1, min(2 * hole + 2, size - 1)
            child = right if rates[heap[right]] > rates[heap[left]] else left
            if rates[heap[child]] <= rates[heap[size]]:
                break
            heap[hole], hole = heap[child], child
        heap[hole] = heap[size]
        for side in sides[merges[row]]:
            hole, size = size, size + 1
            while hole and rates[heap[(hole - 1) // 2]] < rates[side]:
                heap[hole], hole = heap[(hole - 1) // 2], (hole - 1) // 2
            heap[hole] = side
