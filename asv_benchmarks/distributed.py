"""A fit on a Dask array, and its labels. Threads run it, so the peak covers every task."""

import dask.array as da

from . import estimators


class FitOnDask(estimators.Fit):
    params = ["moons_1m", "embeddings_200k"]

    def setup_cache(self):
        self.store_inputs()

    def call(self, model, X):
        return model.fit_predict(da.from_array(X, chunks=(len(X) // 8, -1), name=False)).compute()
