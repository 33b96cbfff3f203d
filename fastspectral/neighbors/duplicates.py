"""Equal rows, found by 64-bit fingerprints.

Among a million rows, two different ones share a fingerprint once in 40 million data sets.
"""

import numpy as np
import scipy.sparse as sp

from fastspectral._jit import inline, kernel
from fastspectral._threads import available, each, over_rows


def fingerprints(X: np.ndarray | sp.csr_array) -> np.ndarray:
    """One number per row, the same for equal values whether they are dense or sparse."""
    n = X.shape[0]
    prints = np.empty(n, np.uint64)
    if isinstance(X, np.ndarray):
        over_rows(_print_dense, n, 2 + X.shape[1] / 2, X, prints)
    else:
        arrays = X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False), X.data
        over_rows(_print_sparse, n, 2 + X.nnz / n, *arrays, prints)
    return prints


def first_copies(prints: np.ndarray) -> np.ndarray:
    """For each row, the first row with the same fingerprint."""
    n = len(prints)
    firsts = np.arange(n, dtype=np.int32)
    shares = available() if n > 50_000 else 1
    slots = 1 << int(2.5 * n / shares + 1000).bit_length()

    def match(share: int) -> None:
        table = np.zeros(slots, np.uint32)
        _match(prints, share, shares, table, np.empty(1024, np.uint32), firsts)

    each(match, range(shares))
    return firsts


@inline
def _mix(value: float, feature: int) -> np.uint64:
    bits = np.float64(value).view(np.uint64) + np.uint64(feature) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(32)) if value != 0 else np.uint64(0)


@kernel
def _print_dense(start: int, stop: int, X: np.ndarray, prints: np.ndarray) -> None:
    for row in range(np.uintp(start), np.uintp(stop)):
        total = np.uint64(0)
        for feature in range(X.shape[1]):
            total += _mix(X[row, feature], feature)
        prints[row] = total


@kernel
def _print_sparse(
    start: int,
    stop: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    prints: np.ndarray,
) -> None:
    for row in range(start, stop):
        total = np.uint64(0)
        for entry in range(indptr[row], indptr[row + 1]):
            total += _mix(values[entry], indices[entry])
        prints[row] = total


@kernel
def _match(
    prints: np.ndarray,
    share: int,
    shares: int,
    table: np.ndarray,
    batch: np.ndarray,
    firsts: np.ndarray,
) -> None:
    """Enter one share of the fingerprints in an open-addressed table of row numbers plus one."""
    mask = np.uint64(len(table) - 1)
    for first in range(0, len(prints), len(batch)):
        count = 0
        for row in range(first, min(first + len(batch), len(prints))):
            batch[count] = row  # picked without a branch, which would miss half the time
            count += (np.int64(prints[row] >> np.uint64(48)) * shares) >> 16 == share
        for position in range(count):
            row = batch[position]
            slot = prints[row] & mask
            while table[slot] and prints[table[slot] - 1] != prints[row]:
                slot = (slot + np.uint64(1)) & mask
            if table[slot]:
                firsts[row] = table[slot] - 1
            else:
                table[slot] = row + 1
