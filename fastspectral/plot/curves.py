"""Line plots that help to choose the number of clusters and the graph."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from fastspectral.plot.style import axes_or_new

# Eigenvalues under this share of the largest are drawn as zeros, on the axis's linear part.
_NEGLIGIBLE = 1e-8


def spectrum(model: Any, ax: Axes | None = None) -> Axes:
    """Draw a fitted model's eigenvalues, and shade the gap after those of its clusters.

    The axis is logarithmic except near zero, because it is the ratio across a gap that counts.

    Parameters
    ----------
    model : SpectralClustering or SpectralEmbedding
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes
    """
    check_is_fitted(model)
    ax, values = axes_or_new(ax), np.maximum(model.eigenvalues_, 0)
    ranks = np.arange(1, len(values) + 1)
    ax.plot(ranks, values, "o", markersize=np.clip(200 / len(values), 2.5, 6), clip_on=False)
    if values.max() > 0:
        decade = 10 ** np.floor(np.log10(values[values > _NEGLIGIBLE * values.max()].min()))
        ax.set_yscale("symlog", linthresh=decade, linscale=0.5, subs=range(2, 10))
        ax.set_ylim(0, 10 ** np.ceil(np.log10(1.1 * values.max())))
    k = getattr(model, "n_clusters_", len(values))
    if k < len(values):
        label = f"gap after {k} cluster{'s' * (k > 1)}"
        ax.axhspan(values[k - 1], values[k], color="C1", alpha=0.25, linewidth=0, label=label)
        ax.legend(loc="lower right")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="rank", ylabel="eigenvalue")
    return ax


def sweep(result: Any, ax: Axes | None = None) -> Axes:
    """Draw how the partition changes along a sweep. Trust a stretch of high gap and agreement.

    Parameters
    ----------
    result : SweepResult
        From `fastspectral.sweep`.
    ax : Axes, optional
        By default, those of a new figure.

    Returns
    -------
    Axes
        Four measures, each at most 1, with each value's number of clusters along the top.
    """
    ax, order = axes_or_new(ax), np.argsort(result.values)
    values, counts = result.values[order], result.n_clusters[order]
    steps = np.arange(len(values))  # evenly spaced, so that any list of values is legible
    ax.plot(steps, result.eigengaps[order], "o-", label="eigengap")
    agreement = result.agreement[order[:-1], order[1:]]
    ax.plot(steps[:-1] + 0.5, agreement, "s-", label="agreement of adjacent values (ARI)")
    ax.plot(steps, result.cuts[order] / counts, "v--", label="normalised cut per cluster")
    shares = np.array([sizes.max() / sizes.sum() for sizes in result.cluster_sizes])
    ax.plot(steps, shares[order], "^:", label="share of the largest cluster")
    shown = steps[:: -(-len(steps) // 10)]
    ax.set_xticks(shown, [v if isinstance(v, str) else f"{v:.3g}" for v in values[shown].tolist()])
    ax.set(xlabel=result.parameter, ylim=(agreement.min(initial=0) - 0.05, 1.05))
    top = ax.secondary_xaxis("top")
    top.set_ticks(shown, [str(count) for count in counts[shown]])
    top.set_xlabel("clusters")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2, frameon=False, fontsize=8)
    return ax
