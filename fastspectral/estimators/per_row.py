"""Fitted attributes that describe every row, and so are lazy after a fit on Dask."""

from typing import Any

PER_ROW = ("labels_", "confidence_", "embedding_", "cluster_sizes_")
_SET_BY_DASK = ("_of_representatives", "_dask_input", "representatives_", "representative_weights_")


def fitted_on_dask(estimator: Any) -> bool:
    return "_of_representatives" in vars(estimator)


def forget_dask_fit(estimator: Any) -> None:
    for name in _SET_BY_DASK:
        vars(estimator).pop(name, None)


def require_dask_input(estimator: Any, wanted: str, error: type[Exception]) -> None:
    if "_dask_input" not in vars(estimator):
        raise error(
            f"{wanted} needs the Dask collection that the model was fitted on, which a pickled or "
            "copied model does not keep. Call predict(X) for the labels."
        )


class LazyOnDask:
    """Answers only where no fit in memory has stored the attribute on the instance."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Any, owner: type) -> Any:
        if estimator is None or not fitted_on_dask(estimator):
            raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")
        require_dask_input(estimator, self.name, AttributeError)
        from fastspectral import distributed  # needs the dask extra

        return distributed.per_row(estimator, self.name)
