"""Every stage in plain dense NumPy: the definitions that the fast code is tested against.

Nothing here checks its input or imports the rest of the package. Memory is quadratic in the number
of points, so keep to a few thousand.
"""

import numpy as np
from numpy.typing import ArrayLike

Leaves = frozenset[int]


def distances(X: ArrayLike, metric: str = "euclidean") -> np.ndarray:
    """The distance between each two rows of X, as an array of shape (n, n).

    Under "cosine" and "correlation", a row without a direction is at distance 1 from any row that
    has one, and at 0 from any other that has none.
    """
    rows = np.asarray(X, dtype=float)
    if metric == "euclidean":
        return np.array([np.linalg.norm(rows - row, axis=1) for row in rows])
    if metric == "manhattan":
        return np.array([abs(rows - row).sum(axis=1) for row in rows])
    if metric == "haversine":
        halves = np.sin((rows[:, None] - rows) / 2) ** 2
        across = np.outer(np.cos(rows[:, 0]), np.cos(rows[:, 0]))
        return 2 * np.arcsin(np.sqrt((halves[..., 0] + across * halves[..., 1]).clip(0, 1)))
    if metric == "correlation":
        varies = np.ptp(rows, axis=1, keepdims=True) > 0
        return distances((rows - rows.mean(axis=1, keepdims=True)) * varies, "cosine")
    if metric == "cosine":
        unit, empty = normalize_rows(rows), ~rows.any(axis=1)
        return np.where(np.outer(empty, empty), 0, 1 - unit @ unit.T).clip(0)
    raise ValueError(f"Unknown metric {metric!r}.")


def nearest_neighbors(
    X: ArrayLike, n_neighbors: int, *, metric: str = "euclidean"
) -> tuple[np.ndarray, np.ndarray]:
    """The distances and indices of each point's nearest other points, nearest first."""
    apart = distances(X, metric)
    np.fill_diagonal(apart, np.inf)
    indices = np.argsort(apart, axis=1, kind="stable")[:, :n_neighbors]
    return np.take_along_axis(apart, indices, axis=1), indices


def knn_graph(X: ArrayLike, n_neighbors: int = 10, *, metric: str = "euclidean") -> np.ndarray:
    """(C + Cᵀ)/2, where row i of C holds a one for each neighbour of point i."""
    indices = nearest_neighbors(X, n_neighbors, metric=metric)[1]
    chosen = np.zeros((len(indices), len(indices)))
    np.put_along_axis(chosen, indices, 1, axis=1)
    return (chosen + chosen.T) / 2


def intrinsic_dimension(nearest: ArrayLike) -> float:
    """Levina and Bickel's estimate, at least 1, from each point's ascending neighbour distances r.

    For each j, the mean of j · log(rⱼ₊₁ / rⱼ) estimates 1/d. This takes their median.
    """
    r = np.asarray(nearest, dtype=float)
    inverses = [j * np.log(r[:, j] / r[:, j - 1]).mean() for j in range(1, r.shape[1])]
    return max(1 / max(float(np.median(inverses)), 1e-300), 1.0) if inverses else 1.0


def local_scaling_graph(
    X: ArrayLike, n_neighbors: int = 10, *, metric: str = "euclidean"
) -> np.ndarray:
    """The default weights, on the edges of `knn_graph`, for rows that are all distinct.

    With sᵢ the root mean square distance from i to its neighbours, or to the first
    max(⌊√n⌋ - 1, 2) of them among 120 points or fewer,

        wᵢⱼ = exp(-min(dᵢⱼ² / min(sᵢ, sⱼ)², 9)) · clip(median(s) / max(sᵢ, sⱼ), 0.01, 2)^p,

    times 0.3 if only one end chose the edge; p = clip(2 - intrinsic dimension / 4, 0, 1).
    Under "cosine" and "correlation", d is the chord between the unit rows.
    """
    apart = distances(X, metric)
    squares = 2 * apart if metric in ("cosine", "correlation") else apart**2
    if metric == "haversine":  # the weights are of chords
        squares = (2 * np.sin(apart / 2)) ** 2
    indices = nearest_neighbors(X, n_neighbors, metric=metric)[1]
    listed = np.take_along_axis(squares, indices, axis=1)
    spread = listed[:, : max(int(len(listed) ** 0.5) - 1, 2) if len(listed) <= 120 else None].mean(
        axis=1
    )
    closeness = np.exp(-np.minimum(squares / np.minimum.outer(spread, spread), 9))
    density = np.sqrt(np.median(spread) / np.maximum.outer(spread, spread)).clip(0.01, 2)
    density **= np.clip(2 - intrinsic_dimension(np.sqrt(listed)) / 4, 0, 1)
    chosen = knn_graph(X, n_neighbors, metric=metric)
    return np.where(chosen == 0.5, 0.3, chosen) * closeness * density


def rbf_graph(X: ArrayLike, gamma: float) -> np.ndarray:
    """exp(-gamma · distance²) for every pair, with an empty diagonal."""
    return _without_diagonal(np.exp(-gamma * distances(X) ** 2))


def degrees(W: ArrayLike) -> np.ndarray:
    """The row sums of W, without its diagonal."""
    return _without_diagonal(W).sum(axis=1)


def masses(W: ArrayLike, laplacian: str = "random_walk") -> np.ndarray:
    """The diagonal of M in (D - W)u = λMu: the degrees, or ones. An isolated vertex has mass 1."""
    sums = degrees(W)
    return np.ones(len(sums)) if laplacian == "unnormalized" else np.where(sums > 0, sums, 1)


def graph_laplacian(W: ArrayLike, laplacian: str = "random_walk") -> np.ndarray:
    """D - W for "unnormalized", D⁻¹(D - W) for "random_walk", D^-½(D - W)D^-½ for "symmetric"."""
    L, mass = np.diag(degrees(W)) - _without_diagonal(W), masses(W, laplacian)
    if laplacian == "symmetric":
        return L / np.sqrt(mass) / np.sqrt(mass)[:, None]
    return L / mass[:, None]


def eigenpairs(
    W: ArrayLike, k: int, *, laplacian: str = "random_walk"
) -> tuple[np.ndarray, np.ndarray]:
    """The k smallest eigenvalues, ascending, and their vectors as columns.

    "random_walk" vectors satisfy UᵀDU = I, and the others are orthonormal.
    """
    form = "unnormalized" if laplacian == "unnormalized" else "symmetric"
    values, vectors = np.linalg.eigh(graph_laplacian(W, form))
    if laplacian == "random_walk":
        vectors = vectors / np.sqrt(masses(W))[:, None]
    return values[:k], vectors[:, :k]


def normalize_rows(U: ArrayLike) -> np.ndarray:
    """U with each row scaled to length one. A row of zeros stays zero."""
    rows = np.asarray(U, dtype=float)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def lloyd(
    U: ArrayLike, centers: ArrayLike, *, sample_weight: ArrayLike | None = None, max_iter: int = 300
) -> tuple[np.ndarray, np.ndarray, float]:
    """Lloyd's iteration from `centers` until it rests: the labels, the centres and the inertia."""
    rows, means = np.asarray(U, dtype=float), np.array(centers, dtype=float)
    weights = _weights(sample_weight, len(rows))
    for _ in range(max_iter):
        labels, before = _squares_to(rows, means).argmin(axis=1), means.copy()
        for cluster in np.unique(labels[weights > 0]):
            means[cluster] = np.average(rows, axis=0, weights=weights * (labels == cluster))
        if np.array_equal(before, means):
            break
    squares = _squares_to(rows, means)
    return squares.argmin(axis=1), means, float(weights @ squares.min(axis=1))


def kmeans(
    U: ArrayLike,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
    n_init: int = 10,
    random_state: int | None = None,
) -> tuple[np.ndarray, np.ndarray, float]:
    """The best of `n_init` runs of `lloyd` from k-means++ seeds. U needs k distinct rows."""
    rows, rng = np.asarray(U, dtype=float), np.random.default_rng(random_state)
    weights = _weights(sample_weight, len(rows))
    runs = []
    for _ in range(n_init):
        seeds: list[int] = []
        while len(seeds) < k:
            chances = weights * (_squares_to(rows, rows[seeds]).min(axis=1) if seeds else 1)
            seeds.append(rng.choice(len(rows), p=chances / chances.sum()))
        runs.append(lloyd(rows, rows[seeds], sample_weight=weights))
    return min(runs, key=lambda run: run[2])


def normalized_cut(W: ArrayLike, labels: ArrayLike) -> float:
    """Over the clusters that have edges, the sum of the weight that leaves / all their weight."""
    edges, total = _without_diagonal(W), 0.0
    for cluster in np.unique(labels):
        inside = np.asarray(labels) == cluster
        if volume := edges[inside].sum():
            total += edges[inside][:, ~inside].sum() / volume
    return float(total)


def spectral_clustering(
    W: ArrayLike, n_clusters: int, *, laplacian: str = "random_walk", random_state: int | None = 0
) -> np.ndarray:
    """The textbook method: k-means on the rows of the first `n_clusters` eigenvectors of W.

    Under "symmetric" the rows are scaled to length one first, as Ng, Jordan and Weiss do.
    """
    U = eigenpairs(W, n_clusters, laplacian=laplacian)[1]
    rows = normalize_rows(U) if laplacian == "symmetric" else U
    return kmeans(rows, n_clusters, random_state=random_state)[0]


def modularity(
    W: ArrayLike, labels: ArrayLike, *, resolution: float = 1, shares: ArrayLike | None = None
) -> float:
    """Over the groups, the sum of their share of all weight less resolution · (their `shares`)².

    `shares` add up to one, and by default follow the degrees, as in Newman's definition.
    """
    edges = _without_diagonal(W)
    mass = degrees(W) / edges.sum() if shares is None else np.asarray(shares)
    together = np.equal.outer(labels, labels)
    return float((edges / edges.sum() - resolution * np.outer(mass, mass))[together].sum())


def paris(W: ArrayLike, mass: ArrayLike, partitions: ArrayLike = ()) -> list[Leaves]:
    """Greedy merging (Bonald and others, 2018): each node's leaves, from single ones to the root.

    The pair with the largest link / (mass · mass) merges next. `partitions` are nested labellings,
    the finest first, and a merge crosses one only when no link is left inside its groups.
    Unlinked pieces merge last, the lightest first.
    """
    edges, weights = _without_diagonal(W), np.asarray(mass, dtype=float)
    nodes = [frozenset([leaf]) for leaf in range(len(edges))]
    tops = nodes.copy()

    def merge(first: Leaves, second: Leaves) -> None:
        nodes.append(first | second)
        tops[:] = [top for top in tops if top not in (first, second)] + nodes[-1:]

    for labels in *np.asarray(partitions), np.zeros(len(edges)):
        allowed = edges * np.equal.outer(labels, labels)
        while True:
            members = _members(tops, len(edges))
            links = _without_diagonal(members @ allowed @ members.T)
            if not links.any():
                break
            closeness = links / np.outer(members @ weights, members @ weights)
            merge(*(tops[top] for top in divmod(closeness.argmax(), len(tops))))
    while len(tops) > 1:
        merge(*sorted(tops, key=lambda top: weights[list(top)].sum())[:2])
    return nodes


def extent(
    node: Leaves, parent: Leaves, starts: np.ndarray, steps: np.ndarray, volumes: np.ndarray
) -> float:
    """How many edges across a set of leaves is: in space, or on the line from its parent's centre.

    Each leaf has some edges, by their `starts` and `steps` of shape (leaves, edges, axes).
    """

    def mean(values: np.ndarray, leaves: Leaves = node) -> np.ndarray:
        return np.average(values[list(leaves)].mean(axis=1), axis=0, weights=volumes[list(leaves)])

    offsets, line = starts - mean(starts), mean(starts) - mean(starts, parent)
    along = mean(abs(offsets @ line)), mean(abs((steps - mean(steps)) @ line))
    in_space = mean(np.linalg.norm(offsets, axis=2)), mean(np.linalg.norm(steps, axis=2))
    ratio = max(width / (step + 1e-4 * width + 1e-300) for width, step in (along, in_space))
    return max(0.5 + ratio**2, 1) ** 0.5


def separation(
    nodes: list[Leaves],
    links: np.ndarray,
    far_links: np.ndarray,
    volumes: np.ndarray,
    shares: np.ndarray,
    counts: np.ndarray,
    densities: np.ndarray,
    tau: float,
    edges: tuple[np.ndarray, np.ndarray] | None,
    *,
    dimension: float,
    neighbors: float,
    part: float,
    forfeit: float,
    tightness: float,
    valley: float,
    smoothing: int,
    shallow: float,
    strand: float,
    chance: float,
    small_world: tuple[float, float],
    regularized: float,
    midpoint: float,
    cap: float,
) -> np.ndarray:
    """How far each set of leaves stands apart, from 0 to 1. Any two sets are nested or disjoint.

    The arrays describe the leaves: the weights between them, and each one's weight of edges, share
    of the data, count of vertices and log density (all 0 if unknown). `edges` are as for `extent`,
    and a vertex has about `neighbors` of them. The arguments from `part` on are fitted;
    docs/method.md describes them.
    """
    d, n, flat = dimension, len(counts), np.clip(2 - dimension / 2, 0, 1)
    singles = [frozenset([leaf]) for leaf in range(n)]

    def size(node: Leaves) -> float:
        return counts[list(node)].sum()

    def edges_cut(node: Leaves) -> float:
        inside = _members([node], n)[0]
        cut = (links + far_links)[inside][:, ~inside].sum()
        return cut / volumes[inside].sum() * size(node) * neighbors

    def level(node: Leaves) -> float:
        """The log conductance, less what a shapeless set owes to its extent."""
        inside = _members([node], n)[0]
        volume, leak = volumes[inside].sum(), tau / 2 * size(node)
        cut = (edges_cut(node) + 1) * volume / size(node) / neighbors
        conductance = (cut / max(shares[~inside].sum(), 1e-9) + leak) / (volume + leak)
        if edges is None:
            return np.log(conductance) + np.log(size(node) / neighbors) / d
        return np.log(conductance * extent(node, parent(node), *edges, volumes))

    def parent(node: Leaves) -> Leaves:
        return min((s for s in nodes if node < s), key=len, default=frozenset(range(n)))

    def length(node: Leaves) -> float:
        """The log of how much longer than a ball a strand is."""
        if edges is None:
            return 0.0
        ball = (size(node) / neighbors) ** (1 / max(d, 2))
        return max(np.log(extent(node, parent(node), *edges, volumes) / ball / strand), 0)

    walk = np.eye(n) + (links - np.diag(links.sum(axis=1))) / volumes[:, None]
    smooth = np.linalg.matrix_power(walk, smoothing) @ densities
    typical = np.average([level(leaf) for leaf in singles], weights=counts)
    contrast = {node: typical / 2 - level(node) - neighbors**-0.5 for node in (*singles, *nodes)}
    odds = []
    for node in nodes:
        inside = _members([node], n)[0]
        small = [s for s in contrast if s < node and (len(s) == 1 or size(s) <= part * size(node))]
        parts = [s for s in small if not any(s < other for other in small)]
        inherited = sum(size(s) * np.clip(contrast[s], 0, cap) for s in parts) / size(node)
        density = counts[inside] @ densities[inside] / size(node)
        excess = np.clip(density - np.average(densities, weights=counts), -cap, cap)
        peak = (smooth - 2 / np.sqrt(counts))[inside].max()
        leaving = np.outer(inside, ~inside) & (links > 0)
        saddle = np.minimum.outer(smooth, smooth)[leaving].max(initial=-np.inf)
        gap = -np.log(max(edges_cut(node), 1e-30)) * flat * min(d - 1, 1)
        depth = np.clip(max(peak - saddle, gap), 0, cap)
        doubt = 2 * max(shallow - depth - 4 / size(node) ** 0.5, 0) * np.clip(3 - d, 0, 1)
        doubt += flat * max(length(node), length(parent(node))) * (1 - depth / cap)
        credit = (valley * depth / d**0.5 - doubt) * densities.any()
        credit += (
            regularized if tau else np.isinf(d) * (small_world[0] - small_world[1] / neighbors)
        )
        luck = chance * (1 + max(edges_cut(node), 1) ** -0.5) / d
        debit = forfeit * inherited / max(d, 2) ** 0.5 + luck + midpoint
        odds.append(contrast[node] + tightness * excess + credit - debit)
    return 1 / (1 + np.exp(-np.array(odds)))


def best_pair(cluster: Leaves, scores: dict[Leaves, float]) -> tuple[Leaves, Leaves]:
    """The two disjoint nodes inside a cluster that score most: the cores of its two sides."""
    inside = [node for node in scores if node <= cluster]
    pairs = [(first, second) for first in inside for second in inside if not first & second]
    return max(pairs, key=lambda pair: scores[pair[0]] + scores[pair[1]])


def split_order(
    sides: dict[Leaves, list[Leaves]], scores: dict[Leaves, float], trust: dict[Leaves, float]
) -> list[Leaves]:
    """The order in which clusters split into their `sides`. The time is exponential in the leaves.

    A cluster is worth its best node, and a split gains what its sides are worth beyond that. A
    gain, but not a loss, is multiplied by the larger `trust` of those two nodes. Of the clusters
    that exist, the next to split starts the run of splits with the best mean gain.
    """

    def core(cluster: Leaves) -> Leaves:
        return max((node for node in scores if node <= cluster), key=scores.__getitem__)

    def runs(cluster: Leaves) -> list[list[float]]:
        if cluster not in sides:
            return []
        cores = [core(side) for side in sides[cluster]]
        gain = scores[cores[0]] + scores[cores[1]] - scores[core(cluster)]
        gain = min(gain, gain * max(trust[node] for node in cores))
        left, right = ([[], *runs(side)] for side in sides[cluster])
        return [[gain, *first, *second] for first in left for second in right]

    rates = {cluster: max(sum(run) / len(run) for run in runs(cluster)) for cluster in sides}
    order, waiting = [], [max(sides, key=len)]
    while waiting:
        order.append(best := max(waiting, key=rates.__getitem__))
        waiting = [other for other in waiting + sides[best] if other in sides and other != best]
    return order


def diffuse(W: ArrayLike, labels: ArrayLike, steps: list[int], *, tau: float = 0) -> np.ndarray:
    """Each vertex's share in each cluster, of shape (n, k), once the labels have spread.

    Each entry m of `steps` applies Wₘ(P) / (2m + 1), where P = (D + τI)⁻¹W and Wₘ is Chebyshev's
    polynomial of the fourth kind. A cluster's shares are then divided by their mean over its own
    vertices, so that a small cluster is not outvoted for having leaked more.
    """
    walk = _without_diagonal(W) / (degrees(W) + tau)[:, None]
    own = np.equal.outer(labels, np.unique(labels))
    shares = own.astype(float)
    for degree in steps:
        before = -shares
        for _ in range(degree):
            before, shares = shares, 2 * walk @ shares - before
        shares = shares / (2 * degree + 1)
    shares = (shares / shares.mean(axis=0, where=own)).clip(0)
    return shares / shares.sum(axis=1, keepdims=True)


def _members(nodes: list[Leaves], n: int) -> np.ndarray:
    return np.array([[leaf in node for leaf in range(n)] for node in nodes])


def _without_diagonal(W: ArrayLike) -> np.ndarray:
    edges = np.array(W, dtype=float)
    np.fill_diagonal(edges, 0)
    return edges


def _weights(sample_weight: ArrayLike | None, n: int) -> np.ndarray:
    return np.ones(n) if sample_weight is None else np.asarray(sample_weight, dtype=float)


def _squares_to(rows: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return ((rows[:, None] - centers) ** 2).sum(axis=2)
