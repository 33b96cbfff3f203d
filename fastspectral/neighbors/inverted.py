"""Approximate search for sparse rows: each query reads a fixed budget of an inverted index.

A feature's postings are the points that store it. A query reads all those of its rare and heavy
features and a part of the others, and the points with the largest overlap are then ranked exactly.
The points lie in a random order, and a query starts every list at the same point, so the parts
cover one random sample of the points, in which the overlaps add up.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from fastspectral._jit import inline, kernel
from fastspectral._simd import prefetch
from fastspectral._threads import over_rows
from fastspectral.neighbors.duplicates import fingerprints
from fastspectral.neighbors.scan import NO_GROUP, Lists, would_gain
from fastspectral.neighbors.sparse import Norms, SparseSearch, offer, overlap_of
from fastspectral.neighbors.sparse_rows import Compressed, take_sparse_rows

# Candidates to rank exactly: so many for each neighbour, and one for so many postings of the
# budget. Reading and ranking then cost about the same.
_SHORTLIST_PER_NEIGHBOR, _POSTINGS_PER_CANDIDATE = 2, 100
# Halvings of the range of scores, after which those at the shortlist's end count as tied.
_HALVINGS = 24
# Nanoseconds for each posting of the budget, with its share of the ranking.
POSTING_COST = 6


class InvertedSearch(NamedTuple):
    """`points` are sorted by their fingerprints, `prints`. `centred` is as in `SparseSearch`.

    `yields` holds, for each feature, its mean absolute value over its number of postings. The
    share of a list that a query reads goes with its value times that yield, to this `power`.
    """

    points: sp.csr_array
    centred: int
    budget: int
    power: int
    recall: float
    prints: np.ndarray
    postings: Compressed
    yields: np.ndarray

    @classmethod
    def of(
        cls, points: sp.csr_array, centred: int, budget: int, power: int, recall: float
    ) -> "InvertedSearch":
        postings = Compressed.of(points).transposed(points.shape[1], np.float32)
        counts = np.diff(postings.bounds).clip(1).astype(np.float64)
        yields = Norms.of(postings, 0, manhattan=True).sizes / counts**2
        return cls(points, centred, budget, power, recall, fingerprints(points), postings, yields)

    def query(
        self,
        queries: sp.csr_array,
        k: int,
        manhattan: bool | None,
        query_groups: np.ndarray,
        groups: np.ndarray,
    ) -> Lists:
        norms = Norms.of(Compressed.of(self.points), self.centred, manhattan)
        # A group of one takes one place in a shortlist. A larger one must be kept out of it.
        grouped = queries is not self.points and bool((query_groups != NO_GROUP).any())
        lists = self.search(queries, k, manhattan, query_groups, groups, norms, grouped)
        lacking = np.flatnonzero(lists.indices[:, -1] < 0)  # their groups hold every candidate
        if len(lacking):
            exact = SparseSearch(self.points, self.centred)
            lists.rdists[lacking], lists.indices[lacking] = exact.query(
                queries[lacking], k, manhattan, query_groups[lacking], groups
            )
        return lists

    def search(
        self,
        queries: sp.csr_array,
        k: int,
        manhattan: bool | None,
        query_groups: np.ndarray,
        groups: np.ndarray,
        norms: Norms,
        grouped: bool = False,
    ) -> Lists:
        (n, features), own = self.points.shape, queries is self.points
        points, rows = Compressed.of(self.points), Compressed.of(queries)
        query_norms = norms if own else Norms.of(rows, self.centred, manhattan)
        prints = self.prints if own else fingerprints(queries)
        # A start that followed from the query's own place would link the points into a ring.
        starts, twins = (prints % np.uint64(n)).astype(np.int64), self.prints.searchsorted(prints)
        order = starts.argsort()  # so that the long lists stay in cache
        smallest = np.argpartition(norms.sizes, min(k, n - 1))[: k + 1]
        smallest = smallest[np.lexsort((smallest, norms.sizes[smallest]))]
        adjusted = grouped or bool(np.ptp(norms.sizes) > 1e-4 * norms.sizes.max())
        kept = _SHORTLIST_PER_NEIGHBOR * k + self.budget // _POSTINGS_PER_CANDIDATE
        longest = int(np.diff(rows.bounds).max(initial=0))
        lists, room = Lists.unfilled(len(order), k, self.points.dtype), self.budget + 1

        def search(start: int, stop: int) -> None:
            space = (
                np.empty((2, longest)), np.empty((3, longest), np.int64), np.zeros(n, np.float32),
                np.empty(room, np.uint32), np.empty(room, np.float32),
                np.empty(kept + 1, np.uint32), np.zeros(features, points.values.dtype),
            )  # fmt: skip
            _search(
                order[start:stop], starts, twins, prints, *rows, *query_norms, query_groups,
                *self.postings, self.yields, self.budget, self.power,
                self.prints, *points, *norms, groups,
                smallest, adjusted, manhattan, *lists, space,
            )  # fmt: skip

        over_rows(search, len(order), POSTING_COST * self.budget)
        return lists


def shuffled(X: sp.csr_array) -> tuple[sp.csr_array, np.ndarray]:
    """The rows in the order that the index needs, and where each came from."""
    order = fingerprints(X).argsort(kind="stable").astype(np.int32)
    return take_sparse_rows(X, order), order


@inline
def _share_budget(counts: np.ndarray, lengths: np.ndarray, terms: int, budget: int) -> None:
    """Turn wishes into lengths = min(counts, rate · wishes), at the rate that spends the budget."""
    rate, whole = 0.0, -1
    while True:  # each round finds more lists that are read whole, and hands their surplus on
        spent, wished, before, whole = 0.0, 1e-200, whole, 0
        for term in range(terms):
            full = rate * lengths[term] >= counts[term]
            spent += counts[term] if full else 0.0
            wished += 0.0 if full else lengths[term]
            whole += full
        if whole <= before:
            break
        rate = (budget - spent) / wished
    for term in range(terms):
        lengths[term] = min(counts[term], rate * lengths[term])


@inline
def _plan(
    features: np.ndarray,
    values: np.ndarray,
    start: float,
    bounds: np.ndarray,
    posting_points: np.ndarray,
    posting_values: np.ndarray,
    yields: np.ndarray,
    budget: int,
    power: int,
    space: Any,
) -> None:
    """For each feature, how many postings to read, and a guess at the first from share `start`."""
    counts, lengths, spans = space[0][0], space[0][1], space[1]
    for term, feature in enumerate(features):
        spans[0, term], spans[1, term] = bounds[feature], bounds[feature + 1]
        counts[term] = spans[1, term] - spans[0, term]
        lengths[term] = counts[term] * min((values[term] * yields[feature]) ** power, 1e200)
    _share_budget(counts, lengths, len(features), budget)
    for term in range(len(features)):
        partial = lengths[term] < counts[term]
        spans[2, term] = first = spans[0, term] + int(start * counts[term]) * partial
        for ahead in range(0, min(int(lengths[term]) + 15, 64), 16):
            prefetch(posting_points, first + ahead, None)
            prefetch(posting_values, first + ahead, None)


@inline
def _read(
    values: np.ndarray,
    start: int,
    posting_points: np.ndarray,
    posting_values: np.ndarray,
    manhattan: bool | None,
    space: Any,
) -> int:
    """Sum the planned overlaps, and list the points that have one with their scores."""
    (_, lengths), spans, overlaps, candidates, scores = space[:5]
    used = np.uintp(0)
    for term in range(len(values)):
        low, high, first = spans[0, term], spans[1, term], spans[2, term]
        x, left = (
            np.float32(values[term]),
            min(int(lengths[term]), len(candidates) - int(np.intp(used))),
        )
        if 0 < left < high - low:
            while first > low and posting_points[first - 1] >= start:
                first -= 1
            while first < high and posting_points[first] < start:
                first += 1
        while left > 0:  # to the list's end, and on from its beginning
            stop = min(first + left, high)
            for posting in range(np.uintp(first), np.uintp(stop)):
                candidates[used] = point = posting_points[posting]
                overlaps[point] += overlap_of(x, posting_values[posting], manhattan)
                used += np.uintp(1)
            first, left = low, left - (stop - first)
    count = np.uintp(0)
    for point in candidates[:used]:  # a point that is listed again has lost its score by then
        candidates[count], scores[count] = point, (score := overlaps[point])
        overlaps[point] = 0
        count += np.uintp(score != 0)
    return int(np.intp(count))


@inline
def _shortlist(candidates: np.ndarray, scores: np.ndarray, shortlist: np.ndarray) -> int:
    """About the best candidates that fit, by bisection, which unlike a heap needs no branches."""
    room, count = len(shortlist) - 1, len(scores)
    low, high, step = np.float32(-np.inf), np.float32(np.inf), np.float32(0)
    for place in range(count):
        step += abs(scores[place])
    step, bar = step / np.float32(count) + np.float32(1e-37), np.float32(0)
    for _ in range(_HALVINGS if count > room else 0):
        above = np.int32(0)
        for place in range(len(scores)):
            above = np.int32(above + (scores[place] > bar))
        low, high = (bar, high) if above > room else (low, bar)
        if 0.8 * room <= above <= room:
            low = high
            break
        bar = low + step if high == np.inf else high - step if low == -np.inf else (low + high) / 2
        bar, step = np.float32(bar), step + step
    used = np.uintp(0)
    for place in range(count):
        shortlist[used] = candidates[place]
        used += np.uintp(scores[place] > high)
    for place in range(count if low < high else 0):
        if used == np.uintp(room):
            break
        shortlist[used] = candidates[place]
        used += np.uintp((low < scores[place]) & (scores[place] <= high))
    return int(np.intp(used))


@inline
def _overlap_with(
    query: np.ndarray, features: np.ndarray, values: np.ndarray, manhattan: bool | None
) -> float:
    total = 0.0
    for entry in range(len(values)):
        total += overlap_of(np.float64(query[features[entry]]), values[entry], manhattan)
    return total


@kernel
def _search(
    queries: np.ndarray,
    starts: np.ndarray,
    twins: np.ndarray,
    query_prints: np.ndarray,
    query_bounds: np.ndarray,
    query_features: np.ndarray,
    query_values: np.ndarray,
    query_sizes: np.ndarray,
    query_shifts: np.ndarray,
    query_groups: np.ndarray,
    posting_bounds: np.ndarray,
    posting_points: np.ndarray,
    posting_values: np.ndarray,
    yields: np.ndarray,
    budget: int,
    power: int,
    prints: np.ndarray,
    bounds: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    shifts: np.ndarray,
    groups: np.ndarray,
    smallest: np.ndarray,
    adjusted: bool,
    manhattan: bool | None,
    rdists: np.ndarray,
    indices: np.ndarray,
    space: Any,
) -> None:
    """Rank each query's shortlist, its copies, and the points that are near by being `smallest`."""
    candidates, scores, shortlist, dense = space[3:]
    n, k = len(sizes), rdists.shape[1]
    for query in queries:
        own = slice(query_bounds[query], query_bounds[query + 1])
        terms, weights, group = query_features[own], query_values[own], query_groups[query]
        postings = posting_points, posting_values
        _plan(
            terms,
            weights,
            starts[query] / n,
            posting_bounds,
            *postings,
            yields,
            budget,
            power,
            space,
        )
        count = _read(weights, starts[query], *postings, manhattan, space)
        if adjusted:
            touched, count = count, 0
            for place, point in enumerate(candidates[:touched]):
                candidates[count], scores[count] = point, scores[place] - sizes[point]
                count += groups[point] != group
        count = _shortlist(candidates, scores[:count], shortlist)
        for point in shortlist[:count]:
            prefetch(sizes, point, None)
            prefetch(groups, point, None)
            for entry in range(bounds[point], bounds[point + 1], 16):
                prefetch(features, entry, None)
                prefetch(values, entry, None)
        for term, feature in enumerate(terms):
            dense[feature] = weights[term]
        copies, size, shift = 0, query_sizes[query], 2 * query_shifts[query]
        while copies <= k and twins[query] + copies < n:
            if prints[twins[query] + copies] != query_prints[query]:
                break
            copies += 1
        for place in range(count + copies + len(smallest)):
            if place < count + copies:
                other = np.intp(shortlist[place]) if place < count else twins[query] + place - count
            else:
                other = smallest[place - count - copies]
                if size + sizes[other] >= rdists[query, k - 1]:
                    break
            if groups[other] != group:
                row = slice(bounds[other], bounds[other + 1])
                rdist = size + sizes[other] + (shift * shifts[other] if shift else 0.0)
                rdist -= _overlap_with(dense, features[row], values[row], manhattan)
                if would_gain(rdists[query], indices[query], rdist, other):
                    offer(rdists[query], indices[query], rdist, size, other)
        for feature in terms:
            dense[feature] = 0
