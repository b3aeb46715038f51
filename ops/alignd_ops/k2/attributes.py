"""Attributes with a value for each arc, and how they follow arcs into a new automaton."""

from collections.abc import Sequence

import torch
from torch import Tensor

from alignd_ops.k2.ragged import RaggedTensor
from alignd_ops.k2.shape import join_shapes, take_rows

PerArc = Tensor | RaggedTensor


def take(value: PerArc, arcs: Tensor) -> PerArc:
    if isinstance(value, Tensor):
        return value.index_select(0, arcs)
    shape, places = take_rows(value.shape, arcs)
    return RaggedTensor(shape, value.values.index_select(0, places))


def join(name: str, values: Sequence[PerArc]) -> PerArc:
    kinds = sorted(set(map(_describe, values)))
    if len(kinds) > 1:
        raise ValueError(f"{name} is {kinds[0]} in one automaton and {kinds[1]} in another")
    ragged = [value for value in values if isinstance(value, RaggedTensor)]
    flat = torch.cat([value if isinstance(value, Tensor) else value.values for value in values])
    return RaggedTensor(join_shapes([value.shape for value in ragged]), flat) if ragged else flat


def require_addable(name: str, a: PerArc, b: PerArc) -> None:
    if _describe(a) != _describe(b) or not isinstance(a, Tensor) or a.dtype != torch.float32:
        raise ValueError(
            f"both sides have the attribute {name}, as {_describe(a)} and {_describe(b)};"
            " only float32 tensors of one shape can be added, so rename or delete one"
        )


def _describe(value: PerArc) -> str:
    if isinstance(value, RaggedTensor):
        return f"ragged {value.dtype} with {value.num_axes} axes"
    return f"{value.dtype} ({', '.join(['arcs', *map(str, value.shape[1:])])})"
