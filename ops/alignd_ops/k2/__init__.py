"""A few of k2's ops and types, with its names and conventions."""

from alignd_ops.k2.fsa import Fsa, arc_sort, create_fsa_vec, index_fsa, linear_fsa
from alignd_ops.k2.intersect import intersect_device, intersect_device_batched
from alignd_ops.k2.ragged import RaggedTensor
from alignd_ops.k2.select import index_select
from alignd_ops.k2.shape import RaggedShape

__all__ = [
    "Fsa",
    "RaggedShape",
    "RaggedTensor",
    "arc_sort",
    "create_fsa_vec",
    "index_fsa",
    "index_select",
    "intersect_device",
    "intersect_device_batched",
    "linear_fsa",
]
