"""The products of pairs of automata. They are worked out on the CPU, wherever the automata are."""

from typing import Any

import torch
from torch import Tensor

from alignd_ops.indices import require_indices, require_range
from alignd_ops.k2.arcs import RaggedArc, host_lists
from alignd_ops.k2.attributes import require_addable, take
from alignd_ops.k2.fsa import Fsa, require_fsa, with_attributes
from alignd_ops.k2.shape import all_splits, join_shapes, unchecked_shape
from alignd_ops.native import define, ops_for

define("intersect_acceptors(Tensor[] a, Tensor[] b, Tensor b_to_a_map, bool sorted_match_a) -> Tensor[]")


def intersect_device(
    a_fsas: Fsa, b_fsas: Fsa, b_to_a_map: Tensor, sorted_match_a: bool = False, ret_arc_maps: bool = False
) -> Any:
    """The batch of the products of `b_fsas[i]` and `a_fsas[b_to_a_map[i]]`, dead ends included.

    Label 0 is matched like any other. Scores are added, and are differentiable. Arc attributes follow their arcs; one
    that both sides have is added, and must be float32. `sorted_match_a` requires that `a_fsas` is as `arc_sort` leaves
    it. `ret_arc_maps` gives (fsas, a_arc_map, b_arc_map), with each arc's int32 index in the two inputs.
    """
    _check(a_fsas, b_fsas, b_to_a_map)
    a, b = host_lists(a_fsas.arcs), host_lists(b_fsas.arcs)
    lists = ops_for(a[0], "a_fsas").intersect_acceptors.default(a, b, b_to_a_map.cpu(), sorted_match_a)
    return _assemble(a_fsas, b_fsas, lists, ret_arc_maps)


def intersect_device_batched(
    a_fsas: Fsa,
    b_fsas: Fsa,
    b_to_a_map: Tensor,
    sorted_match_a: bool = False,
    ret_arc_maps: bool = False,
    *,
    batch_size: int = 500,
) -> Any:
    """The result of `intersect_device`, with working memory for only `batch_size` automata of `b_fsas` at a time."""
    _check(a_fsas, b_fsas, b_to_a_map)
    if batch_size < 1:
        raise ValueError(f"batch_size is {batch_size}, but must be at least 1")
    a, (state_splits, arc_splits, destinations, labels) = host_lists(a_fsas.arcs), host_lists(b_fsas.arcs)
    intersect = ops_for(a[0], "a_fsas").intersect_acceptors.default
    shapes, columns = [], []
    for i, partners in enumerate(torch.split(b_to_a_map.cpu(), batch_size)):
        states = state_splits[i * batch_size :][: batch_size + 1]
        arcs = arc_splits[int(states[0]) : int(states[-1]) + 1]
        own = slice(int(arcs[0]), int(arcs[-1]))
        lists = intersect(
            a, [states - states[0], arcs - own.start, destinations[own], labels[own]], partners, sorted_match_a
        )
        lists[-1] += own.start
        shapes.append(unchecked_shape(lists[:2]))
        columns.append(lists[2:])
    lists = [*all_splits(join_shapes(shapes)), *map(torch.cat, zip(*columns, strict=True))]
    columns.clear()
    return _assemble(a_fsas, b_fsas, lists, ret_arc_maps)


def _check(a_fsas: Fsa, b_fsas: Fsa, b_to_a_map: Tensor) -> None:
    require_fsa(a_fsas, "a_fsas")
    require_fsa(b_fsas, "b_fsas")
    if a_fsas.device != b_fsas.device:
        raise ValueError(f"a_fsas is on {a_fsas.device}, but b_fsas is on {b_fsas.device}")
    require_indices(b_to_a_map, "b_to_a_map")
    a_count, b_count = (fsas.arcs.batch_shape().dim0 for fsas in (a_fsas, b_fsas))
    if len(b_to_a_map) != b_count:
        raise ValueError(f"b_to_a_map has {len(b_to_a_map)} entries, but b_fsas has {b_count} automata")
    require_range(b_to_a_map, "b_to_a_map", 0, a_count - 1)
    in_b = dict(b_fsas.named_tensor_attr(False))
    for name, value in a_fsas.named_tensor_attr(False):
        if name in in_b:
            require_addable(name, value, in_b[name])


def _assemble(a_fsas: Fsa, b_fsas: Fsa, lists: list[Tensor], ret_arc_maps: bool) -> Any:
    *splits, destinations, labels, a_map, b_map = (x.to(a_fsas.device) for x in lists)
    per_arc: dict[str, Any] = {name: take(value, a_map) for name, value in a_fsas.named_tensor_attr()}
    for name, value in b_fsas.named_tensor_attr():
        per_arc[name] = per_arc[name] + take(value, b_map) if name in per_arc else take(value, b_map)
    arcs = RaggedArc(unchecked_shape(splits), destinations, labels, per_arc.pop("scores"))
    fsas = with_attributes(arcs, dict(b_fsas.named_non_tensor_attr()) | dict(a_fsas.named_non_tensor_attr()) | per_arc)
    return (fsas, a_map, b_map) if ret_arc_maps else fsas
