"""Ways around a tree whose nodes are numbered as SciPy does, each before its parent."""

import numpy as np

from fastspectral._jit import kernel


def parents_of(children: np.ndarray) -> np.ndarray:
    """Each node's parent; the root is its own."""
    parents = np.full(2 * len(children) + 1, 2 * len(children), np.int32)
    parents[children] = np.arange(len(children) + 1, len(parents))[:, None]
    return parents


def spans_of(parents: np.ndarray, leaves: int) -> tuple[np.ndarray, np.ndarray]:
    """The start and end of each node's leaves in an order of the leaves, and that order."""
    spans, order = np.zeros((len(parents), 2), np.int32), np.empty(leaves, np.int32)
    _lay_out(parents, spans, order)
    return spans, order


@kernel
def _lay_out(parents: np.ndarray, spans: np.ndarray, order: np.ndarray) -> None:
    for leaf in range(len(order)):
        spans[leaf, 1] = 1
    for node, parent in enumerate(parents[:-1]):
        spans[node, 0] = spans[parent, 1]
        spans[parent, 1] += spans[node, 1]
    for node in range(len(parents) - 2, -1, -1):
        spans[node, 0] += spans[parents[node], 0]
        spans[node, 1] += spans[node, 0]
    for leaf in range(len(order)):
        order[spans[leaf, 0]] = leaf
