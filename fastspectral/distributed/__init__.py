"""`SpectralClustering` on Dask collections: sample the rows, cluster the sample, label each block.

The estimator calls these functions; users need not.
"""

from fastspectral.distributed.fitted import exemplars, per_row, predict, recut
from fastspectral.distributed.fitting import fit

__all__ = ["exemplars", "fit", "per_row", "predict", "recut"]
