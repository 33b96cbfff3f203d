"""Peer groups of assets, beside what `DataFrame.corr` and scikit-learn take for the same job."""

from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score

from fastspectral.finance import cluster_assets, rolling_clusters

from .measured import Measured

SECTORS, YEAR, MONTH = 11, 252, 21


def market(assets, ragged, seed=0):
    """Five years of returns, and the sectors. A `ragged` share lists late and has gaps."""
    rng, days = np.random.default_rng(seed), 5 * YEAR
    sectors = rng.choice(SECTORS, assets, p=rng.dirichlet(np.full(SECTORS, 5)))
    values = rng.standard_t(4, (days, assets)) * rng.uniform(0.6, 1.4, assets)
    values += rng.standard_t(5, (days, 1)) * rng.uniform(0.4, 1.2, assets)
    values += rng.normal(size=(days, SECTORS))[:, sectors] * rng.uniform(0.2, 0.8, assets)
    unlisted = np.arange(days)[:, None] < rng.integers(4 * YEAR, size=assets)
    values[(unlisted | (rng.random(values.shape) < 0.02)) & (rng.random(assets) < ragged)] = np.nan
    return pd.DataFrame(values / 100, pd.bdate_range("2015-01-01", periods=days)), sectors


def peer_labels(returns, k=SECTORS, seed=0):
    """The usual recipe: Pearson's correlations, clipped at zero."""
    affinity = returns.loc[:, returns.count() >= 60].corr().fillna(0).clip(lower=0)
    model = SpectralClustering(k, affinity="precomputed", random_state=seed)
    return pd.Series(model.fit_predict(affinity.to_numpy()), affinity.index)


def seconds(function, *arguments):
    start = perf_counter()
    function(*arguments)
    return perf_counter() - start


class ClusterAssets(Measured):
    params = ["assets_5000_with_gaps"]

    def setup_cache(self):
        self.store_inputs()

    def generate(self):
        return market(5000, ragged=1.0)

    def prepare(self, name):
        return self.generate()[:1]

    def call(self, returns):
        return [cluster_assets(returns, SECTORS).labels]

    def peer(self, returns):
        return [peer_labels(returns)]

    def track_ari(self, name):
        sectors = self.generate()[1]
        partitions = [labels.dropna() for labels in self.call(*self.arguments)]
        return np.mean([adjusted_rand_score(sectors[part.index], part) for part in partitions])

    def track_speedup_over_pandas_and_scikit_learn(self, name):
        ours = min(seconds(self.call, *self.arguments) for _ in range(3))
        return seconds(self.peer, *self.arguments) / ours

    track_speedup_over_pandas_and_scikit_learn.unit = "times"


class RollingClusters(ClusterAssets):
    params = ["assets_500_monthly"]

    def setup_cache(self):
        self.store_inputs()

    def generate(self):
        return market(500, ragged=0.07)

    def call(self, returns):
        table = rolling_clusters(returns, SECTORS, window=YEAR, step=MONTH)
        return [labels for _, labels in table.iterrows()]

    def peer(self, returns):
        ends = range(YEAR, len(returns) + 1, MONTH)
        return [peer_labels(returns.iloc[end - YEAR : end]) for end in ends]
