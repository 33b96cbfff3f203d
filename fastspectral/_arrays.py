"""Moving rows about: aligned blocks, gathers, permutations and grouping by a key."""

import ctypes
import math
import mmap
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from fastspectral._jit import kernel
from fastspectral._threads import over_rows

_CACHE_LINE = 64
# Bytes from which a block gets pages of its own. glibc would keep its memory after it is freed,
# under the next stage's peak; for smaller blocks that reuse saves more time than it costs memory.
_OWN_PAGES = 15_000_000
_MANY_ROWS = 500_000


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """As `np.empty`, but starting a cache line: a vector that straddles two costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size >= _OWN_PAGES and sys.platform == "linux":
        pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        with suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
        return np.ndarray(shape, dtype, pages)
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % _CACHE_LINE)


def release_freed_memory(rows: int) -> None:
    """Between the stages of a large fit, have glibc give back what would add to the next peak."""
    if rows >= _MANY_ROWS and sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).malloc_trim(0)


def aligned_like(array: np.ndarray) -> np.ndarray:
    return aligned(array.shape, array.dtype)


def take_rows(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`array[rows]`, threaded."""
    taken = aligned((*rows.shape, *array.shape[1:]), array.dtype)

    def copy(start: int, stop: int) -> None:
        np.take(array, rows[start:stop], axis=0, out=taken[start:stop], mode="wrap")

    over_rows(copy, len(rows), (2 + array[:1].nbytes / 8) * max(rows[:1].size, 1))
    return taken


def inverse(permutation: np.ndarray) -> np.ndarray:
    positions = np.empty(len(permutation), np.int32)

    def place(start: int, stop: int) -> None:
        positions[permutation[start:stop]] = np.arange(start, stop, dtype=np.int32)

    over_rows(place, len(permutation), 3)
    return positions


def tally(labels: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """`np.bincount` for labels from 0 to `count` - 1, without its checks and copies."""
    labels = np.ascontiguousarray(labels, np.int32)
    sums = np.zeros(count, np.int64 if weights is None else np.float64)
    _tally(labels, None if weights is None else np.ascontiguousarray(weights), sums)
    return sums


@kernel
def _tally(labels: np.ndarray, weights: np.ndarray | None, sums: np.ndarray) -> None:
    for row in range(len(labels)):
        sums[np.uintp(labels[row])] += 1 if weights is None else weights[row]


def group_by(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions sorted stably by int32 key, and the bounds of each key's run among them."""
    members, bounds = np.empty(len(keys), np.int32), np.zeros(count + 2, np.int64)
    counting_sort(keys, members, bounds)
    return members, bounds[:-1]


@kernel
def counting_sort(keys: np.ndarray, members: np.ndarray, bounds: np.ndarray) -> None:
    """`bounds` holds a zero for each key, and two more."""
    for key in keys:
        bounds[key + 2] += 1
    for key in range(2, len(bounds)):
        bounds[key] += bounds[key - 1]
    for position, key in enumerate(keys):
        members[bounds[key + 1]] = position
        bounds[key + 1] += 1
