"""Products of tall, narrow blocks. BLAS spends longer packing these than multiplying them."""

from functools import reduce
from itertools import accumulate

import numpy as np

from fastspectral._arrays import aligned
from fastspectral._jit import kernel
from fastspectral._simd import Width, load, splat, store
from fastspectral._threads import over_rows
from fastspectral.graph import lanes_of

# Rows summed in the block's own precision before float64 takes over; they also stay in cache.
_STRIP = 64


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
    (n, columns), widths, lanes = right.shape, _widths(blocks, locked), lanes_of(right)

    def multiply(start: int, stop: int) -> np.ndarray:
        sums, strip = np.zeros((sum(widths), 2, columns)), np.empty((8, columns), right.dtype)
        for left, end, size in zip(blocks, accumulate(widths), widths, strict=True):
            part = sums[end - size : end]
            _inner(start, stop, left, right, image, mass, left is right, strip, part, lanes)
        return sums

    parts = over_rows(multiply, n, len(blocks) + sum(widths) * columns / 40)
    products = reduce(np.add, parts).transpose(1, 0, 2)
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
    over_rows(
        _combine, len(total), len(blocks) + weights.size / 40,
        (*blocks, *blocks[:1] * (4 - len(blocks))), bounds, 2 if locked else 1, given, total,
        total if rest is None else rest, lanes_of(total),
    )  # fmt: skip


@kernel
def _inner(
    start: int,
    stop: int,
    left: np.ndarray,
    right: np.ndarray,
    image: np.ndarray,
    mass: np.ndarray,
    symmetric: bool,
    strip: np.ndarray,
    sums: np.ndarray,
    lanes: Width,
) -> None:
    columns = right.shape[1]
    for first in range(start, stop, _STRIP):
        for corner in range(len(sums) // 4):
            i = 4 * corner
            skipped = i - i % len(lanes) if symmetric else 0
            for j in range(skipped, columns, len(lanes)):
                a0 = a1 = a2 = a3 = m0 = m1 = m2 = m3 = splat(0, left, lanes)
                for row in range(np.uintp(first), np.uintp(min(first + _STRIP, stop))):
                    a, m = load(image, row, j, lanes), load(right, row, j, lanes) * mass[row]
                    x0, x1 = left[row, np.uintp(i)], left[row, np.uintp(i + 1)]
                    x2, x3 = left[row, np.uintp(i + 2)], left[row, np.uintp(i + 3)]
                    a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
                    m0, m1, m2, m3 = m0 + m * x0, m1 + m * x1, m2 + m * x2, m3 + m * x3
                for place, total in enumerate((a0, a1, a2, a3, m0, m1, m2, m3)):
                    store(strip, place, j, total)
            for place in range(8):
                for j in range(skipped, columns):
                    sums[i + (place & 3), place >> 2, j] += strip[place, j]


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
    columns = total.shape[1]
    for first in range(start, stop, 4):
        r0, r1 = np.uintp(first), np.uintp(min(first + 1, stop - 1))
        r2, r3 = np.uintp(min(first + 2, stop - 1)), np.uintp(min(first + 3, stop - 1))
        for j in range(0, columns, len(lanes)):
            t0 = t1 = t2 = t3 = splat(0, total, lanes)
            for which in range(len(bounds) - 2, -1, -1):
                block, offset = blocks[which], bounds[which]
                for i in range(bounds[which + 1] - offset):
                    weight = load(weights, offset + i, j, lanes)
                    t0, t1 = t0 + weight * block[r0, i], t1 + weight * block[r1, i]
                    t2, t3 = t2 + weight * block[r2, i], t3 + weight * block[r3, i]
                if which == 0 or which == first_of_rest:
                    out = rest if which else total
                    store(out, r0, j, t0)
                    store(out, r1, j, t1)
                    store(out, r2, j, t2)
                    store(out, r3, j, t3)
