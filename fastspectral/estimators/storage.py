"""The pickle format: internal records become tagged dicts of plain arrays.

The tags and field names are part of the format. Changing one takes a new FORMAT and a migration.
"""

from typing import Any

import numpy as np

from fastspectral import neighbors
from fastspectral._validation import for_kernels
from fastspectral.estimators.affinity import Graph
from fastspectral.estimators.partition import Method
from fastspectral.graph import Adjacency, BlockedKernel, KernelOperator, LowRankKernel
from fastspectral.labels import Islands

FORMAT = 1
_TAG = "fastspectral_record"
_RECORDS: dict[str, Any] = {
    "adjacency": Adjacency,
    "blocked_kernel": BlockedKernel,
    "blocked_search": neighbors.BlockedSearch,
    "bridges": neighbors.Bridges,
    "graph": Graph,
    "islands": Islands,
    "kd_tree": neighbors.KDTree,
    "low_rank_kernel": LowRankKernel,
    "method": Method,
    "partitioned_search": neighbors.PartitionedSearch,
    "projection": neighbors.Projection,
    "space": neighbors.Space,
    "sparse_search": neighbors.SparseSearch,
}
_TAGS = {record: tag for tag, record in _RECORDS.items()}


def name_of(record: Any) -> str:
    return _TAGS[type(record)]


def flatten(value: Any) -> Any:
    if type(value) not in _TAGS:
        return value
    is_kernel = isinstance(value, KernelOperator)
    fields = {**value.arrays(), "scales": value.scales} if is_kernel else value._asdict()
    return {_TAG: name_of(value), **{name: flatten(field) for name, field in fields.items()}}


def restore(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return for_kernels(value)  # joblib hands large arrays over as read-only memory maps
    if not (isinstance(value, dict) and _TAG in value):
        return value
    record = _RECORDS[value[_TAG]]
    fields = {name: restore(field) for name, field in value.items() if name != _TAG}
    if not issubclass(record, KernelOperator):
        return record(**fields)
    scales = fields.pop("scales")
    kernel = record(**fields)
    kernel.rescale(scales)
    return kernel
