"""Products of tall, narrow blocks. BLAS spends longer packing these than multiplying them."""

import numpy as np

from fastspectral._jit import kernel
from fastspectral._simd import Width, load, splat, store
from fastspectral._threads import over_rows
from fastspectral.graph import lanes_of

# Rows summed in the block's own precision before float64 takes over; they also stay in cache.
_STRIP = 128


def inner_products(
    lefts: list[np.ndarray], right: np.ndarray, image: np.ndarray, mass: np.ndarray
) -> np.ndarray:
    """With S the blocks `lefts` side by side: Sᵀ·image and Sᵀ·M·right, stacked, in float64."""
    n, columns = right.shape

    def multiply(start: int, stop: int) -> np.ndarray:
        sums = np.zeros((len(lefts), 2, columns, columns))
        strip = np.empty((8, columns), right.dtype)
        for left, part in zip(lefts, sums, strict=True):
            _inner(start, stop, left, right, image, mass, strip, part, lanes_of(right))
        return sums

    sums = np.sum(over_rows(multiply, n, len(lefts) * (1 + columns**2 / 40)), axis=0)
    return np.concatenate(sums, axis=1)


def combine(
    blocks: list[np.ndarray], weights: np.ndarray, total: np.ndarray, rest: np.ndarray
) -> None:
    """total = S·weights, for one to three blocks S; rest = the same without the first block."""
    n, columns = total.shape
    padded = (*blocks, *blocks[:1] * (3 - len(blocks)))
    weights = np.ascontiguousarray(weights, total.dtype)
    cost = len(blocks) * (1 + columns**2 / 40)
    over_rows(_combine, n, cost, padded, len(blocks), weights, total, rest, lanes_of(total))


@kernel
def _inner(
    start: int,
    stop: int,
    left: np.ndarray,
    right: np.ndarray,
    image: np.ndarray,
    mass: np.ndarray,
    strip: np.ndarray,
    sums: np.ndarray,
    lanes: Width,
) -> None:
    columns = left.shape[1]
    for first in range(start, stop, _STRIP):
        for corner in range(columns // 4):
            i = 4 * corner
            for j in range(0, columns, len(lanes)):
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
                for j in range(columns):
                    sums[place >> 2, i + (place & 3), j] += strip[place, j]


@kernel
def _combine(
    start: int,
    stop: int,
    blocks: tuple[np.ndarray, ...],
    count: int,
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
            for which in range(count - 1, -1, -1):
                block = blocks[which]
                for i in range(columns):
                    weight = load(weights, which * columns + i, j, lanes)
                    t0, t1 = t0 + weight * block[r0, i], t1 + weight * block[r1, i]
                    t2, t3 = t2 + weight * block[r2, i], t3 + weight * block[r3, i]
                if which < 2:
                    out = rest if which else total
                    store(out, r0, j, t0)
                    store(out, r1, j, t1)
                    store(out, r2, j, t2)
                    store(out, r3, j, t3)
