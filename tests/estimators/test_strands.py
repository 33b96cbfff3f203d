"""Rings, spirals and rolled sheets: cheap to cut anywhere, and close to each other."""

import numpy as np
import pytest
from sklearn.datasets import make_circles, make_swiss_roll
from sklearn.metrics import adjusted_rand_score

from fastspectral import SpectralClustering


def rings(rng, n, noise=0.1):
    y = rng.integers(3, size=n)
    points = rng.normal(1 + y, noise) * np.exp(2j * np.pi * rng.random(n))
    return np.c_[points.real, points.imag], y


def thin_rings(rng, n):
    return rings(rng, n, 0.05)


def two_rings(rng, n):
    return make_circles(n, noise=0.03, factor=0.5, random_state=rng.integers(1000))


def spirals(rng, n):
    y, radii = rng.integers(2, size=n), np.sqrt(rng.uniform(0.1, 1, n))
    points = radii * np.exp(1j * np.pi * (3 * radii + y))
    return rng.normal(np.c_[points.real, points.imag], 0.025), y


def double_helix(rng, n):
    y, turns = rng.integers(2, size=n), rng.uniform(0, 12, n)
    points = np.exp(1j * (turns + np.pi * y))
    return rng.normal(np.c_[points.real, points.imag, turns / 3], 0.06), y


def swiss_roll(rng, n):
    return make_swiss_roll(n, noise=0.05, random_state=rng.integers(1000))[0], np.zeros(n, int)


def scores(make, n, given):
    for seed in range(8):
        X, y = make(np.random.default_rng(seed), n)
        model = SpectralClustering(y.max() + 1 if given else "auto", random_state=seed)
        yield adjusted_rand_score(y, model.fit_predict(X))


@pytest.mark.parametrize(
    ("make", "n"), [(rings, 1000), (thin_rings, 1500), (spirals, 1000), (double_helix, 1000)]
)
def test_strands_that_run_side_by_side_are_not_mixed(make, n):
    assert min(scores(make, n, given=True)) > 0.99


@pytest.mark.parametrize(
    ("make", "n"),
    [
        (rings, 1000),
        (rings, 2000),
        (rings, 5000),
        (two_rings, 5000),
        (spirals, 2000),
        (spirals, 5000),
        (spirals, 10_000),
        (double_helix, 8000),
        (swiss_roll, 10_000),
    ],
)
def test_strands_are_counted_and_not_their_pieces(make, n):
    assert min(scores(make, n, given=False)) > 0.99
