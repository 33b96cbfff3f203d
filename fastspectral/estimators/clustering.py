"""`SpectralClustering`, and scikit-learn's function over it."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from fastspectral import _validation as check
from fastspectral._arrays import take_rows, tally
from fastspectral._progress import Progress
from fastspectral._threads import threads
from fastspectral.estimators.affinity import ASIDE, NEIGHBOR_GRAPHS
from fastspectral.estimators.base import DEFAULT_NEIGHBORS, SpectralEstimator, is_dask
from fastspectral.estimators.extension import vote
from fastspectral.estimators.partition import Partition, partition
from fastspectral.estimators.per_row import (
    LazyOnDask,
    fitted_on_dask,
    forget_dask_fit,
    require_dask_input,
)
from fastspectral.graph import Adjacency
from fastspectral.labels import unit_rows
from fastspectral.neighbors import fingerprints, first_copies

_ASSIGNMENTS = ("auto", "kmeans", "cluster_qr", "discretize")


class SpectralClustering(ClusterMixin, SpectralEstimator):
    """Cluster points, or the vertices of a graph, by the smallest eigenvectors of a Laplacian.

    A value that scikit-learn's estimator also takes means what it means there.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" chooses by the gaps in the spectrum, and may answer 1.
    max_clusters : int
        The most that "auto" considers.
    affinity : str or callable
        "auto" is "rbf" if `gamma` is given, and otherwise "local_scaling": a neighbour graph with
        bandwidths from the data, duplicates collapsed and components joined. Also
        "nearest_neighbors", "precomputed" (affinities), "precomputed_nearest_neighbors"
        (distances), the name of a scikit-learn kernel, or a function of two rows.
    gamma : float, "auto" or None
        The kernel's coefficient, as in exp(-gamma · distance²). None is 1 under an explicit kernel.
    metric : {"auto", "euclidean", "cosine", "correlation", "manhattan"}
        "auto" is Euclidean, but cosine for sparse features under "local_scaling".
    n_neighbors : int
        Under "nearest_neighbors" a point counts among its own.
    exact : bool
        True turns off the approximate neighbour search, and the truncation and low rank of "rbf".
    laplacian : {"random_walk", "symmetric", "unnormalized"}
        Shi and Malik's; Ng, Jordan and Weiss's, with unit rows; or D - W.
    regularization : float or "auto"
        τ in D + τI. "auto" is positive for precomputed networks with hubs, and otherwise 0.
    eigen_solver : {"auto", "arpack", "amg", "lobpcg", "dense"} or None
    eigen_tol : float or "auto"
        The error allowed in any eigenvalue, as a share of the largest; "auto" is 0.01.
    n_components : int, optional
        The columns of `embedding_`, and what "kmeans" clusters; by default one for each cluster.
    assign_labels : {"auto", "kmeans", "cluster_qr", "discretize"}
        "auto" tries several partitions, and judges them by their normalised cut.
    n_init : int
        Restarts of k-means.
    degree, coef0, kernel_params
        For scikit-learn's kernels and for callables.
    random_state : int, generator or None
        A seed gives the same labels at any `n_jobs`.
    n_jobs : int, optional
        Threads; by default, the cores that the process may use.
    verbose : bool
        Show each stage's progress and time on standard error.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        Numbered by falling cluster size.
    confidence_ : ndarray of shape (n,)
        From 0, on a border or for a row without edges, to 1.
    embedding_ : ndarray of shape (n, n_components)
    eigenvalues_ : ndarray
        At least `n_clusters_ + 1`, n permitting.
    n_clusters_, cluster_sizes_, cluster_candidates_
        The number of clusters, their rows, and the numbers that "auto" weighed, the best first.
    affinity_matrix_ : sparse matrix, ndarray or operator of shape (n, n)
        With an empty diagonal; an operator where the kernel is never stored.
    affinity_, gamma_, n_neighbors_, regularization_, eigen_solver_
        What was used.
    search_, recall_
        "kd_tree", "blocked", "partitioned" or "sparse", and its measured recall; None if the graph
        needed no neighbours.
    timings_ : dict
        Seconds for each stage.
    representatives_, representative_weights_ : ndarray
        Only after a fit on a Dask collection: the numbers of the rows that were clustered, and how
        many rows each stood for. `labels_`, `confidence_`, `embedding_` and `cluster_sizes_` are
        then lazy Dask arrays over all rows, and there is no `affinity_matrix_`.
    """

    __module__ = "fastspectral"  # pickles name the public path, so files can move

    labels_: Any = LazyOnDask()
    confidence_: Any = LazyOnDask()
    embedding_: Any = LazyOnDask()
    cluster_sizes_: Any = LazyOnDask()

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int = 50,
        affinity: Any = "auto",
        gamma: float | str | None = None,
        metric: str = "auto",
        n_neighbors: int = DEFAULT_NEIGHBORS,
        exact: bool = False,
        laplacian: str = "random_walk",
        regularization: float | str = "auto",
        eigen_solver: str | None = "auto",
        eigen_tol: float | str = "auto",
        n_components: int | None = None,
        assign_labels: str = "auto",
        n_init: int = 10,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.affinity = affinity
        self.gamma = gamma
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.exact = exact
        self.laplacian = laplacian
        self.regularization = regularization
        self.eigen_solver = eigen_solver
        self.eigen_tol = eigen_tol
        self.n_components = n_components
        self.assign_labels = assign_labels
        self.n_init = n_init
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. A weight counts as that many copies of its row; y is ignored."""
        self._check_parameters()
        if is_dask(X):
            from fastspectral import distributed  # needs the dask extra

            distributed.fit(self, X, sample_weight)
            return self
        progress = Progress(self.verbose)
        with threads(self.n_jobs):
            X, largest = self._check_input(X, reset=True)
            weights = check.sample_weight(sample_weight, X.shape[0])
            k = None if self.n_clusters == "auto" else _within(self.n_clusters, X.shape[0])
            forget_dask_fit(self)
            self._fit_graph(X, largest, weights, k or 10, progress)
            self._method = self._method._replace(
                assign_labels=self.assign_labels, n_components=self.n_components, n_init=self.n_init
            )
            found = self._partition(k, progress)
            self._store(found, X, k)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Any:
        """The cluster of each new row, by a weighted vote of its nearest fitted rows.

        After a precomputed fit, X holds the new rows' entries against the fitted ones.
        """
        check_is_fitted(self)
        if is_dask(X):
            from fastspectral import distributed  # needs the dask extra

            return distributed.predict(self, X)
        with threads(self.n_jobs):
            batches = self._leanings(self._check_input(X, reset=False)[0])
            return np.concatenate(
                [vote(batch, self._vertex_labels, self.n_clusters_) for batch in batches]
            )

    def recut(self, k: int) -> Any:
        """Labels for k clusters from the fitted graph. The model itself does not change."""
        check_is_fitted(self)
        if fitted_on_dask(self):
            from fastspectral import distributed  # needs the dask extra

            require_dask_input(self, "recut", ValueError)
            return distributed.recut(self, k)
        k = _within(check.integer("k", k), len(self._graph.vertices))
        if k == self.n_clusters_:
            return self.labels_.copy()
        with threads(self.n_jobs):
            return self._row_labels(self._partition(k, Progress(self.verbose)).labels, k)

    def exemplars(self, n: int = 1) -> list[np.ndarray]:
        """For each cluster, the numbers of its n most typical rows: confident and well connected.

        Equal rows count once, and a cluster with fewer rows gives what it has.
        """
        check_is_fitted(self)
        check.integer("n", n)
        if fitted_on_dask(self):
            from fastspectral import distributed  # needs the dask extra

            return distributed.exemplars(self, n)
        graph = self._graph
        vertices, rows = np.unique(graph.vertices, return_index=True)
        rows, degrees = rows[vertices != ASIDE], graph.W.degrees()
        with threads(self.n_jobs):  # a neighbourhood's degree is a steadier density than a row's
            W = graph.W.to_scipy() if hasattr(graph.W, "to_scipy") else graph.W
            typical = np.sqrt(abs(W @ degrees)) * self.confidence_[rows] ** 4
            if graph.search is not None:
                distinct = first_copies(fingerprints(graph.search.points)) == np.arange(len(rows))
                rows, typical = rows[distinct], typical[distinct]
        rows = rows[np.argsort(-typical, kind="stable")]
        labels = self.labels_[rows]
        return [rows[labels == cluster][:n] for cluster in range(self.n_clusters_)]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check.integer("n_clusters", self.n_clusters, also=["auto"])
        check.integer("max_clusters", self.max_clusters)
        check.integer("n_components", self.n_components, also=[None])
        check.option("assign_labels", self.assign_labels, _ASSIGNMENTS)
        check.integer("n_init", self.n_init)
        check.number("degree", self.degree)
        check.number("coef0", self.coef0, -np.inf)
        if not isinstance(self.kernel_params, dict | None):
            raise ValueError(f"kernel_params must be a dict or None, got {self.kernel_params!r}.")

    def _default_gamma(self, n_features: int) -> float:
        return 1.0

    def _kernel_matrix(self, X: Any, affinity: Any, gamma: float) -> Any:
        from sklearn.metrics.pairwise import pairwise_kernels  # slow to import, and seldom needed

        own = (
            {}
            if callable(affinity)
            else {"gamma": gamma, "degree": self.degree, "coef0": self.coef0}
        )
        parameters = {**(self.kernel_params or {}), **own}
        return pairwise_kernels(
            X.astype(np.float64), metric=affinity, filter_params=True, **parameters
        )

    def _partition(self, k: int | None, progress: Progress) -> Partition:
        """The graph's partition, numbered by falling size."""
        graph = self._graph
        found = partition(graph, self._method, k and min(k, graph.W.n), self.max_clusters, progress)
        sizes = tally(found.labels, found.candidates[0], graph.sizes)
        ranks = np.argsort(-sizes.round(6), kind="stable").argsort().astype(np.int32)
        return found._replace(labels=take_rows(ranks, found.labels))

    def _store(self, found: Partition, X: Any, k: int | None) -> None:
        self._vertex_labels, self.cluster_candidates_ = found.labels, found.candidates
        self.n_clusters_ = int(found.candidates[0])
        aside = np.flatnonzero(self._graph.vertices == ASIDE)
        self._aside = [list(batch) for batch in self._leanings(X[aside])] if len(aside) else []
        self.labels_ = self._row_labels(found.labels, k or self.n_clusters_)
        self.cluster_sizes_ = np.trim_zeros(tally(self.labels_, k or self.n_clusters_), "b")
        self.n_clusters_ = len(self.cluster_sizes_)
        self.confidence_ = self._per_row(found.confidence)
        columns = self.n_components or self.n_clusters_
        vectors = found.spectrum.vectors
        if self.laplacian == "symmetric":
            vectors = unit_rows(vectors, min(columns, vectors.shape[1]), np.float64)
        self.embedding_ = self._signed_rows(vectors, columns)
        self._record(found.spectrum)

    def _row_labels(self, vertex_labels: np.ndarray, k: int) -> np.ndarray:
        """Rows set aside follow their neighbours, or make up clusters that the graph cannot."""
        labels, count = self._per_row(vertex_labels), self._graph.W.n
        if self._aside:
            votes = [vote(Adjacency(*batch), vertex_labels, k) for batch in self._aside]
            labels[self._graph.vertices == ASIDE] = np.concatenate(votes)
        if count < k:
            # A neighbour graph sets aside only rows that are empty or weightless.
            isolated = (self._graph.vertices == ASIDE) & (self.affinity_ not in NEIGHBOR_GRAPHS)
            spare = np.flatnonzero(isolated)[: k - count]
            labels[spare] = count + np.arange(len(spare))
            if count + len(spare) < k:
                warnings.warn(
                    f"X has only {count} distinct row{'s' * (count > 1)} to compare, and identical "
                    f"rows share a label, so there are fewer clusters than the {k} asked for.",
                    ConvergenceWarning,
                    stacklevel=4,
                )
        return labels


def _within(k: Any, n: int) -> int:
    if k > n:
        raise ValueError(f"n_clusters={k} is more than the rows of X: n_samples={n}.")
    return int(k)


def spectral_clustering(
    affinity: Any, *, n_clusters: int | str = 8, **parameters: Any
) -> np.ndarray:
    """The labels of `SpectralClustering(affinity="precomputed")`, whose parameters it takes."""
    return (
        SpectralClustering(n_clusters, affinity="precomputed", **parameters).fit(affinity).labels_
    )
