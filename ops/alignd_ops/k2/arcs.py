"""The states and arcs of one automaton or of a batch, without their attributes."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from alignd_ops.k2.shape import Device, RaggedShape, all_splits, splits_of, unchecked_shape
from alignd_ops.native import define, ops_for


def _fake_totals(scores: Tensor, acceptors: list[Tensor], log_semiring: bool) -> tuple[Tensor, Tensor]:
    totals = scores.new_empty(acceptors[0].shape[0] - 1, dtype=torch.float64)
    return totals, scores.new_empty(scores.shape, dtype=torch.float64)


def _save_shares(ctx: Any, inputs: Any, output: Any) -> None:
    ctx.save_for_backward(output[1], *inputs[1][:2])
    ctx.mark_non_differentiable(output[1])


def _totals_backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor, list[None], None]:
    shares, state_splits, arc_splits = ctx.saved_tensors
    sizes = arc_splits[state_splits].diff()
    return shares * gradient.repeat_interleave(sizes, output_size=shares.shape[0]), [None] * 4, None


define("check_acceptors(Tensor[] acceptors) -> ()")
define(
    "acceptor_totals(Tensor scores, Tensor[] acceptors, bool log_semiring) -> (Tensor, Tensor)",
    fake=_fake_totals,
    backward=_totals_backward,
    setup_context=_save_shares,
)


@dataclass(frozen=True, eq=False)
class RaggedArc:
    """What `Fsa.arcs` gives. Its axes are (state, arc), or (automaton, state, arc) for a batch."""

    layout: RaggedShape
    destinations: Tensor  # int32, within the arc's own automaton
    labels: Tensor  # int32
    scores: Tensor  # float32 or float64

    def shape(self) -> RaggedShape:
        return self.layout

    def row_splits(self, axis: int) -> Tensor:
        return self.layout.row_splits(axis)

    def values(self) -> Tensor:
        """A copy, (arcs, 4) int32: source, destination, label and the bits of the float32 score."""
        batch = self.batch_shape()
        states = batch.row_ids(2)
        sources = states - batch.row_splits(1)[batch.row_ids(1)][states]
        return torch.stack([sources, self.destinations, self.labels, self.scores.detach().float().view(torch.int32)], 1)

    def batch_shape(self) -> RaggedShape:
        """One automaton counts as a batch of one."""
        if self.layout.num_axes == 3:
            return self.layout
        states = self.layout.row_splits(1)
        return unchecked_shape([states.new_tensor([0, self.layout.dim0]), states])

    def to(self, device: Device) -> "RaggedArc":
        return RaggedArc(self.layout.to(device), *(x.to(device) for x in (self.destinations, self.labels, self.scores)))


def host_lists(arcs: RaggedArc) -> list[Tensor]:
    """A batch as the native ops take it."""
    return [x.cpu().contiguous() for x in (*all_splits(arcs.batch_shape()), arcs.destinations, arcs.labels)]


def checked(arcs: RaggedArc) -> RaggedArc:
    lists = host_lists(arcs)
    ops_for(lists[0], "arcs").check_acceptors.default(lists)
    return arcs


def total_scores(arcs: RaggedArc, log_semiring: bool) -> Tensor:
    scores = arcs.scores.cpu()
    totals: Tensor = ops_for(scores, "scores").acceptor_totals.default(scores, host_lists(arcs), log_semiring)[0]
    return totals.to(arcs.scores.device)


def from_table(table: Tensor, scores: Tensor, states: int | None = None) -> RaggedArc:
    """One automaton from int32 rows of source, destination and label.

    If `states` is not given, the final state is the one that the label -1 enters, or else one more than arcs name.
    """
    sources, destinations, labels = (column.clone(memory_format=torch.contiguous_format) for column in table.T)
    if states is None:
        finals = destinations[labels == -1]
        states = int(finals.max()) + 1 if len(finals) else int(table[:, :2].max()) + 2 if len(table) else 0
    outside = ((sources < 0) | (sources >= states)).nonzero()
    if len(outside):
        arc = int(outside[0])
        raise ValueError(f"arc {arc} leaves state {int(sources[arc])}, but the states are 0 to {states - 1}")
    falls = (sources.diff() < 0).nonzero()
    if len(falls):
        arc = int(falls[0]) + 1
        before, own = sources[arc - 1 : arc + 1].tolist()
        raise ValueError(f"arc {arc} leaves state {own} after one from {before}; arcs must be in order of source")
    shape = unchecked_shape([splits_of(torch.bincount(sources, minlength=max(states, 0)))])
    return checked(RaggedArc(shape, destinations, labels, scores))
