"""Products of tall, narrow blocks. BLAS spends longer packing these than multiplying them."""

from functools import reduce
from itertools import accumulate

import numpy as np

from fastspectral._arrays import aligned
from fastspectral._jit import kernel
from fastspectral._simd import Width, load, splat, store
from fastspectral._threads import over_rows
from fastspectral.graph import lanes_of

# Rows that stay in the first-level cache, and rows that are summed in the block's own precision
# before float64 takes over.
_STRIP, _BATCH = 64, 512


def _widths(blocks: list[np.ndarray], locked: int) -> list[int]:
    return [locked or blocks[0].shape[1], *(block.shape[1] for block in blocks[1:])]


def inner_products(
    blocks: list[np.ndarray],
    right: np.ndarray,
    image: np.ndarray,
    mass: np.ndarray,
    locked: int = 0,
) -> np.ndarray:
    """With S the `blocks` side by side: Sᵀ·image and Sᵀ·M·right, stacked, in float64.

    The last block is `right` itself, so half of its products follow by symmetry.
    If `locked` is not zero, only that many columns of the first block belong to S.
    """
    surplus = -locked % 4  # the kernel takes four columns at a time
    (n, columns), widths, lanes = right.shape, _widths(blocks, locked + surplus), lanes_of(right)

    def multiply(start: int, stop: int) -> np.ndarray:
        sums = np.zeros((sum(widths), 2, columns))
        batch = aligned((2 * max(widths), columns), right.dtype)
        for left, end, size in zip(blocks, accumulate(widths), widths, strict=True):
            part = sums[end - size : end]
            _inner(start, stop, left, right, image, mass, left is right, batch, part, lanes)
        return sums

    parts = over_rows(multiply, n, len(blocks) + sum(widths) * columns / 40)
    products = reduce(np.add, parts).transpose(1, 0, 2)
    if surplus:
        products = np.delete(products, slice(locked, locked + surplus), axis=1)
    own = np.triu(products[:, -columns:], 1)
    products[:, -columns:] = np.triu(products[:, -columns:]) + own.transpose(0, 2, 1)
    return products


def combine(
    blocks: list[np.ndarray],
    weights: np.ndarray,
    total: np.ndarray,
    rest: np.ndarray | None = None,
    locked: int = 0,
) -> None:
    """total = S·weights, with S as above; rest = the part from the blocks after the active one."""
    given = aligned(weights.shape, total.dtype)
    given[:] = weights
    bounds = np.array([0, *accumulate(_widths(blocks, locked))])
    first_of_rest = 0 if rest is None else 2 if locked else 1
    over_rows(
        _combine, len(total), len(blocks) + weights.size / 40,
        (*blocks, *blocks[:1] * (4 - len(blocks))), bounds, first_of_rest, given, total,
        total if rest is None else rest, lanes_of(total),
    )  # fmt: skip


def copy_columns(
    source: np.ndarray, columns: np.ndarray, target: np.ndarray, places: np.ndarray
) -> None:
    """target[:, places] = source[:, columns]"""
    columns, places = columns.astype(np.uintp), places.astype(np.uintp)
    over_rows(_copy_columns, len(source), 2 + len(columns) / 2, source, columns, target, places)


@kernel
def _copy_columns(
    start: int,
    stop: int,
    source: np.ndarray,
    columns: np.ndarray,
    target: np.ndarray,
    places: np.ndarray,
) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        for position in range(len(columns)):
            target[row, places[position]] = source[row, columns[position]]


@kernel
def _inner(
    start: int,
    stop: int,
    left: np.ndarray,
    right: np.ndarray,
    image: np.ndarray,
    mass: np.ndarray,
    symmetric: bool,
    batch: np.ndarray,
    sums: np.ndarray,
    lanes: Width,
) -> None:
    columns, zero = right.shape[1], splat(0, left, lanes)
    for first in range(start, stop, _STRIP):
        end, opens = min(first + _STRIP, stop), (first - start) % _BATCH == 0
        closes = end == stop or (end - start) % _BATCH == 0
        for j in range(0, columns, len(lanes)):
            height = j + len(lanes) if symmetric else len(sums)
            for i in range(0, height, 4):
                a0 = a1 = a2 = a3 = m0 = m1 = m2 = m3 = zero
                for row in range(np.uintp(first), np.uintp(end)):
                    a, m = load(image, row, j, lanes), load(right, row, j, lanes) * mass[row]
                    x0, x1 = left[row, np.uintp(i)], left[row, np.uintp(i + 1)]
                    x2, x3 = left[row, np.uintp(i + 2)], left[row, np.uintp(i + 3)]
                    a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
                    m0, m1, m2, m3 = m0 + m * x0, m1 + m * x1, m2 + m * x2, m3 + m * x3
                for place, total in enumerate((a0, m0, a1, m1, a2, m2, a3, m3)):
                    earlier = zero if opens else load(batch, 2 * i + place, j, lanes)
                    store(batch, 2 * i + place, j, earlier + total)
            for place in range(2 * height if closes else 0):
                for lane in range(np.uintp(j), np.uintp(j + len(lanes))):
                    sums[place >> 1, place & 1, lane] += batch[place, lane]


@kernel
def _combine(
    start: int,
    stop: int,
    blocks: tuple[np.ndarray, ...],
    bounds: np.ndarray,
    first_of_rest: int,
    weights: np.ndarray,
    total: np.ndarray,
    rest: np.ndarray,
    lanes: Width,
) -> None:
    """Eight rows at a time keep the multipliers busy."""
    columns, last = total.shape[1], np.uintp(stop - 1)
    for first in range(np.uintp(start), np.uintp(stop), np.uintp(8)):
        r0, r1, r2 = first, min(first + np.uintp(1), last), min(first + np.uintp(2), last)
        r3, r4 = min(first + np.uintp(3), last), min(first + np.uintp(4), last)
        r5, r6 = min(first + np.uintp(5), last), min(first + np.uintp(6), last)
        r7 = min(first + np.uintp(7), last)
        for j in range(0, columns, len(lanes)):
            t0 = t1 = t2 = t3 = t4 = t5 = t6 = t7 = splat(0, total, lanes)
            for which in range(len(bounds) - 2, -1, -1):
                block, offset = blocks[which], bounds[which]
                for i in range(bounds[which + 1] - offset):
                    weight = load(weights, offset + i, j, lanes)
                    t0, t1 = t0 + weight * block[r0, i], t1 + weight * block[r1, i]
                    t2, t3 = t2 + weight * block[r2, i], t3 + weight * block[r3, i]
                    t4, t5 = t4 + weight * block[r4, i], t5 + weight * block[r5, i]
                    t6, t7 = t6 + weight * block[r6, i], t7 + weight * block[r7, i]
                if which == 0 or which == first_of_rest:
                    out = rest if which else total
                    for place, value in enumerate((t0, t1, t2, t3, t4, t5, t6, t7)):
                        store(out, min(first + np.uintp(place), last), j, value)
