"""What a fitted model says about the rows of a Dask collection, as lazy arrays."""

import copy
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from sklearn.utils.validation import validate_data

from fastspectral.distributed import blocks
from fastspectral.estimators import storage
from fastspectral.estimators.affinity import ASIDE
from fastspectral.estimators.extension import interpolate, leanings, vote
from fastspectral.graph import Adjacency


def predict(estimator: Any, X: Any) -> da.Array:
    """Lazy labels for the rows of X, after a fit in memory or on Dask."""
    if estimator._graph.search is None:
        raise ValueError(
            f"After a fit with affinity={estimator.affinity_!r}, predict needs X in memory."
        )
    array = blocks.as_array(X)
    validate_data(estimator, blocks.header(X, array), reset=False, skip_check_array=True)
    labels = _once(estimator, "vertex labels", lambda: blocks.shared(estimator._vertex_labels))
    return _voted(estimator, array, labels)


def per_row(estimator: Any, name: str) -> da.Array:
    """One of the attributes in `PER_ROW`, after a fit on Dask."""

    def build() -> da.Array:
        X = estimator._dask_input
        if name == "labels_":
            return _voted(estimator, X, blocks.shared(estimator._vertex_labels))
        if name == "cluster_sizes_":
            k = estimator.n_clusters_
            counts = estimator.labels_.map_blocks(_count, k, chunks=(1, k), new_axis=1, dtype=int)
            return counts.sum(axis=0)
        values = _per_vertex(estimator, estimator._of_representatives[name])
        shared = blocks.shared(values.reshape(len(values), -1))
        means = blocks.map_rows(
            _interpolate_block, X, _search(estimator), shared,
            dtype=np.float64, columns=values[0].size,
        )  # fmt: skip
        return means[:, 0].clip(0, 1) if values.ndim == 1 else means

    return _once(estimator, name, build)


def recut(estimator: Any, k: int) -> da.Array:
    """Lazy labels for k clusters, after a fit on Dask."""
    labels = _per_vertex(estimator, _on_representatives(estimator).recut(k))
    return _voted(estimator, estimator._dask_input, blocks.shared(labels))


def exemplars(estimator: Any, n: int) -> list[np.ndarray]:
    """The most typical representatives of each cluster, as row numbers of the whole input."""
    chosen = _on_representatives(estimator).exemplars(n)
    return [estimator.representatives_[rows] for rows in chosen]


def _on_representatives(estimator: Any) -> Any:
    """The model as it would be had the representatives been its input."""
    model = copy.copy(estimator)
    vars(model).update(vars(model).pop("_of_representatives"))
    return model


def _per_vertex(estimator: Any, per_representative: np.ndarray) -> np.ndarray:
    vertices, rows = np.unique(estimator._graph.vertices, return_index=True)
    return per_representative[rows[vertices != ASIDE]]


def _once(estimator: Any, name: str, build: Callable[[], Any]) -> Any:
    """Build once for each client: what `blocks.shared` sent to one is of no use to another."""
    key = f"{name} on {getattr(blocks.active_client(), 'id', 'this process')}"
    if key not in estimator._cache:
        estimator._cache[key] = build()
    return estimator._cache[key]


def _search(estimator: Any) -> Delayed:
    """What a worker needs to find a row's neighbours: the fitted graph without its edges."""

    def build() -> Delayed:
        graph = estimator._graph
        no_edges = Adjacency.from_rows(np.zeros(graph.W.n, int), np.empty(0, int), np.empty(0))
        bare = graph._replace(W=no_edges, vertices=None, sizes=None, islands=None)
        return blocks.shared({"graph": storage.flatten(bare), "k": estimator.n_neighbors_})

    return _once(estimator, "search", build)


def _voted(estimator: Any, X: da.Array, labels: Delayed) -> da.Array:
    return blocks.map_rows(_label_block, X, _search(estimator), labels, dtype=np.int32)


def _fill(out: np.ndarray, rows: Any, first_row: Any, search: dict, read: Callable) -> np.ndarray:
    """Fill `out` with what `read` makes of the rows' weights on the vertices."""
    graph = storage.restore(search["graph"])
    for batch in blocks.batches(rows):
        points = blocks.checked(rows[batch], first_row + batch.start)[0]
        out[batch] = np.concatenate([*map(read, leanings(graph, points, search["k"], False))])
    return out


def _label_block(rows: Any, first_row: Any, search: dict, labels: np.ndarray) -> np.ndarray:
    labels, k = storage.restore(labels), labels.max() + 1
    out = np.empty(rows.shape[0], np.int32)
    return _fill(out, rows, first_row, search, lambda leaning: vote(leaning, labels, k))


def _interpolate_block(rows: Any, first_row: Any, search: dict, values: np.ndarray) -> np.ndarray:
    out = np.empty((rows.shape[0], values.shape[1]))
    return _fill(out, rows, first_row, search, lambda leaning: interpolate(leaning, values))


def _count(labels: np.ndarray, k: int) -> np.ndarray:
    return np.bincount(labels, minlength=k)[None]
