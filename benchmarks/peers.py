"""Time a default fit beside other tools on generated data, and print a Markdown table.

Run it with `nox -s peers`. Each contender has a process of its own and every core. Its time is its
best fit, so compilation is left out. Its memory is the peak of a further process that loads the
input and fits once, imports included. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import os
import platform
import resource
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

NEIGHBORS = 10
# A contender fits again until it has this many times, or has spent this many seconds.
MOST_FITS, ENOUGH_SECONDS = 5, 15


def fit_fastspectral(X: np.ndarray, k: int) -> np.ndarray:
    from fastspectral import SpectralClustering

    return SpectralClustering(k, random_state=0).fit_predict(X)


def fit_scikit_learn(solver: str, X: np.ndarray, k: int) -> np.ndarray:
    """Its quickest settings: a neighbour graph, every core, and labels without k-means."""
    from sklearn.cluster import SpectralClustering

    return SpectralClustering(
        k, affinity="nearest_neighbors", n_neighbors=NEIGHBORS, eigen_solver=solver,
        assign_labels="cluster_qr", n_jobs=-1, random_state=0,
    ).fit_predict(X)  # fmt: skip


def fit_lumbermark(X: np.ndarray, k: int) -> np.ndarray:
    import lumbermark

    return lumbermark.Lumbermark(n_clusters=k).fit_predict(X)


def fit_lanczos_stack(X: np.ndarray, k: int) -> np.ndarray:
    """PyNNDescent's graph, the top eigenvectors of D^-½ W D^-½, and labels by pivoted QR."""
    import pynndescent
    from scipy import linalg, sparse

    ends = pynndescent.NNDescent(X, n_neighbors=NEIGHBORS + 1).neighbor_graph[0][:, 1:].ravel()
    starts = np.repeat(np.arange(len(X), dtype=ends.dtype), NEIGHBORS)
    rows, columns = np.r_[starts, ends], np.r_[ends, starts]
    roots = np.sqrt(np.bincount(rows), dtype=np.float32)
    A = sparse.csr_array((1 / (roots[rows] * roots[columns]), (rows, columns)))
    U = sparse.linalg.eigsh(A, k, which="LA", tol=1e-4)[1]
    pivots = linalg.qr(U.T, mode="r", pivoting=True)[1][:k]
    return abs(U @ linalg.polar(U[pivots].T)[0]).argmax(axis=1)


OURS, STACK = "fastspectral", "PyNNDescent + Lanczos"
CONTENDERS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    OURS: fit_fastspectral,
    "scikit-learn, amg": partial(fit_scikit_learn, "amg"),
    "scikit-learn, arpack": partial(fit_scikit_learn, "arpack"),
    "scikit-learn, lobpcg": partial(fit_scikit_learn, "lobpcg"),
    "Lumbermark": fit_lumbermark,
    STACK: fit_lanczos_stack,
}
# These compile on first use, so their first fit is never the only one.
COMPILED = (OURS, STACK)
# The peers that suit each dimension. Factors and spanning trees are slow in many dimensions, and
# plain iterations in few; --all shows by how much.
IN_FEW = ["scikit-learn, amg", "scikit-learn, arpack", "Lumbermark"]
IN_MANY = ["scikit-learn, lobpcg", STACK]
FEW_DIMENSIONS = 5
INPUTS = [
    "moons_200k",
    "moons_1m",
    "rings_200k",
    "blobs3d_200k",
    "blobs10d_100k",
    "embeddings_100k",
]


class Result(NamedTuple):
    seconds: float
    labels: np.ndarray
    megabytes: float


def peak_megabytes() -> float:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # On Linux, getrusage would report the parent's peak if that were higher.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def fit_and_send(contender: str, path: Path, k: int, most_fits: int, pipe: Any) -> None:
    warnings.simplefilter("ignore")
    X, times = np.load(path), []
    for _ in range(most_fits):
        start = time.perf_counter()
        labels = CONTENDERS[contender](X, k)
        times.append(time.perf_counter() - start)
        if sum(times[contender in COMPILED :]) > ENOUGH_SECONDS:
            break
    pipe.send(Result(min(times), labels, peak_megabytes()))


def in_own_process(contender: str, path: Path, k: int, most_fits: int, limit: float) -> Result:
    context = multiprocessing.get_context("spawn")
    inbox, outbox = context.Pipe(duplex=False)
    process = context.Process(target=fit_and_send, args=(contender, path, k, most_fits, outbox))
    process.start()
    outbox.close()  # so that the child's death reads as the end of the pipe
    try:
        if not inbox.poll(limit):
            raise TimeoutError
        return inbox.recv()
    finally:
        process.kill()
        process.join()


def measure(contender: str, path: Path, k: int, limit: float) -> Result | str:
    """The contender's result, or why it has none."""
    try:
        result = in_own_process(contender, path, k, MOST_FITS, limit)
        if result.seconds > ENOUGH_SECONDS and contender not in COMPILED:  # it fitted only once
            return result
        return result._replace(megabytes=in_own_process(contender, path, k, 1, limit).megabytes)
    except TimeoutError:
        return f"stopped at {limit:g}"
    except EOFError:
        return "failed"


def race(name: str, options: argparse.Namespace) -> dict[str, float]:
    """Print one input's rows, and give each peer's time as a multiple of ours."""
    # Imported here, as every contender's process imports this file and is charged for its memory.
    from sklearn.metrics import adjusted_rand_score

    from asv_benchmarks.datasets import generate

    X, y, k = generate(name, options.seed, options.scale)
    suited = IN_FEW if X.shape[1] <= FEW_DIMENSIONS else IN_MANY
    title, seconds = f"{name.split('_')[0]}, {len(X):,} x {X.shape[1]}, k = {k}", {}
    with TemporaryDirectory() as folder:
        np.save(path := Path(folder, "X.npy"), X)
        for contender in CONTENDERS if options.all else [OURS, *suited]:
            result = measure(contender, path, k, options.limit)
            if isinstance(result, Result):
                seconds[contender] = result.seconds
                cells = (
                    f"{result.seconds:.3f} | {result.seconds / seconds[OURS]:.1f} | "
                    f"{adjusted_rand_score(y, result.labels):z.2f} | {result.megabytes:,.0f}"
                )
            elif contender == OURS:
                sys.exit(f"{OURS} on {name}: {result}")
            else:
                cells = f"{result} | | |"
            print(f"| {title if contender == OURS else ''} | {contender} | {cells} |", flush=True)
    return {peer: time / seconds[OURS] for peer, time in seconds.items() if peer != OURS}


def summarize(races: list[dict[str, float]]) -> None:
    for title, inside in ("scikit-learn's fastest solver", True), ("the fastest other peer", False):
        ratios = [
            [ratio for peer, ratio in found.items() if peer.startswith("scikit-learn") == inside]
            for found in races
        ]
        if best := [min(finished) for finished in ratios if finished]:
            print(
                f"- Against {title}: a geometric mean ratio of {geometric_mean(best):.1f}, "
                f"and at least {min(best):.1f}, on {len(best)} of {len(races)} inputs."
            )
    packages = "fastspectral", "numba", "scikit-learn", "pyamg", "lumbermark", "pynndescent"
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    machine = f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"
    print(f"- {machine}, {versions}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s peers --", description=__doc__)
    parser.add_argument("inputs", nargs="*", default=INPUTS, help=f"default: {' '.join(INPUTS)}")
    parser.add_argument("--all", action="store_true", help="run every peer on every input")
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the numbers of rows")
    parser.add_argument("--limit", type=float, default=150, help="seconds that a process may take")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| input | contender | seconds | ratio | ARI | peak MB |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    races = [race(name, options) for name in options.inputs]
    print()
    summarize(races)


if __name__ == "__main__":
    main()
