"""What both estimators share: the graph and solver parameters, and the fitted graph."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from fastspectral import _validation as check
from fastspectral._arrays import take_rows
from fastspectral._progress import Progress
from fastspectral._threads import over_rows
from fastspectral.eigen import SOLVERS, Spectrum, signs_of, tolerance_of, warn_unless_converged
from fastspectral.estimators import storage
from fastspectral.estimators.affinity import (
    ASIDE,
    KERNELS,
    NEIGHBOR_GRAPHS,
    PRECOMPUTED,
    Recipe,
    affinity_matrix,
    build_graph,
)
from fastspectral.estimators.extension import leanings
from fastspectral.estimators.partition import Method
from fastspectral.estimators.per_row import fitted_on_dask
from fastspectral.graph import LAPLACIANS, Adjacency, automatic_regularization
from fastspectral.neighbors import METRICS

DEFAULT_NEIGHBORS = 10
# Rows up to which a kernel's `affinity_matrix_` is a plain array, as scikit-learn's is.
_DENSE_MATRIX_ROWS = 10_000


def is_dask(value: Any) -> bool:
    return (
        "dask" in sys.modules and hasattr(value, "__dask_graph__") and not isinstance(value, type)
    )


class SpectralEstimator(BaseEstimator):
    affinity: Any
    gamma: Any
    metric: str
    n_neighbors: Any
    exact: bool
    laplacian: str
    regularization: Any
    eigen_solver: str | None
    eigen_tol: Any
    random_state: Any
    n_jobs: int | None
    verbose: Any

    def _check_parameters(self) -> None:
        if not callable(self.affinity):
            check.option(
                "affinity", self.affinity, ("auto", *NEIGHBOR_GRAPHS, *PRECOMPUTED, *KERNELS)
            )
        check.number("gamma", self.gamma, also=[None, "auto"])
        check.option("metric", self.metric, ("auto", *METRICS))
        check.integer("n_neighbors", self.n_neighbors, also=[None])
        check.flag("exact", self.exact)
        check.option("laplacian", self.laplacian, LAPLACIANS)
        check.number("regularization", self.regularization, also=["auto"])
        check.option("eigen_solver", self.eigen_solver, SOLVERS)
        tolerance_of(self.eigen_tol)
        if not isinstance(self.verbose, bool | np.bool_):
            check.integer("verbose", self.verbose, 0)

    def _check_input(self, X: Any, reset: bool) -> tuple[Any, float]:
        checked = check.features(X)
        if reset:  # should this fit stop half way, old and new state must not pass for a model
            self.__dict__.pop("eigenvalues_", None)
        validate_data(
            self, X if hasattr(X, "columns") else checked[0], reset=reset, skip_check_array=True
        )
        return checked

    def _default_gamma(self, n_features: int) -> float:
        raise NotImplementedError

    def _kernel_matrix(self, X: Any, affinity: Any, gamma: float) -> Any:
        from sklearn.metrics.pairwise import pairwise_kernels  # slow to import, and seldom needed

        return pairwise_kernels(X, metric=affinity, filter_params=True, gamma=gamma)

    def _recipe(self, X: Any, n_clusters: int) -> Recipe:
        affinity, metric, sparse = self.affinity, self.metric, sp.issparse(X)
        if affinity == "auto":
            affinity = "local_scaling" if self.gamma is None else "rbf"
        if metric == "auto":
            metric = "cosine" if sparse and affinity == "local_scaling" else "euclidean"
        gamma = self._default_gamma(X.shape[1]) if self.gamma is None else self.gamma
        recipe = Recipe(
            affinity, metric, self.n_neighbors or DEFAULT_NEIGHBORS, gamma, self.exact,
            tolerance_of(self.eigen_tol), n_clusters,
        )  # fmt: skip
        if affinity in (*NEIGHBOR_GRAPHS, *PRECOMPUTED):
            return recipe
        if affinity == "rbf" and not sparse and metric != "manhattan":
            return recipe
        if metric != "euclidean" or (gamma == "auto" and not callable(affinity)):
            setting = "gamma='auto'" if metric == "euclidean" else f"metric={metric!r}"
            raise ValueError(
                f"{setting} cannot be used with affinity={affinity!r} on "
                f"{'sparse' if sparse else 'dense'} rows. Leave it out, or use 'local_scaling'."
            )
        return recipe._replace(kernel=lambda rows: self._kernel_matrix(rows, affinity, gamma))

    def _fit_graph(
        self, X: Any, largest: float, weights: Any, n_clusters: int, progress: Progress
    ) -> None:
        recipe, rng = self._recipe(X, n_clusters), check.generator(self.random_state)
        graph = build_graph(X, largest, weights, recipe, progress)
        tau = self.regularization
        if tau == "auto":
            given = recipe.affinity == "precomputed" and isinstance(graph.W, Adjacency)
            tau = automatic_regularization(graph.W) if given else 0.0
        self._graph, self._cache = graph, dict[str, Any]()
        self._sparse_input = sp.issparse(X)
        seed = int(rng.integers(2**62))
        self._method = Method(
            self.laplacian, float(tau), self.eigen_solver, recipe.tolerance * graph.contrast, seed
        )
        self.affinity_ = "callable" if callable(recipe.affinity) else recipe.affinity
        self.n_neighbors_, self.gamma_ = recipe.n_neighbors, graph.gamma
        self.regularization_ = float(tau)
        searched = recipe.affinity in NEIGHBOR_GRAPHS
        self.search_ = storage.name_of(graph.search).removesuffix("_search") if searched else None
        self.recall_ = getattr(graph.search, "recall", 1.0) if searched else None
        self.timings_ = progress.timings

    def _record(self, spectrum: Spectrum) -> None:
        warn_unless_converged(spectrum, tolerance_of(self.eigen_tol))
        self.eigenvalues_, self.eigen_solver_ = spectrum.values, spectrum.solver

    def _per_row(self, per_vertex: np.ndarray) -> np.ndarray:
        """Values in input order; zero for a row that was set aside."""
        per_row = take_rows(per_vertex, self._graph.vertices)
        if self._graph.vertices.min() == ASIDE:
            per_row[self._graph.vertices == ASIDE] = 0
        return per_row

    def _signed_rows(self, vectors: np.ndarray, columns: int) -> np.ndarray:
        """The leading columns in float64 and input order, each with its largest entry positive."""
        vertices, signs = self._graph.vertices, signs_of(vectors)[:columns]
        rows = np.zeros((len(vertices), columns))

        def fill(start: int, stop: int) -> None:
            own = vertices[start:stop]
            part = rows[start:stop, : len(signs)]
            np.multiply(vectors.take(own, axis=0, mode="wrap")[:, :columns], signs, out=part)
            part[own == ASIDE] = 0

        over_rows(fill, len(rows), 8 + columns)
        return rows

    def _leanings(self, X: Any) -> Iterator[Adjacency]:
        """Batches of weights on the vertices, for checked rows X."""
        return leanings(self._graph, X, self.n_neighbors_, self.affinity_ == PRECOMPUTED[1])

    @property
    def affinity_matrix_(self) -> Any:
        """The n x n graph in input order, assembled on first access."""
        check_is_fitted(self)
        if fitted_on_dask(self):
            raise AttributeError(
                "There is no affinity_matrix_ after a fit on Dask: the graph joins only the rows "
                "in representatives_. Fit those rows in memory to see it."
            )
        if "matrix" not in self._cache:
            full = self.affinity_ not in (*NEIGHBOR_GRAPHS, *PRECOMPUTED)
            dense = full and len(self._graph.vertices) <= _DENSE_MATRIX_ROWS
            dense |= self.affinity_ == "precomputed" and not self._sparse_input
            self._cache["matrix"] = affinity_matrix(self._graph, dense)
        return self._cache["matrix"]

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        kept = {name: value for name, value in state.items() if not is_dask(value)}
        if "_cache" in kept:
            kept["_cache"] = {}
        return {
            "_format": storage.FORMAT,
            **{name: storage.flatten(value) for name, value in kept.items()},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["_format"] > storage.FORMAT:
            raise ValueError("This model was saved by a newer fastspectral. Upgrade to open it.")
        super().__setstate__(
            {name: storage.restore(value) for name, value in state.items() if name != "_format"}
        )

    def __sklearn_is_fitted__(self) -> bool:
        return "eigenvalues_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.affinity in PRECOMPUTED
        return tags
