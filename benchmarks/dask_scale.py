"""Time, memory and accuracy of Dask fits on two worker processes of 1 GB each.

    python benchmarks/dask_scale.py [PART ...] [--scale 0.1]

The data is generated into a temporary folder (2.6 GB for `wide`), and read back from there. A time
covers the fit and writing every label to disk. The exit status is 1 if a target is missed.
The `dask-ml` part needs that package, and takes minutes.
"""

import argparse
import multiprocessing
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from fastspectral import SpectralClustering

Generate = Callable[[int, int], tuple[np.ndarray, np.ndarray]]
WORKER_BYTES = 10**9
IN_MEMORY_ROWS = 200_000


def moons(n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    return make_moons(n, noise=0.08, random_state=seed)


def embeddings(n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Ten clusters, each spread over its own 12 directions among 128, with noise in all."""
    shapes, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    X, y = 0.3 * rng.standard_normal((n, 128), np.float32), rng.integers(10, size=n)
    for cluster in range(10):
        center, axes = shapes.normal(0, 0.45, 128), shapes.normal(0, 0.3, (12, 128))
        X[y == cluster] += center + rng.standard_normal(((y == cluster).sum(), 12)) @ axes
    return X, y


class Stored(NamedTuple):
    """Rows on disk, a file for each block, and their true labels in files beside them."""

    folder: Path
    X: da.Array

    def labels(self, kind: str) -> np.ndarray:
        files = [self.folder / f"{kind}{block}.npy" for block in range(self.X.numblocks[0])]
        return np.concatenate([np.load(file) for file in files])

    def score(self) -> float:
        return adjusted_rand_score(self.labels("true"), self.labels("found"))


def store(folder: Path, generate: Generate, n: int, block_rows: int) -> Stored:
    blocks = []
    for block, start in enumerate(range(0, n, block_rows)):
        X, y = generate(min(block_rows, n - start), block + 1)
        np.save(folder / f"X{block}.npy", X)
        np.save(folder / f"true{block}.npy", y.astype(np.int8))
        read = dask.delayed(np.load)(folder / f"X{block}.npy")
        blocks.append(da.from_delayed(read, X.shape, X.dtype))
    return Stored(folder, da.concatenate(blocks))


def cluster_to_disk(data: Stored, model: Any) -> float:
    """Seconds to fit `model` and write its labels."""
    start = time.perf_counter()
    blocks = model.fit(data.X).labels_.rechunk(data.X.chunks[:1]).to_delayed()
    save = dask.delayed(np.save)
    dask.compute([save(data.folder / f"found{i}.npy", block) for i, block in enumerate(blocks)])
    return time.perf_counter() - start


@contextmanager
def workers(generate: Generate, k: int) -> Iterator[Client]:
    """A cluster on loopback, whose processes have loaded their compiled kernels."""
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=WORKER_BYTES, host="127.0.0.1",
            dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):  # fmt: skip
        with (
            tempfile.TemporaryDirectory() as folder,
            dask.config.set({"fastspectral.representatives": 30_000}),
        ):
            cluster_to_disk(store(Path(folder), generate, 40_000, 5000), SpectralClustering(k))
        yield client


@contextmanager
def peak_memory(client: Client) -> Iterator[dict[str, float]]:
    """The largest resident size in MB of this process and of any worker, read every 20 ms."""
    pids = [worker.pid for worker in client.cluster.workers.values()]
    watched = [("client", psutil.Process()), *(("worker", psutil.Process(pid)) for pid in pids)]
    peaks, done = {"client": 0.0, "worker": 0.0}, threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            for role, process in watched:
                try:
                    peaks[role] = max(peaks[role], process.memory_info().rss / 1e6)
                except psutil.NoSuchProcess:  # Dask ended it for passing the limit
                    peaks[role] = np.inf

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield peaks
    finally:
        done.set()
        thread.join()


def measure(generate: Generate, n: int, block_rows: int, k: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        data = store(Path(folder), generate, n, block_rows)
        with workers(generate, k) as client, peak_memory(client) as peaks:
            seconds = cluster_to_disk(data, SpectralClustering(k, random_state=0))
        X, y = generate(IN_MEMORY_ROWS, 0)
        reference = adjusted_rand_score(y, SpectralClustering(k, random_state=0).fit_predict(X))
        result = {"seconds": seconds, "ARI": data.score(), "reference": reference, **peaks}
    print(
        f"{n:>11,} x {X.shape[1]:<3} {seconds:6.1f} s  client {peaks['client']:4.0f} MB  "
        f"worker {peaks['worker']:4.0f} MB  ARI {result['ARI']:.4f} (in memory {reference:.4f})",
        flush=True,
    )
    return result


def measure_apart(*arguments: Any) -> dict[str, float]:
    """`measure` in a new process, so that one case's memory does not count in the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments).result()


def accurate_within_memory(result: dict[str, float]) -> dict[str, bool]:
    return {
        "ARI within 0.02 of the fit in memory": result["ARI"] >= result["reference"] - 0.02,
        "workers stay under 1 GB": result["worker"] < WORKER_BYTES / 1e6,
    }


def tall(scale: float) -> dict[str, bool]:
    sizes = [int(millions * 1e6 * scale) for millions in (2, 5, 10, 20)]
    least, *_, most = [measure_apart(moons, n, int(500_000 * scale), 2) for n in sizes]
    return {
        **accurate_within_memory(most),
        "ten times the rows take at most 12 times as long": most["seconds"] < 12 * least["seconds"],
        "the client's memory grows by under 15%": most["client"] < 1.15 * least["client"],
    }


def wide(scale: float) -> dict[str, bool]:
    return accurate_within_memory(measure_apart(embeddings, int(5e6 * scale), 125_000, 10))


def against_dask_ml(scale: float) -> dict[str, bool]:
    from dask_ml.cluster import SpectralClustering as DaskML

    n, seconds = int(1e6 * scale), {}
    models = {
        "fastspectral": SpectralClustering(2, random_state=0),
        "dask-ml": DaskML(n_clusters=2, random_state=0),
    }
    with tempfile.TemporaryDirectory() as folder, workers(moons, 2):
        data = store(Path(folder), moons, n, n // 10)
        for name, model in models.items():
            # dask-ml 2025.1 fails on a cluster of a recent Dask, so it gets two threads instead.
            on_threads = {"scheduler": "threads", "num_workers": 2}
            with dask.config.set(on_threads if name == "dask-ml" else {}):
                seconds[name] = cluster_to_disk(data, model)
            print(f"{n:>11,} moons, {name}: {seconds[name]:.1f} s, ARI {data.score():.4f}")
    ratio = seconds["dask-ml"] / seconds["fastspectral"]
    return {f"{ratio:.0f} times as fast as dask-ml, and at least 20": ratio >= 20}


def killed(scale: float) -> dict[str, bool]:
    n, outcomes = int(4e6 * scale), {}
    with tempfile.TemporaryDirectory() as folder, workers(moons, 2) as client:
        data = store(Path(folder), moons, n, n // 40)
        model = SpectralClustering(2, random_state=0)
        seconds, expected = cluster_to_disk(data, model), data.labels("found")
        moments = {"sampling": model.timings_["sample"] / 2}
        moments["labelling"] = sum(model.timings_.values()) * 0.7 + seconds * 0.3
        for stage, delay in moments.items():
            client.wait_for_workers(2)
            victim = psutil.Process(client.cluster.workers[0].pid)
            timer = threading.Timer(delay, victim.kill)
            timer.start()
            cluster_to_disk(data, model)
            in_time = timer.finished.is_set()
            timer.cancel()
            same = np.array_equal(data.labels("found"), expected)
            outcomes[f"a worker killed during {stage} changes no label"] = in_time and same
    return outcomes


def layouts(scale: float) -> dict[str, bool]:
    n = int(1e6 * scale)

    def sorted_moons(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        X, y = moons(2 * count, seed)
        return X[y == (seed > 5)], y[y == (seed > 5)]

    with tempfile.TemporaryDirectory() as folder, workers(moons, 2):
        data = store(Path(folder), sorted_moons, n, n // 10)
        X, model = data.X, SpectralClustering(2, random_state=0)
        expected = model.fit_predict(X).compute()
        outcomes = {"sorted by cluster": adjusted_rand_score(data.labels("true"), expected) > 0.98}
        variants = {
            "empty blocks": X.rechunk({0: (0, n // 2, 0, n - n // 2, 0)}),
            "unknown chunk sizes": X[X[:, 0] < np.inf],
            "a chunked feature axis": X.rechunk({1: 1}),
        }
        for name, variant in variants.items():
            outcomes[name] = np.array_equal(model.fit_predict(variant).compute(), expected)
        X[n // 2, 1], message = np.nan, ""
        try:
            model.fit(X)
        except ValueError as error:
            message = str(error)
        outcomes["a NaN gives the usual error"] = f"NaN, first in row {n // 2}." in message
    return outcomes


PARTS = {
    "tall": tall,
    "wide": wide,
    "dask-ml": against_dask_ml,
    "killed": killed,
    "layouts": layouts,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every number of rows")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    missed = False
    for part in arguments.parts or PARTS:
        for target, met in PARTS[part](arguments.scale).items():
            print(f"{'met   ' if met else 'MISSED'} {part}: {target}", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
