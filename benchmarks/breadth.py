"""Time small fits, awkward inputs and each stage beside their peers, and print Markdown tables.

Run it with `nox -s breadth`. All data is generated. Contenders take turns in one process, and each
keeps its best time, so compilation is left out. A peer's time is that of its fastest solver.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from pynndescent import NNDescent
from scipy.sparse import csgraph
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree
from sklearn import cluster, manifold, neighbors, preprocessing

import fastspectral as fs
from asv_benchmarks import datasets

Call = Callable[[], Any]
Case = tuple[str, Call, list[Call]]

# A contender runs again until it has this many times, or has spent this many seconds.
MOST_RUNS, ENOUGH_SECONDS = 15, 1.0
EVERY_SOLVER = ("arpack", "lobpcg", "amg")
# On large graphs a factor suits few dimensions only, and plain iteration many.
IN_FEW, IN_MANY = ("arpack", "amg"), ("lobpcg",)


def fits(title: str, X: Any, k: int, solvers: tuple[str, ...], **graph: Any) -> Case:
    """Our default beside scikit-learn's quickest settings for the same kind of graph."""
    theirs = partial(
        cluster.SpectralClustering, k, assign_labels="cluster_qr", random_state=0,
        n_jobs=-1 if X.shape[0] > 5000 else 1, **(graph or {"affinity": "nearest_neighbors"}),
    )  # fmt: skip
    ours = fs.SpectralClustering(k, random_state=0, **graph)
    return title, partial(ours.fit, X), [partial(theirs(eigen_solver=s).fit, X) for s in solvers]


def small() -> Iterator[Case]:
    for n in (100, 300, 1000, 3000):
        moons, blobs = datasets.moons(n)[0], datasets.blobs(n, dimensions=20, k=5)[0]
        yield fits(f"{n:,} moons", moons, 2, EVERY_SOLVER)
        yield fits(f"{n:,} x 20, k = 5", blobs, 5, EVERY_SOLVER)
        yield fits(f"{n:,} x 5, k = 10", datasets.blobs(n, dimensions=5)[0], 10, EVERY_SOLVER)
        graph = fs.knn_graph(moons)
        yield fits(f"{n:,} moons, precomputed", graph, 2, EVERY_SOLVER, affinity="precomputed")
        yield fits(f"{n:,} x 20, k = 5, RBF", blobs, 5, EVERY_SOLVER[:2], gamma=0.05)


def awkward() -> Iterator[Case]:
    rng, moons = np.random.default_rng(0), datasets.moons(50_000)[0]
    wild = (
        moons
        * np.where(np.arange(len(moons)) < 50, 10 ** rng.uniform(1, 12, len(moons)), 1)[:, None]
    )
    lattice = np.indices((250, 200)).reshape(2, -1).T.astype(float)
    yield fits("50,000 moons, sorted", moons[moons[:, 0].argsort()], 2, IN_FEW)
    yield fits("50,000 moons, float32", moons.astype(np.float32), 2, IN_FEW)
    yield fits("50,000 moons, four copies of each", np.tile(moons[:12_500], (4, 1)), 2, IN_FEW)
    yield fits("50,000 moons, 50 wild rows", wild, 2, IN_FEW)
    yield fits("a 250 x 200 lattice, k = 4", lattice, 4, IN_FEW)
    for features, k in (4, 6), (8, 200), (64, 6), (1024, 6):
        X = datasets.blobs(20_000, dimensions=features, k=k)[0]
        yield fits(f"20,000 x {features:,}, k = {k}", X, k, IN_MANY)
    yield fits("20,000 sparse documents, k = 10", datasets.documents(20_000)[0], 10, IN_MANY)
    yield fits("5,000 moons, RBF", moons[:5000], 2, IN_MANY, gamma=20)
    image, network = datasets.image(250_000)[0], datasets.network(1_000_000)[0]
    yield fits("a 500 x 500 image, k = 3", image, 3, IN_FEW, affinity="precomputed")
    yield fits(
        "a network of a million with hubs, k = 4", network, 4, IN_MANY, affinity="precomputed"
    )


def stages() -> Iterator[Case]:
    for n in (500, 200_000):
        for title, ours, theirs in _stages_of(n):
            yield f"{title}, {n:,} rows", ours, [theirs]
    X = datasets.embeddings(100_000)[0]
    yield (
        "`nearest_neighbors` : PyNNDescent, 100,000 x 128",
        partial(fs.nearest_neighbors, X, 10),
        [lambda: NNDescent(X, n_neighbors=11).neighbor_graph],
    )


def _stages_of(n: int) -> list[tuple[str, Call, Call]]:
    X, y = datasets.moons(n)
    W, U, jobs = fs.knn_graph(X), datasets.blobs(n, dimensions=8, k=8)[0], -1 if n > 5000 else 1
    gamma = 4.0 * n
    radius, model = np.sqrt(np.log(1e12) / gamma), fs.SpectralClustering(2).fit(X)
    new = datasets.moons(n, seed=1)[0]
    voters = neighbors.KNeighborsClassifier(10, n_jobs=jobs).fit(X, y)
    embedding = manifold.SpectralEmbedding(n_neighbors=10, n_jobs=jobs)
    return [
        ("`nearest_neighbors` : `KDTree`", partial(fs.nearest_neighbors, X, 10),
         lambda: KDTree(X).query(X, 11, workers=jobs)),
        ("`knn_graph` : `kneighbors_graph`", partial(fs.knn_graph, X),
         partial(neighbors.kneighbors_graph, X, 10, n_jobs=jobs)),
        ("`rbf_graph` : `radius_neighbors_graph`", partial(fs.rbf_graph, X, gamma),
         partial(neighbors.radius_neighbors_graph, X, radius, mode="distance", n_jobs=jobs)),
        ("`degrees` : row sums less the diagonal", partial(fs.degrees, W),
         lambda: W.sum(axis=1) - W.diagonal()),
        ("`graph_laplacian` : `csgraph.laplacian`", partial(fs.graph_laplacian, W, "symmetric"),
         partial(csgraph.laplacian, W, normed=True)),
        ("`eigenpairs` : shift-invert `eigsh`", partial(fs.eigenpairs, W, 4),
         lambda: eigsh(csgraph.laplacian(W, normed=True).tocsc(), 4, sigma=-1e-6, tol=1e-3)),
        ("`normalize_rows` : `normalize`", partial(fs.normalize_rows, U),
         partial(preprocessing.normalize, U)),
        ("`kmeans` : `KMeans`, 10 restarts", partial(fs.kmeans, U, 8),
         partial(cluster.KMeans(8, n_init=10).fit, U)),
        ("`SpectralEmbedding`", partial(fs.SpectralEmbedding().fit, X), partial(embedding.fit, X)),
        ("`predict` : `KNeighborsClassifier`", partial(model.predict, new),
         partial(voters.predict, new)),
    ]  # fmt: skip


def best_times(calls: list[Call]) -> list[float]:
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(MOST_RUNS):
        for call, own in zip(calls, times, strict=True):
            if sum(own[1:]) < ENOUGH_SECONDS:  # the first run may have compiled
                start = time.perf_counter()
                call()
                own.append(time.perf_counter() - start)
    return [min(own) for own in times]


TABLES = {"small": small, "awkward": awkward, "stages": stages}


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s breadth --", description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().tables:
        print(f"\n| {name} | fastspectral, ms | peer, ms | ratio |\n| --- | ---: | ---: | ---: |")
        for title, ours, peers in TABLES[name]():
            own, *theirs = (1e3 * seconds for seconds in best_times([ours, *peers]))
            digits = 0 if own >= 10 else 1 if own >= 0.5 else 2
            cells = f"{own:,.{digits}f} | {min(theirs):,.{digits}f} | {min(theirs) / own:.1f}"
            print(f"| {title} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
