"""The best path, the sum over all paths and its occupancies, on any weighted automaton.

Every function takes the same arguments. `log_scores` is (T, B, V) and `lengths` (B,). `edges` is (4, E), with the rows
source state, target state, class and sequence; `weights` (E,) are log-scores; `start_end_states` is (2, B). No two
sequences share a state. With (3, E) edges and (2,) start and end states, all sequences take the one automaton.

A path takes one edge per frame, from the start state to the end state, and scores its weights plus the log-scores of
its classes. A sequence with no path scores -inf, and one with NaN or +inf in a class that its paths can emit NaN.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from alignd_ops import gradients
from alignd_ops.native import Lengths, as_tensor, define, ops_for
from alignd_ops.occupancy import Occupancies, fake_occupancies, fake_totals


class GraphPaths(NamedTuple):
    """On padded frames, and for a sequence whose score is not finite, the class is 0 and the edge -1."""

    scores: Tensor  # (B,) float64
    classes: Tensor  # (T, B) int32
    edges: Tensor  # (T, B) int32, indexes into the edges


def _fake_paths(scores: Tensor, *_: Any) -> tuple[Tensor, ...]:
    return fake_totals(scores), *(scores.new_empty(scores.shape[:2], dtype=torch.int32) for _ in range(2))


_PARAMETERS = "(Tensor log_scores, Tensor lengths, Tensor edges, Tensor weights, Tensor start_end_states)"

define(f"graph_best_paths{_PARAMETERS} -> (Tensor, Tensor, Tensor)", _fake_paths)
define(f"graph_forward{_PARAMETERS} -> Tensor", fake_totals)
define(f"graph_log_occupancies{_PARAMETERS} -> (Tensor, Tensor)", fake_occupancies)
_occupancies = gradients.define_scored(f"graph_occupancies{_PARAMETERS} -> (Tensor, Tensor)", fake_occupancies, (0,), 1)


def graph_best_paths(
    log_scores: Tensor, lengths: Lengths, edges: Tensor, weights: Tensor, start_end_states: Tensor
) -> GraphPaths:
    """Among equally good edges into a state, the one of lowest index wins. Nothing here is differentiable."""
    op = ops_for(log_scores, "log_scores").graph_best_paths.default
    return GraphPaths(*op(log_scores.detach(), *_others(lengths, edges, weights, start_end_states)))


def graph_occupancies(
    log_scores: Tensor, lengths: Lengths, edges: Tensor, weights: Tensor, start_end_states: Tensor
) -> Occupancies:
    """As `ctc_occupancies`. The log-likelihoods are differentiable in `log_scores`, and not in the weights."""
    ops_for(log_scores, "log_scores")
    return Occupancies(*_occupancies(log_scores, *_others(lengths, edges, weights, start_end_states)))


def graph_log_likelihoods(
    log_scores: Tensor, lengths: Lengths, edges: Tensor, weights: Tensor, start_end_states: Tensor
) -> Tensor:
    """Those of `graph_occupancies`, by the forward pass alone unless a gradient is wanted."""
    op = ops_for(log_scores, "log_scores").graph_forward.default
    if gradients.wanted(log_scores):
        return graph_occupancies(log_scores, lengths, edges, weights, start_end_states).log_likelihoods
    totals: Tensor = op(log_scores, *_others(lengths, edges, weights, start_end_states))
    return totals


def _others(lengths: Lengths, edges: Tensor, weights: Tensor, start_end_states: Tensor) -> tuple[Tensor, ...]:
    wide = torch.as_tensor(weights, dtype=torch.float64).detach()
    return as_tensor(lengths), as_tensor(edges), wide, as_tensor(start_end_states)
