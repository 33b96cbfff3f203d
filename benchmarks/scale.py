"""Time and peak memory as inputs grow tenfold, and the cost of starting up.

Run it with `nox -s scale`. Each input is fitted in a process of its own, as in `peers.py`.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.peers import OURS, Result, measure

PAIRS = ("moons_1m", "moons_10m"), ("embeddings_100k", "embeddings_1m")
POINTS = "import numpy as np; X = np.random.default_rng(0).normal(size=(400, 2)); "
OUR_SCRIPT = POINTS + "import fastspectral as f; f.SpectralClustering(2).fit(X)"
THEIR_SCRIPT = POINTS + (
    "import sklearn.cluster as c; c.SpectralClustering(2, affinity='nearest_neighbors').fit(X)"
)


def fitted(name: str) -> Result:
    # Imported here, as each fitting process imports this file and is charged for its memory.
    from asv_benchmarks.datasets import generate

    X, _, k = generate(name)
    with TemporaryDirectory() as folder:
        np.save(path := Path(folder, "X.npy"), X)
        result = measure(OURS, path, k, limit=600)
    if not isinstance(result, Result):
        sys.exit(f"{name}: {result}")
    return result


def seconds(script: str, **environment: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | environment)
    return time.perf_counter() - start


def main() -> None:
    print("| input | seconds | growth | peak MB |\n| --- | ---: | ---: | ---: |")
    for names in PAIRS:
        results = [fitted(name) for name in names]
        for name, result in zip(names, results, strict=True):
            growth = result.seconds / results[0].seconds
            print(f"| {name} | {result.seconds:.2f} | {growth:.1f} | {result.megabytes:,.0f} |")
    with TemporaryDirectory() as cache:
        first = seconds(OUR_SCRIPT, NUMBA_CACHE_DIR=cache)
        runs = [
            (seconds(OUR_SCRIPT, NUMBA_CACHE_DIR=cache), seconds(THEIR_SCRIPT)) for _ in range(9)
        ]
    warm, theirs = map(median, zip(*runs, strict=True))
    print(
        f"\nA process that fits 400 points takes {theirs:.2f} s with scikit-learn. With {OURS} it "
        f"takes {warm:.2f} s ({warm / theirs:.2f} times), and the first time {first:.1f} s "
        f"({first / theirs:.1f} times)."
    )


if __name__ == "__main__":
    main()
