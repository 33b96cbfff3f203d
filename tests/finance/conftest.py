import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def planted():
    """A maker of (returns, true groups) from a factor model with heavy tails."""

    def make(sizes=(12, 10, 8), days=300, strength=1.0, market=1.0, opposed=False, seed=0):
        rng = np.random.default_rng(seed)
        groups = np.repeat(range(len(sizes)), sizes)
        n, factors = len(groups), rng.normal(size=(days, len(sizes)))
        if opposed:
            factors[:, 1] = -factors[:, 0]
        values = strength * factors[:, groups] + 0.8 * rng.standard_t(5, (days, n))
        values += market * np.outer(rng.normal(size=days), rng.uniform(0.6, 1.3, n))
        assets = [f"S{number}" for number in range(n)]
        returns = pd.DataFrame(values / 100, pd.bdate_range("2020-01-01", periods=days), assets)
        return returns, pd.Series(groups, assets)

    return make


@pytest.fixture
def returns(planted):
    return planted()[0]


@pytest.fixture
def ragged(returns):
    """Returns with ties, scattered gaps, late listings and delistings."""
    table = returns.round(3)
    table.iloc[:, :10] = table.iloc[:, :10].mask(np.random.default_rng(1).random((300, 10)) < 0.1)
    table.iloc[:170, 12:14] = np.nan
    table.iloc[:90, 25] = np.nan
    table.iloc[200:, 15] = np.nan
    return table
