"""`fastspectral demo`: generated shapes and real digits, scored against their true labels."""

import time
from argparse import Namespace
from typing import NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

from fastspectral import plot
from fastspectral.cli.fitting import estimator
from fastspectral.cli.messages import log
from fastspectral.cli.picture import panels
from fastspectral.labels.k_means import kmeans

_ROW = "{:<8} {:>9} {:>9} {:>9} {:>8} {:>6} {:>12}  {}"
# Enough points for a trial fit to call the kernels that a large one calls.
_WARM_UP_POINTS = 20_000


class _Example(NamedTuple):
    name: str
    X: np.ndarray
    truth: np.ndarray

    @property
    def k(self) -> int:
        return int(self.truth.max()) + 1


def _examples(n: int, seed: int) -> list[_Example]:
    return [
        _Example("moons", *datasets.make_moons(n, noise=0.06, random_state=seed)),
        _Example("rings", *datasets.make_circles(n, noise=0.05, factor=0.5, random_state=seed)),
        _Example("digits", *datasets.load_digits(return_X_y=True)),
    ]


def run(options: Namespace) -> None:
    examples = _examples(options.points, options.seed)
    log.info("loading the kernels; the first run after installing compiles them, which is slow")
    for example in examples:
        trial = estimator(options, n_clusters=example.k).set_params(verbose=False)
        trial.fit(example.X[:_WARM_UP_POINTS])

    table = [
        _ROW.format(
            "example", "points", "features", "clusters", "seconds", "ARI", "k-means ARI", "sizes"
        )
    ]
    with panels(options.plot, 2, len(examples)) as axes:
        for example, (above, below) in zip(examples, axes.T, strict=True):
            name, X, truth = example
            log.info("clustering the %s", name)
            start = time.perf_counter()
            model = estimator(options, n_clusters=example.k).fit(X)
            seconds = time.perf_counter() - start
            plain = kmeans(X, example.k, random_state=options.seed).labels
            scores = []
            for ax, method, labels in (
                (above, "fastspectral", model.labels_),
                (below, "k-means", plain),
            ):
                scores.append(f"{adjusted_rand_score(truth, labels):z.2f}")
                plot.clusters(X, labels, ax=ax)
                ax.set_title(f"{len(X):,} {name}: {method}, ARI {scores[-1]}")
            sizes = " ".join(map(str, model.cluster_sizes_))
            table.append(
                _ROW.format(
                    name, f"{len(X):,}", X.shape[1], example.k, f"{seconds:.2f}", *scores, sizes
                )
            )
        print(*table, sep="\n")
        print(
            "ARI, the adjusted Rand index, is 1 for the true groups and 0 for chance.", flush=True
        )
