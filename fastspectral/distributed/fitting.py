"""A fit on a Dask collection, which is the ordinary fit on its weighted representatives."""

from typing import Any

import scipy.sparse as sp
from sklearn.utils.validation import validate_data

from fastspectral import _validation as check
from fastspectral._progress import Progress
from fastspectral._threads import threads
from fastspectral.distributed import blocks
from fastspectral.distributed.sampling import representatives
from fastspectral.estimators.affinity import PRECOMPUTED
from fastspectral.estimators.per_row import PER_ROW


def fit(estimator: Any, X: Any, sample_weight: Any) -> None:
    """Fit `estimator`, and keep X so that results for its rows can be computed on demand."""
    array = blocks.as_array(X)
    metric = _metric(estimator, array)
    progress = Progress(estimator.verbose)
    with progress.stage("sample"), threads(estimator.n_jobs):
        array = blocks.measured(array)
        if not len(array):
            raise ValueError("X has no rows.")
        weights = blocks.weights_for(array, sample_weight)
        sample = representatives(array, weights, metric, check.generator(estimator.random_state))
    unweighted = weights is None and sample.chances.min() == sample.chances.max()
    estimator.fit(sample.points, sample_weight=None if unweighted else sample.weights)
    validate_data(estimator, blocks.header(X, array), reset=True, skip_check_array=True)
    estimator._of_representatives = {name: vars(estimator).pop(name) for name in PER_ROW}
    estimator._dask_input = array
    estimator.representatives_, estimator.representative_weights_ = sample.rows, sample.weights
    estimator.timings_ = progress.timings | estimator.timings_


def _metric(estimator: Any, X: Any) -> str:
    """The metric that the fit will use. Refuses, before any pass, what a sample cannot do."""
    if estimator.affinity in PRECOMPUTED:
        raise ValueError(
            f"affinity={estimator.affinity!r} cannot be used with Dask, as a graph cannot be "
            "sampled by rows. Pass the matrix in memory, as a sparse one if it is large."
        )
    kind = sp.csr_array((1, X.shape[1])) if sp.issparse(X._meta) else X
    recipe = estimator._recipe(kind, 1)
    if recipe.kernel is not None:
        raise ValueError(
            f"affinity={recipe.affinity!r} cannot be used with Dask here, as it stores a value for "
            "every pair of rows. Use the default affinity, 'nearest_neighbors', or 'rbf' on dense "
            "rows."
        )
    return recipe.metric
