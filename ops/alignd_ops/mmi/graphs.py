"""Acceptors of tokens as automata over frames, and occupancies that can be differentiated."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from alignd_ops import gradients
from alignd_ops.automata import graph_occupancies
from alignd_ops.k2 import Fsa
from alignd_ops.k2.shape import spans
from alignd_ops.occupancy import Occupancies


class Graph(NamedTuple):
    """The last three arguments of `graph_occupancies`."""

    edges: Tensor
    weights: Tensor
    start_end_states: Tensor


def compose_with_ctc(fsa: Fsa, blank: int) -> Graph:
    """Has a path for each labelling of the frames and each path of `fsa` that spells what it reduces to.

    A final arc takes a frame of its own, which `add_closing_frame` supplies. One automaton gives a graph that a whole
    batch shares. The topology itself is never built: each state of `fsa` stands for itself after a blank, and gets a
    twin for each label that enters it.
    """
    shape = fsa.arcs.batch_shape()
    state_splits, arc_splits, owners = shape.row_splits(1).long(), shape.row_splits(2).long(), shape.row_ids(1)
    labels, targets = fsa.labels.long(), fsa.arcs.destinations + state_splits[owners[shape.row_ids(2)]]
    emitting = labels >= 0
    twins, twin_of_arc = torch.unique((targets << 31 | labels)[emitting], return_inverse=True)
    targets[emitting] = len(owners) + twin_of_arc

    # For each of the graph's states, the state of `fsa` and the class just emitted.
    origin = torch.cat([torch.arange(len(owners), device="cpu"), twins >> 31])
    latest = F.pad(twins & (2**31 - 1), (len(owners), 0), value=blank)
    fan_out = arc_splits.diff()[origin]
    sources, arcs = torch.repeat_interleave(fan_out), spans(arc_splits[origin], fan_out)
    is_new = labels[arcs] != latest[sources]
    sources, arcs = sources[is_new], arcs[is_new]
    moves = torch.stack([sources, targets[arcs], labels.where(emitting, blank)[arcs]])

    # States with no way out, such as the final ones, need no loops.
    living = fan_out.nonzero().squeeze(1)
    loops = torch.stack([living, living, latest[living]])
    living_twins = living[living >= len(owners)]
    pauses = torch.stack([living_twins, origin[living_twins], torch.full_like(living_twins, blank)])

    edges = torch.cat([moves, loops, pauses], 1)
    weights = F.pad(fsa.scores[arcs].double(), (0, edges.shape[1] - len(arcs)))
    ends = torch.stack([state_splits[:-1], state_splits[1:] - 1])
    if len(fsa.shape) == 2:
        return Graph(edges, weights, ends[:, 0])
    return Graph(torch.cat([edges, owners[origin[edges[0]]][None]]), weights, ends)


def add_closing_frame(scores: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Ends each sequence of (T, B, V) scores with a frame of zeros. Returns the new lengths too."""
    closed = F.pad(scores, (0, 0, 0, 0, 0, 1))
    closed[lengths.to(scores.device), torch.arange(len(lengths), device=scores.device)] = 0
    return closed, lengths + 1


def differentiable_occupancies(scores: Tensor, lengths: Tensor, graph: Graph) -> Occupancies:
    """As `graph_occupancies`, but the shares have a gradient too. It needs float64 scores to be precise."""
    totals, shares = graph_occupancies(scores, lengths, *graph)
    return Occupancies(totals, _Shares.apply(scores, totals.detach(), shares, lengths, graph))  # type: ignore[no-untyped-call]


class _Shares(torch.autograd.Function):
    """Let v be the incoming gradient, and v(path) its sum over a path's classes. The gradient by the score of class c
    at frame t is the covariance of v(path) with "the path emits c at t", or E[v(path)] (γ'[t, c] - γ[t, c]), where γ'
    are the shares when each path is weighted by v(path) as well.

    Those come from two copies of the graph, where a path crosses from one to the other at any one frame and is
    multiplied by that frame's v. So v must not be negative, but adding a constant to a frame changes no covariance.
    """

    @staticmethod
    def forward(ctx: Any, scores: Tensor, totals: Tensor, shares: Tensor, lengths: Tensor, graph: Graph) -> Tensor:
        ctx.save_for_backward(scores, totals, shares, lengths, *graph)
        return shares.view_as(shares)

    @staticmethod
    def backward(ctx: Any, v: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError(f"{gradients.NO_SECOND_DERIVATIVE}, so create_graph must be False")
        scores, totals, shares, lengths, *graph = ctx.saved_tensors
        classes = scores.shape[2]
        crossing = scores + (v - v.amin(2, keepdim=True)).log()
        weighted = graph_occupancies(torch.cat([scores, crossing], 2), lengths, *_doubled(Graph(*graph), classes))
        mean = (weighted.log_likelihoods - totals).exp().where(totals.isfinite(), 0)
        change = weighted.shares[..., :classes] + weighted.shares[..., classes:] - shares
        return mean[:, None] * change, None, None, None, None


def _doubled(graph: Graph, classes: int) -> Graph:
    """An edge that crosses emits its class plus `classes`."""
    edges, weights, ends = graph
    states = int(F.pad(torch.cat([edges[:2].flatten(), ends.flatten()]), (0, 1)).max()) + 1
    shifts = edges.new_tensor([[0, 0, 0, 0], [0, states, classes, 0], [states, states, 0, 0]])[:, : len(edges), None]
    return Graph(
        torch.cat([edges + shift for shift in shifts], 1), weights.repeat(3), torch.stack([ends[0], ends[1] + states])
    )
